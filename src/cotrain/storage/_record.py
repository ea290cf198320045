"""An object as a file holds it."""

from collections.abc import Callable, MutableSequence
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Record:
    """An object as a file holds it. A migration meets the objects in its fields in this form.

    Attributes
    ----------
    name : str
        The stored name of its class.
    fields : dict
    revisions : dict
        For the class and each base, by stored name, how many of its migrations the fields have had.
    module : str or None
        Where a class of your own was defined. Only a pickle keeps it.

    Examples
    --------
    >>> from cotrain.storage import Record
    >>> def keep_only_the_id(fields):
    ...     fields["id"] = fields.pop("question").fields["id"]
    >>> fields = {"question": Record("Question", {"id": 7, "index": 0})}
    >>> keep_only_the_id(fields)
    >>> fields
    {'id': 7}
    """

    __module__ = "cotrain.storage"

    name: str
    fields: dict[str, Any]
    revisions: dict[str, int] = field(default_factory=dict)
    module: str | None = None


def map_items(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to the items of a list, a tuple or a dictionary. Other values stay."""
    kind = type(value)
    if kind is list or kind is tuple:
        return kind(map(function, value))
    if isinstance(value, MutableSequence) and kind.__module__.startswith("cotrain."):
        return list(map(function, value))  # a history that holds batches
    return {key: function(item) for key, item in value.items()} if kind is dict else value
