"""Digests of users' code and data, by which a sweep knows whether its records still apply.

A digest covers a function's instructions, a class's methods and an object's attributes, and then
whatever those refer to: helpers, constants, arrays. Comments and line numbers do not count. It
stops at the code of installed packages, cotrain among them. It cannot see what a function reads
from a file, or imports in its own body.
"""

import dis
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
#: What a digest became through a sweep's own runs, such as by filling a cache, and what it was.
_BEFORE_RUNS: dict[str, str] = {}
#: Attributes of a class that Python and its library add, and that say nothing of what it does.
_BOOKKEEPING = {"__dict__", "__weakref__", "__doc__", "__module__", "__firstlineno__"}
_BOOKKEEPING |= {"__annotations__", "__slotnames__", "_abc_impl", "__dataclass_fields__"}


def fingerprint(thing: Any) -> str:
    """Return a digest that is the same in every process, until the thing is edited."""
    digest = _digest(thing)
    return _BEFORE_RUNS.get(digest, digest)


@contextmanager
def unedited(things: Mapping[str, Any]) -> Iterator[None]:
    """Keep these fingerprints, whatever the things do to their own state within the block."""
    try:
        yield
    finally:
        for before, thing in things.items():
            if (after := _digest(thing)) != before:
                _BEFORE_RUNS[after] = before


def is_installed(module: ModuleType | None) -> bool:
    """Say whether a module is a library's, and not one that its user is working on."""
    facts = getattr(module, "__dict__", {})
    if module is None or facts.get("__name__") == "__main__":
        return False
    file = facts.get("__file__") or ""
    if facts.get("__name__", "").partition(".")[0] == "cotrain" or not file.endswith(".py"):
        return True
    return file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file


def _digest(root: Any) -> str:
    digest, waiting = hashlib.sha256(), [root]
    seen: dict[int, tuple[int, Any]] = {}  # it holds each object, so that no address is used twice
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, bool | int | float | complex | str | bytes | np.generic | None):
            digest.update(ascii(thing).encode() + b",")
        elif id(thing) in seen:
            digest.update(b"@%d," % seen[id(thing)][0])
        elif isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            digest.update(f"{thing.dtype}{thing.shape}".encode() + thing.tobytes())
        else:
            if not isinstance(thing, tuple | frozenset):  # equal ones may or may not be shared
                seen[id(thing)] = len(seen), thing
            parts = list(_parts(thing))
            digest.update(b"(%d" % len(parts))
            waiting += parts
    return "c" + digest.hexdigest()[:12]  # the letter keeps a spreadsheet from reading a number


def _parts(thing: Any) -> Iterable[Any]:
    match thing:
        case _ if type(thing) in (list, tuple):
            return list(thing)
        case dict():
            return thing.items()
        case set() | frozenset():
            return sorted(map(_digest, thing))
        case ModuleType():
            return [thing.__name__]
        case type() | FunctionType() if _is_a_librarys(thing):
            return [thing.__qualname__, *_closure(thing)]
        case type():
            members = (item for item in vars(thing).items() if item[0] not in _BOOKKEEPING)
            return [thing.__bases__, *members]
        case FunctionType():
            defaults = thing.__defaults__, thing.__kwdefaults__
            return [thing.__code__, *defaults, *_closure(thing), *_globals(thing)]
        case CodeType():
            return thing.co_code, thing.co_names, thing.co_varnames, thing.co_consts
        case MethodType():
            return thing.__func__, thing.__self__
        case partial():
            return thing.func, thing.args, thing.keywords
        case property():
            return thing.fget, thing.fset
        case classmethod() | staticmethod():
            return [thing.__func__]
        case cached_property():
            return [thing.func]
    return _state(thing)


def _is_a_librarys(thing: type | FunctionType) -> bool:
    if thing.__module__ == "builtins":  # as is a class that `exec` has made outside any module
        return not any(isinstance(member, FunctionType) for member in vars(thing).values())
    return is_installed(sys.modules.get(thing.__module__))


def _state(thing: Any) -> list[Any]:
    kind = type(thing)
    if callable(thing) and hasattr(thing, "__wrapped__"):  # a cached or a compiled function
        return [thing.__wrapped__]
    is_ours = kind.__module__.partition(".")[0] == "cotrain"
    if hasattr(thing, "__dict__") and (
        is_ours or not is_installed(sys.modules.get(kind.__module__))
    ):
        attributes = sorted(vars(thing).items())
        kept = (a for a in attributes if not isinstance(getattr(kind, a[0], None), cached_property))
        return [kind, *kept]
    try:
        pickled = thing.__reduce_ex__(4)
    except Exception:  # a lock, an open file: nothing that a record could depend on
        return [kind]
    if isinstance(pickled, str):
        return [pickled]
    return [kind, *(list(part) if isinstance(part, Iterator) else part for part in pickled[1:])]


def _closure(function: Any) -> Iterator[Any]:
    for cell in getattr(function, "__closure__", None) or ():
        try:
            yield cell.cell_contents
        except ValueError:  # a variable that has no value yet
            continue


def _globals(function: FunctionType) -> Iterator[Any]:
    """Yield the globals that a function reads, and the members that it reads of users' modules."""
    steps = list(_instructions(function.__code__))
    modules = [function.__globals__.get(s.argval) for s in steps if s.opname == "LOAD_GLOBAL"]
    yield from modules
    modules += _closure(function)
    reads = "LOAD_ATTR", "LOAD_METHOD"
    attributes, done = sorted({step.argval for step in steps if step.opname in reads}), set()
    for module in modules:
        if isinstance(module, ModuleType) and module not in done and not is_installed(module):
            done.add(module)
            members = [vars(module)[name] for name in attributes if name in vars(module)]
            yield from members
            modules += members


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
