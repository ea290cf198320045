"""Golden runs: a model that a release saved in mid-run, what it showed then, and its data.

``python -m tests.storage.runs FOLDER`` records them with the cotrain that is installed. A run that
exists is never written again, since it stands for the files that users have.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy import sparse

import cotrain
from cotrain import ContentionSampling, Reduction, learners, problems
from tests.conformance.case import all_cases, answer
from tests.splitting.test_protocol import CASES as POOL_CASES


def views_of(data):
    views = [data[name] for name in ("X1", "X2") if name in data]
    if "sparse" in data:
        views[0] = sparse.csr_array(views[0])
    return views


def shown(model, data):
    """Return what a caller sees of a model now, as JSON."""
    result, progress = model.result, model.result.progress
    seen = {
        "kind": type(model).__name__,
        "pending": [[question.id, question.index] for question in model.pending],
        "history": [
            [r.id, r.label, r.reason, r.view1_wrong, r.view2_wrong] for r in result.history
        ],
        "counts": [result.n_labels, result.n_draws, result.n_free_steps],
        "terms": [result.epsilon, result.delta, result.independence, result.noise],
        "progress": progress and [progress.test, progress.phase, progress.n_done],
    }
    if views := views_of(data):
        X1, X2 = (X[:100] for X in views)
        pairs = (X1, X2), (X1, None), (None, X2)
        seen["predictions"] = [model.predict(*pair).tolist() for pair in pairs]
    else:
        seen["hypothesis"] = np.asarray(model.hypothesis).tolist()
    return json.loads(json.dumps(seen))


def record(path):
    """Write down what the release that is installed sees in a file, and how its run ends."""
    model, data = cotrain.load(path), dict(np.load(path.with_suffix(".npz")))
    seen = {"shown": shown(model, data)}
    go_on(model, data)
    seen["end"] = model.result.stop_reason
    path.with_suffix(".shown.json").write_text(json.dumps(seen, separators=(",", ":")) + "\n")


def go_on(model, data):
    """Answer every later question from the data."""
    views, question = views_of(data), model.pending[0]
    while question:
        model.tell(question.id, data["y"][question.index].item())
        question = model.scan(*views, question.index + 1) if views else model.scan()


def half_way():
    """Yield a name, a model with a question open, and its data."""
    halfspaces = problems.Halfspaces(dim=4, margin=0.2).sample(300)
    streams = {case.name: (case.new, case.data) for case in all_cases()} | {
        "sparse": (
            lambda: Reduction(learners.AnalyticCenter(), epsilon=0.1, independence=1),
            halfspaces,
        ),
        "contention": (lambda: ContentionSampling(learners.Perceptron(), batch_size=4), halfspaces),
    }
    for name, (make, (X1, X2, y)) in streams.items():
        # Short floats keep the files small.
        kind = np.float16 if X1.shape[1] > 2 else np.float32
        X1, X2 = (X.astype(kind) if X.dtype.kind == "f" else X for X in (X1, X2))
        whole = make().learn(X1, X2, y)
        n_rows = len(y) if name == "contention" else max(whole.n_draws, 100)
        X1, X2, y = X1[:n_rows], X2[:n_rows], y[:n_rows]
        data = {"X1": X1, "X2": X2, "y": y}
        if name == "sparse":
            data |= {"X1": X1.astype(np.float32), "sparse": True}
            X1 = sparse.csr_array(data["X1"])
        model = make()
        model.scan(X1, X2, answer(model, X1, X2, y, whole.n_labels // 2))
        yield name, model, data
    for name, (make, labels) in POOL_CASES.items():
        learner = make()
        for _ in range(make().learn(labels).n_labels // 2):
            question = learner.scan()
            learner.tell(question.id, labels[question.index])
        learner.scan()
        yield f"pool-{name}", learner, {"y": np.asarray(labels)}


if __name__ == "__main__":
    for name, model, data in half_way():
        if not (path := Path(sys.argv[1], f"{name}.cotrain")).exists():
            model.save(path)
            np.savez_compressed(path.with_suffix(".npz"), **data)
            record(path)
