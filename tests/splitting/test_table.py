import pickle
import tracemalloc
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cotrain import splitting
from cotrain.splitting import HypothesisTable, _bitsets
from tests.splitting import brute_force

OUTPUTS = [[1, 0, -1], [1, 1, 0]]


@pytest.mark.parametrize("n_points", [1, 63, 64, 65, 200])
def test_measurements_match_their_definitions(n_points, monkeypatch):
    monkeypatch.setattr(_bitsets, "_WORDS_PER_CALL", 1)
    rng = np.random.default_rng(n_points)
    outputs = rng.integers(-1, 2, (6, n_points)).tolist()
    weights = rng.integers(1, 10**15, n_points).tolist()
    labels = rng.integers(0, 2, (2, n_points)).tolist()
    table, pairs = HypothesisTable(outputs, weights), list(product(range(6), repeat=2))

    distance = {(g, h): brute_force.distance(outputs[g], outputs[h], weights) for g, h in pairs}
    assert {pair: table.distance(*pair) for pair in pairs} == distance
    assert table.diameter() == max(distance.values())
    assert [table.unlabeled_error(h) for h in range(6)] == [distance[h, h] for h in range(6)]

    nearest = [min(brute_force.distance(h, y, weights) for y in labels) for h in outputs]
    ratios = [distance[h, h] / d for h, d in enumerate(nearest) if d]
    assert table.faithfulness(labels) == min(ratios)

    def shared(g, h):
        both = zip(outputs[g], outputs[h], weights, strict=True)
        return Fraction(sum(w for a, b, w in both if a == b == -1), sum(weights))

    assert all(table.shared_error(g, h) == shared(g, h) for g, h in pairs)
    in_group = [(g, h) for g, h in pairs if g % 2 == h % 2 and distance[g, g] and distance[h, h]]
    beta = min((shared(g, h) / distance[g, g] for g, h in in_group), default=1)
    assert table.locality([0, 1] * 3) == beta


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda rows: np.array(rows, dtype=">f4"),
        lambda rows: np.array(rows, dtype=object),
        lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
        lambda rows: sparse.csr_matrix(rows).todense(),
        lambda rows: pd.DataFrame(rows, dtype="Int8"),
        pd.DataFrame,
        sparse.csr_array,
        iter,
    ],
)
def test_any_matrix_gives_the_same_table(convert):
    table = HypothesisTable(convert(OUTPUTS))
    assert (table.outputs.tolist(), table.distance(0, 1)) == (OUTPUTS, Fraction(2, 3))


@pytest.mark.parametrize(
    "weights",
    [
        [2, 1, 3],
        [1 / 3, 1 / 6, 1 / 2],
        [0.2, 0.1, 0.3],
        [2e-30, 1e-30, 3e-30],
        np.array([0.2, 0.1, 0.3], dtype=np.float32),
        ["1/3", "1/6", "0.5"],
        [Fraction(1, 3), 1 / 6, Decimal("0.5")],
        [2 * 10**30, 10**30, 3 * 10**30],
        pd.Series([2, 1, 3], index=[7, 8, 9]),
    ],
)
def test_weights_are_read_exactly_at_any_scale(weights):
    expected = (Fraction(1, 3), Fraction(1, 6), Fraction(1, 2))
    assert HypothesisTable(OUTPUTS, weights).weights == expected


def test_arbitrary_floats_keep_their_precision_and_their_support():
    weights = [np.pi, 1e-300, np.e]
    found = HypothesisTable(OUTPUTS, weights).weights
    assert list(map(float, found)) == pytest.approx(np.divide(weights, sum(weights)), abs=1e-15)
    assert found[1] > 0


def test_a_table_cannot_be_changed():
    outputs = np.array(OUTPUTS, dtype=np.int8)
    table = HypothesisTable(outputs)
    outputs[:] = 0
    for same in (table, pickle.loads(pickle.dumps(table))):
        assert same.outputs.tolist() == OUTPUTS
        with pytest.raises(ValueError, match="read-only"):
            same.outputs[0, 0] = 0


def test_filtering_counts_repeated_draws_and_keeps_ties():
    table = HypothesisTable([[1, 1, 0], [-1, 1, 0], [1, -1, -1]], weights=[1, 3, 0])
    assert table.compatible(max_error="1/4").tolist() == [0, 1]
    assert table.compatible([0, 0, 0, 1], max_error="1/4").tolist() == [0, 2]
    assert table.compatible([]).tolist() == [0, 1, 2]


