"""How a sentence model makes one embedding of its tokens' embeddings."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cotrain._data.types import Array
from cotrain.tables._errors import TableError, listing, quoted

#: By the names that sentence-transformers gives them, and in the order in which it joins them.
MODES: dict[str, Callable[[Array], Array]] = {
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=0) / np.sqrt(len(tokens)),
    "weightedmean": lambda tokens: np.average(tokens, 0, np.arange(1, len(tokens) + 1)),
    "lasttoken": lambda tokens: tokens[-1],
}
_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


def pool(tokens: Array, modes: Sequence[str]) -> Array:
    """Put the result of each mode side by side."""
    return np.concatenate([MODES[mode](tokens) for mode in modes])


def read_modes(find: Callable[[str], Path | None]) -> list[str]:
    """Return the modes that a model's files name, or the mean if they say nothing."""
    path = find("1_Pooling/config.json")
    if path is None and (modules := find("modules.json")):
        for module in _read(modules, list):
            if isinstance(module, dict) and str(module.get("type")).endswith(".Pooling"):
                name = f"{module.get('path')}/config.json"
                if ".." in name or name.startswith("/") or (path := find(name)) is None:
                    raise TableError(
                        f"{modules} names {quoted(name)}, which the encoder lacks, so its pooling "
                        "is unknown; give a folder with that file"
                    )
    if path is None:
        return ["mean"]
    config = _read(path, dict)
    if named := config.get("pooling_mode"):
        modes = list(map(str, named if isinstance(named, list) else [named]))
    elif flags := [key for key in config if key.startswith("pooling_mode_")]:
        modes = [mode for flag, mode in _FLAGS.items() if config.get(flag)]
        modes += [flag for flag in flags if flag not in _FLAGS and config[flag]]
    else:
        return ["mean"]
    if not modes or not MODES.keys() >= set(modes):
        raise TableError(
            f"{path} asks for pooling by {listing(modes) if modes else 'nothing'}; expected "
            f"{listing(list(MODES))}. Use another encoder"
        )
    return modes


def _read(path: Path, kind: type) -> Any:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, kind):
        raise TableError(f"{path} is damaged; expected a JSON {kind.__name__}")
    return content
