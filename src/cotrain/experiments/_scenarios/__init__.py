"""The catalogue. Each module here is a problem of the same name, and defines ``SCENARIO``."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from cotrain.experiments._scenario import Scenario


@cache
def catalogue() -> dict[str, Scenario]:
    """Return the scenarios by name, with hyphens between words."""
    return {
        module.name.replace("_", "-"): import_module(f"{__name__}.{module.name}").SCENARIO
        for module in iter_modules(__path__)
        if not module.name.startswith("_")
    }
