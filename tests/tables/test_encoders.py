"""Encoders: their embeddings, the cache, and the identity that a model file records."""

import json
import shutil
import sys
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cotrain
from cotrain.tables import TableViews
from cotrain.tables._encoders import pooling
from cotrain.tables._encoders.cache import EmbeddingCache

NAME = "Xenova/all-MiniLM-L6-v2"
TEXTS = ["the cat sat down", "a kitten is resting", "", "shares fell sharply", "the cat sat down"]
FRAME = {"text": TEXTS}


class Letters:
    """Counts a few letters, and remembers what it was asked."""

    def __init__(self, letters="aest", cache_key=""):
        self.letters, self.cache_key, self.seen = letters, cache_key, []

    def __call__(self, texts):
        self.seen += texts
        return [[text.count(letter) for letter in self.letters] for text in texts]


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COTRAIN_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A copy of a real model."""
    hub = pytest.importorskip("huggingface_hub")
    pytest.importorskip("onnxruntime")
    path = tmp_path_factory.mktemp("model")
    try:
        for file in "tokenizer.json", "onnx/model_quantized.onnx":
            shutil.copy(hub.hf_hub_download(NAME, file), path)
    except OSError:
        pytest.skip("the model cannot be downloaded")
    return path


def test_meaning_is_the_centred_embedding_and_each_text_is_embedded_once():
    encoder = Letters()
    features = TableViews(encoder)
    _, meaning = features.fit_transform(FRAME)
    assert encoder.seen[:-1] == [TEXTS[0], TEXTS[1], TEXTS[3]]  # and one to know it again by
    embeddings = unit(np.array(encoder(list(filter(None, TEXTS)))))
    assert_allclose(meaning[[0, 1, 3, 4]], unit(embeddings - embeddings.mean(axis=0)), atol=1e-6)
    assert not meaning[2].any()

    names = unit(np.array(encoder(["pets at rest", "stocks"])))
    hints = features.hints(["pets_at-rest", "stocks"])
    assert_allclose(hints[1], unit(names - names.mean(axis=0)), atol=1e-6)


def test_each_column_reaches_an_encoder_that_reads_only_the_start_of_a_text(tmp_path):
    def encoder(texts):
        return Letters()([text[:20] for text in texts])

    frame = {"body": ["the same long start of a letter"] * 5, "title": TEXTS}
    features = TableViews(encoder, kinds=dict.fromkeys(frame, "text"))
    meaning = features.fit_transform(frame)[1]
    assert len(np.unique(meaning, axis=0)) == len(set(TEXTS))
    features.save(tmp_path / "views")
    assert TEXTS[0].encode() not in (tmp_path / "views").read_bytes()


TOKENS = np.array([[1.0, 6.0], [4.0, 0.0], [1.0, 3.0]])


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, [2, 3]),
        ({"pooling_mode": "cls"}, [1, 6]),
        ({"pooling_mode": ["lasttoken", "max"]}, [1, 3, 4, 6]),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True}, [1, 6, 2, 3]),
        ({"pooling_mode_weightedmean_tokens": True, "pooling_mode_max_tokens": False}, [2, 2.5]),
        ({"pooling_mode": "attention"}, "'attention'"),
        ({"pooling_mode_new_tokens": True}, "'pooling_mode_new_tokens'"),
        ({"pooling_mode_mean_tokens": False}, "by nothing"),
        ([], "damaged"),
    ],
)
@pytest.mark.parametrize("place", ["1_Pooling", "2_Pooling"])
def test_pooling_is_what_the_files_say_or_is_refused(config, expected, place, tmp_path):
    files = {"modules.json": tmp_path / "modules", f"{place}/config.json": tmp_path / "config"}
    (tmp_path / "modules").write_text(json.dumps([{"type": "models.Pooling", "path": place}]))
    (tmp_path / "config").write_text(json.dumps(config))
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            pooling.read_modes(files.get)
    else:
        assert_allclose(pooling.pool(TOKENS, pooling.read_modes(files.get)), expected)


@pytest.mark.parametrize("file", ["onnx/model_quantized.onnx", "1_Pooling/config.json"])
def test_a_failed_download_is_not_taken_for_a_missing_file(folder, monkeypatch, file):
    hub = pytest.importorskip("huggingface_hub")

    def download(name, wanted, revision):
        if wanted == file:
            raise hub.errors.LocalEntryNotFoundError("the connection was lost")
        return folder / Path(wanted).name

    monkeypatch.setattr(hub, "hf_hub_download", download)
    with pytest.raises(ValueError, match=f"cannot get {file} .* out of reach"):
        TableViews("some/model").fit(FRAME)


def test_the_cache_is_by_model_and_text(tmp_path):
    first = TableViews(Letters(cache_key="a")).fit_transform(FRAME)[1]
    again, other, unnamed = Letters(cache_key="a"), Letters("hkl", "b"), Letters()
    features = TableViews(again)
    assert_array_equal(features.fit_transform(FRAME)[1], first)
    features.transform({"text": [TEXTS[0], "the new one"]})
    assert again.seen == ["the new one"]
    for encoder in other, unnamed, unnamed:
        encoder.seen.clear()
        TableViews(encoder).fit(FRAME)
        assert len(encoder.seen) == 4
    assert not any(b"kitten" in file.read_bytes() for file in (tmp_path / "cache").glob("*/*"))


def test_the_cache_stays_within_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("cotrain.tables._encoders.cache._MOST_BYTES", 300_000)
    cache, texts = EmbeddingCache(tmp_path, "model"), list(map(str, range(200)))
    for start in range(0, 200, 5):
        cache.put(texts[start : start + 5], np.ones((5, 700)))
    assert sum(file.stat().st_size for file in tmp_path.glob("*/*")) < 400_000
    assert list(cache.get([texts[0], texts[-1]])) == [texts[-1]]


def test_a_damaged_cache_costs_only_time(tmp_path):
    expected = TableViews(Letters(cache_key="a"), cache=tmp_path).fit_transform(FRAME)[1]
    next(tmp_path.glob("*/cache.db")).write_bytes(b"not a database" * 100)
    with pytest.warns(UserWarning, match="not cached"):
        views = TableViews(Letters(cache_key="a"), cache=tmp_path).fit_transform(FRAME)
    assert_array_equal(views[1], expected)


def test_a_file_needs_its_callable_again_and_refuses_another(tmp_path):
    features = TableViews(Letters())
    expected = features.fit_transform(FRAME)[1]
    features.save(tmp_path / "views")
    loaded = cotrain.load(tmp_path / "views")
    with pytest.raises(ValueError, match=r"function 'Letters'.*use_encoder"):
        loaded.transform(FRAME)
    for other in Letters("hklo"), Letters("aes"):
        with pytest.raises(ValueError, match="gives other embeddings"):
            loaded.use_encoder(other)
    assert_array_equal(loaded.use_encoder(Letters()).transform(FRAME)[1], expected)


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (lambda texts: np.ones(len(texts)), "a dense row of numbers for each of 3 texts"),
        (lambda texts: np.ones((1, 4)), r"shape \(1, 4\)"),
        (lambda texts: texts, "a dense row of numbers"),
        (lambda texts: np.full((len(texts), 2), np.nan), "NaN .* 'the cat sat down'"),
    ],
)
def test_a_callable_that_misbehaves_is_named(encoder, message):
    with pytest.raises(ValueError, match=message):
        TableViews(encoder).fit(FRAME)


def test_the_bar_shows_only_if_asked_for_away_from_a_terminal(capsys):
    TableViews(Letters()).fit({"text": [f"text number {n}" for n in range(200)]})
    assert capsys.readouterr() == ("", "")
    TableViews(Letters(), progress=True).fit(FRAME)
    assert "100%" in capsys.readouterr().err


def test_a_real_model_knows_meaning_whatever_the_other_texts_are(folder, tmp_path):
    features = TableViews(NAME, cache=False)
    _, meaning = features.fit_transform(FRAME)
    assert meaning.shape == (5, 384)
    assert meaning[0] @ meaning[1] > meaning[0] @ meaning[3] + 0.1
    long = "the cat " * 50_000
    assert_array_equal(features.transform({"text": [long, TEXTS[1]]})[1][1], meaning[1])
    features.save(tmp_path / "views")
    loaded = cotrain.load(tmp_path / "views")
    assert loaded.encoder_name == NAME
    with cotrain.kernels.threads(2):
        assert_array_equal(loaded.transform(FRAME)[1], meaning)
    assert_array_equal(loaded.use_encoder(folder).transform(FRAME)[1], meaning)


def test_a_folder_that_has_moved_changed_or_broken_is_named(folder, tmp_path):
    own = Path(shutil.copytree(folder, tmp_path / "own"))
    TableViews(own).fit(FRAME).save(tmp_path / "views")
    moved = own.rename(tmp_path / "moved")
    loaded = cotrain.load(tmp_path / "views")
    with pytest.raises(ValueError, match=r"was in the folder .*--encoder"):
        loaded.transform(FRAME)
    (moved / "1_Pooling").mkdir()
    (moved / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    with pytest.raises(ValueError, match="gives other embeddings"):
        loaded.use_encoder(moved)
    by_first_token = TableViews(moved).fit_transform(FRAME)[1]
    assert np.abs(by_first_token - loaded.use_encoder(folder).transform(FRAME)[1]).max() > 0.01
    (moved / "model_quantized.onnx").write_text("cut short")
    with pytest.raises(ValueError, match="does not run"):
        TableViews(moved).fit(FRAME)
    (moved / "model_quantized.onnx").unlink()
    with pytest.raises(ValueError, match=r"has no model\.onnx"):
        TableViews(moved).fit(FRAME)


@pytest.mark.parametrize(
    ("status", "message"), [(404, "hub has no model 'some/model'"), (503, "check the network")]
)
def test_a_wrong_name_or_a_bad_hub_gets_one_line(tmp_path, monkeypatch, caplog, status, message):
    hub = pytest.importorskip("huggingface_hub")
    pytest.importorskip("onnxruntime")

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response_only(status)
            if status == 404:
                self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        own = {"endpoint": f"http://127.0.0.1:{server.server_port}", "cache_dir": tmp_path}
        download = partial(hub.hf_hub_download, token=False, **own)
        monkeypatch.setattr(hub, "hf_hub_download", download)
        monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(hub.logging.get_logger(), "propagate", True)
        monkeypatch.setattr("time.sleep", lambda _: None)
        try:
            with pytest.raises(ValueError, match=f"^.*{message}.*$"):
                TableViews("some/model").fit(FRAME)
        finally:
            server.shutdown()
    assert not caplog.records
    with pytest.raises(ValueError, match="is no folder, and no name of a model"):
        TableViews("./no/such/folder").fit(FRAME)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match="'embeddings' extra"):
        TableViews(NAME).fit(FRAME)


SAMPLE = {
    "text": ["The café isn't open", "股市大跌, shares fell", "the cat sat down"],
    "city": ["Oslo", "Rome", "Oslo"],
    "price": ["1,5", "1.200", None],
    "vector": [[1.0, 2.0], [0.0, 5.0], None],
}


def test_saved_views_give_the_features_that_they_gave():
    path = Path(__file__).with_name("views.cotrain")
    words, *others = cotrain.load(path).use_encoder(Letters()).transform(SAMPLE)
    expected = np.loadtxt(path.with_suffix(".txt"))
    assert_allclose(np.hstack([words.toarray(), *others]), expected, atol=1e-5)
