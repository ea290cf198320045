"""The paper's partial classifiers, and the margin perceptron that trains them (Fact C.3)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Rows, check_finite, count_finite, map_blocks
from cotrain._data.types import Array, Booleans, Floats, Integers, Signs
from cotrain.algorithms._certify.forster.transform import THICKNESS, ForsterTransform
from cotrain.certificate._promise import UNUSABLE
from cotrain.kernels import _dispatch
from cotrain.learners._cone import analytic_center
from cotrain.storage import stored

_MAX_UPDATES = 200
_MAX_ROWS_PER_STEP = 16_384
_MAX_PRODUCTS_PER_STEP = 2**31


@stored("ForsterRule", annotated=True)
@dataclass(frozen=True, eq=False)
class Rule:
    """A halfspace of images that is *confident* beyond a margin, and abstains elsewhere."""

    transform: ForsterTransform
    #: A unit vector. Until a label falls in the subspace there is none, and an axis stands in.
    weights: Floats | None = None

    @property
    def margin(self) -> float:
        return 1 / (2 * math.sqrt(len(self.transform.basis)))

    @cached_property
    def matrix(self) -> Floats:
        """Give a row's score in margins, its image, and its residual in thicknesses."""
        basis, matrix = self.transform.basis, self.transform.matrix
        normal = matrix[0] if self.weights is None else self.weights @ matrix
        complement = np.linalg.svd(basis)[2][len(basis) :]
        return np.vstack([normal / self.margin, matrix, complement / THICKNESS])

    def taught(self, examples: Floats) -> "Rule":
        """Replay the rows that were bought, each times its label, or raise `NotRealizableError`."""
        images = self.transform.apply(examples)
        images = images[images.any(axis=1)]
        if not len(images):
            return self
        # The paper starts at random and restarts. The sum leans towards the target, and no update
        # turns it away, so one start is enough.
        weights = images.sum(axis=0) if self.weights is None else self.weights
        for _ in range(_MAX_UPDATES):
            if (length := np.linalg.norm(weights)) < 1e-12:
                break
            weights = weights / length
            scores = images @ weights
            if scores.min() > -self.margin / 4:
                return Rule(self.transform, weights)
            weights = weights - scores.min() * images[scores.argmin()]
        # A perceptron cannot tell slow progress from none; Newton's method can.
        weights = analytic_center(images, np.zeros_like(weights))
        return Rule(self.transform, weights / np.linalg.norm(weights))


@stored("ForsterList", annotated=True)
@dataclass(frozen=True, eq=False)
class RuleList:
    """The first confident rule decides. If there is none, the last rule's halfspace does."""

    rules: tuple[Rule, ...]

    def __len__(self) -> int:
        return len(self.rules)

    @property
    def last(self) -> Rule:
        return self.rules[-1]

    @cached_property
    def step(self) -> int:
        """How many rows to take at a time: few enough to be made dense, and to let Ctrl-C in."""
        return min(_MAX_ROWS_PER_STEP, 1 + _MAX_PRODUCTS_PER_STEP // (1 + self.packed[0].size))

    def then(self, rule: Rule) -> "RuleList":
        return RuleList((*self.rules, rule))

    def without_last(self) -> "RuleList":
        return RuleList(self.rules[:-1])

    def signs(self, X: Array) -> Signs:
        return self._decide(X)[0]

    def predict(self, rows: Rows) -> Booleans:
        """Say which of any number of finite rows, in any form, are positive."""
        return map_blocks(self.signs, rows, self.step) > 0

    def take_uncovered(self, X: Array, n_wanted: int) -> tuple[int, Floats]:
        """Copy up to so many rows of which no rule is confident, and say how many that consumes."""
        found = np.flatnonzero(self._decide(X)[1] == len(self))[:n_wanted]
        n_rows = int(found[-1]) + 1 if len(found) == n_wanted else len(X)
        return n_rows, X[found].astype(np.float64)

    def coverage(self, sample: Floats) -> float:
        """Estimate the share of such rows that lie in the last rule's region. It is never 0."""
        sample = sample[: self.step]
        return max(int(np.count_nonzero(self.region_signs(sample))), 1) / len(sample)

    def region_signs(self, X: Array) -> Signs:
        """Give the signs of the rows of which only the last rule is confident, and 0 for others."""
        signs, depths = self._decide(X)
        return np.where(depths == len(self) - 1, signs, np.int8(0))

    def scan(self, X1: Array, referee: "RuleList", X2: Array) -> tuple[int, int]:
        """Count the rows before a violation or a bad row, and those that the referee judged."""
        return _dispatch.build.forster.scan(X1, self.packed, X2, referee.packed)

    def _decide(self, X: Array) -> tuple[Signs, Integers]:
        return _dispatch.build.forster.decide(X, self.packed)

    @cached_property
    def packed(self) -> tuple[Floats, Integers]:
        matrices = np.array([rule.matrix for rule in self.rules], np.float64)
        return matrices, np.array([len(rule.transform.basis) for rule in self.rules], np.int64)


@stored("ForsterPair", annotated=True)
@dataclass(frozen=True, eq=False)
class RulePair:
    """The list of view 1, which is the paper's output, and the referee of view 2."""

    rules: RuleList  # those that have passed, then the one on test, if any
    referee: RuleList  # its rules all go on learning

    def classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        check_finite([rows1, rows2])
        if rows1 is None:
            assert rows2 is not None
            return self.referee.predict(rows2)
        return self.rules.predict(rows1)

    def count_disagreements(self, rows1: Rows, rows2: Rows) -> int:
        return int(np.count_nonzero(self.classify(rows1, None) != self.classify(None, rows2)))

    def hypotheses(self) -> tuple[Hypothesis, Hypothesis]:
        def signs(rows: Rows) -> Signs:
            return np.where(self.classify(rows, None), np.int8(1), np.int8(-1))

        # View 2 is no part of the output, so it abstains from the error.
        return Hypothesis(signs), Hypothesis(lambda rows: np.zeros(len(rows), np.int8))

    def sides(self, rows1: Rows, rows2: Rows) -> Integers:
        # The certificate is about the list, so the referee has no say in this.
        sides, n_usable = np.full(len(rows1), UNUSABLE), min(map(count_finite, (rows1, rows2)))
        if n_usable:
            sides[:n_usable] = self.rules.predict(rows1[:n_usable])
        return sides

    def sureness(self, rows1: Rows, rows2: Rows) -> list[Floats]:
        return []
