"""The baselines that learn view 1 alone, from labels alone."""

import math
from collections.abc import Iterator

import numpy as np

from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Rows, as_dense, copy_row
from cotrain._data.types import Floats, Signs
from cotrain.experiments._baselines.run import Draws, Run

#: Passive learning is checked each time that it has bought this much more.
_GROWTH = 0.02
#: The first band of margin-based learning, as a share of a typical row's distance, and the labels
#: for each feature that halve it. A label tells at most one bit, so little less would do.
_FIRST_BAND, _LABELS_PER_HALVING = 0.03, 1.2


def passive(run: Run) -> Iterator[Hypothesis]:
    """Buy the label of every row."""
    student = Student(run)
    while True:
        yield student.hypothesis
        n_rows = min(math.ceil(_GROWTH * run.n_labels), run.n_labels_left)
        for batch in run.draw(n_rows or 1):
            student.teach(batch.views[0], run.buy(batch))


def uncertainty(run: Run) -> Iterator[Hypothesis]:
    """Of every 1 / epsilon rows, buy the label of the one nearest to the boundary."""
    student = Student(run)
    while True:
        yield student.hypothesis
        row = _nearest(run, student, band=0)
        student.teach(row.views[0], run.buy(row))


def margin_based(run: Run) -> Iterator[Hypothesis]:
    """Buy the labels of the rows within a band round the boundary, and keep halving the band.

    This is Balcan, Broder and Zhang's learner. It refits and narrows after each label, not after
    each round, which saves labels. Where the band is empty it takes the nearest row.
    """
    student = Student(run)
    yield student.hypothesis
    (row,) = run.draw(1)
    typical = np.linalg.norm(as_dense(row.views[0])) / math.sqrt(run.widths[0])
    # A label that may be flipped tells less, so the band must narrow more slowly.
    pace = (1 - 2 * run.trial["true_noise"]) ** 2 / (_LABELS_PER_HALVING * run.widths[0])
    while True:
        student.teach(row.views[0], run.buy(row))
        yield student.hypothesis
        row = _nearest(run, student, _FIRST_BAND * float(typical) * 2 ** (-pace * run.n_labels))


def _nearest(run: Run, student: "Student", band: float) -> Draws:
    """Return the first row inside the band, or failing that the nearest of 1 / epsilon rows."""
    best: tuple[float, Draws] | None = None
    for batch in run.draw(math.ceil(1 / run.epsilon)):
        distances = student.distances(batch.views[0])
        if (inside := distances < band).any():
            at = int(inside.argmax())
            run.leave(len(batch) - at - 1)
            return batch[at : at + 1]
        at = int(distances.argmin())
        if best is None or distances[at] < best[0]:
            best = distances[at], batch[at : at + 1]
    assert best is not None
    return best[1]


class Student:
    """The learner that a baseline teaches, on one view."""

    def __init__(self, run: Run, view: int = 0) -> None:
        self._learner = run.student().with_width(run.widths[view], (run.trial["seed"],))
        while n_wanted := self._learner.n_unlabeled_wanted():
            for batch in run.draw(n_wanted):
                self._learner = self._learner.with_unlabeled(batch.views[view])

    @property
    def hypothesis(self) -> Hypothesis:
        return self._learner.as_hypothesis()

    def distances(self, rows: Rows) -> Floats:
        signed = self._learner.signed_distances(rows)
        if signed is None:
            raise ValueError("this baseline needs a learners.Halfspace as its student")
        return np.abs(signed)

    def teach(self, rows: Rows, labels: Signs) -> None:
        if self._learner.learns_from_every_label:
            points = as_dense(rows).astype(np.float64, copy=False)
            self._learner = self._learner.with_labels(points, labels.tolist())
            return
        while (wrong := self._learner.predict_rows(rows) != labels).any():
            at = int(wrong.argmax())
            self._learner = self._learner.with_labels(copy_row(rows, at), [labels.item(at)])
            rows, labels = rows[at + 1 :], labels[at + 1 :]
