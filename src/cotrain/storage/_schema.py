"""What a class keeps in a file, and the way between its objects and their records.

A file knows a class and its fields by the names that `stored` gives them, and by nothing else. So
classes, modules and attributes can be renamed freely, and a change of fields is one migration.
"""

import copyreg
import inspect
import typing
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from cotrain._data.checks import is_built_in
from cotrain.storage._hints import conforms
from cotrain.storage._record import Record, map_items

#: Of model files and pickles. `_old_formats` reads the earlier ones.
FORMAT_VERSION = 3

_T = TypeVar("_T")
#: Marks an attribute that ``stored(annotated=True)`` leaves out, such as a cache.
Unsaved: TypeAlias = Annotated[_T, "unsaved"]
_Class = TypeVar("_Class", bound=type)
#: Changes the fields of a record, in place, from one revision to the next.
Migration: TypeAlias = Callable[[dict[str, Any]], None]

#: The library's stored classes register themselves on import. A file cannot name a module.
_HOMES = "algorithms", "learners", "covers", "splitting", "_labelling.model"
#: These may need an extra, so they are imported only for a file that holds their class.
_HOMES_BY_NAME = {
    "ActiveCoTrainingClassifier": "sklearn",
    "PoolCoTrainingClassifier": "sklearn",
    "PausedReview": "_labelling.review",
    "SavedReview": "_old_formats.reviews",
    "FoldedRows": "_old_formats.table_models",
    "TableModel": "_old_formats.table_models",
}


@dataclass(frozen=True)
class Field:
    """A field of a stored class that a file may lack.

    Attributes
    ----------
    attribute : str
        Where an object keeps it.
    default : object, optional
        Its value in the files that were written before it was added.
    optional : bool
        Whether an object may lack the attribute, as an estimator does before it is fitted.

    Examples
    --------
    >>> from cotrain.storage import Field
    >>> Field("_noise", default=0.0).default
    0.0
    """

    __module__ = "cotrain.storage"

    attribute: str
    default: Any = ...
    optional: bool = False


class TooNewError(ValueError):
    """A later release wrote it."""


@dataclass(frozen=True)
class _Schema:
    name: str
    fields: dict[str, Field]
    migrations: Sequence[Migration]
    annotated: bool


classes: dict[str, type] = {}
_schemas: dict[type, _Schema] = {}


def stored(
    name: str,
    /,
    *,
    migrations: Sequence[Migration] = (),
    base: bool = False,
    annotated: bool = False,
    **fields: str | Field,
) -> Callable[[_Class], _Class]:
    """Let a class be saved and pickled, with the fields of its bases and these.

    Loading calls no constructor. It holds each attribute to the class's annotation, and then calls
    the method ``_restore()``, if there is one, to rebuild what is not saved.

    Parameters
    ----------
    name : str
        The name of the class in a file. It must never change.
    migrations : sequence of callable
        Each changes a dictionary of fields, in place, from one revision to the next. Add to the
        end, and never edit one that was released. A new field with a default needs none.
    base : bool
        Whether the class only lends its fields to subclasses, and is never in a file itself.
    annotated : bool
        Whether each attribute that the class annotates is a field, named without its leading
        underscore. Class variables are not, and ``fields`` can give one another name.
    **fields : str or Field
        For each name in the file, the attribute that holds its value.

    Examples
    --------
    >>> import pickle
    >>> from cotrain.storage import Field, stored
    >>> @stored("ExampleCounter", count="_count", step=Field("_step", default=1))
    ... class Counter:
    ...     _count: int = 3
    ...     _step: int = 2
    >>> vars(pickle.loads(pickle.dumps(Counter())))
    {'_count': 3, '_step': 2}
    """
    declared = {key: Field(f) if isinstance(f, str) else f for key, f in fields.items()}

    def register(cls: _Class) -> _Class:
        if classes.get(name, cls).__qualname__ != cls.__qualname__:
            raise ValueError(f"the stored name {name!r} is taken by {classes[name].__qualname__}")
        _schemas[cls] = _Schema(name, declared, tuple(migrations), annotated)
        if not base:
            classes[name] = cls
            # A class with a way of its own keeps it, and only its parts go through the schema.
            if not {"__reduce__", "__setstate__"} & vars(cls).keys():
                copyreg.pickle(cls, _reduce)
                cls.__deepcopy__ = _deepcopy  # type: ignore[attr-defined]
                cls.__copy__ = getattr(cls, "__copy__", _copy)  # type: ignore[attr-defined]
        return cls

    return register


def to_records(value: Any) -> Any:
    """Replace each object of a stored class by its record. Arrays are shared, not copied."""
    cls: Any = type(value)
    if cls not in _schemas or classes.get(_schemas[cls].name) is None:
        return map_items(to_records, value)
    fields = {
        key: to_records(_checked(getattr(value, each.attribute), hint, cls, key))
        for key, (each, hint) in _fields(cls).items()
        if not each.optional or hasattr(value, each.attribute)
    }
    revisions = {s.name: len(s.migrations) for s in _lineage(cls) if s.migrations}
    return Record(
        _schemas[cls].name, fields, revisions, None if is_built_in(cls) else cls.__module__
    )


