"""The check that tries to refute a certificate's promise, before the certificate is given.

It can only withhold a certificate, so the theorem stands as it is. Passing is evidence, not proof.
A row's *side* is the class on which both views agree; other rows are left out.

    1. draws     all along, refuse a chunk that was consumed before
                 once a pair has passed its test, compare early, late and unread rows
    2. views     read 4,096 rows. Within a side, whatever one view shows, the other must show each
                 of its events at least `independence` times as often as it usually does
    3. shortcut  a feature that both views hold, and that nearly gives the label, hides a small
                 wrong class in each side. The views are correlated there, so find the directions
                 in which they are, and buy the labels of a few fresh rows far out along them

A pair that passed the probe needs no independence. But it has met hardly any rows of one class,
which is also how a sorted file begins. So step 2 reads its rows only to compare them with earlier
ones, and in place of step 3 it buys a few labels that are evenly spread among them.
"""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cotrain._data.rows import Csr, Rows, stack, take
from cotrain._data.types import Array, Booleans, Floats, Integers
from cotrain.kernels import _dispatch
from cotrain.storage import stored

_N_ROWS = 4096
#: A run is stopped when its pairs have failed step 3 this often.
_MAX_FAILURES = 3
#: After a probe, step 2 buys so many labels.
_N_SPREAD_LABELS = 8
#: In place of a side: the views disagree on the row, or one of them cannot use it.
DISPUTED, UNUSABLE = -1, -2

# The chances that a stream which keeps its terms fails each test.
_FALSE_DRIFT = 1e-4
_FALSE_REPEAT = 1e-15  # for each two chunks
_FALSE_DEPENDENCE = 1e-3
_FALSE_FAILURE = 0.02  # for each aim, through flipped labels alone
#: So many chunks are known again, by so many of their first rows.
_MAX_CHUNKS, _HEAD = 256, 16
#: Step 3 aims at no smaller a share of the rows than this, or the wait for one would be long.
_LEAST_SHARE = 1 / 512
#: Where an aim has hit a wrong class, at least this share of the rows is taken to be wrong.
_HIDDEN_SHARE = 0.6
#: Wider views are folded to this many columns, and for a sketch to fewer still.
_WIDEST, _SKETCH_WIDTH = 1024, 32
#: Wider views are projected before they are whitened.
_WIDEST_WHITENED = 128
_VALUES_AT_A_TIME = 2**17
#: With many classes, only so many get directions of their own in step 3.
_MAX_FANS = 16
_RIDGE = 1e-3
#: The fractional parts of its multiples spread evenly, and have no period.
_GOLDEN = (math.sqrt(5) - 1) / 2

#: Things that are known of consecutive rows, each with an entry for every row.
_Piece: TypeAlias = list[Any]
_SideFinder: TypeAlias = Callable[[Rows, Rows], Integers]

# What was seen, and what to do about it.
_SORTED = (
    "the rows are not independent draws: {}, as if they were sorted or drifting. Shuffle the rows, "
    "and start again"
)
_REPEATED = (
    "this chunk was consumed before, and repeated rows are no new evidence. Pass each row once, "
    "and start again"
)
_ALLOWED = "The rows allow an independence of at most {:.2g}, and {:g} was promised"
_UNSURE = (
    "the views are unsure of the same rows, so they may be wrong on the same rows too. {}. Give "
    "each view features of its own, or promise an independence that you know to hold"
)
_RECURRING = (
    "rows that recur in one view recur in the other too, as if rows were repeated or one view were "
    "a copy. {}. Pass each row once, and give each view features of its own"
)
_SHORTCUT = (
    "both views agreed on wrong labels in a small group of rows where they move together, as if "
    "they shared a feature that nearly gives the label. Their independence may then be 0, though "
    "the unlabeled rows allow up to {:.2g}. Keep that feature in one view only; or, if labels can "
    "be wrong, state a bound with noise"
)


class Reading(NamedTuple):
    """What a pair makes of some rows."""

    sides: Integers
    #: How sure each view is, on any scale: a column for each, or none if a learner cannot say.
    sureness: Floats

    @classmethod
    def of(cls, sides: Integers, *sureness: Floats) -> "Reading":
        return cls(sides, np.array(sureness).T if sureness else np.empty((len(sides), 0)))


