"""Random formulas of the classes of Table 1, on a skewed cube."""

from functools import cached_property

import numpy as np

from cotrain._data.checks import as_count, as_real
from cotrain._data.formula import (
    Formula,
    any_of,
    decision_list_text,
    default_names,
    normal_form_text,
)
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.types import Array, Floats, Integers, Words
from cotrain.kernels import _dispatch
from cotrain.problems._base import TARGET, Problem, Sample, seeds
from cotrain.problems._cells import ListedPoints
from cotrain.problems._diagram import Diagram, TooEntangledError
from cotrain.problems._skips import CannotSkipError, Place, Skip

KINDS = ("conjunction", "disjunction", "decision-list", "cnf", "dnf")
MAX_DIM = 2**20
MAX_SIZE = 1000
#: The most features whose every combination is listed.
MAX_LISTED = 20

#: A node of a diagram costs as much as listing, or drawing in slices, about this many rows.
_ROWS_PER_NODE = 256
_MAX_NODES = 2**15
#: The least and the most rows that one skip draws in slices.
_FEW_ROWS, _MANY_ROWS = 2**13, 2**24
#: Bit 4 of an outcome is the class, and bits 2 and 1 are the predictions of views 1 and 2.
_OUTCOMES = np.arange(8, dtype=np.uint8)


