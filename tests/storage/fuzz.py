"""Fuzz the loader, with atheris installed: ``python -m tests.storage.fuzz -max_total_time=60``.

Random bytes rarely get past the archive's checksums, so most inputs edit a sample's JSON or arrays
and pack it again. Loading must give a model or a ValueError. Whatever loads is then used, which may
raise, but must not crash the interpreter, hang, or run out of memory.
"""

import contextlib
import json
import resource
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["cotrain"]):
    import cotrain

    SAMPLES = sorted(Path(__file__).parent.parent.glob("**/*.cotrain"))
    for sample in SAMPLES:  # which imports every stored class
        cotrain.load(sample)

ODD_VALUES = [None, True, -1, 0, 1, 2, 65, 2**31, 2**63, 10**30, -0.5, 1e308, "", [], {"tuple": []}]


def slots(node):
    """Yield each place in the JSON that holds a value, leaving out the long history."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list) and key != "history":
            yield from slots(node[key])


def altered(whole, source):
    whole = bytearray(whole)
    for _ in range(source.ConsumeIntInRange(0, 4) if whole else 0):
        whole[source.ConsumeIntInRange(0, len(whole) - 1)] = source.ConsumeIntInRange(0, 255)
    return whole


def write_variant(sample, source, path):
    if source.ConsumeIntInRange(0, 7) == 0:
        whole = altered(sample.read_bytes(), source)
        path.write_bytes(whole[: len(whole) - source.ConsumeIntInRange(0, 30)])
        return
    if source.ConsumeBool():  # today's format, which has fields that no old file reaches
        cotrain.load(sample).save(sample := path)
    with zipfile.ZipFile(sample) as archive:
        header, arrays = json.loads(archive.read("model.json")), archive.read("arrays.bin")
    places = list(slots(header))
    for _ in range(source.ConsumeIntInRange(0, 2)):
        node, key = source.PickValueInList(places)
        node[key] = source.PickValueInList(ODD_VALUES)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(header))
        archive.writestr("arrays.bin", altered(arrays, source))


def rows_for(sample):
    """Return a few rows of the widths that a sample's model takes, if they lie beside it."""
    if not sample.with_suffix(".npz").exists():
        return ()
    data = np.load(sample.with_suffix(".npz"))
    return [data[name][-40:] for name in ("X1", "X2") if name in data]


ROWS = {sample: rows_for(sample) for sample in SAMPLES}


def use(model, rows):
    for call in (
        lambda: model.result,
        lambda: model.predict(*rows),
        lambda: model.tell(model.pending[0].id, model.classes[1]),
        lambda: model.tell(model.scan(*rows).id, model.classes[0]),
        lambda: model.tell(model.scan(*rows).id, model.classes[1]),
        lambda: model.learn(*rows, np.resize(model.classes, len(rows[0]))),
        lambda: model.predict(*rows),
    ):
        with contextlib.suppress(Exception):
            call()


def peak_mebibytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def try_one(data):
    source, peak = atheris.FuzzedDataProvider(data), peak_mebibytes()
    sample = source.PickValueInList(SAMPLES)
    with tempfile.TemporaryDirectory() as folder:
        write_variant(sample, source, path := Path(folder) / "model")
        with contextlib.suppress(ValueError):
            use(cotrain.load(path), ROWS[sample])
    # Atheris leaks the arrays that traced comparisons give, so the limit is for each input.
    assert peak_mebibytes() - peak < 512


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # A valid table may make a learner spend all of its million draws, which takes many seconds.
    limits = "-rss_limit_mb=16384", "-timeout=60", "-max_len=64", "-len_control=0"
    atheris.Setup([sys.argv[0], *limits, *sys.argv[1:]], try_one)
    atheris.Fuzz()
