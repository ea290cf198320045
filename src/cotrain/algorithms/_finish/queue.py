"""A review's drafts, and the order in which a person corrects them: the most doubtful first.

The guarantee needs this order to be fixed by the data, whichever rows are checks. So a queue holds
no reference to the checks, nor to the review's answers. It learns one thing, through `advance`: the
first answer to its own next row.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from cotrain._data.labels import MISSING
from cotrain._data.types import Booleans, Floats, Integers, Label
from cotrain.storage import Unsaved, stored

SHORTEST_BATCH = 20
_RISK_OF_EARLIER_LABEL = 0.01


class Refit(Protocol):
    """A way to fit a model that remembers nothing between calls."""

    @property
    def classes(self) -> tuple[Label, ...]:
        """The classes that it knows."""

    @property
    def extent(self) -> tuple[int, int]:
        """What a file keeps of it. The review's model can make the rest again."""

    def log_probabilities(self, labels: Integers) -> Iterable[Floats]:
        """Fit to a class or `MISSING` for each row, and score the rows, a chunk at a time."""


@dataclass(frozen=True)
class Drafts:
    """What a review starts from. Each array has an entry for every row.

    Attributes
    ----------
    labels
        Class numbers, or `MISSING`.
    earlier
        The labels that were given before the review, or `MISSING`. They replace those drafts.
    sureness
        Higher where the draft is likelier to be right, or the row not to be of class `sought`.
    risks
        Guesses at the chance of the opposite, for forecasts only.
    sought
        The class whose rows are to be found, or None if every wrong draft counts.
    """

    labels: Integers
    earlier: Integers
    sureness: Floats
    risks: Floats
    sought: int | None

    @classmethod
    def rated(
        cls, labels: Integers, confidence: Floats | None, earlier: Integers, sought: int | None
    ) -> Self:
        """Take drafts with confidences on any scale, of which NaN is the lowest."""
        if confidence is None:
            return cls(labels, earlier, np.zeros(len(labels)), np.full(len(labels), 0.02), sought)
        sureness = np.where(np.isnan(confidence), -np.inf, confidence)
        if ((confidence < 0) | (confidence > 1)).any():
            ranks = np.sort(sureness).searchsorted(sureness) / len(labels)
            risks = 0.5 * np.exp(-10 * ranks)  # a typical model: 5% wrong, mostly where unsure
        else:
            risks = 1 - np.nan_to_num(confidence, nan=0.5)
        if sought is not None:  # A wrong draft may be of any other class.
            counts = np.bincount(labels + 1, minlength=sought + 2)
            risks = risks * (counts[sought + 1] + 1) / (len(labels) - counts[labels + 1] + 1)
        return cls(labels, earlier, sureness, risks, sought)

    @classmethod
    def scored(cls, chunks: Iterable[Floats], earlier: Integers, sought: int | None) -> Self:
        """Draft each row's likeliest class, other than the one that is sought."""
        labels, sureness = earlier.copy(), np.empty(len(earlier))
        for rows, scores in _with_spans(chunks):
            others = scores if sought is None else _without(scores, sought)
            labels[rows] = np.where(earlier[rows] == MISSING, others.argmax(axis=1), earlier[rows])
            sureness[rows] = _sureness(scores, labels[rows], sought)
        return cls(labels, earlier, sureness, _risks(sureness), sought)