class Boolean(Problem):
    """Both views are rows of 0 and 1, and one random formula labels them.

    Each feature has its own chance of being 1. A row's class is drawn first, and view 1 follows
    those chances given the class. View 2 is a second such draw with probability ``independence``,
    and otherwise a copy. The target depends on at most 20 features.

    With at most 20 features in all, the error is exact and `simulate` skips ahead for any learner.
    With more, it skips ahead for the learners of formulas, and their error is exact unless their
    terms are too entangled to count, as those of a half-taught `learners.KCNF` may be. The error
    is then sampled, and the time of a skip grows with its rows.

    Parameters
    ----------
    kind : {"conjunction", "disjunction", "decision-list", "cnf", "dnf"}
        The class of the target.
    dim : int
        Features in each view.
    size : int
        The target's literals, rules, clauses or terms. `learners.KTermDNF` needs this as its k.
    independence : float in [0, 1]
        The paper's lambda is at least this.
    seed : int
        Fixes the target and the features' chances.
    k : int
        Literals in each clause of a "cnf" or term of a "dnf".
    skew : float in [0, 1)
        The chances are uniform within ``skew / 2`` of one half. Rare rows make a run longer.
    positive_rate : float in [0, 1]
        The share of the positive class.

    Examples
    --------
    >>> from cotrain import Reduction, learners, problems, simulate
    >>> problem = problems.Boolean("conjunction", dim=12, size=3)
    >>> model = Reduction(learners.Conjunction(), epsilon=1e-4, independence=1)
    >>> result = simulate(model, problem)
    >>> result.stop_reason, result.error, str(model.learners[0]) == problem.target
    ('certified', 0.0, True)
    """

    __module__ = "cotrain.problems"

    def __init__(
        self,
        kind: str = "conjunction",
        dim: int = 12,
        size: int = 3,
        independence: float = 1.0,
        seed: int = 0,
        *,
        k: int = 2,
        skew: float = 0.9,
        positive_rate: float = 0.5,
    ) -> None:
        if kind not in KINDS:
            raise ValueError(f"kind must be one of {', '.join(KINDS)}, got {kind!r}")
        super().__init__(independence, as_count("dim", dim, 1, MAX_DIM))
        dim, nested = self._n_features, kind in ("cnf", "dnf")
        n_candidates = min(dim, MAX_LISTED)
        self._kind, self._seed = kind, seed
        self._size = as_count("size", size, 1, MAX_SIZE if nested else n_candidates)
        self._k = as_count("k", k, 1, n_candidates if nested else None)
        self._skew = as_real("skew", skew, "[0, 1)")
        self._positive_rate = as_real("positive_rate", positive_rate, "[0, 1]")

        generator = np.random.default_rng(seeds(seed, TARGET))
        self._chances = 0.5 + self._skew * (generator.random(dim) - 0.5)
        candidates = generator.choice(dim, n_candidates, replace=False)
        self._target = _random_formula(generator, kind, dim, candidates, self._size, self._k)

        # The class depends on the relevant features alone, so only their combinations are listed.
        terms, values, _ = self._target
        features, places = np.unique(terms >> 1, return_inverse=True)
        self._relevant = features[:-1].astype(np.int64)
        renumbered = (2 * places.reshape(terms.shape) + terms % 2).astype(np.int32)
        _, masses = _list_cube(self._chances[self._relevant], Formula(renumbered, values))
        totals = masses.cumsum(axis=1)
        self._below = np.hstack([np.zeros((2, 1)), totals[:, :-1] / totals[:, -1:]])

    @property
    def target(self) -> str:
        """The formula that labels both views."""
        write = decision_list_text if self._kind == "decision-list" else normal_form_text
        return write(self._target, default_names(self._n_features))

    def __repr__(self) -> str:
        return (
            f"Boolean(kind={self._kind!r}, dim={self._n_features}, size={self._size}, "
            f"independence={self._independence}, seed={self._seed}, k={self._k}, "
            f"skew={self._skew}, positive_rate={self._positive_rate})"
        )

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        shape = n_rows, self._n_features
        sample = np.empty(shape, np.uint8), np.empty(shape, np.uint8), np.empty(n_rows, np.int8)
        _dispatch.build.boolean.fill_cube(key, block, *self._cube_law, *sample)
        return sample

    def _error(self, first: Hypothesis, second: Hypothesis) -> tuple[float, float] | None:
        is_listed = self._n_features <= MAX_LISTED
        budget = 2**self._n_features // _ROWS_PER_NODE if is_listed else _MAX_NODES
        if diagram := self._diagram(first, second, budget):
            masses = self._by_class(diagram)
            return _dispatch.build.cells.error(masses, _OUTCOMES, self._independence), 0.0
        return (self._cube.error(first, second), 0.0) if is_listed else None

    def _skip(
        self, first: Hypothesis, second: Hypothesis, n_rows: int, place: Place
    ) -> Skip | None:
        are_formulas = first.formula is not None and second.formula is not None
        if self._n_features <= MAX_LISTED and (
            not are_formulas or 2**self._n_features <= place.n_agreed
        ):
            return self._cube.skip(first, second, n_rows, place)
        if first.formula is None or second.formula is None:
            raise CannotSkipError(
                f"Boolean lists the cube of at most {MAX_LISTED} features, got {self._n_features}; "
                "beyond that, both views need a learner of formulas"
            )
        # Rows cost little as slices. A diagram may cost as much as the streak has so far.
        if diagram := self._diagram(first, second, place.n_agreed // _ROWS_PER_NODE):
            return self._skip_by(diagram, n_rows, place)
        n_rows = min(n_rows, max(_FEW_ROWS, min(8 * place.n_agreed, _MANY_ROWS)))
        formulas = first.formula, second.formula
        if place.n_agreed:  # a long wait pays for the sorting
            formulas = self._in_reading_order(first.formula), self._in_reading_order(second.formula)
        position = place.position % 2**64
        return _dispatch.build.slices.skip(place.key, position, *self._cube_law, *formulas, n_rows)

    def _in_reading_order(self, formula: Formula) -> Formula:
        """Sort a normal form's terms by their last feature, taking the most even features first.

        Few features then decide most rows, for which the other features need not be drawn.
        """
        terms, values, threshold = formula
        if threshold is not None or (values[:-1] != values[0]).any():
            return formula
        lasts = self._literal_ranks.take(terms[:-1].T).max(axis=0)
        return Formula(terms.take(np.append(lasts.argsort(kind="stable"), -1), axis=0), values)

    @cached_property
    def _literal_ranks(self) -> Array:
        ranks = np.abs(self._chances - 0.5).argsort(kind="stable").argsort()
        return np.append(ranks.repeat(2), 0).astype(np.min_scalar_type(len(ranks)))

    def _diagram(self, first: Hypothesis, second: Hypothesis, budget: int) -> Diagram | None:
        """Return the joint law of the class and both predictions, if it is within the budget."""
        if first.formula is None or second.formula is None:
            return None
        formulas = self._target, first.formula, second.formula
        try:
            return Diagram(formulas, self._chances, min(budget, _MAX_NODES))
        except TooEntangledError:
            return None

    def _by_class(self, diagram: Diagram) -> Floats:
        """Return the chance of each outcome in the stream, which draws a row's class first."""
        masses = diagram.masses.reshape(2, 4)
        rates = np.array([[1 - self._positive_rate], [self._positive_rate]])
        return np.ravel(rates * masses / masses.sum(axis=1, keepdims=True))

    def _skip_by(self, diagram: Diagram, n_rows: int, place: Place) -> Skip:
        """Skip as if each outcome were one point, and then draw real points for the last row."""
        masses, independence = self._by_class(diagram), self._independence
        law = _dispatch.build.cells.Points(masses, _OUTCOMES >= 4, independence)
        signs = (np.where(_OUTCOMES & bit, np.int8(1), np.int8(-1)) for bit in (2, 1))
        n_agreed, n_positive, row = place.skip(law, next(signs), next(signs), n_rows)
        if row is None:
            return n_agreed, n_positive, None
        outcome1, outcome2, label = int(row[0].item()), int(row[1].item()), row[2]
        x1, x2 = (diagram.draw(outcome, place.generator) for outcome in (outcome1, outcome2))
        if outcome1 == outcome2:  # as a copy's are, and those of an independent pair may be
            rate = self._positive_rate if label > 0 else 1 - self._positive_rate
            by_chance = independence * masses[outcome1] / rate
            if place.generator.random() * (by_chance + 1 - independence) >= by_chance:
                x2 = x1
        return n_agreed, n_positive, (x1[np.newaxis], x2[np.newaxis], label)

    @property
    def _cube_law(self) -> tuple[Floats, Integers, Floats, float, float]:
        return self._chances, self._relevant, self._below, self._positive_rate, self._independence

    @cached_property
    def _cube(self) -> ListedPoints:
        points, (negative, positive) = _list_cube(self._chances, self._target)
        masses = (1 - self._positive_rate) * negative + self._positive_rate * positive
        return ListedPoints(points, masses, self._target.predict(points) > 0, self._independence)


def _random_formula(
    generator: np.random.Generator, kind: str, dim: int, candidates: Integers, size: int, k: int
) -> Formula:
    """Draw a formula on some of the candidate features. It is never a constant."""
    sign = 1 if kind in ("disjunction", "dnf") else -1
    if kind in ("cnf", "dnf"):
        features = np.sort([generator.choice(candidates, k, replace=False) for _ in range(size)])
        terms = 2 * features + generator.integers(2, size=features.shape)
        # Every term fails on one hidden point, or together they might cover the cube.
        terms[:, 0] = 2 * features[:, 0] + generator.integers(2, size=dim)[features[:, 0]]
        return any_of(terms, sign, dim)
    literals = 2 * candidates[:size, np.newaxis] + generator.integers(2, size=(size, 1))
    if kind != "decision-list":
        return any_of(np.sort(literals, axis=0), sign, dim)
    # The last rule and the default differ, so every rule matters.
    formula = any_of(literals, int(generator.choice([-1, 1])), dim)
    formula.values[:-2] = generator.choice([-1, 1], size - 1)
    return formula


def _list_cube(chances: Floats, target: Formula) -> tuple[Array, Floats]:
    """Return all points, with bit j of its number as feature j, and each one's chance by class."""
    numbers = np.arange(2 ** len(chances), dtype="<u4").view(np.uint8).reshape(-1, 4)
    points = np.unpackbits(numbers, axis=1, count=len(chances), bitorder="little")
    product = np.ones(1)
    for chance in chances:
        product = np.concatenate([product * (1 - chance), product * chance])
    masses = product * (target.predict(points) == [[-1], [1]])
    return points, masses / masses.sum(axis=1, keepdims=True)
