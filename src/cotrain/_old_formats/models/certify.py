"""The certified algorithms and their pairs of learners."""

from cotrain._old_formats.models import upgrades
from cotrain.certificate._promise import PromiseCheck
from cotrain.storage._record import Record


@upgrades("Reduction", "SelfTaughtCoTraining", "ContentionSampling")
def make_the_pair(record: Record) -> None:
    pair = record.fields.pop("learners")
    if not record.revisions.pop("PairModel", 0):
        pair = Record("LearnerPair", dict(zip(("first", "second"), pair, strict=True)))
    record.fields["pair"] = pair
    record.fields.setdefault("cause", None)


@upgrades("Reduction")
def label_deferred_examples(record: Record) -> None:
    record.fields.setdefault("query_rule", None)
    if not record.revisions.pop("Reduction", 0):
        record.fields["deferred"] = record.fields.pop("confirmed")
        for example in record.fields["deferred"]:  # both views were right
            example.fields["label"] = example.fields["signs"][0]


@upgrades("Example")
def mark_as_unlabelled(record: Record) -> None:
    record.fields.setdefault("label", 0)


@upgrades("ContentionSampling")
def drop_the_place_in_a_stream(record: Record) -> None:
    del record.fields["n_bad_rows"], record.fields["last_bad_row"]


@upgrades("ForsterCoTraining")
def pair_the_rules(record: Record) -> None:
    fields = record.fields
    fields["pair"] = Record("ForsterPair", {key: fields.pop(key) for key in ("rules", "referee")})
    fields["certificate"] = fields.pop("ledger")
    fields.setdefault("cause", None)


@upgrades("Certified")
def add_the_check(record: Record) -> None:
    """A run that goes on is checked like any other. One that was certified took it on trust."""
    fields = record.fields
    noise = fields["certificate"].fields.get("noise", 0.0) if "certificate" in fields else 0.0
    fields["check"] = PromiseCheck(fields["epsilon"], fields["independence"], noise)
    fields["check_promise"] = None
    fields["promise"] = "trusted" if fields["verdict"] == "certified" else None


@upgrades("Certificate")
def add_the_later_counts(record: Record) -> None:
    record.fields.setdefault("n_checks", 0)
    record.fields.setdefault("n_collapses", 0)
