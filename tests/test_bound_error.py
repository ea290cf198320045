"""`bound_error`: its lemma by brute force, its guarantee over seeds, and cases built to fool it."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from cotrain import BadRowError, Reduction, bound_error, learners, problems, simulate
from cotrain._evaluation.bound import distance_to_a_map
from tests.blobs import Blobs


def random_law(generator, n_classes, n_atoms):
    """Return Pr(y, x1, x2), often near a coupling that hides errors, and its exact independence."""
    law = np.empty((n_classes, n_atoms, n_atoms))
    for y, weight in enumerate(generator.dirichlet(np.ones(n_classes))):
        marginal = generator.dirichlet(np.full(n_atoms, 3.0))
        coupled = np.diag(marginal)
        if generator.random() < 0.3:
            coupled = generator.dirichlet(np.full(n_atoms**2, 0.5)).reshape(n_atoms, n_atoms)
        share = generator.choice([1, 0.5, 0.1, 0.01])
        law[y] = weight * (share * np.outer(coupled.sum(1), coupled.sum(0)) + (1 - share) * coupled)
    apart = law.sum(2)[:, :, None] * law.sum(1)[:, None, :] / law.sum((1, 2))[:, None, None]
    return law, (law / apart).min()


@pytest.mark.parametrize(("n_classes", "n_atoms"), [(2, 3), (3, 3), (4, 2)])
def test_the_lemma_holds_for_every_pair_on_small_distributions(n_classes, n_atoms):
    # The distance and the disagreement both add up over true classes, and a pair may answer in each
    # as it likes. So trying every pair of answers within each class tries every pair.
    answers = np.array(list(itertools.product(range(n_classes), repeat=n_atoms)))
    says = (answers[:, :, None] == np.arange(n_classes)).astype(float)
    generator, tightest = np.random.default_rng(n_classes), 0
    for _ in range(150):
        law, independence = random_law(generator, n_classes, n_atoms)
        for joint in law:
            both_say = np.einsum("aik,ij,bjk->abk", says, joint, says)
            disagreement, distance = joint.sum() - both_say.sum(2), joint.sum() - both_say.max(2)
            allowed = distance_to_a_map(disagreement, independence, n_classes)
            assert (distance <= allowed + 1e-12).all()
            tightest = max(tightest, (distance / np.maximum(allowed, 1e-9)).max())
    assert tightest > 0.9  # so a smaller constant would fail


@pytest.mark.parametrize(("n_classes", "independence"), [(2, 1), (2, 0.3), (4, 0.5), (10, 1)])
def test_the_bound_holds_and_is_not_far_off(n_classes, independence):
    model = Blobs(n_classes, 4 + n_classes / 4, independence=independence)
    error = model.error(50_000)
    for seed in range(4):
        bound = bound_error(model, *model.sample(6000, seed), independence=independence)
        assert (bound.cause, bound.promise) == (None, "checked")
        assert error < bound.error_at_most < 4 * error
        assert n_classes <= bound.n_labels <= 10 * n_classes + 20


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([1, 0], "swapped"),
        ([0, 1, 3, 2], "swapped"),
        ([0, 1, 2, 3, 4, 5, 6, 8, 9, 7], "swapped"),
        ([0, 0], "merged"),
        ([0, 1, 2, 2], "merged"),
    ],
)
def test_swapped_and_merged_classes_get_no_bound(names, cause):
    model = Blobs(len(names), 7, names=names)
    for seed in range(5):
        bound = bound_error(model, *model.sample(3000, seed), independence=1, check_promise=False)
        assert bound.error_at_most == 1
        assert cause in bound.cause
        assert str(bound).startswith("No bound: ")


def test_a_true_class_that_the_model_lacks_gets_no_bound():
    model = Blobs(3, 7, names=[0, 1, 1])
    model.classes = (0, 1)
    for seed in range(5):
        bound = bound_error(model, *model.sample(3000, seed), independence=1)
        assert bound.error_at_most == 1


@pytest.mark.parametrize("n_classes", [2, 4, 10])
@pytest.mark.parametrize("fault", [{"independence": 0, "gap": 3}, {"match": 0.95}], ids=str)
def test_a_false_promise_gets_no_bound(n_classes, fault):
    model = Blobs(n_classes, **fault)
    X1, X2, y = model.sample(6000, seed=0)
    assert model.error(5000) > 0.03
    trusting = bound_error(model, X1, X2, y, independence=1, check_promise=False)
    assert (trusting.promise, trusting.error_at_most < 0.01) == ("trusted", True)
    bound = bound_error(model, X1, X2, y, independence=1)
    assert (bound.promise, bound.error_at_most) == ("broken", 1)


def test_sorted_and_repeated_rows_get_no_bound():
    model = Blobs(3)
    X1, X2, y = model.sample(6000, seed=0)
    for order, cure in (np.argsort(y), "Shuffle"), (np.arange(30_000) % 6000, "each row once"):
        bound = bound_error(model, X1[order], X2[order], y[order], independence=1)
        assert (bound.error_at_most, bound.n_labels) == (1, 0)
        assert cure in bound.cause


def test_only_the_labels_that_it_counts_are_asked_for_and_each_once():
    model, asked = Blobs(4), []
    X1, X2, y = model.sample(500, seed=0)

    def person(question):
        asked.append(question.index)
        return y[question.index]

    bound = bound_error(model, sparse.csr_array(X1), X2, person, independence=1)
    assert bound == bound_error(model, X1, X2, y, independence=1)
    assert len(set(asked)) == len(asked) == bound.n_labels
    assert bound.error_at_most < 0.1


def test_flipped_labels_do_not_carry_a_swapped_model_through():
    generator, right, swapped = np.random.default_rng(0), Blobs(2), Blobs(2, names=[1, 0])
    n_right = n_swapped = 0
    for seed in range(40):
        X1, X2, y = right.sample(600, seed)
        y = np.where(generator.random(len(y)) < 0.35, 1 - y, y)
        terms = {"independence": 1, "noise": 0.35, "check_promise": False}
        n_right += bound_error(right, X1, X2, y, **terms).cause is None
        n_swapped += bound_error(swapped, X1, X2, y, **terms).cause is None
    assert (n_right, n_swapped) == (40, 0)


def test_skipping_the_mistakes_does_not_help_and_a_budget_holds():
    model = Blobs(2, names=[1, 0])
    X1, X2, y = model.sample(2000, seed=0)
    kind = np.where(model.predict(X1, None) == y, y, np.nan)
    assert bound_error(model, X1, X2, kind, independence=1).error_at_most == 1
    bound = bound_error(Blobs(2), X1, X2, y, independence=1, max_labels=3)
    assert (bound.error_at_most, bound.n_labels) == (1, 3)
    assert "max_labels" in bound.cause


def test_it_bounds_a_run_that_a_budget_stopped_and_leaves_it_as_it_was():
    problem = problems.Halfspaces(dim=6, independence=0.5)
    model = Reduction(learners.AnalyticCenter(), epsilon=1e-6, independence=0.5, max_labels=50)
    result, before = simulate(model, problem), model.result
    bound = bound_error(model, *problem.sample(20_000, seed=1), independence=0.5)
    assert result.error < bound.error_at_most < 5 * result.error  # the lemma alone costs 2.5
    assert model.result == before


def test_bad_input_is_named():
    model = Blobs(2)
    X1, X2, y = model.sample(100, seed=0)
    with pytest.raises(TypeError, match="model needs classes"):
        bound_error(object(), X1, X2, y, independence=1)
    with pytest.raises(ValueError, match="independence must lie"):
        bound_error(model, X1, X2, y, independence=0)
    with pytest.raises(ValueError, match="at least one"):
        bound_error(model, X1[:0], X2[:0], y[:0], independence=1)
    with pytest.raises(ValueError, match="a label for each"):
        bound_error(model, X1, X2, y[:5], independence=1)
    X2[7, 0] = np.nan
    with pytest.raises(BadRowError, match="row 7 of view 2"):
        bound_error(model, X1, X2, y, independence=1)
