"""Bring the records in a model file or a pickle of release 0.1 or 0.2 up to today's fields.

Each module here holds the upgrades of one area of the library. All are imported for any old model,
so none may need an extra.
"""

import pkgutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

from cotrain.storage._record import Record, map_items

Upgrade: TypeAlias = Callable[[Record], None]

_upgrades: defaultdict[str, list[Upgrade]] = defaultdict(list)


def upgrades(*names: str) -> Callable[[Upgrade], Upgrade]:
    """Run a function on each old record of the classes with these stored names, or of a subclass.

    It changes the record's fields in place, and its name if the class is gone. A base's upgrades
    run before a subclass's, and a record's before those of the records in its fields.

    Release 0.2 counted its changes to 0.1's fields in ``record.revisions``, under the name of the
    class that made them. An upgrade pops that count, which is absent from the files of 0.1.
    """

    def register(function: Upgrade) -> Upgrade:
        for name in names:
            _upgrades[name].append(function)
        return function

    return register


def upgrade(value: Any, lineage: Callable[[Record], Sequence[str]]) -> Any:
    """Upgrade every record in a value. ``lineage`` names a record's bases, and then its class."""
    _import_areas()
    if not isinstance(value, Record):
        return map_items(lambda item: upgrade(item, lineage), value)
    record = Record(value.name, dict(value.fields), dict(value.revisions), value.module)
    upgrade_fields(record, lineage(record))
    record.fields = upgrade(record.fields, lineage)
    return record


def upgrade_fields(record: Record, lineage: Sequence[str]) -> None:
    """Upgrade one record in place, but not the records in its fields."""
    _import_areas()
    for name in lineage:
        for function in _upgrades.get(name, ()):
            function(record)


@cache
def _import_areas() -> None:
    for area in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{area.name}")