def from_records(value: Any, version: int = FORMAT_VERSION) -> Any:
    """Undo `to_records`, for records of this format version."""
    if version > FORMAT_VERSION:
        raise TooNewError(f"it has format version {version}. Upgrade cotrain")
    if version < FORMAT_VERSION:
        from cotrain._old_formats.models import upgrade

        value = upgrade(value, _names_in_lineage)
    if isinstance(value, np.memmap) or (type(value) is np.ndarray and not value.flags.writeable):
        return np.array(value)  # joblib and Dask lend their own memory, and a model writes to its
    if not isinstance(value, Record):
        return map_items(from_records, value)
    cls = _find(value.name, value.module)
    fields, known = _migrated(value, cls), _fields(cls)
    if unknown := fields.keys() - known.keys():
        raise ValueError(
            f"its {value.name} has the field {min(unknown)[:40]!r}, unknown to this release"
        )
    instance: Any = object.__new__(cls)
    for key, (each, hint) in known.items():
        if key in fields:
            content = _checked(from_records(fields[key]), hint, cls, key)
        elif each.optional:
            continue
        elif each.default is ...:
            raise ValueError(f"its {value.name} lacks the field {key!r}")
        else:
            content = deepcopy(each.default)
        object.__setattr__(instance, each.attribute, content)
    if hasattr(instance, "_restore"):
        instance._restore()
    return instance


def stored_names(cls: type) -> list[str]:
    """Return the stored names of a class's bases, and then its own."""
    return [schema.name for schema in _lineage(cls)]


def attributes_of(cls: type) -> dict[str, str]:
    """Map the name of each field of a class to the attribute that holds it."""
    return {key: each.attribute for key, (each, _) in _fields(cls).items()}


def _migrated(record: Record, cls: type) -> dict[str, Any]:
    for schema in _lineage(cls):  # first, since a base's migration could fail on later fields
        if record.revisions.get(schema.name, 0) > len(schema.migrations):
            raise TooNewError(f"its {schema.name} is of a later revision. Upgrade cotrain")
    fields = dict(record.fields)
    for schema in _lineage(cls):
        for migrate in schema.migrations[record.revisions.get(schema.name, 0) :]:
            migrate(fields)
    return fields


def _find(name: str, users_module: str | None) -> type:
    if users_module and name not in classes:  # as in a worker process that was sent a pickle
        with suppress(ModuleNotFoundError):
            import_module(users_module)
    for home in [_HOMES_BY_NAME[name]] if name in _HOMES_BY_NAME else _HOMES:
        if name in classes:
            break
        module = import_module(f"cotrain.{home}")
        for export in getattr(module, "__all__", ()):
            getattr(module, export)
    if name not in classes:
        raise ValueError(
            f"it holds a {name[:40]!r}, which this release does not know. If the class is your "
            "own, import it first"
        )
    return classes[name]


def _names_in_lineage(record: Record) -> list[str]:
    try:
        return stored_names(_find(record.name, record.module))
    except ValueError:  # a class that is gone, which its upgrade replaces
        return [record.name]


@cache
def _lineage(cls: type) -> list[_Schema]:
    return [_schemas[base] for base in reversed(cls.__mro__) if base in _schemas]


@cache
def _fields(cls: type) -> dict[str, tuple[Field, Any]]:
    """Map each name in the file to its field, and to the annotation of its attribute."""
    fields: dict[str, Field] = {}
    for base in reversed(cls.__mro__):
        if schema := _schemas.get(base):
            fields |= schema.fields
            named = {each.attribute for each in fields.values()}
            for attribute in _saved_attributes(base) if schema.annotated else ():
                if attribute not in named:
                    fields[attribute.lstrip("_")] = Field(attribute)
    hints = typing.get_type_hints(cls)
    return {key: (each, hints.get(each.attribute, Any)) for key, each in fields.items()}


def _saved_attributes(cls: type) -> list[str]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return [
        name
        for name in inspect.get_annotations(cls)
        if typing.get_origin(hints[name]) is not ClassVar
        and "unsaved" not in getattr(hints[name], "__metadata__", ())
    ]


def _checked(value: Any, hint: Any, cls: type, key: str) -> Any:
    if not conforms(value, hint):
        raise ValueError(f"the {key} of a {cls.__name__} has the wrong type")
    return value


def _reduce(instance: Any) -> tuple[Any, ...]:
    with getattr(instance, "_lock", nullcontext()):
        return _unpickle, (to_records(instance), FORMAT_VERSION)


def _unpickle(record: Record, version: int = 2) -> Any:  # pickles of version 2 do not name it
    return from_records(record, version)


_unpickle.__module__ = "cotrain.storage"  # every pickle names it, so its name must last


def _copy(self: Any) -> Any:
    """Copy the attributes. Going through the schema would drop what is not saved, and is slower."""
    copy = object.__new__(type(self))
    getattr(copy, "__setstate__", vars(copy).update)(self.__getstate__() or {})
    return copy


def _deepcopy(self: Any, memo: dict[int, Any]) -> Any:
    copy = memo[id(self)] = object.__new__(type(self))
    state = deepcopy(self.__getstate__() or {}, memo)
    getattr(copy, "__setstate__", vars(copy).update)(state)
    return copy
