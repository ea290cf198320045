"""Majority votes: over a listed class as bitsets, and over small committees.

``bits`` has a row per point, in which bit m is set if member m calls the point positive. ``alive``
has the bits of the members that fit the labels. A tied vote is negative.
"""

import math
from collections.abc import Callable

import numpy as np

from cotrain.kernels._python.dot import dot
from cotrain.kernels._python.learner import Learner, Row
from cotrain.kernels._types import Array, Floats, Signs, Words


class Members(Learner):
    """A copy of the living members, and their vote on each point, which ``signs`` may supply.

    It declines a label that no member fits.
    """

    shape = "table"

    def __init__(self, bits: Words, alive: Words, signs: Signs | None = None) -> None:
        self._bits, self.alive = bits, alive.copy()
        self.values = self._vote() if signs is None else signs.copy()

    def learn(self, row: Row, label: int) -> bool:
        before, says = self.alive.tolist(), self._bits[int(np.asarray(row)[0, 0])].tolist()
        kept = [word & (s if label > 0 else ~s) for word, s in zip(before, says, strict=True)]
        self.alive = np.array(kept, np.uint64)
        if any(kept) and kept != before:
            self.values = self._vote()
        return any(kept)

    def _vote(self) -> Signs:
        members = [member for member, lives in enumerate(_unpack(self.alive)) if lives]
        signs = []
        for row in self._bits:
            says = _unpack(row)
            signs.append(1 if 2 * sum(says[member] for member in members) > len(members) else -1)
        return np.array(signs, np.int8)


def look_up(rows: Array, signs: Signs) -> Signs:
    """Return the sign of the point whose number each row holds, or 0 if there is no such point."""
    table = dict(enumerate(signs.tolist()))
    return np.array([table.get(x, 0) for x in rows[:, 0].tolist()], np.int8)


def scan(rows1: Array, signs1: Signs, rows2: Array, signs2: Signs) -> tuple[int, int]:
    """Count the rows before the first disagreement or unknown point, and the positive ones."""
    first, second = dict(enumerate(signs1.tolist())), dict(enumerate(signs2.tolist()))
    n_agreed = n_positive = 0
    for x1, x2 in zip(rows1[:, 0].tolist(), rows2[:, 0].tolist(), strict=True):
        sign = first.get(x1, 0)
        if sign * second.get(x2, 0) != 1:
            break
        n_agreed += 1
        n_positive += sign > 0
    return n_agreed, n_positive


def poll_boxes(rows: Array, committee: Floats) -> Signs:
    """Vote on dense rows, or give 0 for one that is not finite.

    A member is a closed box: its upper bounds on x, then those on -x.
    """
    return _poll(rows, committee, _box_says)


def poll_halfspaces(rows: Array, committee: Floats) -> Signs:
    """Vote on dense rows, or give 0 on meeting a score that is not finite.

    A member is its weights, then its intercept.
    """
    return _poll(rows, committee, _halfspace_says)


def _unpack(words: Words) -> list[int]:
    flags: list[int] = np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little").tolist()
    return flags


def _poll(rows: Array, committee: Floats, says: Callable[[list[float], list[float]], int]) -> Signs:
    members, signs = committee.tolist(), []
    for x in rows.tolist():
        lead, sign = 0, 1
        for n_asked, member in enumerate(members, 1):
            sign = says(member, x)
            lead += sign
            if sign == 0 or abs(lead) > len(members) - n_asked:
                break
        signs.append(sign and (1 if lead > 0 else -1))
    return np.array(signs, np.int8)


def _box_says(box: list[float], x: list[float]) -> int:
    if not all(map(math.isfinite, x)):
        return 0
    return 1 if all(-box[len(x) + j] <= value <= box[j] for j, value in enumerate(x)) else -1


def _halfspace_says(weights: list[float], x: list[float]) -> int:
    score = dot(x, weights) + weights[-1]
    return (1 if score > 0 else -1) if math.isfinite(score) else 0
