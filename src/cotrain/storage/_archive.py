"""The model file: an uncompressed zip of ``model.json`` and ``arrays.bin``."""

import json
import os
import zipfile
from typing import IO, Any

import numpy as np

from cotrain._data.types import Array
from cotrain._version import __version__
from cotrain.storage._files import FilePath, replacing
from cotrain.storage._json import decode, encode, n_bytes
from cotrain.storage._schema import FORMAT_VERSION, TooNewError, from_records, to_records

MAX_JSON_BYTES = 2**28
MAX_ARRAY_BYTES = 2**34

_JSON, _ARRAYS = "model.json", "arrays.bin"
_BYTES_PER_READ = 2**22


def write(model: object, path: FilePath) -> None:
    """Save an object of a `stored` class. An old file stays whole until the new one is."""
    arrays: dict[str, Array] = {}
    content, places, offset = encode(to_records(model), "model", arrays), {}, 0
    for name, array in arrays.items():
        places[name] = {"dtype": array.dtype.str, "shape": array.shape, "offset": offset}
        offset += array.nbytes
    header = {"format": "cotrain", "version": FORMAT_VERSION, "written_by": __version__}
    text = json.dumps(header | {"model": content, "arrays": places}, separators=(",", ":"))
    _check_sizes(len(text), offset)
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # A bare ZipInfo has no date, so equal models give equal files.
        archive.writestr(zipfile.ZipInfo(_JSON), text)
        with archive.open(zipfile.ZipInfo(_ARRAYS), "w", force_zip64=True) as member:
            for array in arrays.values():
                member.write(array.reshape(-1).view("u1").data)


def load(path: FilePath) -> Any:
    """Open a model that ``save`` wrote, open questions included. No code from the file runs.

    Parameters
    ----------
    path : str or path-like

    Raises
    ------
    ValueError
        If the file is damaged, too large, not a model, or of a newer format.

    Examples
    --------
    >>> import cotrain
    >>> model = cotrain.Reduction(cotrain.learners.Perceptron(), epsilon=0.01, independence=1)
    >>> question = model.scan([[1.0, 2.0]], [[3.0]])
    >>> model.save("run.cotrain")
    >>> cotrain.load("run.cotrain").pending
    (Question(id=0, index=0),)
    """
    with open(os.fspath(path), "rb") as file:
        if file.read(4) != b"PK\x03\x04":
            raise ValueError(f"{path} is not a cotrain model file")
        try:
            model = from_records(*_read_records(file))
        except (MemoryError, ImportError):
            raise
        except Exception as error:
            # A damaged file can make zipfile, json or a `_restore` raise almost anything.
            too_new = isinstance(error, TooNewError)
            fault = "too new" if too_new else "damaged, or not a cotrain model"
            raise ValueError(f"{path} is {fault}: {error}") from error
    if not hasattr(model, "save"):
        raise ValueError(f"{path} holds a {type(model).__name__}, which is not a model")
    return model


def _read_records(file: IO[bytes]) -> tuple[Any, int]:
    """Return the model as records, and their format version."""
    with zipfile.ZipFile(file) as archive:
        _check_member(json_entry := archive.getinfo(_JSON), file)
        _check_sizes(json_entry.file_size, 0)
        header = json.loads(archive.read(json_entry))
        match header:
            case {"format": "cotrain", "version": int(version)} if version > FORMAT_VERSION:
                raise TooNewError(
                    f"it has format version {version}, newer than the {FORMAT_VERSION} that "
                    f"cotrain {__version__} reads. Upgrade cotrain"
                )
            case {"format": "cotrain", "version": 1}:
                from cotrain._old_formats.unnamed_arrays import name_the_arrays

                name_the_arrays(header)
            case {"format": "cotrain", "version": int(version)} if version > 1:
                pass
            case _:
                raise ValueError("its header is not a cotrain model's")
        _check_member(arrays_entry := archive.getinfo(_ARRAYS), file)
        _check_sizes(0, arrays_entry.file_size)
        with archive.open(arrays_entry) as member:
            arrays = _read_arrays(member, arrays_entry.file_size, header["arrays"])
    return decode(header["model"], arrays), header["version"]


def _read_arrays(member: IO[bytes], size: int, places: dict[str, Any]) -> dict[str, Array]:
    """Read every byte once and in order, so that the checksum covers them all."""
    arrays = {}
    for offset, length, name in sorted(
        (place["offset"], n_bytes(place["dtype"], place["shape"]), name)
        for name, place in places.items()
    ):
        if offset != member.tell() or length > size - offset:
            raise ValueError("an array is cut short, or out of its place")
        raw = np.empty(length, np.uint8)
        for start in range(0, length, _BYTES_PER_READ):
            part = raw[start : start + _BYTES_PER_READ]
            part[:] = np.frombuffer(member.read(len(part)), np.uint8)
        array = raw.view(places[name]["dtype"]).reshape(places[name]["shape"])
        arrays[name] = array.astype(array.dtype.newbyteorder("="), copy=False)
    if member.read(1):
        raise ValueError("it holds more bytes than its arrays need")
    return arrays


def _check_member(entry: zipfile.ZipInfo, file: IO[bytes]) -> None:
    """Refuse a member that could take more memory than the file takes on disk."""
    if entry.compress_type != zipfile.ZIP_STORED:
        raise ValueError("it is compressed")
    if not entry.file_size == entry.compress_size <= os.fstat(file.fileno()).st_size:
        raise ValueError("it is shorter than it claims")


def _check_sizes(n_json_bytes: int, n_array_bytes: int) -> None:
    if n_json_bytes > MAX_JSON_BYTES or n_array_bytes > MAX_ARRAY_BYTES:
        raise ValueError(
            f"a model file holds at most {MAX_JSON_BYTES >> 20} MiB of JSON "
            f"and {MAX_ARRAY_BYTES >> 30} GiB of arrays"
        )
