"""Fitting the blocks of features that views are made of, and working them out for a table."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from cotrain._data.rows import side_by_side
from cotrain._data.types import Array, Booleans, Integers, Matrix
from cotrain.tables._cells import texts_array
from cotrain.tables._encodings import Block, FieldEncoding, Fields, Kind, Meaning, Terms, Vectors
from cotrain.tables._errors import TableError, listing, quoted
from cotrain.tables._fields import encode_fields, fit_field, fit_fields, is_familiar, least_count
from cotrain.tables._sheet import Sheet
from cotrain.tables._terms import content_words, cut, encode_terms, fit_terms, has_known_word

#: From texts to their embeddings, which have unit length, or are zero for an empty text.
Embed: TypeAlias = Callable[[Sequence[str]], Array]
NamedViews: TypeAlias = list[tuple[str, list[Block]]]

_BREAK_IN_NAME = re.compile(r"[_-]+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_TOO_PLAIN = "empty, constant, or has no word or value that occurs twice"


class Featuriser:
    """The work on one table. Its texts are embedded once, for fitting and for encoding."""

    def __init__(self, sheet: Sheet, embed: Embed | None) -> None:
        self._sheet = sheet
        self._embed = embed
        self._embeddings: Array | None = None
        self._noted: set[str] = set()

    def fit(
        self, kinds: Mapping[str, Kind], groups: Sequence[Sequence[str]] | None, rows: Integers
    ) -> NamedViews:
        """Fit to `rows` a view for each kind of column, or else one for each of the `groups`."""
        texts = [column for column, kind in kinds.items() if kind == "text"]
        views: NamedViews = []
        if groups is None:
            terms, encodings = self._fit_columns(list(kinds), kinds, rows)
            views += [("words", [terms])] if terms else []
            if self._embed and texts:
                views.append(("meaning", [self._fit_meaning(texts, rows)]))
            elif terms and (words := content_words(terms)):
                views.append(("content words", [words]))
            views += [(name, [block]) for name, block in self._fit_fields(encodings, rows)]
        else:
            views += [(", ".join(group), self._fit_group(group, kinds, rows)) for group in groups]
            if self._embed and texts:
                views.append(("meaning", [self._fit_meaning(texts, rows)]))
        if not views:
            raise TableError(
                f"nothing can be learnt from {listing(list(kinds)) or 'columns with no name'}: "
                f"each column is {_TOO_PLAIN}; choose other columns"
            )
        used = {column for _, view in views for block in view for column in block.columns}
        for column in kinds:
            if column not in used:
                self._sheet.table.note(f"column {quoted(column)} is left out: it is {_TOO_PLAIN}")
        return views

    def _fit_group(
        self, group: Sequence[str], kinds: Mapping[str, Kind], rows: Integers
    ) -> list[Block]:
        terms, encodings = self._fit_columns(group, kinds, rows)
        view: list[Block] = [terms] if terms else []
        # Among pairs and stop words, the few words that tell a text's topic count for too little.
        if terms and not self._embed and (words := content_words(terms)):
            view.append(words)
        view += [block for _, block in self._fit_fields(encodings, rows)]
        if not view:
            raise TableError(f"the view of {listing(group)} is {_TOO_PLAIN}; choose other columns")
        return view

    def _fit_columns(
        self, columns: Sequence[str], kinds: Mapping[str, Kind], rows: Integers
    ) -> tuple[Terms | None, list[FieldEncoding]]:
        terms = None
        if texts := [column for column in columns if kinds[column] == "text"]:
            terms = fit_terms(self._sheet.tokens(texts), rows, texts, least_count(len(rows)))
        others = [column for column in columns if kinds[column] != "text"]
        fitted = (fit_field(self._sheet, column, kinds[column], rows) for column in others)
        return terms, [encoding for encoding in fitted if encoding]

    def _fit_fields(
        self, encodings: list[FieldEncoding], rows: Integers
    ) -> list[tuple[str, Fields]]:
        parts: list[tuple[str, list[FieldEncoding]]]
        parts = [("fields", [each for each in encodings if not isinstance(each, Vectors)])]
        parts += [(each.column, [each]) for each in encodings if isinstance(each, Vectors)]
        return [(name, fit_fields(self._sheet, part, rows)) for name, part in parts if part]

    def _fit_meaning(self, columns: list[str], rows: Integers) -> Meaning:
        embeddings = self._embedded(columns)[rows]
        if not (n_filled := np.count_nonzero(embeddings.any(axis=1))):
            raise TableError("the columns of text are empty; choose other columns")
        return Meaning(columns, embeddings.sum(axis=0, dtype=float) / n_filled)

    def encode(self, view: Sequence[Block]) -> Matrix | None:
        """Return the features of each row, or None if the table has none of the view's columns."""
        if not any(column in self._sheet.cells for block in view for column in block.columns):
            return None
        return side_by_side([self._encode_block(block) for block in view])

    def _encode_block(self, block: Block) -> Matrix:
        if isinstance(block, Fields):
            return encode_fields(block, self._sheet)
        if isinstance(block, Meaning):
            embeddings, self._embeddings = self._embedded(block.columns, block.is_joined), None
            return _centred(embeddings, block.mean)
        tokens = self._sheet.tokens(block.columns)
        features = encode_terms(block, tokens)
        if self._noted.isdisjoint(block.columns):  # Content words say nothing more than words.
            self._noted.update(block.columns)
            n_filled = int(np.count_nonzero(np.diff(tokens.ends) > 1))
            n_unknown = n_filled - int(np.count_nonzero(np.diff(features.indptr)))
            remark = f"most texts in {listing(block.columns)} have no word that the model knows"
            self._sheet.table.note(remark, remark, n_unknown, among=n_filled)
        return features

    def familiar(self, blocks: Iterable[Block]) -> Booleans:
        """Mark the rows that hold anything that the `blocks` know."""
        marks = np.zeros(len(self._sheet), dtype=bool)
        seen: set[str] = set()
        for block in blocks:
            if isinstance(block, Fields):
                for encoding in block.encodings:
                    if encoding.column in self._sheet.cells and not marks.all():
                        marks |= is_familiar(encoding, self._sheet)
            elif isinstance(block, Terms) and seen.isdisjoint(block.columns):
                seen.update(block.columns)
                marks |= has_known_word(block, self._sheet.tokens(block.columns))
        return marks

    def _embedded(self, columns: list[str], is_joined: bool = False) -> Array:
        assert self._embed is not None
        if self._embeddings is None:
            first, *others = [columns] if is_joined else [[column] for column in columns]
            total = self._embed(self._sheet.joined(first).to_pylist())
            for group in others:
                total += self._embed(self._sheet.joined(group).to_pylist())
            if others:
                total /= np.linalg.norm(total, axis=1, keepdims=True).clip(min=1e-12)
            self._embeddings = total
        return self._embeddings


