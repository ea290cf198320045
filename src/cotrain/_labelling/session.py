"""A session with a person: what ``cotrain label`` and ``cotrain review`` both do with answers."""

import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from cotrain._labelling.classes import Classes
from cotrain._labelling.jobs import Job
from cotrain._labelling.ledger import Ledger, Offer
from cotrain._labelling.record import Answer, AnswerRecord

_ANSWERS_PER_ESTIMATE = 25
_ESTIMATES_KEPT = 3


class Session(ABC):
    """Takes answers. Each reaches the disk before whatever is derived from it is told.

    A row here is one of the ledger's units, and stands for the rows that are equal to it.

    Attributes
    ----------
    by
        The name of the person, if they gave one.
    review
        The number of the review's attempt that is asking, or 0.
    labels
        The class of each row that counts as answered here, or None if it was skipped.
    """

    labels: Mapping[int, str | None]

    def __init__(self, ledger: Ledger, classes: Classes, by: str, review: int = 0) -> None:
        self.ledger, self.rows, self.record = ledger, ledger.rows, ledger.record
        self.classes, self.by, self.review = classes, by, review
        self.series = self.record.series(review)
        self._batch_of: dict[int, int] = {}
        sent = [
            (question, number)
            for number, batch in enumerate(self.record.batches, start=1)
            if self.record.series(batch.review) == self.series
            for question in batch.questions
        ]
        rows = self.find([question for question, _ in sent])
        for row, (_, number) in zip(rows, sent, strict=True):
            if row is not None:
                self._batch_of[row] = number

    @property
    def out(self) -> set[int]:
        """The rows that are in a batch and have not come back."""
        return set(filter(self._is_out, self._batch_of))

    @abstractmethod
    def next_batch(self, n_rows: int) -> list[int]:
        """Return the rows that are most worth asking about, of those that are not out."""

    def find(self, answers: Sequence[Answer]) -> list[int | None]:
        """Return the row that each answer is about, if the table still has it."""
        found = self.rows.find(answers).rows.tolist()
        return [None if row < 0 else int(self.ledger.units[row]) for row in found]

    def shown(self, row: int) -> dict[str, str]:
        """Return a row's cells."""
        return self.rows.cells([row])[0]

    def numbered(self, number: int) -> int | None:
        """Return the row that has this `number`, or to which that one is equal."""
        return None if (row := self.rows.numbered(number)) is None else int(self.ledger.units[row])

    def claims(self, row: int) -> dict[str | None, str]:
        """Return the classes that a row has been given, and by whom."""
        return self.ledger.classes_of(self.ledger.claims(row))

    def is_open(self, row: int) -> bool:
        """Tell whether a row has yet to be asked about."""
        return row not in self.labels

    def search(self, words: str) -> list[int]:
        """Return the rows in which each of `words` starts a word, in a random order."""
        has_all = self.ledger.units == np.arange(len(self.rows))
        for word in words.split():
            # "pin" is not in "topping", but a script without spaces has no starts of words.
            pattern = r"\b" * bool(re.match(r"\w", word, re.ASCII)) + re.escape(word)
            columns = self.rows.texts.values()
            has = (pc.match_substring_regex(text, pattern, ignore_case=True) for text in columns)
            has_all &= np.logical_or.reduce(list(map(np.asarray, has)))
        return list(map(int, np.random.default_rng(0).permutation(np.flatnonzero(has_all))))

    def answer(self, row: int, label: str | None) -> None:
        """Take the class of a row from the person at the prompt, or None to skip it.

        A person with a name is one source among others, until they are asked to settle a conflict.
        """
        is_final = self.review or not self.by or row in self.ledger.conflicts
        answer = Answer(0, label, {}, self.by, "prompt", "all" if is_final else "own")
        self._follow(self.ledger.add([row], [replace(answer, review=self.review)]))

    def receive(self, offers: Iterable[Offer], column: str | None = None) -> int:
        """Take what files or a `column` say, and count what is new."""
        n_new, rows = self.ledger.receive(offers, column)
        self._follow(rows)
        return n_new

    def send(self, rows: Sequence[int], questions: Sequence[Answer]) -> None:
        """Record that `rows` have gone out as the next batch."""
        self.record.add_batch(questions, self.review)
        self._batch_of |= dict.fromkeys(rows, len(self.record.batches))
        self._follow(rows)

    def undo(self) -> tuple[int, str | None] | None:
        """Take back the last answer and return its row and class, if this person gave it here."""
        if not self.record.answers or self.ledger.places[-1] < 0:
            return None
        last, row = self.record.answers[-1], int(self.ledger.units[self.ledger.places[-1]])
        if (last.via, last.by, self.record.series(last.review)) != ("prompt", self.by, self.series):
            return None
        self._follow(self.ledger.undo())
        return row, last.label

    def _is_out(self, row: int) -> bool:
        if (number := self._batch_of.get(row)) is None:
            return False
        return self.record.batches[number - 1].n_earlier > self.ledger.last_position(row)

    @abstractmethod
    def _follow(self, rows: Sequence[int]) -> None:
        """Bring what is derived up to date, since these rows may stand otherwise now."""


