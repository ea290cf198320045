"""What a table model of release 0.1 fitted to its columns. Reading it needs no extra."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from cotrain._data.types import Floats
from cotrain.storage import stored
from cotrain.tables._encodings import Categories


@stored("WordsColumn", annotated=True)
@dataclass(frozen=True)
class Words:
    """Text as binary tf-idf of unit length: the vocabulary, and each word's weight."""

    column: str
    words: list[str]
    weights: Floats

    kind: ClassVar[Literal["text"]] = "text"

    @property
    def n_features(self) -> int:
        return len(self.words)


@stored("NumbersColumn", annotated=True)
@dataclass(frozen=True)
class Numbers:
    """Numbers or dates, standardised and clipped. A missing one counts as the mean."""

    column: str
    mean: float
    deviation: float
    kind: Literal["number", "date"]

    n_features: ClassVar[int] = 1


StreamView: TypeAlias = list[Words | Categories | Numbers]
