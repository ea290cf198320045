import copy
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import cotrain
from cotrain import Reduction, learners, problems, simulate
from tests.formulas import cube, evaluate
from tests.kernels.strategies import generators


def n_clauses(n, k):
    return sum(2**i * math.comb(n, i) for i in range(1, k + 1))


# A learner, the kind of its targets, and its mistake bound for n features and a target's size.
TABLE = {
    "Conjunction": (learners.Conjunction(), "conjunction", lambda n, size: n + 1),
    "Disjunction": (learners.Disjunction(), "disjunction", lambda n, size: n + 1),
    "Winnow": (learners.Winnow(), "disjunction", lambda n, r: 2 * r * (math.log2(n) + 1) + 2),
    "DecisionList": (learners.DecisionList(), "decision-list", lambda n, L: (4 * n + 2) * (L + 1)),
    "KCNF": (learners.KCNF(2), "cnf", lambda n, size: n_clauses(n, 2)),
    "KTermDNF": (learners.KTermDNF(3), "dnf", lambda n, size: n_clauses(n, 3)),
}
each_learner = pytest.mark.parametrize("name", TABLE)


def new(name):
    return copy.deepcopy(TABLE[name][0])


def mistakes(learner, X, y, generator):
    """Show the learner only rows that it gets wrong, until there are none. Yield after each."""
    while len(wrong := np.flatnonzero(learner.predict(X) != y)):
        # Neighbours in the listing differ in few features, and so teach the least.
        row = wrong[generator.choice([0, 0, -1, generator.integers(len(wrong))])]
        learner.update(X[row], y[row])
        yield


@each_learner
@given(generators, st.integers(3, 7), st.integers(1, 3), st.integers(0, 999))
def test_an_adversary_cannot_force_more_mistakes_than_the_bound(name, generator, dim, size, seed):
    _, kind, bound = TABLE[name]
    X = cube(dim)
    y = evaluate(problems.Boolean(kind, dim, size, seed=seed).target, X)
    for count, _ in enumerate(mistakes(new(name), X, y, generator), 1):
        assert count <= bound(dim, size)


@each_learner
@pytest.mark.parametrize("label", [-1, 1])
@pytest.mark.parametrize("dim", [1, 4])
def test_a_constant_target_is_learnt_too(name, label, dim):
    learner, X = new(name), cube(dim)
    count = sum(1 for _ in mistakes(learner, X, np.full(len(X), label), np.random.default_rng(0)))
    assert count <= TABLE[name][2](dim, 2)
    assert (evaluate(str(learner), X) == label).all()


def test_winnow_beats_elimination_where_few_of_many_features_matter():
    # Rows with a single 1 let elimination drop one literal at a time.
    X = np.eye(512, dtype=bool)
    y = np.where(X[:, :2].any(axis=1), 1, -1)
    winnow, elimination = (
        sum(1 for _ in mistakes(new(name), X, y, np.random.default_rng(0)))
        for name in ("Winnow", "Disjunction")
    )
    assert winnow <= 2 * 2 * (9 + 1) + 2
    assert elimination == 510


@each_learner
def test_the_printed_formula_is_the_hypothesis_at_every_step(name):
    learner, X = new(name), cube(5)
    y = evaluate(problems.Boolean(TABLE[name][1], 5).target, X)
    for _ in itertools.chain([None], mistakes(learner, X, y, np.random.default_rng(0))):
        np.testing.assert_array_equal(evaluate(str(learner), X), learner.predict(X))


@given(generators, st.integers(1, 5), st.integers(1, 6), st.integers(1, 12))
def test_a_cnf_is_positive_where_any_k_features_look_as_on_a_positive_row(generator, dim, k, n):
    learner, X = learners.KCNF(k), cube(dim)
    positives = X[generator.integers(len(X), size=n)]
    for row in positives:
        learner.update(row, 1)
    same = X[:, np.newaxis] == positives
    groups = itertools.combinations(range(dim), min(k, dim))
    expected = np.all([same[..., group].all(axis=2).any(axis=1) for group in groups], axis=0)
    np.testing.assert_array_equal(learner.predict(X) > 0, expected)


@each_learner
@pytest.mark.parametrize("independence", [1, 0.3])
def test_a_run_is_certified_at_one_in_ten_thousand(name, independence):
    learner, kind, _ = TABLE[name]
    for seed in range(5):
        model = Reduction(learner, epsilon=1e-4, independence=independence)
        problem = problems.Boolean(kind, independence=independence, seed=seed)
        result = simulate(model, problem, seed, skip_ahead=seed > 0)
        assert (result.stop_reason, result.error_stderr) == ("certified", 0)
        assert result.error <= 1e-4


@each_learner
def test_parity_ends_as_not_realizable(name):
    X1, X2 = np.random.default_rng(0).integers(2, size=(2, 5000, 8))
    X2[:, 0] ^= (X1[:, :4].sum(axis=1) + X2[:, :4].sum(axis=1)) % 2
    y = 2 * (X1[:, :4].sum(axis=1) % 2) - 1
    result = Reduction(new(name), epsilon=0.05, independence=1).learn(X1, X2, y)
    assert result.stop_reason == "not_realizable"


@each_learner
def test_a_contradiction_is_noticed_and_changes_nothing(name):
    learner = new(name)
    for label in [1, -1] * 20:
        before = str(learner)
        try:
            learner.update([1, 0, 1], label)
        except learners.NotRealizableError:
            break
    else:
        pytest.fail("one row was given both labels again and again")
    assert str(learner) == before


@pytest.mark.parametrize("code", [*"?bBhHiIlLefdg", ">i2"])
def test_any_type_of_zeros_and_ones_gives_the_same_run(code):
    X1, X2, y = problems.Boolean("cnf").sample(3000)
    results = [
        Reduction(learners.KCNF(2), epsilon=0.01, independence=1).learn(*views, y)
        for views in [(X1, X2), (X1.astype(code), X2.astype(code))]
    ]
    assert results[0] == results[1]


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
@pytest.mark.parametrize("value", [2, -1, 256, 0.5])
def test_any_other_value_is_named_with_its_row(wrap, value):
    with pytest.raises(cotrain.BadRowError, match=f"row 1 .* holds {value}, but Winnow takes only"):
        learners.Winnow().predict(wrap([[0, 1], [1, value]]))


def test_a_boolean_learner_may_be_paired_with_another_kind():
    model = Reduction(
        learners.Conjunction(),
        learners.Perceptron(fit_intercept=True),
        epsilon=0.01,
        independence=1,
    )
    assert simulate(model, problems.Boolean()).error <= 0.01


def test_sizes_past_the_limits_are_refused_with_the_way_out():
    with pytest.raises(ValueError, match="a k of at most 2"):
        learners.KCNF(10**9).predict(np.zeros((1, 1000)))
    with pytest.raises(ValueError, match="1 to 1,048,576 features"):
        learners.Winnow().predict(sparse.csr_array((1, 2**20 + 1)))
    with pytest.raises(ValueError, match="k must be at least 1"):
        learners.KTermDNF(0)


def test_names_must_fit_the_width():
    learner = learners.Conjunction()
    learner.update([1, 0], 1)
    assert learner.formula("ab") == "a and not b"
    with pytest.raises(ValueError, match="name 2 features, got 1"):
        learner.formula(["a"])
