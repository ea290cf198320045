"""The labels that an index implies."""

import math

import numpy as np
import pytest

from cotrain import splitting


def test_it_is_the_finite_form_of_dasguptas_theorem():
    bound = splitting.label_bound(splitting.thresholds(64), "1/20", "1/40", delta=0.01)
    assert bound.n_labels == 5 * (int(2 * math.log(65 * 32)) + 1)
    assert bound.n_candidates == math.ceil(40 * math.log(100 * bound.n_labels))


@pytest.mark.parametrize("epsilon", [0, "1/8"])
@pytest.mark.parametrize(
    "table",
    [
        splitting.thresholds(16),
        splitting.two_sided_disjunctions(3, 1),
        splitting.HypothesisTable(np.eye(6, 5, -1)),
    ],
)
def test_the_learner_keeps_to_it_on_every_target(table, epsilon):
    bound = splitting.label_bound(table, epsilon)
    for target in table.compatible():
        options = {"epsilon": epsilon, "n_candidates": bound.n_candidates, "seed": target}
        result = splitting.SplittingLearner(table, **options).learn(table.outputs[target])
        assert result.stop_reason == "certified"
        assert result.n_labels <= bound.n_labels


def test_an_index_of_zero_bounds_nothing_and_one_hypothesis_needs_no_label():
    assert splitting.label_bound(splitting.thresholds(8), "1/8", "1/2").n_labels is None
    assert splitting.label_bound(splitting.HypothesisTable([[0, 1]]), "1/8").n_labels == 0
