"""The grid, and what each record holds."""

import signal
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

import cotrain
from cotrain import Reduction, kernels, learners, problems, simulate
from cotrain.experiments import summarize, sweep

SMALL = {"dim": 4, "margin": 0.2, "epsilon": 0.05}


class Line:
    """Two noisy copies of a number's sign, with none of the library's base classes."""

    def __init__(self, gap=0.5):
        self.gap, self.n_calls = gap, 0

    def sample(self, n, seed):
        self.n_calls += 1
        generator = np.random.default_rng([seed, self.n_calls])
        y = generator.choice([-1, 1], n)
        X1, X2 = generator.normal(size=(2, n, 2))
        for X in X1, X2:
            X[:, 0] = y * (self.gap + np.abs(X[:, 0]))
        return X1, X2, y


class Adder:
    def __init__(self, rate=1.0):
        self.rate, self.weights = rate, None

    def predict(self, X):
        return -np.ones(len(X)) if self.weights is None else np.sign(X @ self.weights)

    def update(self, x, y):
        if self.rate < 0:
            raise RuntimeError("the rate\nis negative")
        self.weights = self.rate * y * x + (0 if self.weights is None else self.weights)


def test_a_record_is_what_simulate_gives_for_its_parameters():
    (record,) = sweep(
        "halfspaces", "perceptron", **SMALL, independence=0.5, true_independence=0.7, seeds=[7]
    )
    model = Reduction(learners.Perceptron(), epsilon=0.05, independence=0.5, seed=7)
    result = simulate(model, problems.Halfspaces(4, 0.2, independence=0.7, seed=7), seed=7)
    for name in "stop_reason", "n_labels", "n_draws", "error", "independence", "delta":
        assert record[name] == getattr(result, name)
    assert (record["kernels"], record["version"]) == (kernels.active(), cotrain.__version__)
    assert record["seconds"] > 0


def test_a_record_says_what_became_of_the_promise():
    grid = {"dim": 4, "epsilon": 0.02, "check_promise": [None, True, False], "seeds": 1}
    records = sweep("halfspaces", **grid, true_independence=[1, 0])
    promises = [record["promise"] for record in records]
    assert promises == ["known", "checked", "trusted", "broken", "broken", "trusted"]
    assert records[3]["stop_reason"] == "promise_broken"
    assert records[3]["independence_at_most"] < 0.5


def test_pandas_takes_the_records_and_the_file_alike(tmp_path):
    path = tmp_path / "runs.csv"
    grid = {**SMALL, "epsilon": np.array([0.1, 0.05]), "independence": (1, 0.5)}
    frame = pd.DataFrame(sweep("halfspaces", ["perceptron", "passive"], **grid, seeds=2, out=path))
    assert len(frame.groupby(["learner", "epsilon", "independence", "seed"])) == len(frame) == 16
    assert (frame.true_independence == frame.independence).all()
    read = pd.read_csv(path, converters={"error": float})
    read = read.set_index("run").loc[frame.run].reset_index()
    assert summarize(read) == summarize(frame)


def test_an_option_makes_an_axis_only_for_the_learners_that_take_it():
    records = sweep("halfspaces", [Adder, "perceptron"], **SMALL, rate=[1, 2, 2.0], seeds=1)
    assert [(r["learner"], r["rate"]) for r in records] == [
        ("Adder", 1),
        ("Adder", 2),
        ("perceptron", None),
    ]


def test_a_users_learner_and_problem_take_part():
    offered = {"mine": Adder(), "theirs": "perceptron", "baseline": "passive"}
    mine, theirs, baseline = sweep(Line, offered, gap=0.3, epsilon=0.02, independence=1, seeds=1)
    assert (mine["problem"], mine["gap"], mine["true_independence"]) == ("Line", 0.3, None)
    assert mine["stop_reason"] == "certified"
    assert (mine["n_labels"], mine["error"]) == (theirs["n_labels"], theirs["error"])
    assert baseline["stop_reason"] == "oracle"


