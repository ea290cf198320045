"""Where each row stands, given a record: which answers count, which conflict, and who agrees."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from cotrain._labelling.identity import Found, Rows, first_equal
from cotrain._labelling.record import WITHDRAWN, Answer, AnswerRecord, Replaces, Way
from cotrain.tables._names import name_key

UNNAMED = "at the prompt"


class Offer(NamedTuple):
    """What a file or a column says of a row."""

    row: int
    label: str | None
    by: str
    batch: int = 0


class Agreement(NamedTuple):
    """How often two sources gave the same class, on the rows that both answered."""

    first: str
    second: str
    n_rows: int
    n_agreed: int


class Ledger:
    """A record's answers, set against the rows of a table.

    Equal rows share their answers, so they form one *unit*, which goes by the first of them. A row
    that has an answer for itself alone, from a column, is a unit of its own.

    Attributes
    ----------
    units
        The unit of each row.
    labels
        The class of each unit that is settled, or None if it was skipped, the latest last.
    conflicts
        The units whose answers disagree.
    places
        The row of each of the record's answers, or -1 if the table has none like it.
    """

    def __init__(self, rows: Rows, record: AnswerRecord, spell: Callable[[str], str]) -> None:
        self.rows, self.record, self._spell = rows, record, spell
        found = _located(rows, record)
        self.places: list[int] = found.rows.tolist()
        self.n_by_value = int(found.is_by_value.sum())
        self.labels: dict[int, str | None] = {}
        self.conflicts: set[int] = set()
        self._derive()

    @property
    def answered(self) -> list[int]:
        """The units that have an answer, the one with the latest last."""
        return list(self._histories)

    def history(self, unit: int) -> list[Answer]:
        """Return all the answers that a unit was given."""
        return [self.record.answers[position] for position in self._histories.get(unit, ())]

    def first_position(self, unit: int) -> int:
        """Return the position in the record of an answered unit's first answer."""
        return self._histories[unit][0]

    def last_position(self, unit: int) -> int:
        """Return the position in the record of a unit's latest answer, or -1."""
        return self._histories.get(unit, [-1])[-1]

    def claims(self, unit: int, series: int | None = None) -> list[int]:
        """Return the positions of a unit's answers that stand: of all, or of one review's."""
        record, history = self.record, self._histories.get(unit, [])
        if series is not None:
            history = [p for p in history if record.series(record.answers[p].review) == series]
        return standing(record, history, self._covers)

    def classes_of(self, positions: Iterable[int]) -> dict[str | None, str]:
        """Return the classes that some answers give, each with who gave it."""
        sources: dict[str | None, dict[str, None]] = defaultdict(dict)
        for answer in (self.record.answers[position] for position in positions):
            sources[answer.label and self._spell(answer.label)][answer.by or UNNAMED] = None
        return {label: ", ".join(names) for label, names in sources.items()}

    def about(self, rows: Sequence[int], answers: Iterable[Answer]) -> list[Answer]:
        """Return `answers`, each with all by which the record names one of `rows`."""
        named = []
        for row, cells, answer in zip(rows, self.rows.cells(rows), answers, strict=True):
            history = self.history(int(self.units[row]))
            first = (history[0].once or history[0].cells) if history else cells
            number, value = self.rows.number(row), int(self.rows.values[row])
            once = None if first == cells else first
            named.append(replace(answer, row=number, cells=cells, value=value, once=once))
        return named

    def add(self, rows: Sequence[int], answers: Iterable[Answer]) -> list[int]:
        """Record answers that equal rows share, and return the units that they bear on."""
        self.record.add(*self.about(rows, answers))
        n_before = len(self.places)
        self.places += rows
        return self._follow(n_before)

    def add_apart(self, labels: Mapping[int, str | None], by: str, review: int = 0) -> None:
        """Record a column's answers, each for its own row alone, and part the units anew."""
        copies = self.rows.copy_numbers
        answers = (
            Answer(0, label, {}, by, "column", "all", review=review, copy=int(copies[row]))
            for row, label in labels.items()
        )
        self.record.add(*self.about(list(labels), answers))
        self.places += labels
        self._derive()

    def replay(self) -> Iterator[list[int]]:
        """Begin again, and yield the units of each answer at the prompt as it is taken in.

        The answers between two of those are taken in together.
        """
        self._forget()
        typed = [p for p, a in enumerate(self.record.answers) if a.via == "prompt" and not a.review]
        for start, stop in pairwise(sorted({0, *typed, *(p + 1 for p in typed), len(self.places)})):
            yield self._follow(start, stop)

    def undo(self) -> list[int]:
        """Take back the last answer, and return the units that it bore on."""
        units = self._units_of(len(self.places) - 1)
        self.record.undo()
        self.places.pop()
        for unit in units:
            self._histories[unit].pop()
            if not self._histories[unit]:
                del self._histories[unit]
            self._settle(unit)
        return units

    def receive(self, offers: Iterable[Offer], column: str | None = None) -> tuple[int, list[int]]:
        """Record what sources say that they have not said before. Count it, and return its units.

        `column` names a source whose `offers` are all that it says: it withdraws any other.
        """
        said: dict[tuple[int, str, int], dict[str | None, None]] = defaultdict(dict)
        for unit in self._histories if column else ():
            if any(answer.by == column for answer in self.history(unit)):
                said[int(self.rows.firsts[unit]), str(column), 0] = {}
        for row, label, by, batch in offers:
            said[int(self.rows.firsts[row]), by, batch][label] = None
        via: Way = "column" if column else "file"
        rows, news = [], []
        for (row, by, batch), labels in said.items():
            review = batch and self.record.batches[batch - 1].review
            earlier = [
                answer
                for answer in self.history(int(self.units[row]))
                if (answer.by, answer.via, answer.batch, answer.copy) == (by, via, batch, None)
            ]
            for label, replaces in _news(list(labels), earlier):
                rows.append(row)
                news.append(Answer(0, label, {}, by, via, replaces, batch, review))
        return len(rows), self.add(rows, news)

    def lost(self) -> list[Answer]:
        """Return what stands of the answers whose rows the table does not have."""
        answers = self.record.answers
        found = {_name(a) for a, row in zip(answers, self.places, strict=True) if row >= 0}
        lost = (
            p for p, row in enumerate(self.places) if row < 0 and _name(answers[p]) not in found
        )
        return settled_answers(self.record, lost)

    def agreement(self) -> list[Agreement]:
        """Compare each two sources, by the latest class that each gave to a row."""
        both, agreed = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for unit in (unit for unit, history in self._histories.items() if len(history) > 1):
            latest = {a.by or UNNAMED: a.label for a in self.history(unit) if a.label is not None}
            said = sorted((by, name_key(label)) for by, label in latest.items() if label)
            for (first, label), (second, other) in combinations(said, 2):
                both[first, second] += 1
                agreed[first, second] += label == other
        return [Agreement(*pair, both[pair], agreed[pair]) for pair in sorted(both)]

    def _derive(self) -> None:
        rows, pairs = self.rows, zip(self.places, self.record.answers, strict=True)
        apart = np.unique([row for row, a in pairs if row >= 0 and a.copy is not None]).astype(int)
        keys = rows.firsts.copy()
        keys[apart] = -1 - apart
        self.units = first_equal(keys)
        self._apart: dict[int, list[int]] = defaultdict(list)  # the units of a split set of equals
        for unit in np.unique(self.units[np.isin(rows.firsts, rows.firsts[apart])]).tolist():
            self._apart[int(rows.firsts[unit])].append(unit)
        self._forget()
        self._follow(0)

    def _forget(self) -> None:
        self.labels.clear()
        self.conflicts.clear()
        self._histories: dict[int, list[int]] = {}

    def _units_of(self, position: int) -> list[int]:
        row = self.places[position]
        if row < 0 or self.record.answers[position].copy is not None:
            return [row] if row >= 0 else []
        return self._apart.get(int(self.rows.firsts[row])) or [int(self.units[row])]

    def _follow(self, start: int, stop: int | None = None) -> list[int]:
        touched: dict[int, None] = {}
        for position in range(start, len(self.places) if stop is None else stop):
            for unit in self._units_of(position):
                self._histories[unit] = self._histories.pop(unit, [])
                self._histories[unit].append(position)
                touched[unit] = touched.pop(unit, None)
        for unit in touched:
            self._settle(unit)
        return list(touched)

    def _settle(self, unit: int) -> None:
        self.labels.pop(unit, None)
        self.conflicts.discard(unit)
        # A row that a review skipped is still open to any other question.
        answers = [self.record.answers[position] for position in self.claims(unit)]
        labels = {a.label and self._spell(a.label) for a in answers if a.label or not a.review}
        if len(labels) > 1:
            self.conflicts.add(unit)
        elif labels:
            self.labels[unit] = labels.pop()

    def _covers(self, position: int, earlier: int) -> bool:
        """Rows that are equal now may have been told apart when they were answered."""
        row, other, cells = (
            self.places[position],
            self.places[earlier],
            self.record.answers[position].cells,
        )
        is_usual = row == other or cells.keys() <= set(self.rows.shown)
        return is_usual or self.rows.are_equal(row, other, list(cells))


