"""The built-in tables and the closed forms, each held to the other and to the definitions."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from cotrain import splitting
from tests.splitting.brute_force import variables


def test_thresholds_and_intervals_are_every_run_of_ones():
    assert splitting.thresholds(3).outputs.tolist() == [[1, 1, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0]]
    runs = [y for y in product((0, 1), repeat=6) if "0" not in "".join(map(str, y)).strip("0")]
    assert sorted(map(tuple, splitting.intervals(6).outputs.tolist())) == runs


def test_sets_of_variables_are_named_by_their_members():
    names = ["{" + ",".join(map(str, sorted(variables(h)))) + "}" for h in range(32)]
    assert list(splitting.monotone_disjunctions(5).names) == names


@pytest.mark.parametrize("include_empty", [True, False])
def test_two_sided_outputs_follow_the_definition(include_empty):
    sets = [variables(h) for h in range(32)]
    points = [x for x in sets if (x <= {0, 1} or x <= {2, 3, 4}) and (x or include_empty)]
    expected = [[0 if not x & h else 1 if x <= h else -1 for x in points] for h in sets]
    table = splitting.two_sided_disjunctions(5, 2, include_empty=include_empty)
    assert table.outputs.tolist() == expected
    ordinary = splitting.two_sided_disjunctions(
        5, 2, include_empty=include_empty, three_valued=False
    )
    assert ordinary.outputs.tolist() == np.abs(expected).tolist()


@pytest.mark.parametrize(("n", "k"), [(2, 1), (4, 3), (5, 2), (5, 4)])
@pytest.mark.parametrize("include_empty", [True, False])
def test_two_sided_closed_forms_match_the_table(n, k, include_empty):
    table = splitting.two_sided_disjunctions(n, k, include_empty=include_empty)
    support = splitting.TwoSidedSupport(n, k, include_empty)
    assert support.n_points == table.n_points
    for g in range(2**n):
        assert support.unlabeled_error(iter(variables(g))) == table.unlabeled_error(g)
        for h in range(g):
            assert support.distance(variables(g), variables(h)) == table.distance(g, h)
            assert support.shared_error(variables(g), variables(h)) == table.shared_error(g, h)


def test_closed_forms_stay_exact_far_beyond_a_table():
    assert splitting.monotone_distance(range(500), range(501)) == Fraction(1, 2**501)
    support = splitting.TwoSidedSupport(np.int64(1000), np.int64(500))
    assert support.distance(range(500), range(500, 1000)) == 1 - Fraction(1, 2**501 - 1)


def test_a_variable_out_of_range_is_named():
    with pytest.raises(ValueError, match="a variable of h must be from 0 to 4, got 5"):
        splitting.TwoSidedSupport(5, 2).distance({0}, {5})
    with pytest.raises(TypeError, match="g must be a set of variables"):
        splitting.monotone_distance(3, {1})


def test_a_pair_says_what_both_views_say():
    first, second = splitting.thresholds(3), splitting.intervals(2)
    points = [(0, 1), (2, 0), (1, 1)]
    table = splitting.view_pairs(first, second, points)
    expected = [
        [g[a] if g[a] == h[b] else -1 for a, b in points]
        for g, h in product(first.outputs.tolist(), second.outputs.tolist())
    ]
    assert table.outputs.tolist() == expected


def test_two_views_mix_a_copy_with_a_fresh_draw_of_the_same_label():
    table = splitting.HypothesisTable([[0, 0, 1]], weights=[1, 3, 4])
    pairs = splitting.two_views(table, 0, independence="1/2")
    assert [64 * weight for weight in pairs.weights] == [5, 3, 3, 21, 32]


def test_two_views_of_weights_that_are_too_fine_name_a_cure_that_works():
    outputs, weights = splitting.thresholds(4).outputs, np.random.default_rng(0).random(4)
    with pytest.raises(ValueError, match="about four digits"):
        splitting.two_views(splitting.HypothesisTable(outputs, weights), 2, independence=0.5)
    rounded = splitting.HypothesisTable(outputs, weights.round(4))
    assert splitting.two_views(rounded, 2, independence=0.1234).n_points == 8
