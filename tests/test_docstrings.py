"""Every example in a docstring runs, and prints what it shows."""

import doctest
import pkgutil
from importlib import import_module

import pytest

import cotrain

MODULES = [
    module.name
    for module in pkgutil.walk_packages(cotrain.__path__, "cotrain.")
    if "._native" not in module.name
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_of_a_module(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        doctest.testmod(import_module(name), optionflags=doctest.NORMALIZE_WHITESPACE).failed == 0
    )
