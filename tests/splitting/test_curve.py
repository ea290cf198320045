from fractions import Fraction

import numpy as np
import pytest

from cotrain import splitting
from cotrain.splitting import HypothesisTable, split_curve
from tests.splitting import brute_force


@pytest.mark.parametrize("seed", range(6))
def test_the_curve_matches_the_definition(seed):
    rng = np.random.default_rng(seed)
    outputs = rng.choice([0, 1, -1], (30, 70), p=[0.5, 0.4, 0.1]).tolist()
    weights, epsilon = rng.integers(0, 9, 70).tolist(), Fraction(1, 2)
    edges = brute_force.long_edges(outputs, weights, epsilon)
    table = HypothesisTable(outputs, weights)
    curve = split_curve(table, np.transpose(np.triu_indices(30, 1)), epsilon=epsilon)

    rhos = brute_force.rhos(outputs, edges)
    assert curve.n_edges == len(edges) > 255
    assert set(curve.rho) == {rho for rho, weight in zip(rhos, weights, strict=True) if weight}
    for rho, tau in zip(curve.rho, curve.tau, strict=True):
        assert curve.tau_at(rho) == tau == brute_force.split_mass(rhos, weights, rho)
        assert curve.rho_at(tau) == rho
        assert curve.rho_interval(tau) == (rho, rho)
    assert curve.tau_at(1) == brute_force.split_mass(rhos, weights, 1)


def test_edges_are_a_set_of_unordered_pairs():
    table = splitting.thresholds(6)
    plain = split_curve(table, [(0, 2), (3, 6)], epsilon=0)
    assert split_curve(table, {(2, 0), (0, 2), (6, 3)}, epsilon=0) == plain


def test_the_band_holds_the_true_curve_as_often_as_promised_and_not_always():
    table, edges = splitting.monotone_disjunctions(6), [(1, 6), (3, 12), (8, 48), (7, 56), (2, 32)]
    truth = split_curve(table, edges, epsilon=0)
    misses = 0
    for seed in range(300):
        curve = split_curve(table, edges, epsilon=0, sample=table.sample(100, seed=seed), delta=0.5)
        if any(abs(curve.tau_at(rho) - truth.tau_at(rho)) > curve.margin for rho in truth.rho):
            misses += 1
        else:
            for tau in (0.01, 0.3, 1):
                lower, upper = curve.rho_interval(tau)
                assert lower <= truth.rho_at(tau) <= upper
    assert curve.margin == pytest.approx(np.sqrt(np.log(4) / 200))
    assert 0 < misses <= 150


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": [(0, 1)], "epsilon": 0.25}, "vacuous: no edge is longer than epsilon = 1/4"),
        ({"edges": []}, "vacuous"),
        ({"edges": [(1, 1)]}, r"two different rows, got \(1, 1\)"),
        ({"edges": [(0, 5)]}, "edges must hold numbers from 0 to 4, got 5"),
        ({"edges": [0, 1]}, "list of pairs"),
        ({"sample": []}, "sample is empty"),
        ({"sample": [4]}, "sample must hold numbers from 0 to 3"),
        ({"delta": 0}, "delta must lie in"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        split_curve(splitting.thresholds(4), **{"edges": [(0, 3)], "epsilon": 0, **options})
