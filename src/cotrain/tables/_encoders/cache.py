"""Embeddings on disk, up to a limit of size, past which the oldest make room."""

import hashlib
import os
import sqlite3
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cotrain._data.checks import require
from cotrain._data.types import Array

_MOST_BYTES = 2**31


def default_folder() -> Path:
    """Return ``COTRAIN_CACHE``, or else the user's usual place for caches."""
    named = os.environ.get("COTRAIN_CACHE")
    return Path(named or require("platformdirs", "tables").user_cache_dir("cotrain"))


class EmbeddingCache:
    """It holds a digest of each text, not the text. Several processes may use it at once."""

    def __init__(self, folder: Path, model: str) -> None:
        self._folder: Path | None = folder / "embeddings"
        self._model = hashlib.sha256(model.encode()).digest()

    def get(self, texts: Sequence[str]) -> dict[str, Array]:
        """Return the embeddings of those `texts` that are here."""
        found = self._use(lambda cache: {text: cache.get(self._key(text)) for text in texts}) or {}
        return {text: np.frombuffer(data, "<f4") for text, data in found.items() if data}

    def put(self, texts: Sequence[str], embeddings: Array) -> None:
        """Keep an embedding for each text."""
        pairs = zip(map(self._key, texts), embeddings.astype("<f4"), strict=True)
        self._use(lambda cache: [cache.set(key, embedding.tobytes()) for key, embedding in pairs])

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(self._model + text.encode()).digest()

    def _use(self, work: Callable[[Any], Any]) -> Any:
        if self._folder is None:
            return None
        diskcache = require("diskcache", "tables")
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with diskcache.Cache(self._folder, size_limit=_MOST_BYTES) as cache, cache.transact():
                return work(cache)
        except (sqlite3.Error, OSError, diskcache.Timeout) as error:
            warnings.warn(
                f"embeddings are not cached, since {self._folder} cannot be used ({error}); "
                "delete it, or set COTRAIN_CACHE to another folder",
                stacklevel=2,
            )
            self._folder = None
            return None
