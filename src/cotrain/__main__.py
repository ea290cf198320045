"""The command line as a process of its own: ``cotrain``, or ``python -m cotrain``."""

import atexit
import gc
import sys
from contextlib import suppress
from importlib import import_module

from cotrain.cli import main


def run() -> None:
    """Run `main`, with two savings that would harm a program that had more to do."""
    atexit.register(gc.freeze)  # The exit need not search every module for garbage.
    reads_table = {"label", "review", "predict"} & set(sys.argv[1:2]) and "--help" not in sys.argv
    if reads_table and "pandas" not in sys.modules:
        _hide_pandas_from_arrow()
    main()


def _hide_pandas_from_arrow() -> None:
    """Arrow imports pandas on first use, if it can. That is slow, and no file needs it."""

    class Refuser:
        def find_spec(self, name: str, *_: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, refuser := Refuser())
    with suppress(ImportError):
        import_module("pyarrow").scalar(0)
    sys.meta_path.remove(refuser)


if __name__ == "__main__":
    run()