def column_source(column: str) -> str:
    """Return the name under which a column's answers are recorded."""
    return f"column {name_key(column)}"


def column_offers(column: str, labels: Mapping[int, str]) -> list[Offer]:
    """Return what a column says of some rows."""
    by = column_source(column)
    return [Offer(row, label, by) for row, label in labels.items()]


def standing(
    record: AnswerRecord,
    history: Sequence[int],
    covers: Callable[[int, int], bool] = lambda position, earlier: True,
) -> list[int]:
    """Return the positions of what stands of one row's answers: those with a class, or a skip."""
    kept: list[int] = []
    for position in history:
        kept = [p for p in kept if not (_replaces(record, position, p) and covers(position, p))]
        if record.answers[position].label != WITHDRAWN:
            kept.append(position)
    return [position for position in kept if record.answers[position].label] or kept[-1:]


def settled_answers(record: AnswerRecord, positions: Iterable[int]) -> list[Answer]:
    """Without a table: return an answer for each row that has one class, by all who gave it."""
    histories: dict[Hashable, list[int]] = defaultdict(list)
    for position in positions:
        histories[_name(record.answers[position])].append(position)
    settled = []
    for history in histories.values():
        answers = [record.answers[position] for position in standing(record, history)]
        if len({name_key(answer.label) for answer in answers if answer.label}) == 1:
            by = ", ".join(dict.fromkeys(answer.by for answer in answers if answer.by))
            settled.append(replace(answers[-1], by=by))
    return settled


