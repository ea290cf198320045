"""The named problems that intervals label: on the line, or one along each axis."""

from dataclasses import replace

from cotrain import covers, learners, problems
from cotrain.algorithms import CoHalving, ContentionSampling, IntervalCoTraining
from cotrain.experiments._baselines.version_spaces import Boxes, Runs
from cotrain.experiments._scenario import Method, Option, Scenario, Trial, options_of, reduction
from cotrain.experiments._scenarios.halfspaces import bayesian_methods

_POOL_SIZE = 200_000


def _paper(trial: Trial) -> IntervalCoTraining:
    minority_rate = min(trial["positive_rate"], 1 - trial["positive_rate"])
    return IntervalCoTraining(trial["k"], minority_rate, **trial.terms)


def _halving(trial: Trial) -> CoHalving:
    if (k := len(trial.problem.target)) != 1:
        raise ValueError(
            f"halving lists single intervals, so k must be 1, got {k}; "
            "the learner midpoint takes any k"
        )
    return CoHalving(covers.Intervals(), **trial.terms)


def _contention(learner: learners.Intervals, trial: Trial) -> ContentionSampling:
    terms = {name: trial[name] for name in ("epsilon", "delta", "max_labels", "seed")}
    pool_size = _POOL_SIZE if trial["max_draws"] is None else trial["max_draws"]
    return ContentionSampling.from_theorem(
        learner, vc_dimension=2, expansion=trial["independence"], max_draws=pool_size, **terms
    )


_RULES = {
    "midpoint": reduction(
        "intervals that reach halfway to the next negative", lambda trial: learners.Intervals()
    ),
    "hull": reduction(
        "the hulls of the runs of positives", lambda trial: learners.Intervals("hull")
    ),
}
_PAPER = Method("Algorithm 2: an initial sample, hulls and a test window", _paper)

_INTERVALS = Scenario(
    summary="a union of k intervals on the line",
    problem=problems.Intervals,
    options=options_of(problems.Intervals, "k", "positive_rate", "skew"),
    methods={
        **_RULES,
        "paper": _PAPER,
        "halving": Method("Algorithm 3 on a cover of single intervals", _halving),
    },
    student=lambda trial: learners.Intervals(),
    version_space=lambda trial, width: Runs(len(trial.problem.target)),
)

SCENARIOS = {
    "thresholds": replace(
        _INTERVALS,
        summary="a threshold on the line",
        problem=problems.Thresholds,
        options=options_of(problems.Thresholds, "positive_rate", "skew"),
        methods={
            "halving": Method(
                "Algorithm 3 on a cover of thresholds",
                lambda trial: CoHalving(covers.Thresholds(), **trial.terms),
            ),
            **_RULES,
            **bayesian_methods(fit_intercept=True),
        },
        version_space=lambda trial, width: Runs(1, unbounded=True),
    ),
    "intervals": _INTERVALS,
    "blocks": replace(
        _INTERVALS,
        summary="one interval; a view that is not independent lies near the other, not on it",
        problem=lambda independence, seed: problems.Blocks(independence),
        options={},
        methods={
            **_INTERVALS.methods,
            "paper": replace(_PAPER, model=lambda trial: IntervalCoTraining(1, 0.5, **trial.terms)),
        },
    ),
    "rare-class": replace(
        _INTERVALS,
        summary="one interval so short that a first batch of labels can miss it",
        options={"positive_rate": Option(8e-4, _INTERVALS.options["positive_rate"].help)},
        methods={
            "contention": Method(
                "Algorithm 7 with the midpoint rule, and the batches of its theorem",
                lambda trial: _contention(learners.Intervals(), trial),
            ),
            "contention-hull": Method(
                "Algorithm 7 with the hull rule",
                lambda trial: _contention(learners.Intervals("hull"), trial),
            ),
            **_RULES,
        },
        defaults={"epsilon": 1e-4},
    ),
    "rectangles": Scenario(
        summary="a box with sides along the axes, in the unit cube",
        problem=problems.Rectangles,
        options=options_of(problems.Rectangles, "dim", "positive_rate"),
        methods={
            "committee": Method(
                "Algorithm 3 with a sampled committee of 15 boxes",
                lambda trial: CoHalving(covers.Rectangles(), **trial.terms),
            ),
        },
        student=lambda trial: learners.Halving(covers.Rectangles()),
        version_space=lambda trial, width: Boxes(width),
    ),
}