def test_a_run_leaves_no_trace_in_the_objects_that_the_next_one_gets(timeless):
    grid = {"problem": {"line": Line()}, "learner": {"mine": Adder()}, "epsilon": 0.05}
    together = sweep(**grid, independence=1, seeds=3)
    assert timeless(sweep(**grid, independence=1, seeds=[2])) == timeless(together[2:])


def test_a_function_may_make_the_whole_model():
    def mixed(reflect=False, **terms):
        return Reduction(learners.Perceptron(), learners.MarginPerceptron(reflect=reflect), **terms)

    records = sweep("halfspaces", mixed, **SMALL, reflect=[False, True], max_labels=3, seeds=1)
    assert [(r["reflect"], r["n_labels"]) for r in records] == [(False, 3), (True, 3)]


def test_a_learner_may_ask_for_an_option_of_the_problem():
    widths = []

    def sized(dim):
        widths.append(dim)
        return Adder()

    (record,) = sweep("halfspaces", sized, max_labels=1, seeds=1)
    assert (widths, record["exception"]) == ([32], None)


def test_a_problem_object_promises_its_own_independence():
    (record,) = sweep(problems.Halfspaces(4, 0.2, 0.5), learners.Perceptron(), epsilon=0.1, seeds=1)
    assert (record["independence"], record["true_independence"]) == (0.5, 0.5)


def test_objects_need_no_names_and_resume_only_their_own_runs(tmp_path):
    def names(gap, rate, weights):
        chosen = [Adder(rate), partial(Adder, rate), lambda: Adder(rate)]
        line = Line(gap)
        line.weights = np.full(2000, 1.0)
        line.weights[1000] = weights
        records = sweep(line, chosen, epsilon=0.1, independence=1, seeds=1, out=tmp_path / "a.csv")
        assert {record["stop_reason"] for record in records} == {"certified"}
        return records[0]["problem"], records[0]["learner"]

    problem, learner = names(0.5, 1.0, 1)
    assert problem.startswith("Line(gap=0.5, n_calls=0) #")
    assert learner == "Adder(rate=1.0, weights=None)"
    for changed in (0.5, 1.0, 1), (0.4, 1.0, 1), (0.5, 2.0, 1), (0.5, 1.0, 2):
        names(*changed)
    assert len(pd.read_csv(tmp_path / "a.csv")) == 4 * 3


def test_a_model_keeps_its_own_terms_and_is_left_untouched():
    model = Reduction(learners.Perceptron(), epsilon=0.1, independence=0.5)
    first, second = sweep("halfspaces", model, dim=4, margin=0.05, seeds=2)
    assert (first["epsilon"], first["independence"], model.result.n_draws) == (0.1, 0.5, 0)
    result = simulate(model, problems.Halfspaces(4, 0.05, 0.5, seed=1), seed=1)
    assert (second["n_labels"], second["n_draws"]) == (result.n_labels, result.n_draws)
    with pytest.raises(ValueError, match="needs a new model"):
        sweep("halfspaces", model)


def test_an_axis_may_hold_objects():
    def paired(second, **terms):
        return Reduction(learners.Perceptron(), second, **terms)

    seconds = [learners.Perceptron(), learners.AnalyticCenter()]
    records = sweep("halfspaces", paired, **SMALL, second=seconds, seeds=1)
    assert [record["second"] for record in records] == ["Perceptron()", "AnalyticCenter()"]
    assert {record["stop_reason"] for record in records} == {"certified"}


def test_two_objects_of_one_name_are_two_values_of_an_axis():
    def paired(second, **terms):
        return Reduction(learners.Perceptron(), second, **terms)

    trained = learners.Perceptron()
    trained.update([1, 0, 0, 0], 1)
    records = sweep("halfspaces", paired, **SMALL, second=[learners.Perceptron(), trained], seeds=1)
    assert len(summarize(records)) == 2


def test_a_users_own_parameter_called_noise_flips_no_label():
    def jittery(noise=0.0):
        return Adder(1 + noise)

    mine, theirs = sweep("halfspaces", [jittery, "perceptron"], **SMALL, noise=0.7, seeds=1)
    assert (mine["noise"], mine["true_noise"], mine["stop_reason"]) == (0.7, 0, "certified")
    assert (theirs["noise"], theirs["true_noise"]) == (None, 0)


