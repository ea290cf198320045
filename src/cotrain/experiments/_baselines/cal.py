"""Disagreement-based learning (Cohn, Atlas and Ladner), on the version space of both views.

    for each row   if the labels so far force its class in either view, take that label free
                   otherwise buy it
                   give it to the version spaces of both views

One view's CAL would buy every row that view 1 is unsure of. This buys only those that both are.
"""

from collections.abc import Iterator

import numpy as np

from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import as_dense
from cotrain._data.types import Booleans, Floats, Signs
from cotrain.experiments._baselines.one_view import Student
from cotrain.experiments._baselines.run import Run
from cotrain.experiments._baselines.version_spaces import (
    ConsistentHalfspaces,
    ConsistentSet,
    Refusals,
)
from cotrain.learners._halfspace import Halfspace

#: The rows that are screened at once, as a share of those drawn so far.
_GROWTH = 0.02


def cal(run: Run) -> Iterator[Hypothesis]:
    """Buy a label only if hypotheses that fit all the earlier ones disagree on it."""
    run.bound_draws()
    student = Student(run)
    yield student.hypothesis
    spaces = [_version_space(run, width) for width in run.widths]
    while True:
        for batch in run.draw(1 + int(_GROWTH * run.n_draws)):
            views = [as_dense(view).astype(np.float64, copy=False) for view in batch.views]
            screened = [space.screen(view) for space, view in zip(spaces, views, strict=True)]
            labels = np.sign(screened[0] + screened[1])
            untold = [known == 0 for known in screened]
            for at in np.flatnonzero(labels == 0).tolist():
                labels[at] = spaces[0].forced(views[0][at]) or spaces[1].forced(views[1][at])
                if not labels[at]:
                    # Before paying, bring both version spaces up to this row, and look again.
                    _tell(spaces, views, labels, untold, at)
                    labels[at] = (
                        spaces[0].forced(views[0][at])
                        or spaces[1].forced(views[1][at])
                        or run.buy(batch[at : at + 1]).item()
                    )
            _tell(spaces, views, labels, untold, len(batch))
            if len(news := np.flatnonzero(screened[0] == 0)):
                student.teach(views[0][news], labels[news])
        yield student.hypothesis


def _version_space(run: Run, width: int) -> ConsistentSet:
    """Return that of the problem's class, or on a user's problem that of their student's."""
    assert run.scenario.version_space is not None
    if run.scenario.source is None or run.trial.parameters.get("student") is None:
        return run.scenario.version_space(run.trial, width)
    student = run.student().with_width(width, (run.trial["seed"],))
    if isinstance(student, Halfspace):
        return ConsistentHalfspaces(width, intercept=student.as_hypothesis().normal is None)
    return Refusals(student)


def _tell(
    spaces: list[ConsistentSet],
    views: list[Floats],
    labels: Signs,
    untold: list[Booleans],
    end: int,
) -> None:
    """Give each version space the rows before ``end`` that it has not had, and may learn from."""
    for space, view, waiting in zip(spaces, views, untold, strict=True):
        if len(rows := np.flatnonzero(waiting[:end])):
            space.add(view[rows], labels[rows])
            waiting[:end] = False
