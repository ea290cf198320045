import enum
import json
import pickle
import subprocess
import sys
import zipfile
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cotrain
from cotrain import Reduction, learners, problems
from cotrain.storage import _archive as storage
from cotrain.storage import _json

DATA = problems.Halfspaces(dim=3, margin=0.2).sample(400)


@pytest.fixture
def model():
    model = Reduction(learners.Perceptron(), learners.AnalyticCenter(), epsilon=0.1, independence=1)
    model.learn(*(part[:4] for part in DATA))
    model.scan(*DATA[:2], start=4)
    return model


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.cotrain")
    return tmp_path / "model.cotrain"


def rewrite(path, change=lambda header: None, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        header, arrays = json.loads(archive.read("model.json")), archive.read("arrays.bin")
    change(header)
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("model.json", json.dumps(header))
        archive.writestr("arrays.bin", arrays)


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.binary()
    | st.fractions(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner),
    max_leaves=8,
)


@given(values)
def test_plain_values_come_back_as_they_were(value):
    text = json.dumps(_json.encode(value, "value", {}), allow_nan=False)
    assert repr(_json.decode(json.loads(text), {})) == repr(value)


def test_equal_models_give_equal_files(model, path, tmp_path):
    cotrain.load(path).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_every_truncation_is_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"damaged|not a cotrain model"):
            cotrain.load(path)


def test_an_altered_byte_is_refused_unless_it_is_no_part_of_the_model(model, path):
    whole, n_refused = path.read_bytes(), 0
    places = [*range(0, len(whole) - 200, 11), *range(len(whole) - 200, len(whole))]
    for place in places:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            loaded = cotrain.load(path)
        except ValueError:
            n_refused += 1
        else:
            assert loaded.result == model.result
            np.testing.assert_array_equal(loaded.learners[0].weights, model.learners[0].weights)
    assert n_refused > 0.7 * len(places)


def learner_fields(header):
    return find(header["model"], "Perceptron")["fields"]


def weights(header):
    return header["arrays"][learner_fields(header)["weights"]["array"]]


def find(node, name):
    if isinstance(node, dict):
        return node if node.get("object") == name else find(list(node.values()), name)
    found = (find(item, name) for item in node) if isinstance(node, list) else ()
    return next(filter(None, found), None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h: h.update(version=99), "too new.*version 99.*Upgrade"),
        (lambda h: h["model"].update(revisions={"Reduction": 99}), "too new.*revision.*Upgrade"),
        (lambda h: h["model"]["fields"].update(colour=1), "the field 'colour'"),
        (lambda h: h.update(format="other"), "header"),
        (lambda h: h["model"].update(object="os.system"), "'os.system', which this release"),
        (lambda h: h["model"]["fields"].pop("seed"), "lacks the field 'seed'"),
        (lambda h: h["model"]["fields"].update(n_draws="9"), "n_draws of a Reduction"),
        (lambda h: weights(h).update(shape=[2**50]), "cut short"),
        (lambda h: weights(h).update(dtype="|O"), "unknown kind"),
        (lambda h: weights(h).update(dtype="<i8"), "weights of a Perceptron"),
        (lambda h: weights(h).update(offset=1), "out of its place"),
        (lambda h: learner_fields(h)["weights"].update(array="other"), "lacks the array"),
    ],
)
def test_a_file_that_breaks_the_format_is_refused_with_the_cause(path, change, message):
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        cotrain.load(path)


def test_a_compressed_or_oversized_file_is_refused_unread(model, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "MAX_JSON_BYTES", 100)
        with pytest.raises(ValueError, match="holds at most"):
            cotrain.load(path)
        with pytest.raises(ValueError, match="holds at most"):
            model.save(path)
    rewrite(path, compression=zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        cotrain.load(path)


def test_a_pickle_is_not_opened(model, path):
    path.write_bytes(pickle.dumps(model))
    with pytest.raises(ValueError, match="not a cotrain model file"):
        cotrain.load(path)


class Mine:
    def predict(self, X):
        return np.ones(len(X))

    def update(self, x, y):
        pass


class Mail(enum.Enum):
    HAM = 0
    SPAM = 1


@pytest.mark.parametrize(
    ("learner", "classes", "name"),
    [(Mine(), (0, 1), "the learner Mine"), (learners.Perceptron(), tuple(Mail), "Mail")],
)
def test_what_is_not_plain_data_pickles_and_spoils_no_file(path, learner, classes, name):
    before = path.read_bytes()
    model = Reduction(learner, epsilon=0.1, independence=1, classes=classes)
    with pytest.raises(TypeError, match=f"cannot save {name} as plain data.*pickle"):
        model.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
    assert pickle.loads(pickle.dumps(model)).classes == classes


def test_saving_follows_a_link_and_keeps_the_files_mode(model, path, tmp_path):
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    Reduction(learners.Perceptron(), epsilon=Fraction(1, 4), independence=1).save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert cotrain.load(path).epsilon == 0.25


def test_a_path_that_cannot_be_written_is_named(model, tmp_path):
    with pytest.raises(FileNotFoundError, match="its folder does not exist"):
        model.save(tmp_path / "absent" / "model")
    with pytest.raises(IsADirectoryError, match="not a file"):
        model.save(tmp_path)


def test_a_kill_in_mid_save_leaves_the_old_file_whole(model, path):
    code = """
import os, signal, sys, zipfile, cotrain
model = cotrain.load(sys.argv[1])
model.skip(model.pending[0].id)
zipfile.ZipFile.close = lambda self: os.kill(os.getpid(), signal.SIGKILL)
model.save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == -9
    assert cotrain.load(path).pending == model.pending != ()
