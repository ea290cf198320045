"""A pair's rounds in bulk, where the labels are at hand: the same steps, taken by one kernel."""

import math
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from cotrain._data.rows import Rows, as_floats, copy_row
from cotrain._data.types import Integers
from cotrain._data.views import window_length
from cotrain.algorithms._certify.pair import Example, LearnerPair
from cotrain.certificate._streak import Certificate
from cotrain.kernels import _dispatch
from cotrain.kernels._plans import Plan, Source

#: Rows that need converting are taken so many at a time, since those past the stop are wasted.
_ROWS_TO_CONVERT = 1024

_Pair = TypeVar("_Pair", bound=LearnerPair)


class Rounds(NamedTuple, Generic[_Pair]):
    """The pair after some rounds, and their counts: see `cotrain.kernels._python.rounds.run`."""

    pair: _Pair
    n_rounds: int
    n_rows: int
    answers: Integers
    n_agreed: int
    n_positive: int


def play(pair: _Pair, source: Source, plan: Plan) -> Rounds[_Pair]:
    """Play rounds on copies of the learners: none, if no kernel can stand in for them."""
    first, second = (learner.compiled() if plan.max_rounds > 0 else None for learner in pair)
    if first is None or second is None:
        return Rounds(pair, 0, 0, np.empty((0, 4), np.int64), 0, 0)
    run, source = _dispatch.build.rounds.run, _converted(source)
    outcome = run(first, second, source, plan)
    if outcome[-1]:  # a learner declined a round, so stop short of it, and Python will take it
        first, second = pair.first.compiled(), pair.second.compiled()
        outcome = run(first, second, source, plan._replace(max_rounds=outcome[0], seconds=math.inf))
    if outcome[0] and plan.kind != "confirm":
        pair = type(pair)(pair.first.resumed(first), pair.second.resumed(second))
    return Rounds(pair, *outcome[:-1])


def confirm(pair: _Pair, source: Source, certificate: Certificate, ends: bool) -> Rounds[_Pair]:
    """Read fresh labels while they bear the pair out: all that the phase needs, or all but one."""
    n_labels, only_label = certificate.labels_to_confirm()
    return play(pair, source, Plan("confirm", n_labels - (not ends), only_label=only_label))


def examples_of(rounds: Rounds[_Pair], source: Source) -> list[Example]:
    """Copy the rows of a chunk whose labels were read."""
    return [
        Example((copy_row(source.rows1, row), copy_row(source.rows2, row)), (sign1, sign2), label)
        for row, label, sign1, sign2 in rounds.answers.tolist()
    ]


def _converted(source: Source) -> Source:
    rows1, rows2 = source.rows1, source.rows2
    if source.law is not None or (_is_ready(rows1) and _is_ready(rows2)):
        return source
    n_rows = min(source.n_rows, _ROWS_TO_CONVERT, window_length(rows1, rows2))
    rows1, rows2 = as_floats(rows1[:n_rows]), as_floats(rows2[:n_rows])
    return source._replace(n_rows=n_rows, rows1=rows1, rows2=rows2)


def _is_ready(rows: Rows) -> bool:
    return as_floats(head := rows[:2]) is head
