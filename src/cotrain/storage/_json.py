"""Records and plain values as JSON. An array of numbers stays apart, under a name."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from cotrain._data.types import Array
from cotrain.storage._record import Record

ARRAY_TYPES = frozenset(np.dtype(f"<{code}").str for code in "?bhiqBHIQfd")


def n_bytes(dtype: str, shape: list[int]) -> int:
    """Return the size of an array that a file describes."""
    if dtype not in ARRAY_TYPES:
        raise ValueError("it holds an array of an unknown kind")
    if len(shape) > 8 or not all(type(size) is int and size >= 0 for size in shape):
        raise ValueError("an array has an impossible shape")
    return math.prod(shape) * np.dtype(dtype).itemsize


def encode(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """Return the JSON form of a value. Its arrays go to ``arrays``, named by where they stand."""
    if isinstance(value, np.generic):
        value = value.item()
    kind: Any = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is Record:
        fields = {key: encode(item, f"{name}.{key}", arrays) for key, item in value.fields.items()}
        revisions = {"revisions": value.revisions} if value.revisions else {}
        return {"object": value.name, "fields": fields} | revisions
    if kind is list:
        return [encode(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    if kind is tuple:
        return {"tuple": encode(list(value), name, arrays)}
    if kind is dict:
        return {"dict": encode(list(map(list, value.items())), name, arrays)}
    if kind is slice:
        return {"slice": encode([value.start, value.stop, value.step], name, arrays)}
    if kind is bytes:
        return {"bytes": value.hex()}
    if kind is Fraction:
        return {"fraction": [value.numerator, value.denominator]}
    if kind is np.random.Generator:
        return {"pcg64": encode(value.bit_generator.state, name, arrays)}
    if isinstance(value, np.ndarray):
        if (dtype := value.dtype.newbyteorder("<")).str in ARRAY_TYPES:
            arrays[name] = np.asarray(value, dtype, order="C")
            return {"array": name}
        if value.ndim == 1 and dtype.kind in "UO":
            return {
                "strings" if dtype.kind == "U" else "items": encode(value.tolist(), name, arrays)
            }
    raise TypeError(
        f"cannot save {getattr(value, '_description', kind.__qualname__)} as plain data: a model "
        "file holds only classes marked with cotrain.storage.stored, arrays, strings, numbers and "
        "tuples. Use pickle for this model"
    )


def decode(data: Any, arrays: dict[str, Array]) -> Any:
    """Undo `encode`. Each array is taken out of ``arrays``, so that no two values share one."""
    match data:
        case None | int() | float() | str():
            return data
        case list():
            return [decode(item, arrays) for item in data]
        case {"object": str(name), "fields": dict(fields)}:
            revisions = data.get("revisions", {})
            if not all(type(count) is int and count >= 0 for count in revisions.values()):
                raise ValueError("it holds an impossible revision")
            fields = {key: decode(item, arrays) for key, item in fields.items()}
            return Record(name, fields, revisions)
        case {"array": str(name)}:
            if name not in arrays:
                raise ValueError(f"it lacks the array {name[:60]!r}")
            return arrays.pop(name)
        case {"tuple": list(items)}:
            return tuple(decode(items, arrays))
        case {"dict": list(items)}:
            return dict(decode(items, arrays))
        case {"slice": [_, _, _] as ends}:
            return slice(*decode(ends, arrays))
        case {"strings": list(items)} if all(type(item) is str for item in items):
            if len(items) * max(map(len, items), default=0) > 2**26:
                raise ValueError("it holds too large an array of strings")
            return np.array(items, str)
        case {"items": list(items)}:
            return np.fromiter(decode(items, arrays), object, len(items))
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"fraction": [int(numerator), int(denominator)]}:
            return Fraction(numerator, denominator)
        case {"pcg64": state}:
            generator = np.random.Generator(np.random.PCG64(0))
            generator.bit_generator.state = decode(state, arrays)
            return generator
    raise ValueError("it holds a value of an unknown kind")
