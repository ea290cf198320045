"""The Halving algorithm, over a cover that grows when it runs empty."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Rows
from cotrain._data.types import Signs
from cotrain.learners._base import Learner
from cotrain.learners._forms import Form
from cotrain.storage import stored

FIRST_SAMPLE = 64
MAX_SAMPLE = 2**24


class VersionSpace(Learner):
    """The members of a cover that fit the labels. It predicts with their vote.

    `_learn` raises `NotRealizableError` only if no larger cover could fit the labels either.
    """

    learns_from_every_label = True

    def is_empty(self) -> bool:
        """Say whether the cover needs more members, which `_take_unlabeled` adds."""
        return False


class Cover(ABC):
    """A finite stand-in for a class of hypotheses. For type hints; only the library subclasses it.

    Examples
    --------
    >>> from cotrain import covers
    >>> isinstance(covers.Thresholds(), covers.Cover)
    True
    """

    __module__ = "cotrain.covers"

    #: For a cover that is built from unlabeled rows: what to use where it would be too large.
    alternative: ClassVar[str | None] = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    @abstractmethod
    def blank_space(self) -> VersionSpace:
        """Return the version space before any label."""


@stored("Halving", annotated=True)
class Halving(Learner):
    """Predict with the majority of the cover's members that fit the labels so far.

    A mistake removes at least half of them, so a cover of N members allows log2(N) mistakes. A
    cover that is built from unlabeled rows starts with 64, and when no member is left it doubles
    its sample and keeps the labels. It takes those rows from the stream of a `cotrain.Reduction`.
    With no stream, or past 2**24 rows, it predicts with a hypothesis that fits the labels.

    Parameters
    ----------
    cover : cover
        One from `cotrain.covers`.

    Examples
    --------
    >>> from cotrain import covers, learners
    >>> learner = learners.Halving(covers.Finite([[1, 1, 0], [1, 0, 1], [0, 1, 1]]))
    >>> learner.predict([0, 1, 2]).tolist()
    [1, 1, 1]
    >>> learner.update(2, -1)
    >>> learner.predict([0, 1, 2]).tolist()
    [1, 1, -1]
    """

    __module__ = "cotrain.learners"

    learns_from_every_label = True

    _cover: str
    _space: VersionSpace
    _n_sampled: int
    _n_wanted: int

    def __init__(self, cover: Cover) -> None:
        if isinstance(cover, type):
            raise TypeError(f"cover must be an instance: write {cover.__name__}(), with brackets")
        if not isinstance(cover, Cover):
            raise TypeError(
                "cover must be one from cotrain.covers, such as covers.Thresholds(), "
                f"got {type(cover).__name__}"
            )
        self._cover, self._space = repr(cover), cover.blank_space()
        self._n_sampled = self._n_wanted = 0

    def __repr__(self) -> str:
        return f"Halving({self._cover})"

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        self._space = self._space.with_width(n_features, seed)

    def _predict(self, rows: Rows) -> Signs:
        return self._space.predict_rows(rows)

    def _form(self, rows: Rows) -> Form | None:
        return self._space.kernel_form(rows)

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        self._space = self._space.with_labels(rows, labels)
        self._double_if_empty()

    def _compiled(self) -> Any:
        return self._space.compiled()

    def _keep(self, compiled: Any) -> None:
        self._space = self._space.resumed(compiled)

    def n_unlabeled_wanted(self) -> int:
        return self._n_wanted

    def _take_unlabeled(self, rows: Rows) -> None:
        self._space = self._space.with_unlabeled(rows)
        self._n_sampled += len(rows)
        self._n_wanted -= len(rows)
        self._double_if_empty()

    def _double_if_empty(self) -> None:
        # The paper starts afresh with a new cover, which would buy the same labels again.
        if not self._n_wanted and self._n_sampled < MAX_SAMPLE and self._space.is_empty():
            self._n_wanted = self._n_sampled or FIRST_SAMPLE

    def describe_flaw(self, row: Rows) -> str:
        return self._space.describe_flaw(row)

    def _hypothesis(self) -> Hypothesis:
        return self._space.as_hypothesis()
