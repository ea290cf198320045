"""Find the modules of a build. Callers write ``_dispatch.build.linear.scan(...)``."""

import os
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    # Every build has the signatures of the Python references, so calls are checked against those.
    from cotrain.kernels import _python as build

__all__ = ["active", "available", "build", "use"]


class Build:
    """The kernel modules of one build, each imported on first use."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __getattr__(self, job: str) -> ModuleType:
        if job.startswith("_"):
            raise AttributeError(job)
        package = {"python": "_python", "base": "_native"}.get(self.name, f"_native.{self.name}")
        module = import_module(f"cotrain.kernels.{package}.{job}")
        setattr(self, job, module)
        return module


def available() -> list[str]:
    """List the builds that this processor can run, slowest first.

    Examples
    --------
    >>> from cotrain import kernels
    >>> kernels.available()[:2]
    ['python', 'base']
    """
    return ["python", "base", *Build("base").cpu.vector_builds()]


def active() -> str:
    """Name the build in use.

    Examples
    --------
    >>> from cotrain import kernels
    >>> kernels.active() in kernels.available()
    True
    """
    return _current.name


def use(name: str) -> AbstractContextManager[object]:
    """Switch the whole process to another build; in a ``with`` block, until the block ends.

    Parameters
    ----------
    name : str
        One of `available`. ``"python"`` is the pure-Python baseline.

    Examples
    --------
    >>> from cotrain import kernels
    >>> with kernels.use("python"):
    ...     kernels.active()
    'python'
    """
    undo = ExitStack()
    undo.callback(_switch, _current)
    _switch(_find(name, "the kernels' name"))
    return undo


@cache
def _find(name: str, source: str) -> Build:
    if name not in available():
        raise ValueError(
            f"{source} must be one of {', '.join(available())} on this processor, got {name!r}"
        )
    return Build(name)


def _switch(chosen: Build) -> None:
    globals().update(_current=chosen, build=chosen)


_current = _find(os.environ.get("COTRAIN_KERNELS") or available()[-1], "COTRAIN_KERNELS")
_switch(_current)