def test_samples_follow_the_weights_and_the_seed():
    table = HypothesisTable(OUTPUTS, [1, 0, 3])
    sample = table.sample(4000, seed=1)
    assert np.bincount(sample) == pytest.approx([1000, 0, 3000], rel=0.1)
    assert (sample == table.sample(4000, seed=1)).all()
    assert (sample != table.sample(4000, seed=2)).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HypothesisTable([[0, 1], [257, 0]]), "got 257 in row 1, column 0"),
        (lambda: HypothesisTable([[0, 0.5]]), "got 0.5 in row 0, column 1"),
        (lambda: HypothesisTable([[0, np.nan]]), "got nan in row 0, column 1"),
        (lambda: HypothesisTable([[0, pd.NA]]), "got <NA> in row 0, column 1"),
        (lambda: HypothesisTable([["1", "0"]]), "got '1' in row 0, column 0"),
        (lambda: HypothesisTable(np.array([[255]], np.uint8)), "got 255"),
        (lambda: HypothesisTable(np.ma.array([[0, 1]], mask=[[0, 1]])), "masked entries"),
        (lambda: HypothesisTable([[0, 1], [0]]), "same length"),
        (lambda: HypothesisTable([0, 1]), r"got shape \(2,\)"),
        (lambda: HypothesisTable([[]]), "at least one of each"),
        (lambda: HypothesisTable(OUTPUTS, [1, 1]), "each of the 3 points"),
        (lambda: HypothesisTable(OUTPUTS, [1, -1, 1]), r"weights\[1\] must not be negative"),
        (lambda: HypothesisTable(OUTPUTS, [1, 1, np.inf]), r"weights\[2\] must be a finite"),
        (lambda: HypothesisTable(OUTPUTS, [0, 0, 0]), "all 0"),
        (lambda: HypothesisTable(OUTPUTS, [1, 1, Fraction(1, 3**50)]), "too fine"),
        (lambda: HypothesisTable(OUTPUTS, names="abc"), "each of the 2 hypotheses, got 3"),
        (lambda: HypothesisTable(OUTPUTS).distance(0, -1), "h must be from 0 to 1, got -1"),
        (lambda: HypothesisTable(OUTPUTS).take([2]), "from 0 to 1, got 2"),
        (lambda: HypothesisTable(OUTPUTS).take([]), "rows is empty"),
        (lambda: HypothesisTable(OUTPUTS).faithfulness([1, 0]), "each of the 3 points"),
        (lambda: HypothesisTable(OUTPUTS).faithfulness([1, 0, -1]), "labelings must be one of"),
        (lambda: HypothesisTable(OUTPUTS).locality([0]), "each of the 2 hypotheses"),
        (lambda: splitting.monotone_disjunctions(14), "n_variables must be from 1 to 13"),
        (lambda: splitting.two_sided_disjunctions(4, 4), "n_positive must be from 1 to 3"),
        (lambda: splitting.two_views(HypothesisTable(OUTPUTS), 0, independence=1), "compatible"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: HypothesisTable(np.broadcast_to(0, (10**6, 10**6))),
        lambda: HypothesisTable([[0] * 10**4] * 10**4),
        lambda: HypothesisTable(sparse.coo_array((10**5, 10**5))),
        lambda: splitting.thresholds(10**9),
        lambda: splitting.intervals(10**4),
        lambda: splitting.two_sided_disjunctions(20, 1),
        lambda: splitting.two_views(splitting.thresholds(200), 100, independence=1),
    ],
)
def test_an_oversized_table_is_refused_before_it_is_allocated(call):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="67,108,864 entries"):
            call()
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_table_of_minus_one_and_one_must_say_what_its_minus_one_means():
    plain = np.tri(4, 3, -1, dtype=int)
    for outputs in 2 * plain - 1, (2.0 * plain - 1).tolist():
        with pytest.raises(ValueError, match="pass signs=True"):
            HypothesisTable(outputs)
        assert HypothesisTable(outputs, signs=True).outputs.tolist() == plain.tolist()
        assert HypothesisTable(outputs, signs=False).take([0]).unlabeled_error(0) == 1
