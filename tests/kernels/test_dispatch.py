import inspect
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from cotrain import kernels

SOURCES = sorted((Path(__file__).parents[2] / "cext").glob("*.pyx"))


def python(code, **variables):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )


def test_the_default_is_the_fastest_build_and_the_environment_overrides_it():
    code = "import cotrain; print(cotrain.kernels.active())"
    assert python(code, COTRAIN_KERNELS="").stdout.strip() == kernels.available()[-1] != "python"
    assert python(code, COTRAIN_KERNELS="python").stdout.strip() == "python"
    assert "COTRAIN_KERNELS must be one of" in python(code, COTRAIN_KERNELS="sse9").stderr


def test_a_block_restores_the_build_even_if_it_raises():
    before = kernels.active()
    with pytest.raises(KeyError), kernels.use("python"):
        raise KeyError(kernels.active())
    assert kernels.active() == before


def test_an_unknown_build_lists_the_known_ones():
    with pytest.raises(ValueError, match="python, base"):
        kernels.use("cuda")


def test_the_main_job_loads_numpy_and_no_other_library():
    code = """
import sys
import cotrain
model = cotrain.Reduction(cotrain.learners.Perceptron(), epsilon=0.1, independence=1)
cotrain.simulate(model, cotrain.problems.Halfspaces(margin=0.2))
print(*{"numpy", "scipy", "joblib", "typer", "rich", "pandas", "sklearn"} & set(sys.modules))
"""
    assert python(code).stdout.split() == ["numpy"]


def test_each_build_runs_its_own_file_whichever_came_first():
    code = """
from cotrain.kernels import _dispatch, available, use
for name in reversed(available()):
    use(name)
    print(_dispatch.build.linear.__file__)
"""
    assert len(set(python(code).stdout.splitlines())) == len(kernels.available())


@pytest.mark.parametrize("source", [s for s in SOURCES if s.stem != "cpu"], ids=lambda s: s.stem)
def test_a_kernel_takes_the_parameters_of_the_reference_that_gives_it_its_types(source):
    reference = import_module(f"cotrain.kernels._python.{source.stem}")
    definitions = re.findall(
        r"^cdef class (\w+)|^( *)def (\w+)\((.*?)\):$", source.read_text(), re.MULTILINE | re.DOTALL
    )
    assert definitions
    for new_class, indent, name, parameters in definitions:
        if new_class:
            owner = getattr(reference, new_class, None)
        elif name != "__dealloc__" and parameters != "self":  # which may be a property
            function = getattr(owner if indent else reference, name.replace("cinit", "init"))
            compiled = re.findall(r"(\w+)(?: not None)?(=[^,]+)?\s*(?:,|$)", parameters.strip())
            assert [(parameter, bool(default)) for parameter, default in compiled] == [
                (parameter.name, parameter.default is not parameter.empty)
                for parameter in inspect.signature(function).parameters.values()
            ], name