def _located(rows: Rows, record: AnswerRecord) -> Found:
    """Find the answers' rows, but by value only in the table that they were given for.

    A model may review other tables, and 3.1 in one is no respelling of 3.10 in another. So the
    answers of a review, or of ``label``, are taken to be of another table if most have no row here.
    The table that was labelled may have been cut down, which lowers that bar in proportion.
    """
    found = rows.find(record.answers)
    if not found.is_by_value.any():
        return found
    reviews = np.array([answer.review for answer in record.answers])
    shares = np.bincount(reviews, found.rows >= 0) / np.bincount(reviews).clip(min=1)
    is_labelled = record.source is not None and record.source.fingerprint == rows.fingerprint
    usual = shares[0] if is_labelled and not reviews.all() else 1
    is_chance = found.is_by_value & (shares[reviews] < usual / 2)
    return Found(np.where(is_chance, -1, found.rows), found.is_by_value & ~is_chance)


def _news(labels: list[str | None], earlier: list[Answer]) -> list[tuple[str | None, Replaces]]:
    """Return what a source must add to its `earlier` answers so as to say `labels` now."""
    before: set[str] = set()
    for answer in (answer for answer in earlier if answer.label is not None):
        before = before if answer.replaces == "none" else set()
        before |= {name_key(answer.label)} if answer.label else set()
    classes = [label for label in labels if label]
    if labels and not classes:  # A skip says only that its author did not know.
        return [] if any(answer.label is None for answer in earlier) else [(None, "none")]
    if set(map(name_key, classes)) == before:
        return []
    return [(label, "none" if at else "own") for at, label in enumerate(classes or [WITHDRAWN])]


def _name(answer: Answer) -> Hashable:
    return answer.copy or 0, *(answer.once or answer.cells).items()


def _replaces(record: AnswerRecord, position: int, earlier: int) -> bool:
    """An answer replaces what its author knew of. Any other stands beside it."""
    new, old = record.answers[position], record.answers[earlier]
    if new.label is None and record.series(new.review) != record.series(old.review) and new.review:
        return False
    if new.batch and new.label and earlier < record.batches[new.batch - 1].n_earlier:
        return True
    return new.replaces == "all" or (new.replaces == "own" and new.by == old.by)
