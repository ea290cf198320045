"""What was fitted to a table's columns, as plain data. Reading it from a file needs no extra."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from cotrain._data.types import Floats
from cotrain.storage import stored

Kind: TypeAlias = Literal["text", "number", "date", "category", "vector"]


@stored("CategoriesColumn", annotated=True)
@dataclass(frozen=True)
class Categories:
    """A feature for each category. An empty cell or a new category has none."""

    column: str
    keys: list[str]

    kind: ClassVar[Literal["category"]] = "category"

    @property
    def n_features(self) -> int:
        return len(self.keys)


@stored("RampsColumn", annotated=True)
@dataclass(frozen=True)
class Ramps:
    """Numbers or dates as features that each rise from 0 to 1 between one knot and the next.

    A missing value counts as the median. `convention` is the decimal mark, or the order of day and
    month, if the column was text that showed or needed one.
    """

    column: str
    kind: Literal["number", "date"]
    knots: Floats
    median: float
    convention: Literal[".", ",", "dmy", "mdy"] | None

    @property
    def n_features(self) -> int:
        return len(self.knots) - 1


@stored("VectorsColumn", annotated=True)
@dataclass(frozen=True)
class Vectors:
    """Lists of numbers of one length, as they are. A missing number counts as its `mean`."""

    column: str
    mean: Floats

    kind: ClassVar[Literal["vector"]] = "vector"

    @property
    def n_features(self) -> int:
        return len(self.mean)


FieldEncoding: TypeAlias = Categories | Ramps | Vectors


@stored("FieldsBlock", annotated=True)
@dataclass(frozen=True)
class Fields:
    """Some columns' features side by side, less their `mean`, over a row's typical `length`.

    With very many categories they are not centred, and so stay sparse. Then `mean` is None.
    """

    encodings: list[FieldEncoding]
    mean: Floats | None
    length: float

    @property
    def columns(self) -> list[str]:
        return [encoding.column for encoding in self.encodings]

    @property
    def n_features(self) -> int:
        return sum(encoding.n_features for encoding in self.encodings)


@stored("TermsBlock", annotated=True)
@dataclass(frozen=True, eq=False)
class Terms:
    """Joined text as binary tf-idf of unit length. A term is a token, or two with a space."""

    columns: list[str]
    terms: list[str]
    weights: Floats

    @property
    def n_features(self) -> int:
        return len(self.terms)


@stored("MeaningBlock", annotated=True)
@dataclass(frozen=True)
class Meaning:
    """Text as its embedding of unit length, less their `mean`, at unit length again.

    Each column is embedded alone and the results are added, since an encoder reads only the start
    of a text. If `is_joined`, the columns are embedded as one text instead.
    """

    columns: list[str]
    mean: Floats
    is_joined: bool = False

    @property
    def n_features(self) -> int:
        return len(self.mean)


#: A view is one block, or several side by side.
Block: TypeAlias = Terms | Meaning | Fields


@stored("EncoderIdentity", annotated=True)
@dataclass(frozen=True)
class EncoderIdentity:
    """Which encoder a model needs.

    An ONNX model is known by the `digest` of its files, and is fetched at its `revision`.
    A callable has no files, so it is known by the `embedding` that it gives one text, the `probe`.
    """

    name: str
    origin: Literal["hub", "folder", "callable"]
    revision: str | None
    digest: str | None
    pooling: list[str] | None
    probe: str
    embedding: Floats
