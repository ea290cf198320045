"""The one way to write a table: over nothing but our own bytes, and as privately as its source."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cotrain._labelling.privacy import as_private_as
from cotrain._labelling.record import AnswerRecord
from cotrain.storage._files import replacing
from cotrain.tables._errors import TableError
from cotrain.tables._formats import format_of


class Output:
    """A table to be written. It is checked at once, before any work, and again when it is written.

    Parameters
    ----------
    path, option
        The file, and the option that named it.
    inputs
        The command's other files. The output is as private as the first.
    overwrite
        Whether any file may be replaced.
    record
        Where the digest of what was written is kept. Without one, that is in a hidden file beside
        the output.
    """

    def __init__(
        self,
        path: Path,
        option: str,
        inputs: Sequence[Path],
        *,
        overwrite: bool = False,
        record: AnswerRecord | None = None,
    ) -> None:
        check_target(path, option, inputs)
        format_of(path)
        self.path, self._option, self._source = path, option, inputs[0]
        self._overwrite, self._record = overwrite, record
        self._check()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a scratch file, which takes the output's place if the block succeeds."""
        self._check()
        with as_private_as(self._source, self.path), replacing(self.path) as scratch:
            yield scratch
            self._check()
            self._keep(_digest(scratch))  # first, so that no crash makes our own file a stranger

    def _check(self) -> None:
        if not self._overwrite and has_content(self.path) and not self._is_ours():
            raise TableError(
                f"{self.path} exists, and {self._why_not()}; choose another {self._option}, "
                "or pass --overwrite to replace it"
            )

    def _is_ours(self) -> bool:
        return bool(written := self._written()) and _digest(self.path) in written

    def _why_not(self) -> str:
        if self._written():
            return "has been changed since cotrain wrote it"
        return "is not an earlier output of this command"

    @property
    def _receipt(self) -> Path:
        target = Path(os.path.realpath(self.path))
        return target.with_name(f".{target.name[:60]}.cotrain")

    def _written(self) -> list[str]:
        if self._record:
            return self._record.outputs.get((self._option, self._record.relative(self.path)), [])
        with suppress(OSError):
            return self._receipt.read_text("ascii", "replace").split()
        return []

    def _keep(self, digest: str) -> None:
        if (written := self._written()[-1:]) == [digest]:
            return
        if self._record:
            self._record.add_output(self._option, self.path, digest)
        else:
            with replacing(self._receipt) as scratch:
                scratch.write_text("\n".join([*written, digest, ""]), "ascii", "replace")


class BatchOutput(Output):
    """A table for someone to fill in, who may be doing so now. It replaces nothing unasked."""

    def _is_ours(self) -> bool:
        return False

    def _why_not(self) -> str:
        return "may hold answers"

    def _keep(self, digest: str) -> None:
        pass


def check_target(path: Path, option: str, inputs: Iterable[Path]) -> None:
    """Refuse a `path` that cannot be written, or is one of the `inputs` under any name."""
    target = os.path.realpath(path)  # Path.resolve fails on a loop of links before Python 3.13.
    for source in inputs:
        is_linked = path.exists() and source.exists() and path.samefile(source)
        if is_linked or target == os.path.realpath(source):
            raise TableError(f"{option} {path} would overwrite {source}; choose another name")
    if path.exists() and not path.is_file():
        raise TableError(f"{option} {path} is a folder or a device; give the name of a file")
    if os.path.islink(target):
        raise TableError(f"{option} {path} is a link that leads back to itself; delete it")
    folder = Path(target).parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise TableError(f"{option} {path} is in a folder that is missing or read-only")


def has_content(path: Path) -> bool:
    """Return whether anything would be lost by writing to `path`."""
    return path.exists() and path.stat().st_size > 0


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
