"""Release 0.2's pickles of a user's subclass of a model or a learner that is not marked `stored`.

Such a pickle holds the object's attributes, not its fields. Their values are of today's classes
already, since each was unpickled by itself.
"""

from typing import Any

from cotrain._old_formats.models import upgrade_fields
from cotrain.storage._record import Record
from cotrain.storage._schema import attributes_of, from_records, stored_names, to_records

_REVISIONS = {"PairModel": 1, "Reduction": 1, "BudgetedCoTraining": 1}


class Discarded:
    """Takes the place of a cache that such a pickle may hold."""


def upgraded_attributes(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """Return today's attributes for those of release 0.2. The user's own stay as they are."""
    kept = {name: value for name, value in state.items() if not isinstance(value, Discarded)}
    # Each field of release 0.2 was an attribute of that name, with an underscore.
    fields = {name[1:]: to_records(value) for name, value in kept.items() if name[0] == "_"}
    record = Record(cls.__name__, fields, dict(_REVISIONS))
    upgrade_fields(record, stored_names(cls))
    kept = {name: value for name, value in kept.items() if name[0] != "_" or name[1:] in fields}
    for key, attribute in attributes_of(cls).items():
        if key in record.fields:
            kept[attribute] = from_records(record.fields[key])
    return kept
