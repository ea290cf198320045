"""What the learners choose, what they spend, and whether their stops mean what they say."""

import math
from collections import Counter
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import sparse

from cotrain import splitting
from cotrain.splitting import (
    CommonalityLearner,
    DiameterLearner,
    DisjunctionLearner,
    HypothesisTable,
    SplittingLearner,
)
from cotrain.splitting import _measurements as measurements
from cotrain.splitting._disjunctions import sample_disjunctions
from tests.splitting import brute_force

each_learner = pytest.mark.parametrize(
    "make", measurements.LEARNERS.values(), ids=measurements.LEARNERS
)


def random_table(seed):
    """Row 0 is a target. Odd seeds have incompatible outputs."""
    rng = np.random.default_rng(seed)
    outputs = rng.choice([0, 1, -1], (14, 9), p=[0.6, 0.3, 0.1] if seed % 2 else [0.8, 0.2, 0])
    outputs[0] = outputs[0] > 0
    return outputs.tolist(), [1, *rng.integers(0, 9, 8).tolist()]


@each_learner
@pytest.mark.parametrize("filter_draws", [True, False])
def test_a_certificate_holds_for_every_row_that_is_left(make, filter_draws):
    for seed in range(40):
        outputs, weights = random_table(seed)
        epsilon = Fraction(seed % 5, 10)
        table = HypothesisTable(outputs, weights)
        learner = make(table, epsilon=epsilon, filter_draws=filter_draws, seed=seed)
        result = learner.learn(outputs[0])
        assert (result.stop_reason, result.delta, result.route) == ("certified", 0, "diameter")
        assert {0, learner.hypothesis} <= set(learner.version_space.tolist())
        for row in learner.version_space:
            assert brute_force.distance(outputs[0], outputs[row], weights) <= epsilon


def test_each_question_best_splits_the_edges_of_the_present_length():
    for seed in range(10):
        outputs, weights = random_table(seed)
        learner = SplittingLearner(
            HypothesisTable(outputs, weights), epsilon="1/20", n_candidates=2000, filter_draws=False
        )
        while question := learner.scan():
            rows = [outputs[row] for row in learner.version_space]
            lengths = map(Fraction, ("1/2", "1/4", "1/8", "1/16", "1/20"))
            edges = next(filter(None, (brute_force.long_edges(rows, weights, d) for d in lengths)))
            rhos = brute_force.rhos(rows, edges)
            assert rhos[question.index] == max(np.compress(weights, rhos))
            learner.tell(question.id, outputs[0][question.index])


def test_with_labels_missing_each_learner_certifies_whenever_the_known_ones_allow():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        outputs, known = rng.random((14, 9)) < 0.3, rng.random(9) < 0.5
        fitting = outputs[(outputs == outputs[0])[:, known].all(axis=1)]
        expected = "certified" if (fitting == outputs[0]).all() else "pool_exhausted"
        for make in measurements.LEARNERS.values():
            learner = make(HypothesisTable(outputs), epsilon=0.05, max_draws=5000)
            assert learner.learn(np.where(known, outputs[0], np.nan)).stop_reason == expected


def test_cal_asks_only_where_two_rows_disagree():
    table = splitting.two_sided_disjunctions(6, 3)
    learner = splitting.CALLearner(table, epsilon=0)
    while question := learner.scan():
        assert set(table.outputs[learner.version_space, question.index]) == {0, 1}
        learner.tell(question.id, table.outputs[7, question.index])
    assert learner.hypothesis == 7


def test_theorem3s_finite_bound_holds():
    table, rho, epsilon = splitting.thresholds(8), Fraction(1, 2), Fraction(1, 8)
    for length in ("1/2", "1/4", "1/8"):
        assert splitting.splitting_index(table, length, epsilon).lower >= rho
    most = 3 * (math.floor(math.log(math.comb(9, 2)) / rho) + 1)
    n_candidates = math.ceil(math.log(most / 0.05) / epsilon)
    for target, labels in enumerate(table.outputs):
        learner = SplittingLearner(table, epsilon=epsilon, n_candidates=n_candidates, seed=target)
        result = learner.learn(labels)
        assert result.n_labels <= most
        assert result.n_draws <= most * n_candidates


