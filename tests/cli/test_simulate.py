import os
import signal
import sys

import loky
import pexpect
import pytest

from cotrain import Reduction, kernels, learners, problems, simulate
from cotrain.experiments import _setting
from cotrain.kernels import _threads


def test_with_no_arguments_it_shows_the_cost_the_promise_and_the_passive_cost(run):
    figures, text = run("simulate", "--json").json, run("simulate").out
    assert figures["stop_reason"] == "certified"
    assert figures["error"] <= figures["epsilon"]
    assert figures["passive"]["reached_epsilon"]
    assert figures["n_labels"] < figures["passive"]["n_labels"]
    assert figures["rivals"]["spectral"]["n_labels"] == 1
    for expected in (
        f"Labels bought  {figures['n_labels']:,}",
        f"Rows drawn     {figures['n_draws']:,}",
        f"True error     {figures['error']:.3g}",
        f"Passive cost   {figures['passive']['n_labels']:,} labels",
        "Spectral       1 label, from",
        "independence at least 1",
        "oracle that knows the true error, which no user has",
        kernels.active(),
    ):
        assert expected in text


def test_the_options_give_the_run_that_python_gives(run):
    options = "--learner perceptron --dim 6 --margin 0.1 --independence 0.5 --epsilon 1e-9 --seed 4"
    figures = run("simulate", *options.split(), "--skip-ahead", "--json").json
    model = Reduction(learners.Perceptron(), epsilon=1e-9, independence=0.5, seed=4)
    result = simulate(model, problems.Halfspaces(6, 0.1, 0.5, seed=4), seed=4, skip_ahead=True)
    for name in "stop_reason", "n_labels", "n_draws", "error", "epsilon", "independence":
        assert figures[name] == getattr(result, name)
    assert figures["n_draws"] > 10**9


def test_the_passive_cost_is_a_lower_bound_when_its_time_runs_out(run):
    options = "--dim 8 --margin 0 --epsilon 1e-10 --max-labels 5 --passive-seconds"
    assert "Passive cost   more than" in run("simulate", *options.split(), 0.05).out
    assert run("simulate", *options.split(), 0, "--json").json["passive"] is None


@pytest.mark.parametrize(("budget", "count"), [("labels", "10"), ("draws", "1e3")])
def test_a_budget_ends_the_run_without_a_certificate(run, budget, count):
    options = "simulate", f"--max-{budget}", count, "--passive-seconds", 0
    assert run(*options, "--json").json[f"n_{budget}"] == float(count)
    text = run(*options).out
    assert "no certificate" in text
    assert "Promise" not in text


def test_a_false_promise_is_refuted_or_else_called_out(run):
    options = "simulate", "--margin", 0, "--true-independence", 0, "--passive-seconds", 0
    assert "the check refuted the promise" in run(*options).out
    assert run(*options, "--json").json["independence_at_most"] < 0.1
    text = run(*options, "--no-check-promise").out
    assert "they have 0, so the certificate is void" in text
    assert "trusted: the promise was not checked" in text
    assert "above epsilon" in text


def test_a_run_that_a_budget_stopped_gets_a_bound(run):
    options = "simulate", "halfspaces", "--dim", 4, "--max-labels", 30, "--passive-seconds", 0
    figures = run(*options, "--json").json
    assert figures["error"] < figures["bound"]["error_at_most"] < 0.2
    assert f"Error at most {figures['bound']['error_at_most']:.3g}" in run(*options).out


def test_self_teaching_shows_its_free_steps(run):
    options = "simulate", "--learner", "self-taught", "--dim", 8, "--passive-seconds", 0
    text, figures = run(*options).out, run(*options, "--json").json
    assert f"Free steps     {figures['n_free_steps']:,}" in text
    swept = run("sweep", "halfspaces", "--learner", "self-taught", "--dim", 8, "--seeds", 1).out
    assert "free steps" in swept


def test_a_certificate_on_paired_rows_is_said_to_be_about_those_rows(run):
    assert "about those rows alone" in run("simulate", "paired", "--passive-seconds", 0).out


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("halfspaces --dim 4 --noise 0.1", "flipped with probability at most 0.1"),
        ("halfspaces --dim 4 --noise 0.1", "bayesian"),
        ("intervals --noise 1e-6", "the chance of a flip is 1e-06, so the certificate is void"),
        ("halfspaces --dim 4 --true-noise 0.3", "Cause          "),
        ("hard-halfspaces --dim 2 --positive-rate 0.4", "symmetry at least 0.666667"),
    ],
)
def test_the_report_repeats_what_a_run_rests_on_and_why_it_ended(run, arguments, expected):
    assert expected in run("simulate", *arguments.split(), "--epsilon", 0.05).out


@pytest.mark.parametrize(("chosen", "expected"), [("", 3), ("1", 1)])
def test_it_uses_all_the_cores_unless_told_a_number(run, monkeypatch, chosen, expected):
    def spy(*arguments, **options):
        counts.append(_threads.count)
        return simulate(*arguments, **options)

    counts = []
    monkeypatch.setenv("COTRAIN_THREADS", chosen)
    monkeypatch.setattr(loky, "cpu_count", lambda: 3)
    monkeypatch.setattr(_setting, "simulate", spy)
    with kernels.threads(1):
        run("simulate", "--max-labels", 3, "--passive-seconds", 0)
    assert counts[-1] == expected


def test_the_list_gives_each_problems_options_and_learners(run):
    halfspaces = run("simulate", "--list", "--json").json["halfspaces"]
    assert halfspaces["options"]["dim"] == 32
    assert {"perceptron", "passive"} <= halfspaces["learners"].keys()
    assert "--positive-rate 0.5" in run("simulate", "--list").out


def test_it_draws_the_learning_curve(run, tmp_path):
    run("simulate", "--dim", 4, "--plot", tmp_path / "curve.svg")
    assert "True error" in (tmp_path / "curve.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("circles", "there is no problem 'circles'"),
        ("--learner svm", "halfspaces has no learner 'svm'"),
        ("--epsilon 0", "epsilon must lie in (0, 0.5)"),
        ("--dim many", "'many' is not a number"),
        ("--dim 2.5", "dim must be a whole number"),
        ("--seed -1", "--seed must be at least 0"),
        ("--k 2", "--k does not apply to halfspaces"),
        ("--learner passive --skip-ahead", "--skip-ahead does not apply"),
        ("--learner passive --plot curve.png", "passive keeps no history"),
        ("intervals --learner uncertainty", "has no learner 'uncertainty'"),
        ("--plot curve.txt", "must end in .png"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, message):
    outcome = run("simulate", *arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_a_long_run_shows_progress_on_a_terminal_and_stops_at_ctrl_c():
    arguments = ["-m", "cotrain", "simulate", "--epsilon", "1e-12", "--no-skip-ahead"]
    with pexpect.spawn(
        sys.executable,
        arguments,
        env=os.environ | {"TERM": "xterm"},
        # A suite that runs as a background job would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as terminal:
        terminal.expect(r"\d+ labels, [\d,]+ rows; test \d+", timeout=60)
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 130
    assert b"Traceback" not in terminal.before
