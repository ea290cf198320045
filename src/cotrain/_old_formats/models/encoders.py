"""The meaning of texts, which is worked out as it was when the model was fitted."""

from cotrain._old_formats.models import upgrades
from cotrain.storage._record import Record


@upgrades("MeaningBlock")
def join_the_columns(record: Record) -> None:
    record.fields["is_joined"] = True


@upgrades("EncoderIdentity")
def leave_pooling_unrecorded(record: Record) -> None:
    record.fields["pooling"] = None
