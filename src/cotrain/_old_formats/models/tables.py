"""The features of a table, as release 0.2 saved them."""

from cotrain._old_formats.models import upgrades
from cotrain.storage._record import Record


@upgrades("TableViews")
def _views(record: Record) -> None:
    record.fields.setdefault("joined", False)
