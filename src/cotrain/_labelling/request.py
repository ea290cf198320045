"""What the user asked for, and the part of it that an answers file keeps for the next session."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self, get_args

from cotrain._labelling.columns import without_labels
from cotrain._labelling.examples import read_examples
from cotrain._labelling.identity import Rows
from cotrain._labelling.record import Answer, AnswerRecord, Source
from cotrain.tables._encodings import Kind
from cotrain.tables._errors import TableError
from cotrain.tables._formats import ReadOptions, open_table
from cotrain.tables._names import name_key
from cotrain.tables._sheet import Sheet

_KEPT_OPTIONS = "encoding", "sheet", "decimal", "date_order", "ignore_bad_cells", "header"


@dataclass(frozen=True)
class Request:
    """The options of ``cotrain label`` that hold whoever the oracle is.

    `groups` has no list of columns (use all), one (make the views from these) or two (the views).
    With groups, `ids` are further columns that a person is shown.
    An `encoder` of None was not mentioned, and an empty one is not wanted.
    """

    table: Path
    options: ReadOptions = field(default_factory=ReadOptions)
    groups: Sequence[Sequence[str]] = ()
    kinds: dict[str, Kind] = field(default_factory=dict)
    encoder: str | None = None
    classes: Sequence[str] = ()
    budget: int = 100
    seed: int = 0
    known_labels: str | None = None
    examples: Path | None = None
    find: str | None = None
    label_column: str | None = None
    ids: Sequence[str] = ()

    def read(self) -> Sheet:
        """Read the columns to learn from, and those of labels."""
        columns = [name for group in self.groups for name in group]
        others = self._label_columns()
        table = open_table(self.table, columns + others, self.options)
        sheet = Sheet(table, columns or None, others, no_ids=self.kinds)
        ids = sheet.ids or list(self.ids)
        if (
            not columns
            and (features := without_labels(sheet, others, self.classes)) != sheet.in_views
        ):
            sheet = Sheet(table, features, others)
        sheet.ids = ids
        if not len(sheet):
            raise TableError(f"{self.table} has no rows with anything in the views' columns")
        return sheet

    def read_examples(self) -> list[Answer]:
        """Read the file of examples, if there is one."""
        if self.examples is None:
            return []
        return read_examples(self.examples, self.options, self._label_columns(), self.classes or ())

    def _label_columns(self) -> list[str]:
        return [name for name in (self.label_column, self.known_labels) if name is not None]

    def keep_in(self, record: AnswerRecord, rows: Rows) -> None:
        """Record the table, and what need not be said again."""
        sheet = rows.sheet
        record.start(Source(record.relative(self.table), rows.fingerprint))
        record.remember(
            groups=[list(group) for group in self.groups or [sheet.in_views]],
            ids=sheet.ids,
            kinds=self.kinds,
            seed=self.seed,
            encoder=self.encoder or None,
            reading={name: getattr(self.options, name) for name in _KEPT_OPTIONS},
        )

    def resumed(self, record: AnswerRecord, *, read_as_before: bool) -> Self:
        """Fill in what was not said from the last session.

        Of the ways to read the table, only those carry over unasked that would go wrong silently.
        """
        settings = record.settings
        if not _are_sound(settings):
            raise TableError(f"{record.path} has a damaged line of settings; delete that line")
        groups = self.groups or groups_in(record)
        in_use = {name_key(name) for group in groups for name in group}
        in_use -= set(map(name_key, self.kinds))
        kinds = {c: kind for c, kind in settings.get("kinds", {}).items() if name_key(c) in in_use}
        reading = settings.get("reading", {}) if groups_in(record) else {}
        before = ReadOptions(**reading)
        options = replace(
            before if read_as_before and reading else self.options,
            decimal=self.options.decimal or before.decimal,
            date_order=self.options.date_order or before.date_order,
            header=self.options.header and before.header,
            files=self.options.files,
        )
        used = {name_key(answer.label): answer.label for answer in record.answers if answer.label}
        return replace(
            self,
            options=options,
            groups=groups,
            kinds=kinds | self.kinds,
            encoder=settings.get("encoder") if self.encoder is None else self.encoder,
            classes=self.classes or settings.get("classes") or list(used.values()),
            ids=settings.get("ids", []) if groups and not self.groups else [],
        )


def groups_in(record: AnswerRecord) -> list[list[str]]:
    """Return the columns of the last session. Until a row has been put to someone, none binds."""
    if not (record.answers or record.batches or record.examples):
        return []
    return record.settings.get("groups") or [list(a.cells) for a in record.answers[:1]]


def _are_sound(settings: dict[str, Any]) -> bool:
    """The file is text, which its owner may have edited."""
    usual = asdict(ReadOptions())
    empty: dict[str, Any] = {
        "groups": [],
        "classes": [],
        "kinds": {},
        "reading": {},
        "encoder": "",
        "trend": [],
    }
    empty |= {"ids": [], "seed": 0, "folders": {}}
    match empty | settings:
        case {
            "groups": list(groups),
            "classes": list(classes),
            "kinds": dict(kinds),
            "reading": dict(reading),
            "encoder": str() | None,
            "trend": list(trend),
            "ids": list(ids),
            "seed": int(seed),
            "folders": dict(),
        } if seed >= 0 and all(isinstance(entry, list) for entry in groups + trend):
            return (
                all(isinstance(name, str) for names in (classes, ids, *groups) for name in names)
                and all(kind in get_args(Kind) for kind in kinds.values())
                and all([type(n) for n in entry] == [int, float] for entry in trend)
                and reading.keys() <= usual.keys()
                and reading.get("decimal") in (None, ".", ",")
                and reading.get("date_order") in (None, "dmy", "mdy")
                and isinstance(reading.get("encoding", ""), str)
                and isinstance(reading.get("sheet"), str | None)
            )
    return False
