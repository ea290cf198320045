"""`public_interface.txt` pins the names, signatures and flags that the manual's reference shows.

A line may be added, or gain an optional argument. Change or remove one only where users gain, and
put the upgrade step in the changelog. ``python -m tests.test_public_interface`` prints the list.
"""

import dataclasses
import inspect
import re
from importlib import import_module
from pathlib import Path

import typer

from cotrain import cli

PARTS = [
    "covers",
    "experiments",
    "kernels",
    "learners",
    "problems",
    "protocol",
    "sklearn",
    "splitting",
    "storage",
    "tables",
]
MODULES = [import_module(name) for name in ("cotrain", *(f"cotrain.{part}" for part in PARTS))]
REFERENCE = Path(__file__).parent.parent / "docs/reference"
UNLISTED = {
    name
    for page in REFERENCE.glob("*.rst")
    for names in re.findall(r":exclude-members:(.*(?:\n {6}.*)*)", page.read_text(encoding="utf-8"))
    for name in re.findall(r"\w+", names)
}


def signature(function):
    found = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    return str(inspect.Signature([each for each in bare if each.name != "self"]))


def members(cls):
    """Yield the public methods and properties of a class that the reference shows."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("cotrain")]
    fields = (
        {field.name for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else ()
    )
    for name in sorted({name for base in ours for name in vars(base)}):
        if not (name.startswith("_") or name.endswith("_request") or name in fields):
            member = getattr(cls, name)
            text = inspect.getdoc(member)
            if text and ":meta private:" not in text and name not in UNLISTED:
                yield name + (signature(member) if inspect.isroutine(member) else "")


def interface():
    for module in MODULES:
        for name in sorted(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            constructed = inspect.isclass(value) and inspect.isfunction(value.__init__)
            yield path + (signature(value) if constructed or inspect.isfunction(value) else "")
            if inspect.isclass(value):
                yield from (f"{path}.{member}" for member in members(value))
    for name, command in typer.main.get_command(cli._app()).commands.items():
        for parameter in command.params:
            yield f"cotrain {name} {' '.join(parameter.opts + parameter.secondary_opts)}"


def test_the_interface_is_the_promised_one():
    promised = Path(__file__).with_name("public_interface.txt").read_text().splitlines()
    assert list(interface()) == promised


def test_every_public_name_is_documented_and_each_class_reports_a_public_module():
    pages = REFERENCE.glob("*.rst")
    reference = "".join(page.read_text(encoding="utf-8") for page in pages)
    for module in MODULES:
        # The root's page lists its names one by one, and test_manual.py holds it to them.
        assert module is MODULES[0] or f"automodule:: {module.__name__}\n" in reference
        for value in (getattr(module, name) for name in module.__all__):
            assert value.__doc__
            assert not inspect.isclass(value) or "._" not in value.__module__, value


if __name__ == "__main__":
    print(*interface(), sep="\n")
