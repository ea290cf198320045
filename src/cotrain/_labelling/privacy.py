"""A file that is made from a table is no more readable than the table."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def as_private_as(source: Path, path: Path) -> Iterator[None]:
    """Keep `path`, and any file that the block makes, from those who cannot read `source`."""
    _narrow(path, source)  # A file that is replaced passes its mode on.
    usual = os.umask(0o077)
    os.umask(usual | _barred(source, None))
    try:
        yield
    finally:
        os.umask(usual)
    _narrow(path, source)


def _narrow(path: Path, source: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # Only its owner can change a file's mode.
        status = path.stat()
        if status.st_mode & (barred := _barred(source, status.st_gid)):
            path.chmod(stat.S_IMODE(status.st_mode) & ~barred)


def _barred(source: Path, group: int | None) -> int:
    """Return the permissions that a file of this `group` may not have. A pipe bars none."""
    if not source.is_file():
        return 0
    status = source.stat()
    if status.st_mode & stat.S_IROTH:
        return 0
    is_shared = status.st_mode & stat.S_IRGRP and group in (None, status.st_gid)
    return stat.S_IRWXO if is_shared else stat.S_IRWXO | stat.S_IRWXG
