"""Checks of users' arguments. Each returns the value as a plain Python one, or names the fault."""

import operator
from functools import cache
from importlib import import_module
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np


def as_count(name: str, value: Any, least: int = 0, most: int | None = None) -> int:
    """Return a whole number from ``least`` to ``most``. A float such as ``1e6`` is one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool | np.bool_) or not isinstance(value, int | np.integer):
        kind = ValueError if isinstance(value, float) else TypeError
        raise kind(f"{name} must be a whole number, got {value!r}")
    count = operator.index(value)
    if count < least or (most is not None and count > most):
        expected = f"at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise ValueError(f"{name} must be {expected}, got {count:,}")
    return count


def as_real(name: str, value: Any, interval: str) -> float:
    """Return a number inside ``interval``, which is written like ``"(0, 1]"``."""
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number in {interval}, got {value!r}")
    number = float(value)
    low, high = _ends(interval)
    above = low <= number if interval[0] == "[" else low < number
    below = number <= high if interval[-1] == "]" else number < high
    if not (above and below):
        raise ValueError(f"{name} must lie in {interval}, got {value}")
    return number


@cache
def _ends(interval: str) -> tuple[float, float]:
    low, high = interval[1:-1].split(",")
    return float(low), float(high)


def as_flag(name: str, value: Any) -> bool:
    """Return True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs {error.name}, which comes with the '{extra}' extra: "
            f"run pip install '.[{extra}]' in a clone of cotrain"
        ) from error


def is_built_in(cls: type) -> bool:
    """Say whether a class is one of the library's own, and not a user's subclass."""
    return cls.__module__.partition(".")[0] == "cotrain"


def overrides(instance: object, method: str) -> bool:
    """Say whether a method of one of the library's classes is overridden in a user's subclass."""
    owners = [cls for cls in type(instance).__mro__ if method in vars(cls)]
    return bool(owners) and not is_built_in(owners[0])