class LabelSession(Session):
    """Keeps a pool learner in step with a record. The learner has one row for all near copies."""

    def __init__(self, job: Job, record: AnswerRecord, classes: Classes, by: str = "") -> None:
        super().__init__(Ledger(job.rows, record, classes.speller(record)), classes, by)
        self.job, self.labels = job, self.ledger.labels
        # A review of another table has taught rows that this one lacks.
        elsewhere = [answer for answer in self.ledger.lost() if answer.review]
        self.learner = job.learner(classes.names, classes.spell([*record.examples, *elsewhere]))
        self._has_examples = bool(record.examples or elsewhere)
        self._sought = classes.named(job.request.find, "--find") if job.request.find else None
        self._near: dict[int, dict[int, None]] = defaultdict(dict)
        self._is_bought: dict[int, bool] = {}
        # The learner's next question depends on the order of its lessons, mistaken ones included.
        for rows in self.ledger.replay():
            self._follow(rows)
        self._follow([row for row in self._batch_of if row not in self.labels])

    @property
    def counts(self) -> Counter[str | None]:
        """How many rows have each class, and under None how many were skipped."""
        return Counter(self.labels.values())

    @property
    def n_labels(self) -> int:
        """How many rows have a class."""
        return len(self._is_bought)

    @property
    def n_asked(self) -> int:
        """How much of the budget is spent. Known labels, exports and reviews cost none."""
        return sum(self._is_bought.values())

    @property
    def can_learn(self) -> bool:
        """Whether there is anything to fit a model to."""
        return self._has_examples or self.n_labels > 0

    def choose(self, n_rows: int) -> list[int]:
        """Return the open rows that the learner would ask about. They stay open."""
        places = [question.id for question in self.learner.ask(n_rows, find=self._sought)]
        for place in places:
            self.learner.withdraw(place)
        return list(map(int, self.job.pool[places]))

    def next_batch(self, n_rows: int) -> list[int]:
        again = sorted(self.ledger.conflicts - self.out)[:n_rows]
        return again + (self.choose(n_rows - len(again)) if len(again) < n_rows else [])

    def is_open(self, row: int) -> bool:
        return not any(other in self.labels for other in self._near.get(self._place(row), ()))

    def likely_classes(self, row: int) -> list[str]:
        """Return the classes, the likeliest for a row first."""
        return list(self.learner.likely_classes(self._place(row)))

    def suspects(self, n_rows: int) -> list[int]:
        """Return the most contradicted answers, but none that was confirmed or is out again."""
        passed = self.out | set(filter(self._is_confirmed, self.labels))
        places = self.learner.suspects(n_rows + len(passed))
        rows = (row for place in places for row in self._near[place] if self.labels.get(row))
        return [row for row in rows if row not in passed][:n_rows]

    @property
    def trend(self) -> list[tuple[int, float]]:
        """The latest estimates of accuracy, each after its number of labels."""
        return [(n_labels, share) for n_labels, share in self.record.settings.get("trend", [])]

    @property
    def is_estimate_due(self) -> bool:
        """Whether the latest estimate is out of date."""
        return not self.trend or abs(self.n_labels - self.trend[-1][0]) >= _ANSWERS_PER_ESTIMATE

    def keep_estimate(self, n_labels: int, share: float | None) -> None:
        """Add the learner's estimate to the trend, or end the trend if it has none."""
        if share is not None:
            earlier = [[n, old] for n, old in self.trend if n <= n_labels - _ANSWERS_PER_ESTIMATE]
            self.record.remember(trend=[*earlier, [n_labels, round(share, 3)]][-_ESTIMATES_KEPT:])
        elif self.trend:
            self.record.remember(trend=[])

    def _place(self, row: int) -> int:
        return int(self.job.places[row])

    def _is_confirmed(self, row: int) -> bool:
        labels = [a.label and self.classes.get(a.label) for a in self.ledger.history(row)[-2:]]
        return len(labels) == 2 and labels[0] == labels[1]

    def _follow(self, rows: Sequence[int]) -> None:
        places: dict[int, None] = {}
        for row in rows:
            near = self._near[place := self._place(row)]
            near[row], places[place] = near.pop(row, None), places.pop(place, None)
            self._is_bought.pop(row, None)
            if self.labels.get(row):
                first = self.ledger.history(row)[0]
                self._is_bought[row] = not first.review and (
                    first.via == "prompt" or first.batch > 0
                )
        for place in places:
            self._teach(place, list(self._near[place]))

    def _teach(self, place: int, rows: list[int]) -> None:
        """Tell the learner the commonest answer among near copies, and of those the latest."""
        if labels := Counter(filter(None, map(self.labels.get, reversed(rows)))):
            self.learner.tell(place, labels.most_common(1)[0][0])
        elif any(row in self.labels or row in self.ledger.conflicts for row in rows):
            self.learner.skip(place)
        else:
            self.learner.withdraw(place)
            if any(map(self._is_out, rows)):
                self.learner.hold([place])
