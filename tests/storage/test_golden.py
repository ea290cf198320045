"""What a release saved opens whole, and goes on."""

import json
import pickle
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest

import cotrain
from tests.storage.runs import go_on, shown
from tests.tables.news import read_csv

GOLDEN = Path(__file__).parent / "golden"
RUNS = sorted(GOLDEN.glob("version*/*.cotrain"))


def expected(path):
    return json.loads(path.with_suffix(".json").read_text())


@pytest.mark.parametrize("path", RUNS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_run_opens_whole_and_goes_on_alike_from_each_kind_of_copy(path, tmp_path):
    data, model = dict(np.load(path.with_suffix(".npz"))), cotrain.load(path)
    then, ends = json.loads(path.with_suffix(".shown.json").read_text()), []
    model.save(tmp_path / "again")
    for copy in cotrain.load(tmp_path / "again"), pickle.loads(pickle.dumps(model)), model:
        assert shown(copy, data) == then["shown"]
        go_on(copy, data)
        ends.append(shown(copy, data))
    assert ends[0] == ends[1] == ends[2]
    assert model.result.n_labels > len(then["shown"]["history"])
    assert model.result.stop_reason in (then["end"], None)  # a longer run outlasts the data


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("suffix", [".pickle", ".joblib"])
def test_a_pickled_estimator_of_the_first_release_predicts_learns_and_saves(suffix, tmp_path):
    path = (GOLDEN / "version1/estimator/estimator").with_suffix(suffix)
    facts = expected(path)
    old = joblib.load(path) if suffix == ".joblib" else pickle.loads(path.read_bytes())
    old.save(tmp_path / "saved")
    X = np.array(facts["X"])
    for estimator in cotrain.load(tmp_path / "saved"), pickle.loads(pickle.dumps(old)), old:
        assert estimator.queried_indices_.tolist() == facts["queried"]
        assert estimator.predict(X).tolist() == facts["predictions"]
        np.testing.assert_allclose(estimator.predict_proba(X), facts["probabilities"], atol=1e-9)
        estimator.model_.teach(*estimator.split_views(X), facts["y"])
        assert estimator.predict(X).tolist() == facts["after_teaching"]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(GOLDEN / "version1/table", tmp_path / "table"))


def test_a_table_model_of_the_first_release_predicts_the_same(run, table):
    Path("news.cotrain.answers").unlink()
    assert run("predict", "news.cotrain", "news.csv", "--out", "now.csv").status == 0
    for now, then in zip(read_csv(Path("now.csv")), read_csv(Path("predicted.csv")), strict=True):
        assert now.items() >= then.items()


def test_the_answers_of_the_first_release_are_all_kept(run, table):
    lines = map(json.loads, Path("news.cotrain.answers").read_text().splitlines())
    given = [(line["cells"]["title"], line["label"]) for line in lines if "label" in line]
    assert run("label", "--model", "news.cotrain", "--export", "answers.csv").status == 0
    kept = [(row["title"], row["answer"]) for row in read_csv(Path("answers.csv"))]
    assert (len(kept), sorted(kept)) == (12, sorted(given))
