"""The classes, and reading them from a column of labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cotrain._data.labels import MISSING
from cotrain._labelling.labels import read_labels
from cotrain._labelling.record import Answer, AnswerRecord
from cotrain.tables._errors import TableError, listing, quoted
from cotrain.tables._names import name_key, near_matches, tidy
from cotrain.tables._sheet import Sheet

_MOST_CLASSES = 1000


def checked_classes(names: Sequence[str], source: str) -> list[str]:
    """Return `names` tidied, if they can serve as classes. `source` says where they are from."""
    classes = [tidy(name) for name in names]
    if not 2 <= len(classes) <= _MOST_CLASSES:
        raise TableError(
            f"{source} has {len(classes):,} {'class' if len(classes) == 1 else 'classes'} "
            f"({listing(classes) or 'it is empty'}); expected 2 to {_MOST_CLASSES:,}"
        )
    # Python hands over an argument's undecodable bytes as surrogates, which no file can hold.
    if garbled := [name for name in classes if name.encode(errors="ignore").decode() != name]:
        raise TableError(
            f"{source} has {listing(garbled)}, which is not valid text; set the terminal to UTF-8"
        )
    key, count = Counter(map(name_key, classes)).most_common(1)[0]
    if count > 1:
        alike = [name for name in classes if name_key(name) == key]
        raise TableError(
            f"{source} names one class twice ({listing(alike)}); "
            "classes must differ in more than letter case and spaces"
        )
    return classes


class Classes:
    """The classes, found under any spelling, and under the names that they had before."""

    def __init__(self, names: Sequence[str], present_name: Callable[[str], str] = str) -> None:
        self.names = list(names)
        self._by_key = {name_key(name): name for name in names}
        self._present_name = present_name
        self._numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
        self._found: dict[str, str | None] = {}

    def get(self, text: str) -> str | None:
        """Return the class that `text` names, if any."""
        if text not in self._found:
            self._found[text] = self._by_key.get(name_key(self._present_name(text)))
        return self._found[text]

    def number(self, text: str) -> int:
        """Return the position of the class that `text` names, or `MISSING`."""
        return self._numbers.get(self.get(text), MISSING)

    def named(self, text: str, source: str) -> str:
        """Return the class that `text` names. `source` says where it was found."""
        if (name := self.get(text)) is None:
            raise TableError(self.complaint(text, source))
        return name

    def complaint(self, text: str, source: str) -> str:
        """Say that `text` names no class, and what to do."""
        near = near_matches(text, self.names)[:1]
        cure = f"did you mean {listing(near)}?" if near else "mend it, or add it to --classes"
        return f"{source} has {quoted(text)}, which is none of {listing(self.names)}; {cure}"

    def speller(self, record: AnswerRecord) -> Callable[[str], str]:
        """Return the function that gives the class of a label in `record`."""
        return partial(self.named, source=str(record.path))

    def spell(self, examples: Sequence[Answer]) -> list[Answer]:
        """Return `examples` with their labels spelt as the classes are."""
        return [
            replace(example, label=self.named(example.label or "", example.by))
            for example in examples
        ]


def settle_classes(record: AnswerRecord, given: Sequence[str], renames: Sequence[str]) -> Classes:
    """Return the classes of a session, and record them and the `renames` (``OLD=NEW``).

    Every class that has an answer must be among them. Nothing is recorded if that fails.
    """
    used = distinct([a.label for a in record.answers + record.examples if a.label])
    names = distinct([record.present_name(name) for name in given])
    changes = dict(_rename(setting, names + used, record) for setting in renames)
    new_names = {name_key(old): new for old, new in changes.items()}
    if chained := [
        n for o, n in changes.items() if name_key(n) in new_names.keys() - {name_key(o)}
    ]:
        raise TableError(
            f"--rename has {quoted(chained[0])} on both sides; rename one class at a time"
        )
    names, used = (
        distinct([new_names.get(name_key(name), name) for name in some]) for some in (names, used)
    )
    names = checked_classes(distinct(names + list(changes.values())), "--classes")
    keys = set(map(name_key, names))
    if dropped := [name for name in used if name_key(name) not in keys]:
        raise TableError(
            f"the answers in {record.path} use {listing(dropped)}; add that to --classes, "
            "pass --rename OLD=NEW, or start afresh with another --model"
        )
    for old, new in changes.items():
        if record.present_name(old) != new:
            record.rename(old, new)
    record.remember(classes=names)
    return Classes(names, record.present_name)


def distinct(names: Sequence[str]) -> list[str]:
    """Return each name once, in its first spelling."""
    found: dict[str, str] = {}
    for name in dict.fromkeys(names):
        found.setdefault(name_key(name), name)
    return list(found.values())


def _rename(setting: str, names: Sequence[str], record: AnswerRecord) -> tuple[str, str]:
    """Split ``OLD=NEW``. A class such as ``<=50K`` has a sign of its own."""
    keys = set(map(name_key, names))
    for at in (at for at, sign in enumerate(setting) if sign == "="):
        old, new = tidy(setting[:at]), tidy(setting[at + 1 :])
        # The same command resumes a session, so the change may have been made already.
        is_past = name_key(new) in {name_key(record.present_name(old)), name_key(old)}
        if new and (name_key(old) in keys or is_past):
            return old, new
    raise TableError(
        f"--rename takes OLD=NEW, where OLD is one of {listing(distinct(names))}; "
        f"got {quoted(setting)}"
    )


class LabelColumn:
    """A column as the oracle.

    Known beforehand are which rows have a label and, unless `classes` is given, the set of labels.
    Which row has which is looked up only when it is asked for.
    """

    def __init__(self, sheet: Sheet, name: str, classes: Sequence[str] | None) -> None:
        self._sheet = sheet
        self._name = name
        self._texts, self._codes = read_labels(sheet, name, classes or ()).distinct()
        self._keys = [name_key(text) for text in self._texts]
        self.has_label = np.array([bool(key) for key in self._keys], dtype=bool)[self._codes]
        if not self.has_label.any():
            raise TableError(
                f"column {quoted(name)} is empty; leave out --label-column to label rows yourself"
            )
        self._classes = Classes(classes or self._find_classes())
        self.classes = self._classes.names

    def __getitem__(self, row: int) -> str:
        if (label := self._classes.get(self._texts[self._codes[row]])) is None:
            raise TableError(
                f"{self._sheet.cite(self._name, row)}, which is none of {listing(self.classes)}; "
                "mend it, or add it to --classes"
            )
        return label

    def _find_classes(self) -> list[str]:
        """Return each class in its commonest spelling."""
        counts = np.bincount(self._codes, minlength=len(self._texts))
        codes: dict[str, list[int]] = {}
        for code in np.argsort(-counts, kind="stable"):
            if self._keys[code]:
                codes.setdefault(self._keys[code], []).append(int(code))
        names = [self._texts[codes[key][0]] for key in sorted(codes)]
        classes = checked_classes(names, f"column {quoted(self._name)}")
        for key, alike in codes.items():
            cell = self._sheet.cite(self._name, int(np.argmax(self._codes == alike[0])))
            bare = key.rstrip(".,;")
            if bare != key and bare in codes:
                raise TableError(
                    f"{cell}, and other rows have {quoted(self._texts[codes[bare][0]])}; "
                    "spell them alike, or name both in --classes"
                )
            if counts[alike].sum() == 1:
                self._sheet.table.note(f"only {cell}; it is taken for a class of its own")
        return classes


def find_classes(sheet: Sheet, column: str | None, examples: Sequence[Answer]) -> list[str]:
    """Return the classes that a partly filled column and the examples show."""
    names = [example.label for example in examples if example.label]
    if column is not None and read_labels(sheet, column).is_filled().any():
        names += LabelColumn(sheet, column, None).classes
    if len(names := distinct(names)) < 2:
        raise TableError("give --classes to label rows yourself, or --label-column to read labels")
    return names


def known_labels(sheet: Sheet, name: str, classes: Classes) -> dict[int, str]:
    """Return the class of each row that has one in a partly filled column."""
    texts, codes = read_labels(sheet, name, classes.names).distinct()
    _, first_rows = np.unique(codes, return_index=True)
    labels = [
        name_key(text) and classes.named(text, sheet.table.place(int(sheet.row_numbers[row])))
        for text, row in zip(texts, first_rows, strict=True)
    ]
    rows = np.flatnonzero(np.array(labels, dtype=bool)[codes])
    return {
        row: labels[code] for row, code in zip(rows.tolist(), codes[rows].tolist(), strict=True)
    }
