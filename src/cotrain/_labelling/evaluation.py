"""A column as the oracle, and how well that did on rows that were held out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cotrain._data.rows import side_by_side
from cotrain._data.types import Integers, Matrix
from cotrain._evaluation.audit import Audit, audit
from cotrain._evaluation.scores import Rate
from cotrain._labelling.classes import Classes, LabelColumn
from cotrain._labelling.jobs import Job
from cotrain._labelling.ledger import Ledger, column_offers, column_source
from cotrain._labelling.record import Answer, AnswerRecord
from cotrain.algorithms._budget.pool import PoolCoTraining


@dataclass(frozen=True)
class Evaluation:
    """The model's audit, and two accuracies from as many labels on random rows.

    `random` is the same learner, so it shows what the choice of rows is worth. `random_supervised`
    is logistic regression, which makes no use of the unlabelled rows either.
    """

    model: Audit
    random: Rate
    random_supervised: Rate


class ColumnRun:
    """A labelling in which a column answers. `known` rows of the sheet and `examples` are free."""

    def __init__(
        self, job: Job, column: LabelColumn, known: Mapping[int, str], examples: Sequence[Answer]
    ) -> None:
        self._job, self._column, self._examples, self._known_rows = job, column, examples, known
        self.known = {int(job.places[row]): label for row, label in known.items()}
        # Any copy of a row may be the one that has the label.
        labelled = np.flatnonzero(column.has_label)
        firsts, at = np.unique(job.firsts[labelled], return_index=True)
        self._labelled_copies = np.full(len(job.sheet), -1)
        self._labelled_copies[firsts] = labelled[at]
        self._can_ask = self._labelled_copies[job.pool] >= 0
        self._can_ask[list(self.known)] = False

    def learn(self, sought: str | None) -> PoolCoTraining:
        """Spend the budget on the learner's questions, or on the likeliest rows of `sought`."""
        learner = self._learner()
        for row in np.flatnonzero(~self._can_ask).tolist():
            if row not in self.known:
                learner.skip(row)
        for _ in range(min(self._job.request.budget, int(self._can_ask.sum()))):
            (question,) = learner.ask(1, find=sought)
            learner.tell(question.id, *self._labels(self._job.pool[[question.id]]))
        return learner

    def keep_in(self, record: AnswerRecord, learner: PoolCoTraining, oracle: str) -> Ledger:
        """Record the labels that were read, in place of those of an earlier run."""
        job, classes = self._job, Classes(self._column.classes)
        record.clear()
        job.request.keep_in(record, job.rows)
        record.remember(classes=classes.names, oracle=oracle)
        if self._examples:
            record.set_examples(self._examples)
        ledger = Ledger(job.rows, record, classes.speller(record))
        if column := job.request.known_labels:
            ledger.receive(column_offers(column, self._known_rows), column_source(column))
        bought = {at: label for at, label in learner.answers.items() if at not in self.known}
        rows = self._labelled_copies[job.pool[list(bought)]].tolist()
        by = column_source(job.request.label_column or "")
        ledger.add_apart(dict(zip(rows, bought.values(), strict=True)), by)
        return ledger

    def evaluate(self, learner: PoolCoTraining, epsilon: float | None) -> Evaluation:
        """Score `learner` and random labelling on the same rows."""
        from sklearn.dummy import DummyClassifier
        from sklearn.linear_model import LogisticRegression

        job = self._job
        views, truth = job.views_of(job.held_out), self._labels(job.held_out)
        rng = np.random.default_rng([job.request.seed, 1])
        drawn = rng.permutation(np.flatnonzero(self._can_ask))[: job.request.budget]
        answers = self.known | dict(zip(drawn.tolist(), self._labels(job.pool[drawn]), strict=True))
        random = self._learner()
        for row in drawn.tolist():
            random.tell(row, answers[row])
        labels = list(answers.values())
        plain = LogisticRegression(max_iter=1000) if len(set(labels)) > 1 else DummyClassifier()
        # The weights stand for C=30, a parameter that newer scikit-learn drops.
        plain.fit(_normalised(job.views_of(job.pool[list(answers)])), labels, [30.0] * len(labels))
        return Evaluation(
            audit(learner, views, truth, epsilon=epsilon),
            _accuracy(random.predict(views), truth),
            _accuracy(plain.predict(_normalised(views)), truth),
        )

    def _learner(self) -> PoolCoTraining:
        learner = self._job.learner(self._column.classes, self._examples)
        for row, label in self.known.items():
            learner.tell(row, label)
        return learner

    def _labels(self, rows: Integers) -> list[str]:
        return [self._column[row] for row in self._labelled_copies[rows].tolist()]


def _normalised(views: Sequence[Matrix]) -> Matrix:
    from sklearn.preprocessing import normalize

    return side_by_side([normalize(X) for X in views])


def _accuracy(predictions: Matrix, truth: Sequence[str]) -> Rate:
    n_right = sum(guess == label for guess, label in zip(predictions, truth, strict=True))
    return Rate.measure(n_right, len(truth), 0.95)
