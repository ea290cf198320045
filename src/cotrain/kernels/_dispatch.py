"""Find the modules of a build. Callers write ``_dispatch.build.linear.scan(...)``."""

import os
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from cotrain.kernels._native import cpu

#: Compiled for the base build alone. CMakeLists.txt names the same ones.
_SCALAR_JOBS = frozenset({"cpu"})


class Build:
    """The kernel modules of one build, each imported on first use."""

    def __init__(self, name: str) -> None:
        self.name = name

    if TYPE_CHECKING:
        from cotrain.kernels._native import linear as linear
        from cotrain.kernels._native import sampling as sampling
        from cotrain.kernels._native import softmax as softmax
        from cotrain.kernels._native import splitting as splitting
    else:

        def __getattr__(self, job: str) -> ModuleType:
            if job.startswith("_"):
                raise AttributeError(job)
            if self.name == "python":
                package = "_python"
            elif self.name == "base" or job in _SCALAR_JOBS:
                package = "_native"
            else:
                package = f"_native.{self.name}"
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
    return ["python", "base", *cpu.vector_builds()]


def active() -> str:
    """Name the build in use.

    Examples
    --------
    >>> from cotrain import kernels
    >>> kernels.active() in kernels.available()
    True
    """
    return build.name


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
    undo.callback(_switch, build)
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
    global build
    build = chosen


build: Build = _find(os.environ.get("COTRAIN_KERNELS") or available()[-1], "COTRAIN_KERNELS")
