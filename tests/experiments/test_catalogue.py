"""Every problem of the catalogue runs with every learner that it offers."""

import numpy as np
import pytest

from cotrain import problems
from cotrain.experiments import sweep
from cotrain.experiments._choice import methods_of, settings_for
from cotrain.experiments._scenarios import CATALOGUE
from cotrain.experiments._setting import COMMON


@pytest.mark.parametrize("problem", CATALOGUE)
def test_each_learner_runs_and_keeps_to_its_budget(problem):
    offered = list(methods_of(CATALOGUE[problem]))
    for record in sweep(problem, offered, epsilon=0.05, max_labels=12, max_draws=20_000, seeds=1):
        assert record["exception"] is None, record["learner"]
        assert record["n_labels"] <= 12
        assert 0 <= record["error"] <= 1


@pytest.mark.parametrize("problem", CATALOGUE)
def test_each_problem_takes_noise(problem):
    (record,) = sweep(problem, noise=0.2, epsilon=0.05, max_labels=12, seeds=1)
    assert (record["exception"], record["true_noise"]) == (None, 0.2)
    assert record["noise"] == (0.2 if record["learner"] == "bayesian" else 0)


def test_an_option_has_one_type_since_it_has_one_flag():
    kinds = {name: option.kind for name, option in COMMON.items()}
    for scenario in CATALOGUE.values():
        for source in scenario, *scenario.methods.values():
            for name, option in source.options.items():
                assert name not in COMMON
                assert kinds.setdefault(name, option.kind) is option.kind, name


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("halfspaces", problems.Halfspaces()),
        ("hard-halfspaces", problems.HardHalfspaces()),
        ("unequal-views", problems.UnequalViews()),
        ("shared-feature", problems.SharedFeature()),
        ("thresholds", problems.Thresholds()),
        ("intervals", problems.Intervals()),
        ("blocks", problems.Blocks()),
        ("rectangles", problems.Rectangles()),
        ("conjunctions", problems.Boolean("conjunction")),
        ("dnf", problems.Boolean("dnf")),
        ("decision-lists", problems.Boolean("decision-list")),
    ],
)
def test_a_named_problem_has_the_defaults_of_its_class(name, problem):
    (setting,) = settings_for(name, None, {})
    for named, direct in zip(setting.trial(0).problem.sample(50), problem.sample(50), strict=True):
        assert np.array_equal(named, direct)


def test_paired_rows_come_from_a_file_and_a_changed_file_is_noticed(tmp_path, run):
    path, out = tmp_path / "rows.npz", tmp_path / "runs.csv"

    def save(seed):
        X1, X2, y = problems.Halfspaces(3, 0.2).sample(60, seed)
        np.savez(path, X1=X1 + 1, X2=X2, y=y > 0)

    save(0)
    command = "sweep", "paired", "--data", path, "--seeds", 2, "--out", out
    first = run(*command)
    assert ("2/2" in first.out, "about those rows alone" in first.out, first.err) == (1, 1, "")
    assert run(*command).err == ""
    save(1)
    assert "has changed" in run(*command).err
    path.write_text("x,y")
    assert "numpy.savez" in run(*command).err
