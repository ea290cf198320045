"""`TableViews`. The modules that need the extra are imported on first use."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, get_args

import numpy as np

from cotrain._data.checks import as_count, as_flag, require
from cotrain._data.rows import side_by_side
from cotrain._data.types import Booleans, Integers, Label, Matrix
from cotrain.storage import stored
from cotrain.storage._archive import write
from cotrain.storage._files import FilePath
from cotrain.storage._schema import Unsaved
from cotrain.tables._encoders.cache import default_folder
from cotrain.tables._encoders.encoder import Encoder, EncoderLike
from cotrain.tables._encodings import Block, EncoderIdentity, Fields, Kind, Ramps
from cotrain.tables._errors import TableError, listing
from cotrain.tables._names import find_name

if TYPE_CHECKING:
    from cotrain.tables._blocks import Featuriser
    from cotrain.tables._sheet import Sheet

#: A matrix for each view, or one for them all.
Views: TypeAlias = list[Matrix] | Matrix
# A word that is not seen twice in this many rows is too rare to be learnt from a person's answers.
_MOST_ROWS_TO_FIT = 50_000


@stored("TableViews", annotated=True, encoder="_identity")
class TableViews:
    """Makes views for `cotrain.PoolCoTraining` from the columns of a frame.

    Text gives two views: its words, and its meaning or, with no encoder, its content words.
    Categories, numbers and dates share one view, and each column of vectors has its own.

    Parameters
    ----------
    encoder : str, path-like or callable, optional
        A sentence model in ONNX form, by its name on the Hugging Face hub or its folder; or a
        function from a list of texts to a row of numbers for each.
    columns : sequence of str, optional
        The columns to use. The default is all but ids, so leave the labels out of the frame.
    groups : sequence of sequences of str, optional
        In place of `columns`: the columns of each view. With an encoder, the meaning of all the
        text follows as one more view.
    kinds : mapping, optional
        For some columns, ``"text"``, ``"category"``, ``"number"``, ``"date"`` or ``"vector"``.
        The kind of any other is told from its cells.
    seed : int
        Chooses the 50,000 rows to fit to, where there are more.
    cache : bool or path-like
        Whether to keep embeddings on disk, or the folder for them.
    progress : bool, optional
        Whether to show a bar while embedding. The default is to show one on a terminal.
    joined : bool
        Whether to give the views side by side as one matrix, as a scikit-learn ``Pipeline`` needs.

    Examples
    --------
    >>> from cotrain.tables import TableViews
    >>> frame = {
    ...     "id": [1, 2, 3],
    ...     "report": ["the pump is not working", "the pump is working", "no fault on the fan"],
    ...     "hours": [120, 3, None],
    ... }
    >>> features = TableViews()
    >>> [view.shape for view in features.fit_transform(frame)]
    [(3, 20), (3, 6), (3, 1)]
    >>> features.view_names
    ['words', 'content words', 'fields']
    >>> features.kinds, features.ids
    ({'report': 'text', 'hours': 'number'}, ['id'])
    """

    __module__ = "cotrain.tables"

    _wanted_columns: list[str] | None
    _groups: list[list[str]] | None
    _stated_kinds: dict[str, Kind]
    _seed: int
    _wanted_encoder: str | None
    _uses_cache: bool
    _views: list[list[Block]]
    _view_names: list[str]
    _kinds: dict[str, Kind]
    _ids: list[str]
    _identity: EncoderIdentity | None
    _cache_folder: Unsaved[Path | None]
    _progress: Unsaved[bool | None]
    _joined: bool = False  # a subclass's pickle may lack it

    def __init__(
        self,
        encoder: EncoderLike | None = None,
        *,
        columns: Sequence[str] | None = None,
        groups: Sequence[Sequence[str]] | None = None,
        kinds: Mapping[str, Kind] | None = None,
        seed: int = 0,
        cache: bool | FilePath = True,
        progress: bool | None = None,
        joined: bool = False,
    ) -> None:
        require("pyarrow", "tables")
        if columns is not None and groups is not None:
            raise ValueError("give columns or groups, not both")
        self._groups = None if groups is None else [_names("a group", each) for each in groups]
        if self._groups is not None:
            columns = [column for group in self._groups for column in group]
        self._wanted_columns = None if columns is None else _names("columns", columns)
        self._stated_kinds = {str(column): kind for column, kind in (kinds or {}).items()}
        for kind in self._stated_kinds.values():
            if kind not in get_args(Kind):
                raise ValueError(f"a kind must be one of {listing(get_args(Kind))}, got {kind!r}")
        self._seed, self._joined = as_count("seed", seed), as_flag("joined", joined)
        self._views, self._view_names, self._kinds, self._ids = [], [], {}, []
        self._identity = self._wanted_encoder = None
        self._restore()
        if isinstance(cache, str | os.PathLike):
            self._cache_folder, cache = Path(cache), True
        self._uses_cache = as_flag("cache", cache)
        self._progress = None if progress is None else as_flag("progress", progress)
        if encoder is not None:
            self.use_encoder(encoder)

    def _restore(self) -> None:
        self._given_encoder: EncoderLike | None = None
        self._encoder: Encoder | None = None
        self._cache_folder = self._progress = None

    def __repr__(self) -> str:
        encoder = self.encoder_name or self._wanted_encoder
        fitted = f", views={self._view_names}" if self._views else ""
        return f"TableViews(encoder={encoder!r}{fitted})"

    @property
    def columns(self) -> list[str]:
        """The columns that the views are made from."""
        return list(self._kinds)

    @property
    def kinds(self) -> dict[str, Kind]:
        """The kind of each of the `columns`."""
        return dict(self._kinds)

    @property
    def conventions(self) -> dict[str, str]:
        """The decimal mark, or the order of day and month, of each column that showed one."""
        blocks = (block for view in self._views for block in view if isinstance(block, Fields))
        ramps = (each for block in blocks for each in block.encodings if isinstance(each, Ramps))
        return {each.column: each.convention for each in ramps if each.convention}

    @property
    def ids(self) -> list[str]:
        """The columns that were left out because they only tell the rows apart."""
        return list(self._ids)

    @property
    def view_names(self) -> list[str]:
        """What each view holds."""
        return list(self._view_names)

    @property
    def encoder_name(self) -> str | None:
        """The encoder that the fitted views need, if they need one."""
        return self._identity.name if self._identity else None

    def use_encoder(self, encoder: EncoderLike) -> Self:
        """Hand over the encoder again, after loading: a callable, or a folder that has moved.

        If the views were fitted with another encoder, this raises a `ValueError`.
        """
        if not (callable(encoder) or isinstance(encoder, str | os.PathLike)):
            raise TypeError(f"encoder must be a name, a folder or a callable, got {encoder!r}")
        self._encoder = self._open_encoder(encoder, self._identity) if self._identity else None
        self._given_encoder = encoder
        self._wanted_encoder = "" if callable(encoder) else os.fspath(encoder)
        return self

    def fit(self, frame: Any, y: Any = ..., *, rows: Iterable[int] | None = None) -> Self:
        """Learn the columns' kinds, terms, categories and scales.

        Parameters
        ----------
        frame : pandas, Polars or Arrow frame, dict of columns, or list of records
        y
            Not used. A ``Pipeline`` passes it.
        rows : sequence of int, optional
            The positions of the only rows to fit to.
        """
        self._check_use(y)
        with _contents(frame, self._wanted_columns, self._stated_kinds) as sheet:
            self._fit(sheet, rows)
        return self

    def fit_transform(
        self, frame: Any, y: Any = ..., *, rows: Iterable[int] | None = None
    ) -> Views:
        """Do as `fit`, and return the views of all the rows of `frame`."""
        self._check_use(y)
        with _contents(frame, self._wanted_columns, self._stated_kinds) as sheet:
            return self._encode(self._fit(sheet, rows))

    def transform(self, frame: Any) -> Views:
        """Return the views of `frame`: float32 arrays or CSR matrices, with a row for each row."""
        self._check_fitted()
        from cotrain.tables._blocks import Featuriser

        with _contents(frame, self.columns) as sheet:
            has_text = any(self._kinds.get(column) == "text" for column in sheet.cells)
            return self._encode(Featuriser(sheet, self._fitted_encoder() if has_text else None))

    def hints(self, classes: Iterable[Label]) -> list[Matrix] | None:
        """Return views with a stand-in row for each class, made from its name; None without text.

        A name that tells nothing, since it has no known word and there is no encoder, gets zeros.
        """
        self._check_fitted()
        from cotrain.tables._blocks import encode_names

        if all(isinstance(block, Fields) for view in self._views for block in view):
            return None
        names, encoder = list(classes), self._fitted_encoder()
        if isinstance(classes, str) or not names:
            raise ValueError(f"classes must be a list of names, got {classes!r}")
        return [encode_names(view, names, encoder) for view in self._views]

    def unfamiliar(self, frame: Any) -> Booleans:
        """Mark the rows with no known word or category, and no number near the known ones.

        A model has nothing to go on for such a row, whatever its confidence.
        """
        self._check_fitted()
        from cotrain.tables._blocks import Featuriser

        with _contents(frame, self.columns) as sheet:
            blocks = (block for view in self._views for block in view)
            return ~Featuriser(sheet, None).familiar(blocks)

    def save(self, path: FilePath) -> None:
        """Write what was fitted, and which encoder it needs, to a file for `cotrain.load`."""
        write(self, path)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments that would make these views afresh."""
        return {
            "encoder": self._given_encoder or self._wanted_encoder or None,
            "columns": None if self._groups else self._wanted_columns,
            "groups": self._groups,
            "kinds": dict(self._stated_kinds) or None,
            "seed": self._seed,
            "cache": self._cache_folder or self._uses_cache,
            "progress": self._progress,
            "joined": self._joined,
        }

    def set_params(self, **params: Any) -> Self:
        """Change some of the arguments, and forget what was fitted."""
        vars(self).update(vars(TableViews(**self.get_params() | params)))
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self._views)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), TransformerTags(preserves_dtype=[]))

    def _check_use(self, y: Any) -> None:
        if y is not ... and not self._joined:
            raise TypeError(
                "TableViews gives a list of views, which the next step of a Pipeline cannot take; "
                "pass joined=True for one matrix. To fit to some rows only, name the argument rows="
            )

    def _encode(self, featuriser: "Featuriser") -> Views:
        views = [featuriser.encode(view) for view in self._views]
        return side_by_side(views) if self._joined else views

    def _fit(self, sheet: "Sheet", rows: Iterable[int] | None) -> "Featuriser":
        from cotrain.tables._blocks import Featuriser

        chosen = self._rows_to_fit(len(sheet), rows)
        columns = self._wanted_columns or sheet.in_views
        kinds = {column: sheet.kind(column) for column in columns}
        for name, kind in self._stated_kinds.items():
            position = find_name(name, columns, noun="column", owner="for its kind, the choice")
            kinds[columns[position]] = kind
        encoder = None
        if self._wanted_encoder is not None and "text" in kinds.values():
            encoder = self._open_encoder(self._given_encoder or self._wanted_encoder or None, None)
        elif self._wanted_encoder is not None:
            sheet.table.note("no column is text, so the encoder is not used")
        featuriser = Featuriser(sheet, encoder)
        views = featuriser.fit(kinds, self._groups, chosen)

        self._view_names, self._views = [name for name, _ in views], [view for _, view in views]
        used = {column for view in self._views for block in view for column in block.columns}
        self._kinds = {column: kind for column, kind in kinds.items() if column in used}
        self._ids = list(sheet.ids)
        self._encoder, self._identity = encoder, encoder.identity if encoder else None
        return featuriser

    def _rows_to_fit(self, n_rows: int, rows: Iterable[int] | None) -> Integers:
        chosen = np.arange(n_rows) if rows is None else np.asarray(list(rows))
        if not len(chosen):
            raise TableError("there are no rows to fit to")
        if chosen.ndim != 1 or chosen.dtype.kind not in "iu":
            raise TypeError(f"rows must be positions, which are integers, got {chosen.dtype}")
        if not 0 <= chosen.min() <= chosen.max() < n_rows:
            raise ValueError(f"rows must be from 0 to {n_rows - 1:,}")
        shuffled = np.random.default_rng(self._seed).permutation(np.unique(chosen))
        return np.sort(shuffled[:_MOST_ROWS_TO_FIT]).astype(np.int64)

    def _check_fitted(self) -> None:
        require("pyarrow", "tables")
        if not self._views:
            raise ValueError("these TableViews are not fitted; call fit or fit_transform first")

    def _fitted_encoder(self) -> Encoder | None:
        if self._identity and not self._encoder:
            self._encoder = self._open_encoder(None, self._identity)
        return self._encoder

    def _open_encoder(self, given: EncoderLike | None, needs: EncoderIdentity | None) -> Encoder:
        folder = (self._cache_folder or default_folder()) if self._uses_cache else None
        return Encoder(given, needs, folder, self._progress)


def _names(argument: str, names: Sequence[str]) -> list[str]:
    if isinstance(names, str) or not len(names):
        raise ValueError(f"{argument} must be a list of one column's name or more, got {names!r}")
    return list(map(str, names))


@contextmanager
def _contents(
    frame: Any, columns: Sequence[str] | None, no_ids: Iterable[str] = ()
) -> Iterator["Sheet"]:
    """Yield the `columns` of a frame, and then warn of what there is to say about them."""
    from cotrain.tables._frames import frame_table
    from cotrain.tables._sheet import Sheet

    if isinstance(frame, Sheet):
        yield frame
        return
    sheet = Sheet(frame_table(frame, columns), columns, no_ids=no_ids)
    yield sheet
    for note in sheet.table.notes:
        warnings.warn(note, stacklevel=4)
