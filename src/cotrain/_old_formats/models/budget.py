"""The learners that spend a budget, and the estimator. They go on predicting as they did."""

from typing import Any

import numpy as np

from cotrain._data.rows import Csr, Rows, as_dense
from cotrain._old_formats.models import upgrades
from cotrain.storage._record import Record


@upgrades("BudgetedCoTraining")
def leave_columns_unscaled(record: Record) -> None:
    if not record.revisions.pop("BudgetedCoTraining", 0):
        _keep_views_apart(record.fields)
    record.fields.setdefault("forget_after", None)
    record.fields["standardize"] = False


@upgrades("BudgetedLearner")
def add_no_scalings(record: Record) -> None:
    record.fields["scalings"] = [None, None]


@upgrades("Pacer")
def pace_from_the_start(record: Record) -> None:
    record.fields.setdefault("origin", (0, 0))


@upgrades("Scaling")
def clip_nothing(record: Record) -> None:
    if "mean" in record.fields:  # that of a pool's view has been upgraded already
        record.fields = _unclipped(record.fields["mean"], 1 / record.fields["deviation"])


@upgrades("PoolViewScale")
def share_the_scaling(record: Record) -> None:
    centre, scale = record.fields.pop("centre"), record.fields.pop("scale")
    record.fields["is_sparse"] = is_sparse = not len(centre)
    record.fields["suits_trees"] = False
    record.fields["scaling"] = None if is_sparse else Record("Scaling", _unclipped(centre, scale))


@upgrades("PoolTask")
def blend_nothing(record: Record) -> None:
    record.fields["blends"] = False


@upgrades("PoolFit")
def add_no_trees(record: Record) -> None:
    record.fields |= {"kept": None, "sharpness": 1.0, "trees": None, "tree_weight": 0.0}


def _unclipped(centre: Any, scale: Any) -> dict[str, Any]:
    high = np.full(len(centre), np.inf)
    return {"low": -high, "high": high, "centre": centre, "scale": scale}


def _keep_views_apart(fields: dict[str, Any]) -> None:
    """Release 0.1 kept rows scaled and side by side in CSR, all weights, and no constants."""
    widths = [columns.fields["width"] for columns in fields["columns"] or ()]
    slacks, bias, cost = [4.0 if width <= 8 else 0.0 for width in widths], 0.2, 15.0

    def views(joined: dict[str, Any]) -> list[Rows]:
        rows = Csr(joined["data"], joined["indices"], joined["indptr"], joined["n_features"])
        matrix = rows.to_scipy()
        parts = matrix[:, : widths[0]], matrix[:, widths[0] + 1 : -1]
        return [_unscaled(part, slack) for part, slack in zip(parts, slacks, strict=True)]

    def regression(old: Record) -> Record:
        weights = old.fields["weights"]
        used = np.flatnonzero(weights.any(axis=1)).astype(np.int64)
        new = {"weights": (len(weights), used, weights[used]), "duals": old.fields["duals"]}
        return Record("SoftmaxRegression", new | {"cost": cost})

    sample = dict(fields["sample"].fields)
    del sample["n_held"]
    sample["pieces"] = [
        (views(rows.fields), keys, np.zeros(len(keys), np.int64)) for rows, keys in sample["pieces"]
    ]
    fields["sample"] = Record("RowSample", sample)
    due = {"due_at": fields.pop("refresh_at"), "phase": fields.pop("phase")}
    fields["schedule"] = Record("RefreshSchedule", due | {"origin": 0, "n_corrected": 0})
    fields["asked"] = {id: (views(row.fields), why) for id, (row, why) in fields["asked"].items()}
    if fields["learner"] is None:
        return

    learner = dict(fields["learner"].fields)
    del learner["shape"]
    old = learner["labelled"].fields
    labels = old["labels"][: old["n_rows"]]
    joined = old | {"indptr": old["indptr"][: len(labels) + 1], "n_features": old["width"]}
    content = views(joined) if len(labels) else [], labels, np.zeros_like(labels)
    learner["labelled"] = Record("LabelledRows", {"rows": content, "n_forgotten": 0})
    learner["query_model"] = regression(learner.pop("scout"))
    learner["classifier"] = Record(
        "LinearClassifier",
        {
            "scaling": Record("RowScaling", {"widths": widths, "slacks": slacks, "bias": bias}),
            "regressions": list(map(regression, learner.pop("predictors"))),
        },
    )
    fields["learner"] = Record("BudgetedLearner", learner)


def _unscaled(matrix: Any, slack: float) -> Rows:
    """Return rows that scale to these, and are dense if that takes less room."""
    data = matrix.data.astype(np.float64)
    if slack:
        squares = np.asarray(matrix.multiply(matrix).sum(axis=1)).ravel()
        data *= np.sqrt(slack / np.maximum(1 - squares, 1e-16)).repeat(np.diff(matrix.indptr))
    indices, indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    rows = Csr(data, indices, indptr, matrix.shape[1])
    return as_dense(rows) if 2 * len(data) >= len(rows) * rows.n_features else rows
