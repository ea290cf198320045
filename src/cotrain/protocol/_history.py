"""A history in which the labels that a kernel bought stay in arrays until someone reads them."""

from collections.abc import Iterable, Iterator, MutableSequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

from cotrain._data.types import Integers, Label
from cotrain.protocol._results import LabelRecord, assemble


@dataclass
class Batch:
    """The labels of one call of the kernel, and the model's counts before it."""

    answers: Integers  # a row each: the place after `position`, the label, both predictions
    reason: str
    classes: tuple[Label, ...]
    position: int
    n_labels: int
    n_draws: int

    def __len__(self) -> int:
        return len(self.answers)

    def __iter__(self) -> Iterator[LabelRecord]:
        return iter(self._records)

    @cached_property
    def _records(self) -> list[LabelRecord]:
        return [
            assemble(
                LabelRecord,
                {
                    "id": self.position + place,
                    "label": self.classes[label > 0],
                    "n_labels": n_labels,
                    "n_draws": self.n_draws + place + 1,
                    "reason": self.reason,
                    "view1_wrong": sign1 != label,
                    "view2_wrong": sign2 != label,
                    "error": None,
                },
            )
            for n_labels, (place, label, sign1, sign2) in enumerate(
                self.answers.tolist(), self.n_labels + 1
            )
        ]


class History(MutableSequence[LabelRecord]):
    """Some earlier records, then a batch, then a list. Only that list may change.

    A new batch makes a new history, so one that a result or an undo holds stays as it was.
    """

    def __init__(self, earlier: MutableSequence[LabelRecord], batch: Batch) -> None:
        self._settled: list[Iterable[LabelRecord]]
        self._n_pieces: int
        if isinstance(earlier, History):
            # The list of pieces is shared, and each history knows how many are its own.
            self._settled = earlier._settled
            self._settled[earlier._n_pieces :] = [earlier._latest, batch]
        else:
            self._settled = [earlier, batch]
        self._n_pieces, self._n_settled = len(self._settled), len(earlier) + len(batch)
        self._latest: list[LabelRecord] = []

    def __len__(self) -> int:
        return self._n_settled + len(self._latest)

    def __iter__(self) -> Iterator[LabelRecord]:
        return chain(*self._settled[: self._n_pieces], self._latest)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(islice(self, *index.indices(len(self))))
        place = range(len(self))[index]
        if place < self._n_settled:
            return next(islice(self, place, None))
        return self._latest[place - self._n_settled]

    def __setitem__(self, index: Any, record: Any) -> None:
        self._latest[self._among_latest(range(len(self))[index])] = record

    def __delitem__(self, index: Any) -> None:
        start, stop, _ = index.indices(len(self))
        del self._latest[self._among_latest(start) : self._among_latest(stop)]

    def insert(self, index: int, record: LabelRecord) -> None:
        self._latest.insert(self._among_latest(index), record)

    def extend(self, records: Iterable[LabelRecord]) -> None:
        self._latest.extend(records)

    def _among_latest(self, place: int) -> int:
        if place < self._n_settled:
            raise IndexError("the records up to the last batch cannot change")
        return place - self._n_settled
