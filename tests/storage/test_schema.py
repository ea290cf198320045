"""A class can change, and the files of its earlier forms still open with the right values."""

import copy
import importlib
import json
import pickle
import pickletools
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import ClassVar

import joblib
import numpy as np
import pytest

import cotrain
from cotrain import Reduction, learners, problems
from cotrain._old_formats.unnamed_arrays import name_the_arrays
from cotrain.storage import Field, Unsaved, _schema, stored

SAMPLE = Path(__file__).parent / "version1/perceptron.cotrain"


@pytest.fixture
def registry(monkeypatch):
    """Let a test declare classes, and forget them afterwards."""
    with pytest.raises(ValueError, match="does not know"):
        _schema._find("Unknown", None)  # imports the library's classes, which must not be forgotten
    monkeypatch.setattr(_schema, "classes", dict(_schema.classes))
    monkeypatch.setattr(_schema, "_schemas", dict(_schema._schemas))
    return _schema.classes


def test_a_field_can_be_added_one_renamed_and_an_array_moved(registry, tmp_path):
    expected = [learner.weights for learner in cotrain.load(SAMPLE).learners]

    def rename_fit_intercept(fields):
        fields["affine"] = fields.pop("fit_intercept")

    def move_the_weights(fields):
        fields["vector"] = _schema.Record("Vector", {"values": fields.pop("weights")[:-1]})

    @stored("Vector", values="values")
    class Vector:
        pass

    del registry["Perceptron"]

    @stored(
        "Perceptron",
        migrations=[rename_fit_intercept, move_the_weights],
        rate=Field("rate", default=0.5),
        vector="vector",
        affine="has_intercept",
    )
    class Later(learners._base.Learner):
        _start = _predict = _learn = None

    old = cotrain.load(SAMPLE)
    old.save(tmp_path / "new")  # whose fields must not be migrated a second time
    for model in old, cotrain.load(tmp_path / "new"):
        for learner, weights in zip(model.learners, expected, strict=True):
            assert (type(learner), learner.rate, learner.has_intercept) == (Later, 0.5, False)
            np.testing.assert_array_equal(learner.vector.values, weights)
    assert expected[0].any()
    assert (expected[0] != expected[1]).any()


def test_arrays_are_found_by_name_whatever_the_order_of_the_fields(tmp_path):
    model, path = cotrain.load(SAMPLE), tmp_path / "model"
    model.save(path)
    saved = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        text, arrays = archive.read("model.json"), archive.read("arrays.bin")
    backwards = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(backwards))
        archive.writestr("arrays.bin", arrays)
    cotrain.load(path).save(path)
    assert path.read_bytes() == saved


def test_the_arrays_of_version_1_are_named_in_the_order_of_their_bytes():
    first, second = {"array": "<f8", "shape": [2, 3]}, {"array": "|i1", "shape": [5]}
    header = {"model": {"object": "X", "fields": {"z": {"tuple": [1, first]}, "a": second}}}
    name_the_arrays(header)
    assert header["arrays"][first["array"]] == {"dtype": "<f8", "shape": [2, 3], "offset": 0}
    assert header["arrays"][second["array"]] == {"dtype": "|i1", "shape": [5], "offset": 48}


def test_annotated_attributes_are_fields_unless_they_are_unsaved(registry):
    @stored("Tally", annotated=True, sum="_total")
    class Tally:
        LIMIT: ClassVar[int] = 9
        _count: int = 1
        _total: float = 2.0
        _cache: Unsaved[list[int] | None] = None

    assert _schema.to_records(Tally()).fields == {"count": 1, "sum": 2.0}


def test_the_code_for_old_formats_loads_only_for_an_old_file(tmp_path):
    cotrain.load(SAMPLE).save(tmp_path / "new")
    script = (
        "import sys, cotrain\n"
        "for path in sys.argv[1:]:\n"
        "    cotrain.load(path)\n"
        "    print('cotrain._old_formats' in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "new", SAMPLE]
    assert subprocess.check_output(command, text=True).split() == ["False", "True"]


def test_a_stored_name_cannot_be_taken_twice(registry):
    with pytest.raises(ValueError, match="'Perceptron' is taken"):
        stored("Perceptron")(type("Mine", (), {}))


def test_a_pickle_names_no_private_module_or_attribute():
    model = cotrain.load(SAMPLE)
    pickled = pickle.dumps((model, model.result))
    words = {word for _, word, _ in pickletools.genops(pickled) if isinstance(word, str)}
    assert {word for word in words if word.startswith("cotrain")} == {"cotrain", "cotrain.storage"}
    assert {word for word in words if word.startswith("_")} <= {"_unpickle", "_reconstruct"}


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_memory_mapped_model_goes_on_and_leaves_its_file_alone(mode, tmp_path):
    data = problems.Halfspaces(dim=8, margin=0.1).sample(2000)
    model = Reduction(learners.Perceptron(), epsilon=0.01, independence=1)
    model.learn(*(part[:5] for part in data))
    joblib.dump(model, path := tmp_path / "model")
    before = path.read_bytes()
    assert joblib.load(path, mmap_mode=mode).learn(*data, start=5) == model.learn(*data, start=5)
    assert path.read_bytes() == before


def test_a_pickle_imports_a_users_class_and_a_file_does_not(registry, tmp_path, monkeypatch):
    (tmp_path / "own_learner.py").write_text(
        "import cotrain.storage\n"
        "@cotrain.storage.stored('Own')\n"
        "class Own(cotrain.learners.Learner): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    model = Reduction(importlib.import_module("own_learner").Own(), epsilon=0.1, independence=1)
    model.save(tmp_path / "model")
    pickled = pickle.dumps(model)
    del sys.modules["own_learner"], registry["Own"]  # as in a fresh process

    with pytest.raises(ValueError, match="import it first"):
        cotrain.load(tmp_path / "model")
    assert type(pickle.loads(pickled).learners[0]) is sys.modules.pop("own_learner").Own


def test_the_class_of_each_sample_is_found_with_nothing_but_cotrain_imported():
    names = set()
    for path in Path(__file__).parent.parent.glob("**/*.cotrain"):
        with zipfile.ZipFile(path) as archive:
            names.add(json.loads(archive.read("model.json"))["model"]["object"])
    assert len(names) > 10
    # Those with a home of their own come last, so that its imports help no other.
    names = sorted(names, key=lambda name: (name in _schema._HOMES_BY_NAME, name))
    script = f"from cotrain.storage._schema import _find; [_find(name, None) for name in {names}]"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_what_is_not_saved(copier):
    learner = learners.Perceptron()
    learner.note = "mine"
    assert copier(learner).note == "mine"