def encode_names(view: Sequence[Block], classes: Sequence[object], embed: Embed | None) -> Matrix:
    """Return for each class a row in which its name is the only text, and all else is zero."""
    names = [_BREAK_IN_NAME.sub(" ", str(name)).strip() for name in classes]
    blocks = []
    for block in view:
        if isinstance(block, Terms):
            blocks.append(encode_terms(block, cut(texts_array(names))))
        elif isinstance(block, Meaning) and embed:
            # Names differ from sentences in a way that they all share, and their mean removes it.
            embeddings = embed(names)
            blocks.append(_centred(embeddings, embeddings.mean(axis=0)))
        else:
            zeros = np.zeros((len(names), block.n_features), dtype=np.float32)
            blocks.append(sparse.csr_matrix(zeros) if block.mean is None else zeros)
    return side_by_side(blocks)


def _centred(embeddings: Array, mean: Array) -> Array:
    """Centre `embeddings` in place, and bring them back to unit length. Zeros stay zeros."""
    if embeddings.shape[1] != len(mean):
        raise TableError(
            f"the encoder gives {embeddings.shape[1]} numbers for a text; expected {len(mean)}"
        )
    is_filled = embeddings.any(axis=1, keepdims=True)
    np.subtract(embeddings, mean.astype(np.float32), out=embeddings, where=is_filled)
    lengths = np.sqrt(np.einsum("ij,ij->i", embeddings, embeddings))[:, None]
    return np.asarray(np.divide(embeddings, lengths, out=embeddings, where=lengths > 0))
