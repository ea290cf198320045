"""What every encoder gets: checks, the cache, a progress bar, and an identity."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from cotrain._data.types import Array
from cotrain.tables._encoders.cache import EmbeddingCache
from cotrain.tables._encoders.onnx import OnnxModel
from cotrain.tables._encodings import EncoderIdentity
from cotrain.tables._errors import TableError, quoted

#: A model's name on the hub, its folder, or a function from a list of texts to their embeddings.
EncoderLike: TypeAlias = str | os.PathLike[str] | Callable[[list[str]], Any]

_TEXTS_AT_ONCE = 256
# Another machine, or another batch, changes an embedding a little.
_LEAST_COSINE = 0.99
# A model file holds this text, so it must be no row of the table.
_PROBE = "The quick brown fox jumps over the lazy dog, and asks for a refund of $25."


class Encoder:
    """Embeds texts. If a model `needs` a certain encoder, any other is refused.

    Attributes
    ----------
    identity
        What a model file records. It is None until a text has been embedded.
    """

    def __init__(
        self,
        given: EncoderLike | None,
        needs: EncoderIdentity | None,
        cache: Path | None,
        progress: bool | None,
    ) -> None:
        self._function = given if callable(given) else _open(given, needs)
        self._progress = progress
        self._cache = None
        self.identity = needs
        if isinstance(self._function, OnnxModel):
            self._name, key = self._function.name, self._function.digest
        else:
            self._name = getattr(given, "__qualname__", type(given).__qualname__)
            key = getattr(given, "cache_key", "")
        if needs and not self._is(needs):
            raise TableError(
                f"the model was fitted with the encoder {quoted(needs.name)}, and "
                f"{quoted(self._name)} gives other embeddings; use that one, or fit again"
            )
        if cache and key:
            self._cache = EmbeddingCache(cache, str(key))

    def _is(self, needs: EncoderIdentity) -> bool:
        if isinstance(self._function, OnnxModel) and needs.digest:
            return self._function.digest == needs.digest
        (embedding,) = self._compute([needs.probe])
        if embedding.shape != needs.embedding.shape:
            return False
        return bool(np.sum((embedding - needs.embedding) ** 2) <= 2 * (1 - _LEAST_COSINE))

    def _identify(self) -> EncoderIdentity:
        model, embedding = self._function, self._look_up_or_compute([_PROBE])[_PROBE].astype(float)
        if isinstance(model, OnnxModel):
            known = model.name, model.origin, model.revision, model.digest, model.pooling
            return EncoderIdentity(*known, _PROBE, embedding)
        return EncoderIdentity(self._name, "callable", None, None, None, _PROBE, embedding)

    def __call__(self, texts: Sequence[str]) -> Array:
        """Return a float32 row of unit length for each text, or of zeros for an empty one."""
        first_rows: dict[str, int] = {}
        firsts = np.array([first_rows.setdefault(text, row) for row, text in enumerate(texts)], int)
        distinct = list(filter(None, first_rows))
        embeddings = None
        for start in _with_bar(range(0, len(distinct), _TEXTS_AT_ONCE), self._progress):
            found = self._look_up_or_compute(distinct[start : start + _TEXTS_AT_ONCE])
            if embeddings is None:
                embeddings = self._zeros(len(texts))
            for text, embedding in found.items():
                if embedding.shape != embeddings.shape[1:]:
                    raise TableError(
                        f"the encoder {quoted(self._name)} gave {len(embedding)} numbers for "
                        f"one text and {embeddings.shape[1]} for another"
                    )
                embeddings[first_rows[text]] = embedding
        if embeddings is None:
            return self._zeros(len(texts))
        repeats = np.flatnonzero(firsts != np.arange(len(texts)))
        embeddings[repeats] = embeddings[firsts[repeats]]
        return embeddings

    def _zeros(self, n_texts: int) -> Array:
        self.identity = self.identity or self._identify()
        return np.zeros((n_texts, len(self.identity.embedding)), dtype=np.float32)

    def _look_up_or_compute(self, texts: list[str]) -> dict[str, Array]:
        found = self._cache.get(texts) if self._cache else {}
        if new := [text for text in texts if text not in found]:
            embeddings = self._compute(new)
            found.update(zip(new, embeddings, strict=True))
            if self._cache:
                self._cache.put(new, embeddings)
        return found

    def _compute(self, texts: list[str]) -> Array:
        returned = self._function(list(texts))
        try:
            embeddings = np.array(returned, dtype=float)
        except (TypeError, ValueError):
            embeddings = np.array([])
        if embeddings.ndim != 2 or len(embeddings) != len(texts) or not embeddings.size:
            raise TableError(
                f"the encoder {quoted(self._name)} must return a dense row of numbers for each of "
                f"{len(texts)} texts, got a {type(returned).__name__} of shape "
                f"{getattr(returned, 'shape', embeddings.shape)}"
            )
        if not (is_finite := np.isfinite(embeddings).all(axis=1)).all():
            raise TableError(
                f"the encoder {quoted(self._name)} gave NaN or infinity for the text "
                + quoted(texts[int(is_finite.argmin())])
            )
        lengths = np.linalg.norm(embeddings, axis=1, keepdims=True)
        return np.asarray(embeddings / np.where(lengths > 0, lengths, 1), dtype=np.float32)


def _open(given: str | os.PathLike[str] | None, needs: EncoderIdentity | None) -> OnnxModel:
    if given is not None:
        return OnnxModel(os.fspath(given), needs)
    if needs is None or needs.origin == "callable":
        name = f" {quoted(needs.name)}" if needs else ""
        raise TableError(
            f"the model's encoder is a function{name}, which a file cannot hold; "
            "hand it over in Python with use_encoder()"
        )
    if needs.origin == "folder" and not Path(needs.name).is_dir():
        raise TableError(
            f"the model needs the encoder that was in the folder {needs.name!r}; "
            "say where it is now with --encoder, or with use_encoder() in Python"
        )
    return OnnxModel(needs.name, needs)


def _with_bar(steps: range, wanted: bool | None) -> Iterable[int]:
    if wanted is None:
        wanted = len(steps) > 1 and sys.stderr is not None and sys.stderr.isatty()
    if not wanted:
        return steps
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(steps, "Embedding texts", console=console, transient=console.is_terminal)
