"""The certified algorithms and their pairs of learners."""

from cotrain._old_formats.models import upgrades
from cotrain.storage._record import Record


@upgrades("Reduction", "SelfTaughtCoTraining", "ContentionSampling")
def join_learners(record: Record) -> None:
    if not record.revisions.pop("PairModel", 0):
        first, second = record.fields["learners"]
        record.fields["learners"] = Record("LearnerPair", {"first": first, "second": second})


@upgrades("Reduction")
def label_deferred_examples(record: Record) -> None:
    if not record.revisions.pop("Reduction", 0):
        record.fields["deferred"] = record.fields.pop("confirmed")
        for example in record.fields["deferred"]:  # both views were right
            example.fields["label"] = example.fields["signs"][0]
