"""No modules import each other in a circle, not even from inside a function."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import cotrain


def import_graph(root):
    """Map each module of a package to those of its modules that it imports."""
    paths = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts): path
        for path in root.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in paths}
    graph = {}
    for name, path in paths.items():
        imported = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name(
                    "." * node.level + (node.module or ""), name.rpartition(".")[0]
                )
                members = (f"{source}.{alias.name}" for alias in node.names)
                imported |= {member if member in modules else source for member in members}
        graph[name.removesuffix(".__init__")] = imported & modules
    return graph


def test_the_library_has_no_import_circle():
    graph = import_graph(Path(cotrain.__file__).parent)
    assert "cotrain._data.rows" in graph["cotrain.learners._base"]
    TopologicalSorter(graph).prepare()


def test_a_circle_through_a_function_is_found(tmp_path):
    (root := tmp_path / "package").mkdir()
    (root / "a.py").write_text("from package.b import f")
    (root / "b.py").write_text("def f():\n    from . import a")
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(root)).prepare()