def test_noise_flips_labels_and_tells_the_model():
    def mine(**terms):
        return Reduction(learners.BayesianHalfspace(terms["noise"]), **terms)

    chosen = ["bayesian", learners.BayesianHalfspace, mine]
    records = sweep("halfspaces", chosen, **SMALL, noise=0.2, seeds=[3])
    model = mine(epsilon=0.05, independence=1, noise=0.2, max_labels=10**5)
    result = simulate(model, problems.Halfspaces(4, 0.2, seed=3), seed=3, label_noise=0.2)
    assert {(r["n_labels"], r["n_draws"]) for r in records} == {(result.n_labels, result.n_draws)}


def test_noise_that_a_users_function_keeps_to_itself_is_not_dropped_in_silence():
    with pytest.warns(UserWarning, match="flips no labels"):
        sweep("halfspaces", lambda noise: learners.BayesianHalfspace(noise), noise=0.1, seeds=1)


def test_a_run_that_raises_is_recorded_and_the_rest_go_on():
    with pytest.warns(UserWarning, match="1 of 2 runs failed, the first at rate -1, seed 0: Runt"):
        failed, fine = sweep("halfspaces", Adder, **SMALL, rate=[-1, 1], seeds=1)
    assert (failed["stop_reason"], failed["n_labels"]) == ("failed", None)
    assert failed["exception"] == "RuntimeError: the rate is negative"
    assert (fine["stop_reason"], fine["exception"]) == ("certified", None)


def test_the_same_failure_is_told_every_time():
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("default")
        for _ in range(2):
            sweep("halfspaces", Adder(-1), seeds=1)
    assert [warning.filename for warning in told] == [__file__] * 2


@pytest.mark.parametrize(
    ("problem", "learner", "axes", "message"),
    [
        ("intervals", "halving", {"k": [2, 1]}, "k must be 1"),
        ("halfspaces", "passive", {"dim": 2, "epsilon": [2, 0.1]}, "epsilon must lie in"),
        ("halfspaces", "reflection", {"dim": 2, "margin": [1, 0.1]}, "margin must lie in"),
        ("halfspaces", "reflection", {"dim": 2, "noise": [0.1, 0]}, "cannot survive flipped"),
    ],
)
def test_one_invalid_cell_is_reported_and_the_rest_run(problem, learner, axes, message):
    with pytest.warns(UserWarning, match=f"2 of 4 runs failed.*{message}"):
        records = sweep(problem, learner, **{"epsilon": 0.1, **axes}, seeds=2)
    assert [record["n_labels"] is None for record in records] == [True, True, False, False]


@pytest.mark.parametrize("learner", ["reflection", "uncertainty"])
def test_a_run_past_its_time_limit_keeps_its_counts_and_the_rest_go_on(learner):
    grid = {"dim": 2, "epsilon": [1e-12, 0.1], "seeds": 1, "time_limit": 0.2}
    grid |= {"skip_ahead": False} if learner == "reflection" else {}
    sweep("halfspaces", learner, dim=2, epsilon=0.1, seeds=1)  # its imports would count too
    with pytest.warns(UserWarning, match="1 of 2 runs were cut short.*time limit of 0.2 s"):
        records = sweep("halfspaces", learner, **grid)
    assert (records[0]["stop_reason"], records[0]["n_draws"] > 0) == ("time_limit", True)
    assert [row["success_rate"] for row in summarize(records)] == [0, 1]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs signals")
def test_the_limit_stops_code_that_hangs_and_only_a_longer_one_tries_again(tmp_path):
    def slow():
        try:
            time.sleep(0.8)
        except Exception:
            time.sleep(600)
        return learners.Perceptron()

    grid, handler = (
        {**SMALL, "seeds": 1, "out": tmp_path / "a.csv"},
        signal.getsignal(signal.SIGALRM),
    )
    with pytest.warns(UserWarning, match="cut short"):
        first, again = (sweep("halfspaces", slow, **grid, time_limit=0.01) for _ in range(2))
    assert first == again
    assert sweep("halfspaces", slow, **grid, time_limit=60)[0]["stop_reason"] == "certified"
    assert (signal.getsignal(signal.SIGALRM), signal.getitimer(0)) == (handler, (0, 0))


