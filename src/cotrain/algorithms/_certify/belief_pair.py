"""The two learners of self-teaching, which can also step together."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from cotrain._data.rows import Rows, stack
from cotrain.algorithms._certify.pair import Example, LearnerPair
from cotrain.learners._bayesian import BayesianHalfspace
from cotrain.storage import stored


@stored("BeliefPair")
class BeliefPair(LearnerPair):
    """A Gaussian belief for each view."""

    first: BayesianHalfspace
    second: BayesianHalfspace

    def taught_together(self, examples: Sequence[Example]) -> Self:
        """Step on each label, and on the views' sharing it."""
        rows1, rows2, labels = _stacked(examples)
        return type(self)(*self.first.taught_with(rows1, self.second, rows2, labels))

    def reset(self) -> Self:
        return type(self)(self.first.at_prior(), self.second.at_prior())

    def negated(self) -> Self:
        return type(self)(self.first.negated(), self.second.negated())

    def share_right(self, examples: Sequence[Example]) -> float:
        """Return the share of the examples that both views get right."""
        rows1, rows2, labels = _stacked(examples)
        right = (self.first.predict_rows(rows1) == labels) & (
            self.second.predict_rows(rows2) == labels
        )
        return float(np.mean(right))


def _stacked(examples: Sequence[Example]) -> tuple[Rows, Rows, list[int]]:
    rows1, rows2 = zip(*(example.rows for example in examples), strict=True)
    return stack(rows1), stack(rows2), [example.label for example in examples]