@stored("ReviewQueue", annotated=True)
class Queue:
    """The rows under review, in order. The first `position` have been passed.

    First come the `n_first` rows that must be asked about: those with no draft, or drafted as the
    class that is sought. Last come those with an earlier label. Ties go by row number.

    Parameters
    ----------
    drafts : Drafts
    rows : ndarray of int, optional
        The rows under review, if not all.
    refit : Refit, optional
        What reorders the rest of the queue after each batch.
    near_copies : ndarray of shape (n_rows,), optional
        The same row number for rows that are nearly alike. If one of them is corrected, the others
        move to the front after that batch.
    """

    draft: Integers
    earlier: Integers
    sought: int | None
    order: Integers
    risks: Floats
    position: int
    extent: tuple[int, int] | None
    _taught: Integers  # the first answer of each row that was passed, and otherwise `MISSING`
    _near_copies: Integers | None
    _reorder_at: int
    refit: Unsaved[Refit | None]
    n_first: Unsaved[int]
    is_passed: Unsaved[Booleans]
    _n_wrong: Unsaved[Integers]  # before each position

    def __init__(
        self,
        drafts: Drafts,
        rows: Integers | None = None,
        refit: Refit | None = None,
        near_copies: Integers | None = None,
    ) -> None:
        has_earlier = drafts.earlier != MISSING
        self.draft = np.where(has_earlier, drafts.earlier, drafts.labels)
        self.earlier, self.sought = drafts.earlier.copy(), drafts.sought
        self.risks = np.where(has_earlier, _RISK_OF_EARLIER_LABEL, drafts.risks)
        self._taught, self._near_copies = np.full_like(self.draft, MISSING), near_copies
        self.extent = None if refit is None else refit.extent
        rows = np.arange(len(self.draft)) if rows is None else rows
        keys = drafts.sureness[rows], has_earlier[rows], ~self._must_be_asked()[rows]
        self.order, self.position = rows[np.lexsort(keys)].astype(np.int64), 0
        self._reorder_at = self._batch_end()
        self._restore()
        self.refit = refit

    def __len__(self) -> int:
        return len(self.order)

    @property
    def next_row(self) -> int:
        """The row that `advance` will pass."""
        return int(self.order[self.position])

    def is_wrong(self, rows: Any, answers: Any) -> Any:
        """Tell, of one row or several, whether these answers show errors of the kind that count."""
        if self.sought is not None:
            return answers == self.sought
        return (answers >= 0) & (answers != self.draft[rows])

    def advance(self, first_answer: int) -> None:
        """Pass the next row, and learn the first answer that it was given."""
        row, position = self.next_row, self.position
        self._taught[row] = first_answer
        self._n_wrong[position + 1] = self._n_wrong[position] + self.is_wrong(row, first_answer)
        self.position += 1
        self.is_passed[row] = True

    def error_rate(self) -> float:
        """Estimate the share of wrong drafts just ahead, from the later half of those passed."""
        n_passed = self.position - self.n_first
        n_recent = min(n_passed, max(SHORTEST_BATCH, n_passed // 2))
        n_wrong = self._n_wrong[self.position] - self._n_wrong[self.position - n_recent]
        return (int(n_wrong) + 1) / (n_recent + 1)

    def reorder_if_due(self) -> None:
        """At the end of a batch, sort the rest anew by doubt in their unchanged drafts."""
        if self.position < max(self._reorder_at, self.n_first):
            return
        rest, has_earlier = self.order[self.position :], self.earlier != MISSING
        if self.refit is not None:
            sureness = self._refitted_sureness(self.refit)
            rest = rest[np.lexsort((rest, sureness[rest], has_earlier[rest]))]
            self.risks = np.where(has_earlier, self.risks, _risks(sureness))
        if self._near_copies is not None:
            is_corrected = self.is_wrong(slice(None), self._taught)
            is_suspect = np.isin(self._near_copies[rest], self._near_copies[is_corrected])
            rest = rest[np.argsort(~is_suspect, kind="stable")]
        self.order[self.position :], self._reorder_at = rest, self._batch_end()

    def resumed(self, answers: Integers) -> "Queue":
        """Return a queue of the same rows for a new attempt, with these answers as labels."""
        ranks = np.zeros(len(self.draft))
        ranks[self.order] = np.arange(len(self))
        earlier = np.where(answers >= 0, answers, self.earlier)
        return Queue(Drafts(self.draft, earlier, ranks, self.risks, self.sought), self.order)

    def renumber(self, numbers: Integers) -> None:
        """Give each class its entry in `numbers` for a number."""
        for labels in self.draft, self.earlier, self._taught:
            renumber(labels, numbers)
        self.sought = None if self.sought is None else int(numbers[self.sought])

    def count(self) -> None:
        """Make the running counts afresh."""
        self.n_first = int(np.append(self._must_be_asked()[self.order], False).argmin())
        self.is_passed = np.zeros(len(self.draft), dtype=np.bool_)
        self.is_passed[self.order[: self.position]] = True
        self._n_wrong = np.append(0, np.cumsum(self.is_wrong(self.order, self._taught[self.order])))

    def _must_be_asked(self) -> Booleans:
        return np.isin(self.draft, [MISSING, MISSING if self.sought is None else self.sought])

    def _refitted_sureness(self, refit: Refit) -> Floats:
        # A skip teaches nothing, and the model has no place for a class that came after the draft.
        is_usable = (self._taught >= 0) & (self._taught < len(refit.classes))
        chunks = refit.log_probabilities(np.where(is_usable, self._taught, self.earlier))
        sureness = np.empty(len(self.draft))
        for rows, scores in _with_spans(chunks):
            sureness[rows] = _sureness(scores, self.draft[rows], self.sought)
        return sureness

    def _batch_end(self) -> int:
        n_learnt = int(np.count_nonzero(self.earlier != MISSING)) + self.position
        return self.position + max(SHORTEST_BATCH, n_learnt // 5)

    def _restore(self) -> None:
        self.refit = None
        self.count()


def renumber(labels: Integers, numbers: Integers) -> None:
    """Replace each class number in `labels` by its entry in `numbers`."""
    labels[labels >= 0] = numbers[labels[labels >= 0]]


def margins(scores: Floats, labels: Integers | int) -> Floats:
    """Return by how much each row's label beats its likeliest other class."""
    gaps: Floats = scores[np.arange(len(scores)), labels] - _without(scores, labels).max(axis=1)
    return gaps


def _sureness(scores: Floats, draft: Integers, sought: int | None) -> Floats:
    return margins(scores, draft) if sought is None else -margins(scores, sought)


def _without(scores: Floats, labels: Integers | int) -> Floats:
    others = np.array(scores, dtype=np.float64)
    others[np.arange(len(scores)), labels] = -np.inf
    return others


def _risks(sureness: Floats) -> Floats:
    return 0.5 - 0.5 * np.tanh(sureness / 2)


def _with_spans(chunks: Iterable[Floats]) -> Iterable[tuple[slice, Floats]]:
    start = 0
    for chunk in chunks:
        yield slice(start, start + len(chunk)), chunk
        start += len(chunk)
