"""Reviews, the pools that they are of, and the models of tables."""

from hashlib import blake2b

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
    rule = Record("ReviewRule", dict(record.fields["rule"].fields))
    gather_the_queue(rule)
    fields = rule.fields
    fields["terms"].fields["epsilon"] = record.fields.pop("epsilon")
    answers = fields["answers"][np.isfinite(fields["uniforms"])]
    record.fields |= {"rule": rule, "is_spent": bool((answers != MISSING).any())}


@upgrades("ReviewRule")
def gather_the_queue(record: Record) -> None:
    """The pickle of a subclass of `Review` opens its rule first, before epsilon is known."""
    if "lane" not in (old := record.fields):
        return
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
        "near_copies": None,
        "reorder_at": lane["refit_at"],
    }
    terms = {"epsilon": 0.0, "delta": old["delta"], "seed": 0, "recall": None}
    record.fields = {
        "queue": Record("ReviewQueue", queue),
        "terms": Record("ReviewTerms", terms),
        "attempt": 1,
        "risk": old["delta"],
        "uniforms": uniforms,
        **{name: old[name] for name in ("level", "answers", "first_answers")},
    }


@upgrades("SavedReview")
def check_earlier_labels(record: Record) -> None:
    """Give the command line the review's rule, with the rows that it trusted at the queue's end."""
    review = Record("Review", dict(record.fields["review"].fields))
    gather_terms(review)
    rule = review.fields["rule"].fields
    queue, uniforms = rule["queue"].fields, rule["uniforms"].copy()
    trusted = np.flatnonzero(is_trusted := np.isinf(uniforms))
    key = int.from_bytes(
        blake2b(uniforms.astype("<f8").tobytes(), digest_size=16).digest(), "little"
    )
    uniforms[trusted] = np.random.default_rng(key).random(len(trusted))
    queue["order"], rule["uniforms"] = np.append(queue["order"], trusted), uniforms
    for name in "answers", "first_answers":
        rule[name] = np.where(is_trusted, MISSING, rule[name])
    rule["terms"].fields["seed"] = record.fields["seed"]
    record.fields["rule"] = review.fields["rule"]


@upgrades("PoolTableModel")
def gather_known_rows(record: Record) -> None:
    fields = record.fields
    known = {"digests": fields.pop("answered"), "labels": fields.pop("answers")}
    known |= {"columns": fields["columns"], "features": fields["features"]}
    fields |= {
        "known": Record("FoldedRows", known),
        "n_lessons": len(known["labels"]),
        "mark": None,
    }
