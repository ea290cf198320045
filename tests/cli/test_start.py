"""Most of a short command's time is its imports, so each loads only what it needs."""

import subprocess
import sys

import pytest

#: The libraries that are slow to import, and the parts of ours that only some commands use.
HEAVY = {
    *("numpy", "numpy.ma", "scipy", "sklearn", "pandas", "pyarrow", "matplotlib", "openpyxl"),
    *("joblib", "loky", "dask", "onnxruntime", "prompt_toolkit", "rich", "typer"),
    *("cotrain.tables", "cotrain._labelling", "cotrain.splitting", "cotrain._old_formats"),
    *("cotrain.experiments", "cotrain.experiments._sweep", "cotrain.algorithms._budget"),
}


def loaded_by(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    ended = subprocess.run(
        [sys.executable, "-c", f"{report}\n{code}"], capture_output=True, text=True, check=True
    )
    return set(ended.stderr.split())


def test_importing_the_package_loads_only_the_kernels():
    modules = loaded_by("import cotrain")
    assert modules & HEAVY <= {"numpy"}
    assert {name.split(".")[1] for name in modules if name.startswith("cotrain.")} == {"kernels"}


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        (["--version"], {"typer"}),
        (["simulate"], {"typer", "rich", "numpy", "loky", "cotrain.experiments"}),
    ],
    ids=["version", "simulate"],
)
def test_a_command_loads_only_what_it_needs(arguments, needed):
    assert loaded_by(f"from cotrain.cli import main; main({arguments})") & HEAVY == needed