def test_progress_counts_from_what_is_already_done(tmp_path):
    sweep("halfspaces", **SMALL, seeds=1, out=tmp_path / "runs.csv")
    calls = []
    sweep(
        "halfspaces",
        **SMALL,
        seeds=3,
        out=tmp_path / "runs.csv",
        progress=lambda *n: calls.append(n),
    )
    assert calls == [(1, 3), (2, 3), (3, 3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problem": "halfspace"}, "no problem 'halfspace'; choose from .*halfspaces"),
        ({"problem": 3}, r"sample\(n, seed\)"),
        ({"problem": Line}, "give independence"),
        ({"problem": ["halfspaces", Line]}, "one problem"),
        ({"learner": "svm"}, "no learner 'svm'; choose from .*perceptron"),
        ({"learner": [Adder, {"Adder": Adder()}]}, "two learners are called"),
        ({"learner": {"x": object()}}, "needs the methods"),
        ({"learner": {"x": lambda error=1: Adder()}}, "may not be called error"),
        ({"learner": "passive", "skip_ahead": True}, "skip_ahead does not apply"),
        ({"learner": "perceptron", "noise": 0.1}, "cannot survive flipped labels; choose bayesian"),
        ({"noise": 0.5}, "noise must lie in"),
        ({"true_noise": -1}, "true_noise must lie in"),
        ({"epsilom": 0.1}, "epsilom does not apply .* the options are .*epsilon"),
        ({"epsilon": [1, 2]}, r"epsilon must lie in \(0, 0.5\)"),
        ({"epsilon": float("nan")}, "epsilon must lie in"),
        ({"epsilon": []}, "epsilon has no values"),
        ({"true_independence": 2}, "true_independence must lie in"),
        ({"margin": 1}, "margin must lie in"),
        ({"dim": 2.5}, "dim must be a whole number"),
        ({"seeds": 0}, "seeds must be from 1"),
        ({"seeds": []}, "seeds has no values"),
        ({"seeds": [-1]}, "a seed must be at least 0"),
        ({"seeds": 10**6, "dim": [2, 3]}, "at most 1,000,000 runs"),
        ({"dim": range(2, 2000), "max_labels": range(1000)}, "at most 1,000,000 runs"),
        ({"time_limit": 0}, "time_limit must lie in"),
        ({"jobs": 0}, "jobs must be at least 1"),
        ({"client": "a cluster"}, "must be a distributed.Client"),
    ],
)
def test_a_mistake_in_the_grid_is_raised_before_anything_is_written(arguments, message, tmp_path):
    with pytest.raises((ValueError, TypeError), match=message):
        sweep(**{"problem": "halfspaces", **arguments}, out=tmp_path / "runs.csv")
    assert not list(tmp_path.iterdir())


def test_the_summary_counts_only_false_certificates_as_failures():
    def record(n_labels, stop_reason, error):
        fields = {"n_labels": n_labels, "n_draws": n_labels, "error": error, "seed": n_labels}
        return {"learner": "a", "epsilon": 0.1, "stop_reason": stop_reason, **fields}

    (row,) = summarize(
        [
            record(10, "certified", 0.1),
            record(20, "certified", 0.2),
            record(30, "label_budget", 0.3),
            record(40, "certified", 0.0),
            record(None, "failed", None),
        ]
    )
    assert (row["labels_q10"], row["labels_median"], row["labels_q90"]) == (13, 25, 37)
    assert (row["failure_rate"], row["miss_rate"], row["n_runs"]) == (0.25, 0.5, 5)
    assert row["stop_reasons"] == {"certified": 3, "label_budget": 1, "failed": 1}
    assert (row["success_rate"], row["labels_to_succeed"]) == (0.4, None)
