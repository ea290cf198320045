"""Users' own problems, behind the interface of the library's."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from cotrain._data.checks import as_real, overrides
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.labels import as_scalar, class_index
from cotrain._data.rows import as_rows
from cotrain._data.types import Label, Matrix, Words
from cotrain._data.views import as_pair
from cotrain.problems._base import ENDLESS, Problem, Sample, Sampler
from cotrain.problems._paired import Paired
from cotrain.problems._skips import CannotSkipError, Place, Skip

_BLOCK_LENGTH = 4096


@dataclass(frozen=True)
class Disagreements:
    """How a problem's rows fall under one pair of hypotheses: all that ``skip_ahead`` needs.

    Attributes
    ----------
    rate : float in [0, 1]
        The chance that the views disagree on a row.
    positive_share : float in [0, 1]
        Among the rows on which they agree, the share that they call positive.
    draw : callable
        Takes a `numpy.random.Generator`, and returns ``x1, x2, y``: one row, drawn from those on
        which the views disagree. If ``rate`` is only an upper bound, it returns None for the
        excess, which counts as one more agreeing row.

    Examples
    --------
    Both views are one uniform number, and they put a threshold of 0.5 at 0.49 and at 0.52:

    >>> from cotrain import problems
    >>> def draw(generator):
    ...     x = generator.uniform(0.49, 0.52)
    ...     return x, x, 1 if x >= 0.5 else -1
    >>> problems.Disagreements(0.03, 0.48 / 0.97, draw).rate
    0.03
    """

    __module__ = "cotrain.problems"

    rate: float
    positive_share: float
    draw: Callable[[np.random.Generator], tuple[Any, Any, Any] | None]

    def __post_init__(self) -> None:
        as_real("rate", self.rate, "[0, 1]")
        as_real("positive_share", self.positive_share, "[0, 1]")
        if not callable(self.draw):
            raise TypeError(f"draw must be a function of a random generator, got {self.draw!r}")


def as_problem(problem: Sampler, classes: Sequence[Label] = (-1, 1)) -> Problem:
    """Return any problem as one of the library's, or raise TypeError if it is none at all."""
    if isinstance(problem, Paired) and tuple(classes) == problem.classes[::-1]:
        raise ValueError(f"these rows need a model with classes={problem.classes}, in that order")
    if isinstance(problem, Problem) and not overrides(problem, "sample"):
        return problem
    return UserProblem(problem, classes)


class UserProblem(Problem):
    """Any object with ``sample(n, seed)``. Its labels are the model's classes, or -1 and +1."""

    def __init__(self, problem: Sampler, classes: Sequence[Label]) -> None:
        if isinstance(problem, type) or not hasattr(problem, "sample"):
            raise TypeError(
                "problem must be an object with a method sample(n, seed), such as "
                f"problems.Halfspaces(), got {problem!r}"
            )
        self._problem, self._classes, self._block_length = problem, tuple(classes), _BLOCK_LENGTH
        self._name, self._widths = type(problem).__name__, (0, 0)

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        # Consecutive seeds never repeat in a run, and 32 bits suit every generator.
        X1, X2, y = self._problem.sample(_BLOCK_LENGTH, seed=(int(key[0]) + block) % 2**32)
        rows1, rows2 = as_pair(X1, X2)
        y = np.asarray(y).reshape(-1)
        if not len(rows1) == len(y) == _BLOCK_LENGTH:
            raise ValueError(
                f"{self._name}.sample must return the {_BLOCK_LENGTH} rows that "
                f"it is asked for, got {len(rows1)} rows and {len(y)} labels"
            )
        self._widths = rows1.shape[1], rows2.shape[1]
        names, places = np.unique(y, return_inverse=True)
        y = np.array([self._sign(name) for name in names.tolist()])[places]
        return rows1[:n_rows], rows2[:n_rows], y[:n_rows].astype(np.int8)  # type: ignore[return-value]

    def _chunks(self, key: Words, block: int) -> Iterator[Sample]:
        return self._blocks(key, ENDLESS, block)  # a user's code may not be safe on threads

    def _error(self, first: Hypothesis, second: Hypothesis) -> tuple[float, float] | None:
        method = getattr(self._problem, "error", None)
        error = method(_lent(first), _lent(second)) if callable(method) else None
        return None if error is None else (as_real(f"{self._name}.error", error, "[0, 1]"), 0.0)

    def _skip(
        self, first: Hypothesis, second: Hypothesis, n_rows: int, place: Place
    ) -> Skip | None:
        if not callable(method := getattr(self._problem, "disagreements", None)):
            raise CannotSkipError(f"{self._name} has no method disagreements(first, second)")
        try:
            law = method(_lent(first), _lent(second))
        except ValueError as error:
            raise CannotSkipError(error) from error
        if not isinstance(law, Disagreements):
            raise TypeError(
                f"{self._name}.disagreements must return a problems.Disagreements, got {law!r}"
            )
        n_agreed, n_positive = place.wait(law.rate, law.positive_share, n_rows)
        if n_agreed == n_rows:
            return n_agreed, n_positive, None
        if (row := law.draw(place.generator)) is None:
            return n_agreed + 1, n_positive + place.count_positive(1, law.positive_share), None
        x1, x2, y = row
        rows1, rows2 = as_pair(
            *(x if np.ndim(x) == 2 else np.reshape(x, (1, -1)) for x in (x1, x2))
        )
        if (rows1.shape, rows2.shape) != ((1, self._widths[0]), (1, self._widths[1])):
            raise ValueError(
                f"draw must return one row of the widths that {self._name}.sample has, "
                f"{self._widths}, got the shapes {rows1.shape} and {rows2.shape}"
            )
        return n_agreed, n_positive, (rows1, rows2, self._sign(as_scalar(y)))

    def _sign(self, label: Label) -> int:
        negative, positive = self._classes
        # With classes such as (1, 2), a 1 cannot also stand for the positive one.
        if label in (-1, 1) and negative != 1 and positive != -1:
            return int(label)
        return 2 * class_index(self._classes, label) - 1


def _lent(hypothesis: Hypothesis) -> Hypothesis:
    """Return it for a user's code: it takes any form of rows, and its arrays are copies."""

    def predict(X: Matrix) -> Any:
        return hypothesis.predict(as_rows(X, "X"))

    return Hypothesis(predict, copy(hypothesis.normal), copy(hypothesis.edges), hypothesis.learner)
