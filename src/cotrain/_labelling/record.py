"""The one file that keeps every answer: JSON Lines, only ever added to."""

import json
import os
import re
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeAlias

from cotrain._labelling.privacy import as_private_as
from cotrain.storage._files import lock
from cotrain.tables._errors import TableError
from cotrain.tables._names import name_key

Way: TypeAlias = Literal["prompt", "file", "column"]
Replaces: TypeAlias = Literal["all", "own", "none"]

#: The label with which a source takes back what it said of a row.
WITHDRAWN = ""
#: The value of a row that cannot be found again by value.
NO_VALUE = 0

_FORMAT = "cotrain answers"
_VERSION = 3
_LESSONS = ("answer", "undo", "rename", "examples", "clear")
_ROW_NUMBER = re.compile(rb'"row": \d+')  # a hint to people, on which no model rests
_SETTINGS_OF_MODEL = frozenset(["classes", "groups", "ids", "kinds", "encoder", "seed"])


@dataclass(frozen=True)
class Source:
    """The table that a model learns from, and a digest of its cells."""

    table: str
    fingerprint: str


@dataclass(frozen=True)
class Answer:
    """A row as it was shown, and its class, or None if it was skipped.

    With its cells, an answer keeps its meaning whatever becomes of the table.

    Attributes
    ----------
    by, via
        Its source, which is empty for a person with no name, and how it came.
    replaces
        Which of the row's earlier answers: ``"own"`` is those of the same source.
    batch, review
        The numbers of the batch and of the review's attempt that asked for it, or 0.
    copy
        Which of the equal rows it is for, from 0, if they do not share it.
    value
        The row's digest by value.
    once
        The cells that were shown when the row was first answered, if they were others.
    """

    row: int
    label: str | None
    cells: dict[str, str]
    by: str = ""
    via: Way = "prompt"
    replaces: Replaces = "own"
    batch: int = 0
    review: int = 0
    copy: int | None = None
    value: int | None = None
    once: dict[str, str] | None = None


#: The fields of an answer that are left out of its line when they have these values.
_USUAL = {f.name: f.default for f in fields(Answer) if f.default is not MISSING and f.name != "via"}


@dataclass
class Batch:
    """Rows that were sent out, as answers with no label, and how many answers came before."""

    questions: list[Answer]
    n_earlier: int
    review: int


@dataclass
class Attempt:
    """One draw of a review's checks. The attempts of one review have the same `series`."""

    out: str
    terms: dict[str, Any]
    series: int
    has_answers: bool = False
    is_done: bool = False


def record_path(model: Path) -> Path:
    """Return where the answers behind `model` are kept."""
    return model.parent / f"{model.name}.answers"


def read_record(path: Path) -> "AnswerRecord":
    """Return a record as it is now, for reading only. A session may be adding to it."""
    return AnswerRecord(path, path.read_bytes(), None)


@contextmanager
def open_record(
    path: Path, table: Path | None = None, id: str | None = None
) -> Iterator["AnswerRecord"]:
    """Open a record for one session, which no other can do meanwhile, or start one with this `id`.

    It becomes as private as the `table`. A new one to which nothing is added leaves no file.
    """
    is_new = not path.exists()
    with as_private_as(table or path, path):
        path.open("ab").close()
    # Unbuffered, so that a write that failed is not tried again when the file is closed.
    with path.open("r+b", buffering=0) as file:
        if not lock(file):
            raise TableError(f"another cotrain label or review is using {path}; quit that first")
        try:
            yield AnswerRecord(path, file.read(), file, id)
        finally:
            if is_new and not file.seek(0, os.SEEK_END):
                path.unlink(missing_ok=True)


