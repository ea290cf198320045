import itertools
import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from cotrain import BadRowError, CoHalving, covers, learners, problems, simulate
from cotrain.covers import _finite
from tests.kernels.strategies import generators

TERMS = {"epsilon": 0.01, "independence": 1}


@given(generators, st.sampled_from([1, 2, 3, 64, 65, 1000]), st.sampled_from([0.1, 0.5]))
def test_an_adversary_forces_at_most_log2_of_the_size_in_mistakes(generator, n_members, density):
    living = table = generator.random((n_members, 25)) < density
    learner, n_mistakes = learners.Halving(covers.Finite(table)), 0
    while (living != living[0]).any():
        # Take the point where most members are against the vote, and side with them.
        against = living != (learner.predict(np.arange(25)) > 0)
        point = against.sum(axis=0).argmax()
        living = living[against[:, point]]
        learner.update(point, 1 if living[0, point] else -1)
        n_mistakes += 1
    assert n_mistakes <= math.log2(n_members)
    assert ((learner.predict(np.arange(25)) > 0) == living[0]).all()


def test_in_a_run_each_view_makes_at_most_log2_of_the_size_in_mistakes():
    table = np.array(list(itertools.product([0, 1], repeat=12)))
    cover = covers.Finite(table)
    for seed, target in enumerate(table[1::178]):
        result = simulate(CoHalving(cover, **TERMS), problems.Finite(target), seed)
        assert (result.stop_reason, result.error) == ("certified", 0)
        assert sum(record.view1_wrong for record in result.history) <= 12
        assert sum(record.view2_wrong for record in result.history) <= 12


def test_every_form_of_a_class_gives_the_same_run(monkeypatch):
    monkeypatch.setattr(_finite, "_ENTRIES_AT_A_TIME", 1000)
    table = np.random.default_rng(0).random((70, 40)) < 0.4
    functions = [lambda X, row=row: row[X.astype(int)] for row in table]
    forms = table, table.tolist(), 2.0 * table - 1, iter(table), np.asfortranarray(table), functions
    forms += pd.DataFrame(table), sparse.coo_array(table), pd.Series(functions), np.array(functions)
    problem = problems.Finite(table[69])
    results = [simulate(CoHalving(covers.Finite(form), **TERMS), problem) for form in forms]
    assert results[0].error == 0
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize("value", [3, -1, 0.5])
def test_a_row_that_is_no_point_is_named(value):
    model = CoHalving(covers.Finite(np.eye(3)), **TERMS)
    with pytest.raises(BadRowError, match=r"row 1 of view 2 .* a whole number below 3"):
        model.learn([0, 1], [0, value], [1, -1])


def test_functions_see_only_finite_rows_and_are_not_saved(tmp_path):
    model = CoHalving(covers.Finite([lambda X: np.sign(X.sum(axis=1))]), **TERMS)
    with pytest.raises(BadRowError, match=r"row 1 of view 1 .* NaN"):
        model.predict([[1, 2], [np.nan, 1]])
    with pytest.raises(TypeError, match=r"Finite class of functions.*pickle"):
        model.save(tmp_path / "model.cotrain")
    with pytest.raises(ValueError, match="one output for each of 2 rows"):
        learners.Halving(covers.Finite([lambda X: True])).predict([1, 2])


def test_functions_get_wide_sparse_rows_a_few_at_a_time():
    sizes = []

    def first_feature(X):
        sizes.append(X.size)
        return X[:, 0] > 0

    X = sparse.eye(100, 2**17, -77, format="csr")
    signs = learners.Halving(covers.Finite([first_feature])).predict(X)
    assert np.flatnonzero(signs > 0).tolist() == [77]
    assert max(sizes) <= 2**22


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([], "a row per member"),
        ([1, 0], "a row per member"),
        ([[1, 0], [1]], "rows of one length"),
        ([[1, 2]], "got 2"),
        ([[1, np.nan]], "got nan"),
        ([[1, 0, -1]], "both 0 and -1"),
        ([["yes"]], "values of type"),
        (3, "a table or functions"),
    ],
    ids=str,
)
def test_a_malformed_class_is_refused(members, message):
    with pytest.raises((ValueError, TypeError), match=message):
        covers.Finite(members)


@pytest.mark.parametrize(
    "members",
    [np.broadcast_to(True, (2**20, 2**20)), itertools.repeat(range(2**20)), itertools.repeat(abs)],
    ids=["table", "endless rows", "endless functions"],
)
def test_a_huge_class_is_refused_before_it_is_allocated(members):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"use a committee|give a table"):
            covers.Finite(members)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()
