"""The fields of a file follow from annotations, so renaming an attribute could change them unseen.

`schema.txt` pins them. If they must change, see "Changing a stored class" in docs/model-file.md.
``python -m tests.storage.test_snapshot`` prints the list as it is now.
"""

import pkgutil
from importlib import import_module
from pathlib import Path

import cotrain
from cotrain.storage import _schema


def schema():
    for module in pkgutil.walk_packages(cotrain.__path__, "cotrain."):
        if "._native" not in module.name and not module.name.endswith("__main__"):
            import_module(module.name)
    yield f"version {_schema.FORMAT_VERSION}"
    for name, cls in sorted(_schema.classes.items()):
        if cls.__module__.startswith("cotrain") and name != "ExampleCounter":  # of a docstring
            yield " ".join([f"{name}:", *sorted(_schema._fields(cls))])


def test_the_fields_in_a_file_are_the_pinned_ones():
    assert list(schema()) == Path(__file__).with_name("schema.txt").read_text().splitlines()


if __name__ == "__main__":
    print(*schema(), sep="\n")