@pytest.mark.parametrize("row", [2, 3, 8, 10])
@pytest.mark.parametrize("learner", measurements.LEARNERS)
def test_labels_agree_with_the_reference(row, learner):
    problem = measurements.LABEL_PROBLEMS[row]
    cost = problem.cost(learner)
    assert cost.n_accurate == 30
    found = cost.labels, cost.labels_to_mean_error
    for mean, expected in zip(found, problem.expected(learner), strict=True):
        assert abs(mean.deviation(expected)) <= 3


def test_passive_learning_waits_as_long_as_chance_says():
    # Any one of the 3 positive points among 67 ends the run, so the wait is geometric.
    table = splitting.two_sided_disjunctions(8, 2).take([0, 1, 2, 3])
    cost = measurements.table_cost("passive", table, [3], Fraction(2, 67), n_runs=200)
    assert abs(cost.labels.mean - 67 / 3) < 3 * cost.labels.stderr


def test_filtering_by_agreement_saves_labels_only_given_some_independence():
    def labels(independence, n_unlabeled):
        return measurements.two_view_cost("4 words", independence, n_unlabeled, 10).labels.mean

    tenth = Fraction(1, 10)
    assert labels(0, 500) == 4 <= labels(tenth, 0)
    assert labels(tenth, 500) == labels(1, 500) == 2


def test_filtering_first_admits_a_class_too_large_to_compare():
    words = splitting.word_sets(8)
    pairs = splitting.two_views(words, 15, independence=1)
    with pytest.raises(ValueError, match="limited to 16,384"):
        SplittingLearner(pairs, epsilon=0.01)
    learner = SplittingLearner(pairs, epsilon=0.01, n_unlabeled=500)
    assert (learner.learn(pairs.outputs[15 * 257]).n_labels, learner.hypothesis) == (2, 15 * 257)


@each_learner
def test_a_class_without_a_target_is_not_realizable(make):
    for outputs in ([[1, -1], [-1, 0]], [[1, -1]]):
        learner = make(HypothesisTable(outputs, signs=False), epsilon=0.1)
        assert learner.learn([1, 0]).stop_reason == "not_realizable"
    assert make(HypothesisTable([[-1]], signs=False), epsilon=0.1, n_unlabeled=1).hypothesis is None


def test_a_sampled_stop_can_be_wrong_and_is_not_called_a_certificate():
    table = HypothesisTable([[1, 1]] + [[0, 0]] * 999)
    sampled, certain = (DiameterLearner(table, epsilon=0.2, certify=flag) for flag in (False, True))
    result = sampled.learn([1, 1])
    assert (result.stop_reason, result.epsilon, result.route) == ("converged", None, None)
    assert table.distance(sampled.hypothesis, 0) == 1
    assert (certain.learn([1, 1]).stop_reason, certain.hypothesis) == ("certified", 0)


def test_weights_of_62_bits_do_not_overflow_the_sampled_diameter():
    table = HypothesisTable(splitting.thresholds(20).outputs, np.random.default_rng(0).random(20))
    learner = DiameterLearner(table, epsilon=0.001)
    assert (learner.learn(table.outputs[7]).stop_reason, learner.hypothesis) == ("converged", 7)


def test_the_gibbs_sampler_follows_the_posterior():
    examples = np.array([[1, 1, 0, 0, 1], [0, 1, 1, 0, 0], [0, 0, 0, 0, 1]], dtype=bool)
    labels, prior = np.array([True, True, False]), 0.3
    posterior = {
        h: prior ** sum(h) * (1 - prior) ** (5 - sum(h))
        for h in product((False, True), repeat=5)
        if ((examples & h).any(axis=1) == labels).all()
    }
    samples = sample_disjunctions(examples, labels, prior, 20_000, np.random.default_rng(0))
    counts = Counter(map(tuple, samples.tolist()))
    assert counts.keys() == posterior.keys()
    for h, mass in posterior.items():
        assert counts[h] / 20_000 == pytest.approx(mass / sum(posterior.values()), abs=0.015)


def test_four_of_64_variables_take_about_25_labels():
    cost = measurements.disjunction_cost(n_runs=10)
    assert 20 < cost.labels.mean < 32
    assert cost.n_accurate >= 8


def two_sided_pool(rng, n_examples):
    """Variables 0 to 3 are positive. The last of each side is rare, and occurs alone."""
    X = np.zeros((n_examples, 8), dtype=bool)
    sides, kinds = (
        rng.integers(0, 2, n_examples),
        rng.choice(4, n_examples, p=[0.4, 0.3, 0.19, 0.11]),
    )
    X[np.arange(n_examples), 4 * sides + kinds] = True
    return X


