"""A resumed sweep notices that the user's code or data has changed, and nothing else."""

import importlib
import subprocess
import sys
import warnings

import pandas as pd
import pytest
from matplotlib.figure import Figure

from cotrain.experiments import plot_labels, summarize, sweep
from cotrain.experiments._fingerprints import fingerprint

SCRIPT = """
import functools
import numpy as np
import pandas as pd
import scipy.sparse
from cotrain import Reduction, learners, problems

RATE, TAGS, CACHE, records = 1.0, {"a", "b", "c"}, {}, None
FRAME, SPARSE = pd.DataFrame({"gain": [1.0], "name": ["a"]}), scipy.sparse.eye(2).tocsr() * 7

@functools.cache
def gain():
    return FRAME.gain[0] * SPARSE.max() * len(TAGS) * 1.5

class Base(learners.Learner):
    def _start(self, n_features, seed):
        self.total = np.zeros(n_features)
    def _decision_function(self, X):
        return X @ self.total

class Mine(Base):
    power = 1
    @classmethod
    def sign(cls):
        return +1
    def _partial_fit(self, X, y):  # a comment
        CACHE[len(CACHE)] = self.records = None
        self.total = self.total + RATE * gain() * (y @ X) ** self.power

def mine(scale=1):
    return Mine()

X1, X2, y = problems.Halfspaces(3, 0.3).sample(40, seed=0)
problem = problems.Paired(X1, X2, y)
"""


def n_runs(script, learner, path):
    """Run a script afresh, as a notebook would. Return the runs done, and the warnings."""
    names, calls = {}, []
    exec(script, names)
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        for _ in range(2):
            options = {"seeds": 1, "out": path, "progress": lambda *n: calls.append(n)}
            options |= {} if learner.startswith("Reduction") else {"epsilon": 0.1, "max_labels": 5}
            names["records"] = sweep(names["problem"], {"it": eval(learner, names)}, **options)
    return len(calls) - 2, [str(warning.message) for warning in told]


@pytest.mark.parametrize("learner", ["mine", "Mine", "Mine()", "functools.partial(mine)"])
def test_a_comment_or_a_cache_is_no_change(learner, tmp_path):
    assert n_runs(SCRIPT, learner, tmp_path / "a.csv") == (1, [])
    assert n_runs("\n" + SCRIPT.replace("a comment", "words"), learner, tmp_path / "a.csv") == (
        0,
        [],
    )


@pytest.mark.parametrize(
    ("learner", "old", "new"),
    [
        ("mine", "return Mine()", "return learners.Perceptron()"),
        ("mine", "self.total + RATE", "self.total - RATE"),
        ("Mine()", "X @ self.total", "-X @ self.total"),
        ("Mine", "power = 1", "power = 3"),
        ("Mine", "RATE, TAGS, CACHE, records = 1.0", "RATE, TAGS, CACHE, records = 2.0"),
        ("functools.partial(mine)", "* 1.5", "* 2.5"),
        ("Mine", "return +1", "return -1"),
        ("mine", "[1.0]", "[2.0]"),
        ("mine", "* 7", "* 8"),
        ("'perceptron'", "seed=0", "seed=1"),
        ("Reduction(Mine(), epsilon=0.1, independence=1, max_labels=3)", "power = 1", "power = 3"),
    ],
)
def test_an_edit_is_run_again_and_loses_no_record(learner, old, new, tmp_path):
    path, script = tmp_path / "a.csv", SCRIPT
    n_runs(script, learner, path)
    count, (warning,) = n_runs(script.replace(old, new), learner, path)
    assert (count, "has changed" in warning) == (1, True)
    assert n_runs(script, learner, path) == (0, [])
    assert len(summarize(pd.read_csv(path))) == 2


def test_the_digest_is_the_same_in_another_process():
    names, script = {"__name__": "__main__"}, SCRIPT + f"from {fingerprint.__module__} import *\n"
    exec(script, names)
    printed = subprocess.check_output([sys.executable, "-c", script + "print(fingerprint(mine))"])
    assert printed.decode().strip() == fingerprint(names["mine"])


def test_workers_run_a_reloaded_module_as_it_is_now(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for budget in 1, 22:
        (tmp_path / "edited.py").write_text(
            "from cotrain import Reduction, learners\n"
            "def mine(epsilon):\n"
            "    learner = learners.Perceptron()\n"
            f"    return Reduction(learner, epsilon=epsilon, independence=1, max_labels={budget})\n"
        )
        module = importlib.reload(importlib.import_module("edited"))
        assert {r["n_labels"] for r in sweep("halfspaces", module.mine, seeds=4, jobs=2)} == {
            budget
        }


def test_a_digest_is_named_in_a_legend_only_beside_another_of_the_same_learner():
    def legend(*codes):
        fields = {
            "epsilon": 0.1,
            "stop_reason": "certified",
            "n_labels": 1,
            "n_draws": 1,
            "error": 0,
        }
        records = [fields | {"learner": name, "code_digest": digest} for name, digest in codes]
        return plot_labels(records, Figure().subplots()).get_legend_handles_labels()[1]

    assert legend(("a", "c1"), ("b", "c2"), ("c", None)) == ["a", "b", "c"]
    assert legend(("a", "c1"), ("a", "c2")) == ["a, code digest c1", "a, code digest c2"]
