"""Reviews, and the pools that they are of."""

import numpy as np

from cotrain._data.labels import MISSING
from cotrain._old_formats.models import upgrades
from cotrain.storage._record import Record


@upgrades("PoolCoTraining")
def count_no_attempts(record: Record) -> None:
    record.fields.setdefault("n_attempts", 0)


@upgrades("Review")
def gather_terms(record: Record) -> None:
    """It keeps its draw and the whole of delta. The rows that it never checked stay known."""
    old = record.fields["rule"].fields
    lane, uniforms = old["lane"].fields, old["checks"].fields["uniforms"]
    is_known = np.isinf(uniforms)
    earlier = np.where(is_known, np.maximum(lane["labels"], MISSING), MISSING)
    queue = {
        "draft": np.where(earlier == MISSING, old["draft"], earlier),
        "earlier": earlier,
        "sought": None,
        "order": lane["order"],
        "risks": lane["risks"],
        "position": lane["position"],
        "extent": lane["refit"],
        "taught": np.where(is_known, MISSING, lane["labels"]),
        "twins": None,
        "reorder_at": lane["refit_at"],
    }
    epsilon = record.fields.pop("epsilon")
    terms = {"epsilon": epsilon, "delta": old["delta"], "seed": 0, "recall": None}
    rule = {
        "queue": Record("ReviewQueue", queue),
        "terms": Record("ReviewTerms", terms),
        "attempt": 1,
        "risk": old["delta"],
        "uniforms": uniforms,
        **{name: old[name] for name in ("level", "answers", "first_answers")},
    }
    record.fields["rule"] = Record("ReviewRule", rule)
    record.fields["is_spent"] = bool((old["answers"][~is_known] != MISSING).any())