def test_the_graphs_certificate_holds_and_needs_its_draws():
    # Missing the two rarest positive variables is an error of 0.15, above epsilon.
    needed = math.ceil((8 * math.log(2) + math.log(20)) / 0.1)
    chances, n_wrong = np.array([0.2, 0.15, 0.095, 0.055]), Counter()
    for seed, n_examples in product(range(60), (10, needed - 1, needed)):
        X = two_sided_pool(np.random.default_rng(seed), n_examples)
        learner = CommonalityLearner(X, epsilon=0.1)
        reason = learner.learn(X[:, :4].any(axis=1)).stop_reason
        assert reason == ("certified" if n_examples == needed else "pool_exhausted")
        n_wrong[reason] += np.delete(chances, learner.hypothesis).sum() > 0.1
    assert n_wrong["certified"] == 0 < n_wrong["pool_exhausted"]


def test_the_graph_buys_two_labels_where_splitting_buys_more():
    graph = measurements.commonality_cost(5, n_runs=10)
    assert (graph.labels.mean, graph.n_accurate) == (2, 10)
    assert measurements.LABEL_PROBLEMS[8].cost("splitting", n_runs=10).labels.mean > 2


def test_the_graph_asks_about_the_fullest_component_first_and_never_the_empty_point():
    X = [[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 1, 1], [0, 0, 0]]
    learner = CommonalityLearner(X, epsilon=0.1)
    assert [record.id for record in learner.learn([0, 0, None, 1, 0]).history] == [3, 1]
    assert (learner.components.tolist(), learner.hypothesis) == ([1, 0, 0], (1, 2))


def test_a_component_that_is_skipped_voids_the_graphs_certificate():
    X = np.eye(2).repeat(100, axis=0)
    assert CommonalityLearner(X, epsilon=0.1).learn(X[:, 0]).stop_reason == "certified"
    labels = [1] * 100 + [None] * 100
    assert CommonalityLearner(X, epsilon=0.1).learn(labels).stop_reason == "pool_exhausted"


def test_the_graph_takes_a_large_sparse_pool_and_ignores_stored_zeros():
    n = 200_000
    X = sparse.diags([np.ones(n), np.arange(n - 1) != 99], [0, 1], dtype=float).tocoo()
    X = sparse.coo_array((np.append(X.data, 0), (np.append(X.row, 0), np.append(X.col, n - 1))))
    learner = CommonalityLearner(X, epsilon=0.1)
    assert learner.learn(np.arange(n) < 100).n_labels == 2
    assert learner.hypothesis == tuple(range(100))


def test_a_pool_of_empty_examples_needs_no_label():
    X = np.zeros((100, 3))
    for learner in CommonalityLearner(X, epsilon=0.1), DisjunctionLearner(X, epsilon=0, prior=0.1):
        assert (learner.result.done, learner.scan()) == (True, None)


TABLE, POOL = splitting.thresholds(4), np.eye(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SplittingLearner(TABLE, epsilon=1), "epsilon must lie in"),
        (lambda: SplittingLearner(TABLE, epsilon=0, n_candidates=0), "n_candidates must be from"),
        (lambda: SplittingLearner(TABLE, epsilon=0, n_unlabeled=9, max_draws=8), "from 0 to 8"),
        (lambda: SplittingLearner(TABLE, epsilon=0, classes=(0, 1, 2)), "outputs 0 and 1"),
        (lambda: SplittingLearner(TABLE, epsilon=0).learn([0, 1]), "each of 4 rows"),
        (lambda: DiameterLearner(TABLE, epsilon=0, n_samples=1), "n_samples must be from 2"),
        (lambda: DisjunctionLearner(POOL, epsilon=0, prior=1), "prior must lie in"),
        (lambda: DisjunctionLearner(-POOL, epsilon=0, prior=0.5), "-1.0 in row 0, column 0"),
        (lambda: CommonalityLearner([[0, np.nan]], epsilon=0.1), "nan in row 0, column 1"),
        (lambda: CommonalityLearner(POOL[:0], epsilon=0.1), "number of examples in X"),
        (
            lambda: DisjunctionLearner(np.broadcast_to(1, (10**6, 999)), epsilon=0, prior=0.5),
            "examples times variables",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