class AnswerRecord:
    """All that has been said about a table. A change is on disk when its method returns.

    Attributes
    ----------
    answers
        In the order given, under their classes' present names. Those that were corrected by a
        later one are still listed.
    examples
        Labelled texts that are no rows of the table.
    batches, attempts
        Number ``n`` is at ``n - 1``.
    settings
        What the next session need not be told again.
    outputs
        The digests of the last two versions of each file, by its option and path.
    n_lessons, mark
        The count of the lines that change an answer, and a checksum of all that a model rests on.
    """

    def __init__(
        self, path: Path, content: bytes, file: BinaryIO | None, id: str | None = None
    ) -> None:
        self.path = path
        self.id = id or uuid.uuid4().hex
        self.source: Source | None = None
        self.answers: list[Answer] = []
        self.examples: list[Answer] = []
        self.batches: list[Batch] = []
        self.attempts: list[Attempt] = []
        self.settings: dict[str, Any] = {}
        self.outputs: dict[tuple[str, str], list[str]] = {}
        self.n_lessons = self.mark = 0
        self._new_names: dict[str, str] = {}
        self._old_version_at: int | None = None
        self._file = file
        self._unwritten = ""  # what must come before the next line
        self._load(content)

    def relative(self, path: Path) -> str:
        """Return a path as seen from this file, so that their folder can be moved."""
        try:
            return Path(os.path.relpath(path.resolve(), self.path.parent.resolve())).as_posix()
        except ValueError:  # on another drive
            return str(path.resolve())

    def series(self, review: int) -> int:
        """Return the series of the attempt with this number, and 0 for none."""
        return review and self.attempts[review - 1].series

    def start(self, source: Source) -> None:
        """Say which table the model learns from."""
        if source != self.source:
            self._record({"event": "table", **asdict(source)})

    def remember(self, **settings: Any) -> None:
        """Keep settings, which are plain JSON values."""
        if changed := {k: v for k, v in settings.items() if self.settings.get(k) != v}:
            self._record({"event": "settings", "settings": changed})

    def add(self, *answers: Answer) -> None:
        """Keep answers."""
        self._record(*map(_line, answers))

    def set_examples(self, examples: Sequence[Answer]) -> None:
        """Keep examples in place of any earlier ones, so that their file can be mended."""
        self._record({"event": "examples", "examples": list(map(_fields, examples))})

    def add_batch(self, questions: Sequence[Answer], review: int) -> None:
        """Say that these rows have been sent out."""
        lines = list(map(_fields, questions))
        self._record({"event": "batch", "questions": lines, "review": review})

    def add_attempt(self, attempt: Attempt, answers: Sequence[Answer] = ()) -> None:
        """Say that a review has drawn its checks, and keep the answers that it starts with."""
        line = {"out": attempt.out, "terms": attempt.terms, "series": attempt.series}
        own = (replace(answer, review=len(self.attempts) + 1) for answer in answers)
        self._record({"event": "review", **line}, *map(_line, own))

    def set_done(self, review: int, is_done: bool) -> None:
        """Say whether an attempt has reached its guarantee."""
        if self.attempts[review - 1].is_done != is_done:
            self._record({"event": "verdict", "review": review, "done": is_done})

    def add_output(self, option: str, path: Path, digest: str) -> None:
        """Say which bytes are about to be written to a file."""
        self._record(
            {"event": "output", "option": option, "path": self.relative(path), "sha256": digest}
        )

    def undo(self) -> None:
        """Take back the last answer."""
        self._record({"event": "undo", "row": self.answers[-1].row})

    def clear(self) -> None:
        """Set all answers and examples aside, as a column does before it is read afresh."""
        if self.answers or self.examples:
            self._record({"event": "clear"})

    def rename(self, old: str, new: str) -> None:
        """Give the answers of one class another name, which may be in use already."""
        self._record({"event": "rename", "old": old, "new": new})

    def present_name(self, name: str) -> str:
        """Return what a class is called after all renaming."""
        return self._new_names.get(name_key(name), name) if self._new_names else name

    def _load(self, content: bytes) -> None:
        if not content:
            self._unwritten = self._header() + "\n"
            return
        header, *lines = content.split(b"\n")
        self._read_header(header, content)
        # A full disk or a power cut stopped this write, so its answer was never accepted.
        cut = lines.pop() if lines and _parsed(lines[-1]) is None else b""
        for number, line in enumerate(lines, start=2):
            if line.strip() and not self._follow(_parsed(line), line):
                raise TableError(
                    f"line {number} of {self.path} is damaged; mend or delete that line"
                )
        if cut and self._file:
            self._file.truncate(len(content) - len(cut))
        elif not content.endswith(b"\n"):
            self._unwritten = "\n"

    def _header(self) -> str:
        return json.dumps({"format": _FORMAT, "version": _VERSION, "id": self.id})

    def _read_header(self, line: bytes, content: bytes) -> None:
        match _parsed(line):
            case {"format": name, "version": int(version), "id": str(own_id)} if name == _FORMAT:
                if version > _VERSION:
                    raise TableError(f"{self.path} is from a newer cotrain; upgrade to read it")
                if digit := re.search(rb'"version"\s*:\s*[12]', line):
                    self._old_version_at = digit.end() - 1
                self.id = own_id
                return
            case None | {"event": _} if b'{"event": "' in content:
                if known := re.search(rb"\b[0-9a-f]{32}\b", line):
                    self.id = known[0].decode()
                cure = f"its answers are still there, so make that line {self._header()}"
            case None if line and self._header().encode().startswith(line[:28]):
                cure = "it holds no answer, so delete the file"
            case _:
                raise TableError(
                    f"{self.path} is not a file of answers; move it, or choose another --model"
                )
        raise TableError(f"the first line of {self.path} is cut or missing; {cure}")

    def _follow(self, event: Any, line: bytes) -> bool:
        """Act on a line, and return whether it made sense."""
        if not self._apply(event):
            return False
        is_lesson = event["event"] in _LESSONS
        self.n_lessons += is_lesson
        if is_lesson or not _SETTINGS_OF_MODEL.isdisjoint(event.get("settings", ())):
            self.mark = zlib.crc32(_ROW_NUMBER.sub(b"", line.strip()), self.mark)
        return True

    def _apply(self, event: Any) -> bool:
        n_attempts = len(self.attempts)
        match event:
            case {"event": "answer"} if (answer := _answer(event)) and (
                0 <= answer.batch <= len(self.batches) and 0 <= answer.review <= n_attempts
            ):
                self.answers.append(answer)
                if answer.review:
                    self.attempts[answer.review - 1].has_answers = True
            case {"event": "table", "table": str(table), "fingerprint": str(fingerprint)}:
                self.source = Source(table, fingerprint)
            case {"event": "settings", "settings": dict(settings)}:
                self.settings |= settings
            case {"event": "examples", "examples": list(rows)} if all(map(_answer, rows)):
                self.examples = list(filter(None, map(_answer, rows)))
            case {"event": "batch", "questions": list(rows)} if all(map(_answer, rows)) and (
                (review := event.get("review", 0)) in range(n_attempts + 1)
            ):
                questions = list(filter(None, map(_answer, rows)))
                self.batches.append(Batch(questions, len(self.answers), review))
            case {"event": "review", "out": str(out), "terms": dict(terms), "series": int(series)}:
                self.attempts.append(Attempt(out, terms, series))
            case {"event": "verdict", "review": int(n), "done": bool(done)} if 0 < n <= n_attempts:
                self.attempts[n - 1].is_done = done
            case {"event": "output", "option": str(option), "path": str(path), "sha256": str(sha)}:
                self.outputs[option, path] = [*self.outputs.get((option, path), [])[-1:], sha]
            case {"event": "undo", "row": row} if self.answers and self.answers[-1].row == row:
                self._keep_answers(len(self.answers) - 1)
            case {"event": "clear"}:
                self._keep_answers(0)
                self.examples = []
            case {"event": "rename", "old": str(old), "new": str(new)}:
                self._rename(name_key(old), new)
            case _:
                return False
        return True

    def _keep_answers(self, n_answers: int) -> None:
        del self.answers[n_answers:]
        for batch in self.batches:
            batch.n_earlier = min(batch.n_earlier, n_answers)

    def _rename(self, old: str, new: str) -> None:
        for answers in self.answers, self.examples:
            answers[:] = [
                replace(a, label=new) if a.label and name_key(a.label) == old else a
                for a in answers
            ]
        names = self._new_names.items()
        self._new_names = {key: new if name_key(name) == old else name for key, name in names}
        self._new_names |= {old: new, name_key(new): new}

    def _record(self, *events: dict[str, Any]) -> None:
        if not events:
            return
        assert self._file is not None, "this record was opened for reading"
        if self._old_version_at is not None:
            # One byte, so that an older release says "newer" and not "damaged; delete that line".
            self._file.seek(self._old_version_at)
            self._file.write(b"%d" % _VERSION)
            self._old_version_at = None
        lines = list(map(json.dumps, events))
        self._write(self._file, self._unwritten + "".join(line + "\n" for line in lines))
        self._unwritten = ""
        for event, line in zip(events, lines, strict=True):
            self._follow(event, line.encode())

    def _write(self, file: BinaryIO, text: str) -> None:
        end = file.seek(0, os.SEEK_END)
        rest = memoryview(text.encode())
        try:
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError as error:
            file.truncate(end)
            raise TableError(
                f"cannot write to {self.path} ({error.strerror}); the earlier answers are safe, "
                "so free some space on that disk, and run the same command again"
            ) from None


def _line(answer: Answer) -> dict[str, Any]:
    return {"event": "answer", **_fields(answer)}


def _fields(answer: Answer) -> dict[str, Any]:
    return {key: value for key, value in vars(answer).items() if _USUAL.get(key, MISSING) != value}


def _answer(line: Any) -> Answer | None:
    if not isinstance(line, dict):
        return None
    if "via" not in line:
        from cotrain._old_formats.answers import with_its_way

        line = with_its_way(line)
    match _USUAL | line:
        case {
            "row": int(row),
            "label": str() | None as label,
            "cells": dict(cells),
            "by": str(by),
            "via": "prompt" | "file" | "column" as via,
            "replaces": "all" | "own" | "none" as replaces,
            "batch": int(batch),
            "review": int(review),
            "copy": int() | None as copy,
            "value": int() | None as value,
            "once": dict() | None as once,
        } if (
            -(2**62) < row < 2**62
            and 0 <= (copy or 0) < 2**62
            and -(2**63) <= (value or 0) < 2**63
            and all(isinstance(text, str) for text in [*cells.values(), *(once or {}).values()])
        ):
            return Answer(row, label, cells, by, via, replaces, batch, review, copy, value, once)
    return None


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
