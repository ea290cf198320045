"""Adding a model's predictions to a table, a chunk of its rows at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cotrain._data.types import Floats
from cotrain._labelling.columns import as_at_labelling, columns_present
from cotrain._labelling.model import TableClassifier
from cotrain.tables import _limits as limits
from cotrain.tables._cells import texts_array
from cotrain.tables._errors import listing
from cotrain.tables._formats import ReadOptions, Table, format_of, reading, write_chunks
from cotrain.tables._names import name_key, unused_name
from cotrain.tables._numbers import Evidence
from cotrain.tables._sheet import Sheet

_SOURCES = ("answer", "unsure", "guess", "model")
_PROBABILITIES_AT_ONCE = 2_000_000


@dataclass
class Prediction:
    """One run of ``cotrain predict``: what is asked for, and the counts of what was written."""

    model: TableClassifier
    min_confidence: float = 0.0
    with_probabilities: bool = False
    allow_missing_columns: bool = False

    n_rows: int = field(default=0, init=False)
    by_class: Counter[str] = field(default_factory=Counter, init=False)
    by_source: Counter[str] = field(default_factory=Counter, init=False)
    notes: list[str] = field(default_factory=list, init=False)
    _first_guess: str = field(default="", init=False)

    def write(self, path: Path, options: ReadOptions, out: Path, into: Path | None = None) -> None:
        """Copy the table at `path`, with a prediction for each row that holds data."""
        options = as_at_labelling(options, self.model.has_header)
        with reading(path, self.model.columns, options, limits.BYTES_IN_CHUNKS) as read:
            write_chunks(out, self._extended(read, format_of(out)), into)
        if len(self.model.known) and not self.model.known.is_exact:
            self.notes.append(
                "this model is from an earlier release, and cannot tell an answered row from its "
                "near copies, so no row is marked 'answer'; make it again with cotrain label"
            )
        if n_guesses := self.by_source["guess"]:
            self.notes.append(
                f"the model knows no word or value in {n_guesses:,} of the rows, first in "
                f"{self._first_guess}; their source is 'guess'"
            )

    def _extended(self, read: Callable[[], Iterator[Table]], format: str) -> Iterator[Table]:
        evidence = self._evidence(read())
        if any(len(each.units) > 1 for each in evidence.values()):
            # Each chunk went by its own commonest unit, and must go by the file's.
            evidence = self._evidence(replace(chunk, evidence=evidence) for chunk in read())
        step = _PROBABILITIES_AT_ONCE // len(self.model.classes)
        names: list[str] = []
        for chunk in read():
            for start in range(0, max(1, len(chunk)), step):
                sheet = self._sheet(replace(chunk.slice(start, start + step), evidence=evidence))
                if not names:
                    names, self.notes = self._new_names(chunk), chunk.notes
                    # A spreadsheet that expects a decimal comma would read 0.934 as 934.
                    has_comma = format == chunk.format and chunk.may_use_decimal_commas
                    has_comma = has_comma and sheet.decimal_mark == ","
                yield sheet.table.extended(names, self._additions(sheet, has_comma))

    def _sheet(self, table: Table) -> Sheet:
        refusal = None if self.allow_missing_columns else "--allow-missing-columns"
        return Sheet(table, columns_present(self.model.columns, table, refusal))

    def _evidence(self, chunks: Iterable[Table]) -> dict[tuple[str, str], Evidence]:
        """Go through the file once beforehand, since a late date may settle an early one."""
        spelt = [each for each in self.model.kinds.items() if each[1] in ("number", "date")]
        found: dict[tuple[str, str], Evidence] = {}
        for sheet in map(self._sheet, chunks if spelt else ()):
            for key in (key for key in spelt if key[0] in sheet.cells):
                evidence = sheet.readings(*key).evidence()
                found[key] = found[key] + evidence if key in found else evidence
        return found

    def _new_names(self, table: Table) -> list[str]:
        usual = ["prediction", "confidence", "source"]
        usual += [f"probability_{name}" for name in self.model.classes if self.with_probabilities]
        keys = set(map(name_key, table.names))
        names = [unused_name(n, table.names + usual) if name_key(n) in keys else n for n in usual]
        if names != usual:
            table.note(f"the table's own columns are kept, so the new ones are {listing(names)}")
        return names

    def _additions(self, sheet: Sheet, has_comma: bool) -> list[pa.Array]:
        n_before = self.by_source.total()
        found, classes = self.model.classify(sheet, n_before), self.model.classes
        is_unsure = found.confidence < self.min_confidence
        sources = np.select([found.is_answered, is_unsure, found.is_unfamiliar], [0, 1, 2], 3)
        self.n_rows += sheet.n_table_rows
        self.by_class.update(_counted(found.best[~is_unsure], classes))
        self.by_source.update(_counted(sources, _SOURCES))
        if len(guesses := sheet.row_numbers[sources == 2]) and not self._first_guess:
            self._first_guess = sheet.table.place(guesses[0])
        columns = [
            texts_array(classes).take(pa.array(found.best, mask=is_unsure)),
            _figures(found.confidence.round(3), has_comma),
            texts_array(_SOURCES).take(sources),
        ]
        if self.with_probabilities:
            chances = self.model.probabilities(sheet, n_before).round(6)
            columns += [_figures(p, has_comma) for p in chances.T]
        entries = np.full(sheet.n_table_rows, -1)
        entries[sheet.places] = np.arange(len(sheet))
        return [column.take(pa.array(entries, mask=entries < 0)) for column in columns]


def _counted(codes: Any, names: Sequence[str]) -> dict[str, int]:
    return dict(zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True))


def _figures(values: Floats, has_comma: bool) -> pa.Array:
    figures = pa.array(values, pa.float64())
    return pc.replace_substring(figures.cast(pa.string()), ".", ",") if has_comma else figures
