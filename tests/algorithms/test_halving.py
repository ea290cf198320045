import numpy as np
import pytest

from cotrain import CoHalving, Reduction, covers, learners, problems, simulate
from cotrain.learners import _halving


def runs(cover, problem, n_seeds, epsilon=1e-3, independence=1, **options):
    return [
        simulate(
            CoHalving(cover, epsilon=epsilon, independence=independence, seed=seed),
            problem(independence=independence, seed=seed, **options),
            seed,
        )
        for seed in range(n_seeds)
    ]


@pytest.mark.parametrize(
    ("cover", "problem", "options", "n_seeds", "most"),
    [
        (covers.Thresholds(), problems.Thresholds, {}, 20, 25),
        (covers.Intervals(), problems.Intervals, {}, 20, 50),
        (covers.Intervals(), problems.Intervals, {"n_values": 4}, 10, 20),
        (covers.Intervals(), problems.Intervals, {"skew": 1e9}, 10, 50),
        (covers.Halfspaces2D(), problems.Halfspaces, {"dim": 2}, 20, 25),
        (covers.Halfspaces(), problems.Halfspaces, {"dim": 3}, 3, 50),
        (covers.Rectangles(), problems.Rectangles, {}, 3, 90),
    ],
    ids=repr,
)
def test_each_cover_is_certified_with_few_labels(cover, problem, options, n_seeds, most):
    results = runs(cover, problem, n_seeds, **options)
    assert all(result.stop_reason == "certified" and result.error <= 1e-3 for result in results)
    assert np.median([result.n_labels for result in results]) <= most


@pytest.mark.parametrize("positive_rate", [0.06, 0.5, 0.94])
def test_views_that_are_nearly_copies_are_rarely_certified_falsely(positive_rate):
    """Copies give both views one cover and one mistake, on which they never disagree."""
    results = runs(
        covers.Intervals(), problems.Intervals, 60, 0.05, 0.05, positive_rate=positive_rate
    )
    assert {result.stop_reason for result in results} == {"certified"}
    assert sum(result.error > 0.05 for result in results) <= 3


def test_a_class_whose_vote_starts_at_the_negated_target_is_not_certified_there():
    target = np.arange(20) % 2 == 0
    model = CoHalving(covers.Finite([target, ~target, ~target]), epsilon=0.01, independence=1)
    assert simulate(model, problems.Finite(target)).error == 0


@pytest.mark.parametrize(
    ("cover", "problem"),
    [
        (covers.Thresholds(), problems.Intervals(1)),
        (covers.Intervals(), problems.Intervals(3)),
        (covers.Halfspaces2D(), problems.Rectangles()),
        (covers.Halfspaces(fit_intercept=True), problems.Rectangles()),
        (covers.Rectangles(), problems.Halfspaces(dim=3)),
        (covers.Finite(np.tri(30)), problems.Finite(np.arange(30) % 2)),
    ],
    ids=repr,
)
def test_a_target_outside_the_class_is_not_realizable(cover, problem):
    for seed in range(10):
        model = CoHalving(cover, epsilon=1e-3, independence=1)
        assert simulate(model, problem, seed).stop_reason == "not_realizable"


def test_an_empty_cover_doubles_its_sample_and_asks_nothing_meanwhile():
    model = CoHalving(covers.Thresholds(), epsilon=0.01, independence=1)
    model.learn([0.5], [0.5], [1])
    useless, wanted = np.ones(64 + 64 + 128), []
    for start in range(0, len(useless), 64):
        wanted.append(model.learners[0].n_unlabeled_wanted())
        assert model.scan(useless[start : start + 64], useless[start : start + 64]) is None
    assert wanted == [64, 64, 128, 64]
    X = np.linspace(0, 1, 257)
    assert model.scan(X, X).index == 256
    assert model.predict([0.24, 0.26]).tolist() == [-1, 1]


def test_a_cover_at_its_limit_goes_on_from_the_labels(monkeypatch):
    monkeypatch.setattr(_halving, "MAX_SAMPLE", 128)
    model = Reduction(learners.Halving(covers.Intervals()), epsilon=1e-9, independence=1)
    result = simulate(model, problems.Intervals(), skip_ahead=True)
    assert (result.stop_reason, model.learners[0]._n_sampled) == ("certified", 128)
    assert result.error <= 1e-9


@pytest.mark.parametrize(
    ("cover", "alternative"),
    [(covers.Intervals(), "learners.Intervals"), (covers.Halfspaces2D(), "covers.Halfspaces")],
)
def test_a_cover_that_would_be_too_large_is_refused_with_an_alternative(cover, alternative):
    CoHalving(cover, epsilon=1e-6, independence=1)
    with pytest.raises(ValueError, match=f"above the limit.*{alternative}"):
        CoHalving(covers.Rectangles(), cover, epsilon=1e-6, independence=0.5)


def test_a_learner_is_not_a_cover():
    with pytest.raises(TypeError, match=r"cotrain\.covers"):
        CoHalving(learners.Intervals(), epsilon=0.01, independence=1)


def test_a_cover_without_its_brackets_is_told_so():
    with pytest.raises(TypeError, match=r"write Thresholds\(\), with brackets"):
        CoHalving(covers.Thresholds, epsilon=0.01, independence=1)
