"""The lines of an answers file of version 1 or 2, and the models that were made from one."""

from pathlib import Path
from typing import Any

from cotrain.tables._names import name_key


def with_its_way(line: dict[str, Any]) -> dict[str, Any]:
    """Say how an answer came. One at the prompt replaced all before it, and any other none."""
    if not (by := line.get("by")):
        return line | {"via": "prompt", "replaces": "all"}
    if isinstance(by, str) and by.startswith("column "):
        return line | {"by": name_key(by), "via": "column", "replaces": "none"}
    return line | {"via": "file", "replaces": "none"}


def was_cut_short(model: Path, n_known: int, record: Path, n_answered: int) -> bool:
    """Tell whether a session added answers and saved no model, which then kept no count of them."""
    return 0 < n_known < n_answered and record.stat().st_mtime_ns > model.stat().st_mtime_ns