@stored("PromiseCheck", annotated=True)
class PromiseCheck:
    """The check of one run. Its methods rebind attributes, and change no object in place."""

    epsilon: float
    independence: float
    noise: float
    n_rows: int  # that step 2 reads
    step: Literal["idle", "draws", "views", "shortcut", "passed", "broken"]
    cause: str | None
    independence_at_most: float | None
    n_failures: int

    _doubts_views: bool
    _chunks: list[int]  # digests of the first chunks, with which a second pass would begin
    _sketches: list[_Piece]  # of the first 256 rows, and then of ever fewer
    _next_sketched: int
    _pieces: list[_Piece]  # the rows of step 2, and their reading
    _scalings: list["Scaling"]
    _aims: list["Aim"]  # those of step 3 that are left
    _n_waited: int  # rows since the last label
    _evidence: float  # that the first of those aims has hit a wrong class

    def __init__(
        self, epsilon: float, independence: float, noise: float = 0.0, most_rows: float = math.inf
    ) -> None:
        self.epsilon, self.independence, self.noise = epsilon, independence, noise
        # Even copies refute no promise below about 50 / n_rows, so a small one gets more rows.
        self.n_rows = int(min(_N_ROWS * min(max(1, 0.025 / independence), 4), most_rows))
        self.cause, self.independence_at_most, self.n_failures = None, None, 0
        self._doubts_views = True
        self._chunks, self._sketches, self._next_sketched = [], [], 0
        self.cancel()

    @property
    def is_running(self) -> bool:
        return self.step in ("draws", "views", "shortcut")

    @property
    def counts(self) -> tuple[int, int]:
        """The rows that step 2 has read; and all that it needs, plus the aims that are left."""
        n_read = self.n_rows if self._aims else sum(len(piece[0]) for piece in self._pieces)
        return n_read, self.n_rows + len(self._aims)

    def begin(self, *, doubts_draws: bool = True, doubts_views: bool = True) -> None:
        """Begin to check a pair that has passed its test. It must not change until `cancel`."""
        self._doubts_views = doubts_views
        if doubts_draws or doubts_views:
            self.step = "draws" if doubts_draws else "views"
        else:
            self._end(None)

    def cancel(self) -> None:
        """Forget the pair under check."""
        self.step, self._pieces, self._scalings, self._aims = "idle", [], [], []
        self._n_waited, self._evidence = 0, 0.0

    def _end(self, cause: str | None) -> None:
        self.cancel()
        self.step, self.cause = "broken" if cause else "passed", cause
        self._chunks, self._sketches = [], []

    # Step 1.

    def has_seen(self, rows1: Rows, rows2: Rows) -> bool:
        """Say whether this chunk was consumed before."""
        if len(rows1) < _HEAD or not self._chunks or _digest(rows1, rows2) not in self._chunks:
            return False
        # Discrete rows recur by chance, but varied ones do not recur in the same order.
        keys = _keys(np.hstack([_sketch(rows[:_HEAD]) for rows in (rows1, rows2)]))
        counts = np.unique(keys, return_counts=True)[1]
        return bool(counts @ np.log(_HEAD / counts) > -math.log(_FALSE_REPEAT))

    def refuse_repeat(self) -> None:
        self._end(_REPEATED)

    def note_rows(self, rows1: Rows, rows2: Rows, start: int, stop: int, n_draws: int) -> None:
        """Remember a little of a chunk's rows from ``start`` to ``stop``, the last draws so far."""
        if start < stop == len(rows1) >= _HEAD and len(self._chunks) < _MAX_CHUNKS:
            self._chunks = [*self._chunks, _digest(rows1, rows2)]
        draw = max(self._next_sketched, n_draws - (stop - start))
        if draw < n_draws and self.step == "idle":
            indices = []
            while draw < n_draws:
                indices.append(stop - start - (n_draws - draw))
                # Uneven gaps, or rows whose classes alternate would seem to drift.
                draw += 1 if draw < 256 else 1 + int(draw * _GOLDEN % 1 * draw / 32)
            sketches = [
                _sketch(take(rows[start:stop], np.array(indices))) for rows in (rows1, rows2)
            ]
            self._sketches, self._next_sketched = _appended(self._sketches, sketches), draw

    def compare_rows(
        self, rows1: Rows, rows2: Rows, start: int, sides: Integers | _SideFinder
    ) -> None:
        """Compare the rows of the chunk in hand, which is unread from ``start`` on.

        ``sides`` are those of all its rows, or a function that finds them for some.
        """
        # The parts shrink towards the end, where sorting would put a rare class.
        n_unread = len(rows1) - start
        ends = [start + n_unread // 4, *(len(rows1) - (n_unread >> k) for k in range(1, 7))]
        parts = [_spread(*part, 96) for part in pairwise([0, start, *ends, len(rows1)])]
        indices = np.concatenate(parts)
        groups = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        taken = take(rows1, indices), take(rows2, indices)
        if not (finite := _is_finite(taken[0]) & _is_finite(taken[1])).all():
            indices, groups = indices[finite], groups[finite]
            taken = take(rows1, indices), take(rows2, indices)
        if len(indices) and _drifts(
            [_folded(rows) for rows in taken],
            groups,
            sides(*taken) if callable(sides) else sides[indices],
        ):
            self._end(_SORTED.format("one part of this chunk differs from the rest"))
        else:
            self.step = "views"

    def _find_drift(self, sketches: Sequence[Floats]) -> str | None:
        """Compare the sketches of earlier rows with each other, and with these later ones."""
        late = _spread(0, len(sketches[0]), 384)
        views = [np.vstack([*self._earlier(k), sketches[k][late]]) for k in (0, 1)]
        n_early = len(views[0]) - len(late)
        edges = [n_early // 3, 2 * n_early // 3, n_early, n_early + len(late) // 2]
        if _drifts(views, np.searchsorted(edges, np.arange(len(views[0])), "right")):
            return _SORTED.format("the later ones differ from the earlier")
        return None

    def _earlier(self, view: int) -> list[Floats]:
        return [piece[view] for piece in self._sketches]

    # Steps 2 and 3.

    def n_rows_wanted(self) -> int:
        """Return the most rows that `advance` takes now."""
        if self.step == "views":
            n_left = self.n_rows - self.counts[0]
            return n_left if self._doubts_views else (n_left - 1) % self._label_gap + 1
        return self._aims[0].threshold_after(self._n_waited)[1]

    @property
    def _label_gap(self) -> int:
        return math.ceil(self.n_rows / _N_SPREAD_LABELS)

    def advance(self, rows1: Rows, rows2: Rows, reading: Reading) -> tuple[int, bool]:
        """Consume usable rows. Return how many, and whether the last one's label is wanted."""
        if self.step == "views":
            self._pieces = _appended(self._pieces, [_kept(rows1), _kept(rows2), *reading])
            n_left = self.n_rows - self.counts[0]
            if not n_left and (cause := self._examine()):
                self._end(cause)
                return len(rows1), False
            return len(rows1), not self._doubts_views and n_left % self._label_gap == 0
        aim, sides = self._aims[0], reading.sides
        views = [self._scalings[k].apply(_folded(rows)) for k, rows in enumerate((rows1, rows2))]
        threshold, _ = aim.threshold_after(self._n_waited)
        found = np.flatnonzero((sum(aim.terms(views, sides)) >= threshold) & (sides >= 0))
        self._n_waited = 0 if len(found) else self._n_waited + len(sides)
        return (int(found[0]) + 1, True) if len(found) else (len(sides), False)

    def _examine(self) -> str | None:
        """Return what the rows of step 2 hold against the promise, or else take aim for step 3."""
        rows1, rows2, sides, sureness = _joined(self._pieces)
        folded = _folded(rows1), _folded(rows2)
        sketches = _sketch(folded[0]), _sketch(folded[1])
        if (cause := self._find_drift(sketches)) or not self._doubts_views:
            return cause
        agreed = np.flatnonzero(sides >= 0)
        if len(agreed) < self.n_rows / 8:
            return _SORTED.format("the views have stopped agreeing")
        scalings = [Scaling.of(rows) for rows in folded]
        views = [scalings[k].apply(folded[k]).take(agreed, axis=0) for k in (0, 1)]
        sides, sureness, n_wrong = sides[agreed], sureness[agreed].T, self.epsilon * self.n_rows

        if len(sureness) and all(map(_is_graded, sureness)):
            unsure = _unsure_together(sureness, sides, n_wrong)
        else:  # find scores on half of the rows, and test them on the other half
            half = (len(sides) + 1) // 2
            first = next(_find_aims([rows[:half] for rows in views], sides[:half], 0.5))
            terms = first.terms([rows[-half:] for rows in views], sides[-half:])
            unsure = _unsure_together(-np.array(terms), sides[-half:], n_wrong / 2)
        keys = [
            np.concatenate([*map(_keys, self._earlier(k)), _keys(sketches[k])[agreed]])
            for k in (0, 1)
        ]
        largest, cause = min(
            (_largest_independence(_recurring(keys, sides, n_wrong)), _RECURRING),
            (_largest_independence(unsure), _UNSURE),
        )
        self.independence_at_most = largest
        if largest < self.independence:
            return cause.format(_ALLOWED.format(largest, self.independence))

        # A wrong class matters if it holds more than epsilon, and then it can fill such a region.
        share = min(max(self.epsilon, _LEAST_SHARE), 0.25)
        self._aims, self._scalings = list(_find_aims(views, sides, share)), scalings
        self.step, self._pieces = "shortcut", []
        return None

    def survives(self, is_right: bool, max_failures: int = _MAX_FAILURES) -> bool:
        """Count the label that `advance` asked for, and say whether the pair stands.

        This is Wald's test, between the flips that ``noise`` explains and a wrong class.
        """
        if not self._doubts_views:  # a run under noise has no probe
            if not is_right:
                self.cancel()
            elif self.counts[0] == self.n_rows:
                self._end(None)
            return is_right
        usual = self.noise
        hidden = usual + _HIDDEN_SHARE * (1 - 2 * usual)
        if is_right:
            self._evidence += math.log((1 - hidden) / (1 - usual))
        else:
            self._evidence += math.log(hidden / usual) if usual else math.inf
        if self._evidence >= -math.log(_FALSE_FAILURE):
            self.n_failures += 1
            self.cancel()
            if self.n_failures >= max_failures:
                self._end(_SHORTCUT.format(self.independence_at_most))
            return False
        if self._evidence <= self._aims[0].n_labels * math.log(1 - _HIDDEN_SHARE) + 1e-9:
            self._aims, self._evidence = self._aims[1:], 0.0
            if not self._aims:
                self._end(None)
        return True


# Step 1: rows that are not independent draws.


def _drifts(views: Sequence[Floats], groups: Integers, sides: Integers | None = None) -> bool:
    """Say whether a group of rows, or all the groups up to one, differ from the other rows."""
    numbers = np.flatnonzero(np.bincount(groups))[:, None]
    if len(numbers) < 2:
        return False
    members = np.vstack([groups == numbers[1:-1], groups <= numbers[:-1]])
    # Half of the rows say in which direction each group differs, and the other half test that.
    features = np.hstack([_curved(rows) for rows in views])
    features -= np.full(len(groups), 1 / len(groups), np.float32) @ features
    spreads = np.einsum("ij,ij->j", features, features) + np.float32(1e-6)
    is_fitted = np.arange(len(groups)) * _GOLDEN % 1 < 0.5
    fitted, tested = members.compress(is_fitted, axis=1), members.compress(~is_fitted, axis=1)
    weights = fitted - fitted.mean(axis=1, dtype=np.float32, keepdims=True)
    shifts = weights @ features.compress(is_fitted, axis=0)
    scores = (shifts * np.abs(shifts) / spreads**1.5) @ features.compress(~is_fitted, axis=0).T
    places = np.maximum(tested.shape[1] - 1 - tested.sum(axis=1, keepdims=True), 0)
    surprises = [_association(tested, scores > np.take_along_axis(np.sort(scores), places, 1))]
    if sides is not None:
        surprises += list(_association(members, sides == np.unique(sides)[:, None, None]))
    # Half of the level is for the chunk in hand, and half for the sketches.
    return bool(np.max(surprises) > math.log(2 * np.size(surprises) / _FALSE_DRIFT))


def _curved(X: Floats) -> Array:
    """Return bounded features whose means show a change of place or spread, or of shape."""
    Z = Scaling.of(X).apply(X)
    Z /= np.sqrt(1 + Z * Z)
    if X.shape[1] > 8:
        return np.hstack([Z, np.einsum("ij,ij->i", Z, Z)[:, None]])
    angles = np.arccos(Z)
    return np.hstack([np.cos(degree * angles) for degree in range(1, 1 + 32 // X.shape[1])])


def _association(first: Booleans, second: Booleans) -> Floats:
    """Say how surprising the overlap of each two sets is, as minus the log of a chance."""
    n_rows, n_first, n_second = first.shape[-1], _count(first), _count(second)
    n_both, rate = _count(first & second), n_second / n_rows
    return _surprise(n_both, n_first, rate) + _surprise(n_second - n_both, n_rows - n_first, rate)


def _count(sets: Booleans) -> Integers:
    counts: Integers = sets.view(np.uint8).sum(axis=-1, dtype=np.uint16).astype(np.int64)
    return counts  # three times as fast as a plain sum, and no set here has 65,536 rows


def _surprise(count: Array, n_trials: Array, rate: Array) -> Floats:
    """Return the exponent of Chernoff's bound on a binomial count."""
    total: Floats = np.zeros(np.shape(count))
    for seen, expected in (count, n_trials * rate), (n_trials - count, n_trials * (1 - rate)):
        total += seen * np.log(np.maximum(seen, 1) / np.maximum(expected, 1e-300))
    return total


# Step 2: views that depend on each other. In each test an event A of one view held for some rows,
# and an event B of the other for some of those. A test is those two counts, and the least that the
# second is expected to be at independence 1. Apply the promise within each true class, which holds
# all of a side but a mass epsilon, or `n_wrong` rows.

_Tests: TypeAlias = Floats  # a column each


def _unsure_together(sureness: Floats, sides: Integers, n_wrong: float) -> _Tests:
    """Take for A one view's least sure 1/2 to 1/32 of a side, and for B the other's surer half."""
    shares, counts = np.ldexp(1.0, -np.arange(1, 6)), []
    for side in np.flatnonzero(np.bincount(sides)):
        unsure = np.array([_lowest(view.compress(sides == side), shares) for view in sureness])
        sure = ~unsure[::-1, :1]
        parts = _count(unsure), _count(unsure & sure), _count(sure), sure.shape[-1]
        counts.append(np.reshape(np.broadcast_arrays(*parts), (4, -1)))
    a, hits, b, p = np.stack(counts, axis=1)  # each has a row for each side
    expected = np.maximum(a - n_wrong, 0) * np.maximum(b - n_wrong, 0) / (p + n_wrong)
    # And all sides at once, since the mass epsilon cannot be missing from each of them.
    pooled = (a * b / p).sum(axis=0) - n_wrong * ((a + b + a * b / p) / p).max(axis=0)
    tests = [a, hits, expected], [[a.sum(axis=0)], [hits.sum(axis=0)], [pooled]]
    return np.concatenate(tests, axis=1).reshape(3, -1)


def _is_graded(scores: Floats) -> bool:
    """Say whether scores are more than a value for each of two classes."""
    return bool(((scores > scores.min()) & (scores < scores.max())).any())


def _lowest(scores: Floats, shares: Floats) -> Booleans:
    """Mark, in a row for each share, about so many of the lowest scores. Ties stay together."""
    ordered, n_wanted = np.sort(scores), shares * len(scores)
    cuts = ordered[n_wanted.astype(int)]
    takes_cut = ordered.searchsorted(cuts) + ordered.searchsorted(cuts, "right") < 2 * n_wanted
    marks: Booleans = np.where(takes_cut[:, None], scores <= cuts[:, None], scores < cuts[:, None])
    return marks


def _recurring(keys: Sequence[Array], sides: Integers, n_wrong: float) -> _Tests:
    """Take for A that a view repeats an earlier row, and for B that the other does not.

    The last keys belong to the rows of ``sides``, and the others to earlier rows.
    """
    n_earlier, tests = len(keys[0]) - len(sides), []
    for one, other in keys, keys[::-1]:
        if (np.diff(np.sort(one)) != 0).all():
            continue
        _, firsts, kinds = np.unique(one, return_index=True, return_inverse=True)
        origins = firsts[kinds[n_earlier:]]
        repeats = np.flatnonzero(origins < np.arange(n_earlier, len(one)))
        old, recent = other[origins[repeats]], np.sort(other[n_earlier:])
        n_alike = recent.searchsorted(old, "right") - recent.searchsorted(old)
        n_side = np.bincount(sides)[sides[repeats]]
        expected = np.maximum(n_side - n_alike - n_wrong, 0) / (n_side + n_wrong)
        hits = np.count_nonzero(other[n_earlier + repeats] != old)
        tests.append((len(repeats), hits, expected.sum()))
    return np.array(tests, np.float64).reshape(-1, 3).T


def _largest_independence(tests: _Tests) -> float:
    """Return the largest promise that none of these tests rejects."""
    n_trials, counts, expected = tests
    rates = expected / np.maximum(n_trials, 1)
    # Half of the level is for each kind of test.
    level = math.log(2 * max(len(counts), 1) / _FALSE_DEPENDENCE)

    def rejects(independence: float) -> bool:
        surprises = _surprise(counts, n_trials, independence * rates)
        return bool(((counts < independence * expected) & (surprises > level)).any())

    low, high = 1e-4, 1.0
    if rejects(high):
        for _ in range(16):
            middle = math.sqrt(low * high)
            low, high = (low, middle) if rejects(middle) else (middle, high)
    return high


# Step 3: views that share a shortcut.


@stored("Aim", annotated=True)
@dataclass(frozen=True, eq=False)
class Aim:
    """A direction in each view, and how far along them a row must lie to be asked about."""

    weights: tuple[Floats, Floats]
    offsets: tuple[Floats, Floats]  # each side's mean along them
    signs: Floats  # which way is suspect, for each side
    share: float  # of the rows that lie beyond the threshold
    thresholds: list[float]  # that one, and a lower one in case no row reaches it
    n_labels: int  # right ones that clear it, if none is flipped

    def terms(self, views: Sequence[Floats], sides: Integers) -> list[Floats]:
        """Return how far each view puts each row from its side's mean, in the suspect direction."""
        parts = zip(views, self.weights, self.offsets, strict=True)
        signs = self.signs.take(sides, mode="clip")
        return [
            signs * (rows @ weights.astype(np.float32) - means.take(sides, mode="clip"))
            for rows, weights, means in parts
        ]

    def threshold_after(self, n_waited: int) -> tuple[float, int]:
        """Return the threshold after so many rows missed it, and for how many more it holds."""
        patience = math.ceil(4 / self.share)
        rung, n_used = divmod(n_waited, patience)
        threshold = self.thresholds[rung] if rung < len(self.thresholds) else -math.inf
        return threshold, patience - n_used


def _find_aims(views: Sequence[Floats], sides: Integers, share: float) -> Iterator[Aim]:
    """Yield the directions in which a wrong class may hide, the most correlated first."""
    first, second = (_Residuals(rows, sides) for rows in views)
    first.narrow(second)
    second.narrow(first)

    def aims(direction1: Floats, direction2: Floats, *n_labels: int) -> Iterator[Aim]:
        """Yield the aim at the end that looks like the other sides, and perhaps the other end."""
        shifts = direction1 @ first.shifts + direction2 @ second.shifts
        signs = np.where(shifts > 0, np.float32(-1), np.float32(1))
        ordered = np.sort(signs.take(sides) * (first.along(direction1) + second.along(direction2)))
        weights = first.basis @ direction1, second.basis @ direction2
        offsets = first.means @ weights[0], second.means @ weights[1]
        places = [int(min(k * share, 0.5) * len(sides)) for k in (1, 8)]
        for way, n_right in zip((1, -1), n_labels, strict=False):
            # A hair lower, so that rounding does not decide on rows that tie.
            cuts = (way * ordered[::-way][places] - 1e-3).tolist()
            yield Aim(weights, offsets, way * signs.astype(np.float64), share, cuts, n_right)

    # The canonical pairs: the first, and the next two if they are more correlated than by chance.
    # Each gets two labels at the suspect end, and one at the other.
    white1, white2 = _whitening(first.covariance), _whitening(second.covariance)
    shared = white1.T @ (first.rows.T @ second.rows / len(sides)) @ white2
    left, correlations, right = np.linalg.svd(shared, full_matrices=False)
    chance = sum(math.sqrt(width / len(sides)) for width in shared.shape)
    for k in range(max(1, int(np.count_nonzero(correlations[:3] > chance)))):
        yield from aims(white1 @ left[:, k], white2 @ right[k], 2, 1)

    # Chance, or harmless shared features, can drown a small class there. But it is another side's
    # class, so look among the few directions that tell the sides apart, for tails that coincide.
    fan1, fan2 = first.fan(), second.fan()
    together = first.tails(fan1, sides) @ second.tails(fan2, sides).T
    best1, best2 = np.unravel_index(together.argmax(), together.shape)
    yield from aims(fan1[:, best1], fan2[:, best2], 2)


class _Residuals:
    """One view's rows less their side's mean, in a basis that is small enough to be whitened."""

    def __init__(self, rows: Floats, sides: Integers) -> None:
        members = (np.arange(sides.max() + 1)[:, None] == sides).astype(np.float32)
        sizes = np.bincount(sides)
        self._shares = sizes / len(sides)
        self.means = members @ rows / np.maximum(sizes, 1)[:, None]
        self.rows: Array = self.means.astype(np.float32).take(sides, axis=0)
        np.subtract(rows, self.rows, out=self.rows)
        self.basis = np.eye(rows.shape[1])
        #: From the mean of all rows to that of each side, a column each.
        self.shifts = (self.means - self._shares @ self.means).T * (self._shares > 0)

    def narrow(self, other: "_Residuals") -> None:
        """Keep, of a wide view, only what tells the sides apart or moves with the other view."""
        rows, shifts = self.rows, self.shifts
        if rows.shape[1] <= _WIDEST_WHITENED:
            return
        variances = np.einsum("ij,ij->j", rows, rows)[:, None] / len(rows)
        apart = [shifts / (variances + weight * shifts**2 + 1e-12) for weight in (_RIDGE, 1)]
        shared = rows.T @ (other.rows @ (other.rows.T @ (rows @ rows[:32].T) / len(rows)))
        self.basis = np.linalg.qr(np.hstack([*apart, shared]))[0]
        self.rows, self.shifts = self.along(self.basis), self.basis.T @ shifts

    def along(self, directions: Floats) -> Array:
        return self.rows @ directions.astype(np.float32)

    @cached_property
    def covariance(self) -> Floats:
        """That within the sides, with a ridge."""
        within = self.rows.T @ self.rows / len(self.rows)
        ridge = _RIDGE * (within.diagonal() + self.shifts**2 @ self._shares) + 1e-7
        covariance: Floats = within + np.diag(ridge)
        return covariance

    def fan(self) -> Floats:
        """Return directions of unit variance that tell a side from the rest, a column each.

        The best discriminant leans on a shortcut, and the difference of the means far less. Some
        direction in their plane does not at all; nor does the discriminant of the other features.
        """
        covariance, (width, n_sides) = self.covariance, self.shifts.shape
        if width == 1:
            return _whitening(covariance)
        variances = covariance.diagonal() + self.shifts**2 @ self._shares
        angles, fan = np.radians([3, 8, 14, 22, 35, 55, 90, 125, 150, 165, 174]), []
        for shift in self.shifts.T[1:] if n_sides == 2 else self.shifts.T[:_MAX_FANS]:
            best = np.linalg.solve(covariance, shift)
            plane, triangle = np.linalg.qr(np.c_[best, shift / variances])
            plane *= np.where(triangle.diagonal() < 0, -1, 1)
            plane = plane @ _whitening(plane.T @ covariance @ plane)
            others, blind = np.argsort(shift**2 / variances)[:-1], np.zeros((width, 1))
            blind[others, 0] = np.linalg.solve(covariance[np.ix_(others, others)], shift[others])
            blind /= math.sqrt((blind.T @ covariance @ blind).item() + 1e-300)
            fan += [plane @ np.array([np.sin(angles), np.cos(angles)]), blind]
        return np.hstack(fan)

    def tails(self, directions: Floats, sides: Integers) -> Array:
        """For each direction, say how deep each row lies in its suspect sixteenth."""
        signs = np.where(directions.T @ self.shifts > 0, np.float32(-1), np.float32(1))
        tails: Array = directions.T.astype(np.float32) @ self.rows.T
        tails *= signs.take(sides, axis=1)
        some = np.sort(tails[:, ::7])
        tails -= some[:, [-1 - some.shape[1] // 16]]
        np.clip(tails, 0, 2, out=tails)
        tails -= tails.mean(axis=1, keepdims=True)
        tails /= np.sqrt(np.einsum("ij,ij->i", tails, tails) + np.float32(1e-6))[:, None]
        return tails


def _whitening(covariance: Floats) -> Floats:
    """Return uncorrelated directions of unit variance, a column each."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


# Rows of any width, form and scale, made fit for that arithmetic.


@stored("PromiseScaling", annotated=True)
@dataclass(frozen=True, eq=False)
class Scaling:
    """Brings each column to about unit size, so that neither units nor wild values matter."""

    centre: Floats
    factor: Floats

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, X: Floats) -> "Scaling":
        some = np.sort(X[:: max(1, len(X) // 128) | 1], axis=0)
        low, centre, high = some[[len(some) // 20, len(some) // 2, -1 - len(some) // 20]]
        spread = high / 2 - low / 2
        if (is_rare := spread == 0).any():
            spread[is_rare] = np.abs(X[:, is_rare] / 2 - centre[is_rare] / 2).max(axis=0)
        return cls(centre.copy(), 1 / np.where(spread > 1e-300, spread, np.inf))

    def apply(self, X: Floats) -> Array:
        """Return float32, in which the products take half the time."""
        return _dispatch.build.promise.standardise(X, self.centre, self.factor, 3)


def _spread(start: int, stop: int, n_most: int) -> Integers:
    """Pick indices from a range, at uneven gaps so that no period of the rows shows."""
    count = min(stop - start, n_most)
    edges = start + np.arange(count + 1) * (stop - start) // max(count, 1)
    steps: Integers = (np.arange(count) * _GOLDEN % 1 * np.diff(edges)).astype(np.int64)
    return edges[:-1] + steps


def _kept(rows: Rows) -> Rows:
    """Copy rows, which are the caller's."""
    if isinstance(rows, Csr):
        return take(rows, np.arange(len(rows)), np.float64)
    return _folded(rows).copy()


def _is_finite(rows: Rows) -> Booleans:
    return np.isfinite(_keys(_sketch(rows)))


def _folded(rows: Rows, width: int = _WIDEST) -> Floats:
    """Return dense rows of at most this width. Further columns are added in, with fixed signs."""
    n_rows, n_features = rows.shape
    if isinstance(rows, Csr):
        rows, width = rows.compact(), min(width, n_features)
        places = np.repeat(np.arange(n_rows) * width, np.diff(rows.indptr)) + rows.indices % width
        values = rows.data * _fold_signs(rows.indices, width)
        sums = np.bincount(places, values, n_rows * width).astype(np.float64, copy=False)
        return sums.reshape(n_rows, width)
    if n_features <= width:
        return rows.astype(np.float64, order="C", copy=not rows.flags.aligned, subok=False)
    signs, folded = _fold_signs(np.arange(n_features), width), np.empty((n_rows, width))
    n_folds, length = -(-n_features // width), max(1, _VALUES_AT_A_TIME // n_features)
    for start in range(0, n_rows, length):
        block = rows[start : start + length]
        padded = np.zeros((len(block), n_folds * width))
        np.multiply(block, signs, out=padded[:, :n_features])
        with np.errstate(over="ignore", invalid="ignore"):
            folded[start : start + length] = padded.reshape(-1, n_folds, width).sum(axis=1)
    return folded


def _fold_signs(columns: Array, width: int) -> Floats:
    mixed = columns.astype(np.uint64) ** 2 * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(63)
    return np.where((mixed == 1) & (columns >= width), -1.0, 1.0)


def _sketch(rows: Rows) -> Floats:
    return _folded(_folded(rows), _SKETCH_WIDTH)


@np.errstate(over="ignore", invalid="ignore")
def _keys(sketch: Floats) -> Floats:
    """Return a number for each row that, as a rule, only equal rows share."""
    keys: Floats = np.einsum("ij,j->i", sketch, np.sin(np.arange(1, 1 + sketch.shape[1])))
    return keys


def _digest(rows1: Rows, rows2: Rows) -> int:
    digest = 0
    for rows in rows1[:_HEAD], rows2[:_HEAD]:
        values = rows.compact() if isinstance(rows, Csr) else rows
        if isinstance(values, Csr):
            values = np.concatenate([values.indices, values.data])
        digest = digest << 31 ^ zlib.crc32(values.tobytes(), len(rows1) % 2**32)
    return digest


def _appended(pieces: list[_Piece], piece: _Piece) -> list[_Piece]:
    """Add a piece. Small ones of like size are joined, so that there are never many."""
    pieces = [*pieces, piece]
    while len(pieces) > 1 and min(2 * len(pieces[-1][0]), 128) > len(pieces[-2][0]):
        pieces[-2:] = [_joined(pieces[-2:])]
    return pieces


def _joined(pieces: Sequence[_Piece]) -> _Piece:
    joined = []
    for parts in zip(*pieces, strict=True):
        is_mixed = len({type(part) for part in parts}) > 1  # the dense ones are folded already
        joined.append(stack([_folded(part) for part in parts] if is_mixed else parts))
    return joined
