"""No answer is lost, whatever happens to the process or to the table."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from cotrain._labelling.record import Answer, Source, open_record
from cotrain.tables._errors import TableError

SAMPLES = Path(__file__).parents[1] / "tables" / "samples"
FIRST = Answer(2, "NA", {"title": "line\nbreak\u2028é"})
SECOND = Answer(3, None, {"title": "b"})


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.answers"
    with open_record(path) as record:
        record.start(Source("table.csv", "digest"))
        record.add(FIRST)
    return path


def answers_in(path):
    with open_record(path) as record:
        return record.answers


def test_an_undo_reaches_into_an_earlier_session_and_erases_nothing(path):
    before = path.read_bytes()
    with open_record(path) as record:
        record.undo()
        record.add(SECOND)
    assert answers_in(path) == [SECOND]
    assert path.read_bytes().startswith(before)


def test_a_write_cut_short_at_any_byte_spares_the_answers_before_and_after(path):
    before = path.read_bytes()
    with open_record(path) as record:
        record.add(SECOND)
    whole = path.read_bytes()
    for length in range(len(before), len(whole)):
        path.write_bytes(whole[:length])
        with open_record(path) as record:
            record.add(FIRST)
        is_complete = length == len(whole) - 1
        assert answers_in(path) == [FIRST, *[SECOND] * is_complete, FIRST]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 3', b'"version": 4', "newer cotrain"),
        (b"cotrain answers", b"shopping list", "not a file of answers"),
        (b'"row": 2', b'"row": two', "line 3 .* damaged; .* that line"),
    ],
)
def test_a_record_that_cannot_be_read_is_left_as_it_is(path, old, new, message):
    content = path.read_bytes().replace(old, new)
    path.write_bytes(content)
    with pytest.raises(TableError, match=message):
        answers_in(path)
    assert path.read_bytes() == content


def test_two_sessions_cannot_share_a_record(path):
    with open_record(path), pytest.raises(TableError, match="another cotrain label"):
        answers_in(path)


def test_version_1_is_still_read(tmp_path):
    answers = answers_in(Path(shutil.copy(SAMPLES / "version1.cotrain.answers", tmp_path)))
    assert [(answer.row, answer.label) for answer in answers] == [
        (2, "Sport"),
        (4, None),
        (3, "Money"),
    ]
    assert answers[0].cells == {"title": "late goal", "words": "120"}


def test_version_1_becomes_version_3_only_when_it_is_added_to(tmp_path):
    path = Path(shutil.copy(SAMPLES / "version1.cotrain.answers", tmp_path))
    before, answers = path.read_bytes(), answers_in(path)
    assert path.read_bytes() == before
    with open_record(path) as record:
        record.rename("nothing", "else")
    assert path.read_bytes().startswith(before.replace(b'"version": 1', b'"version": 3'))
    assert answers_in(path) == answers


def test_version_2_is_read(tmp_path):
    with open_record(Path(shutil.copy(SAMPLES / "version2.cotrain.answers", tmp_path))) as record:
        assert [(a.row, a.label, a.by, a.batch) for a in record.answers[2:]] == [
            (3, "Business", "", 0),
            (5, "Sport", "ann.xlsx", 1),
            (5, "Business", "bob.csv", 1),
        ]
        (batch,) = record.batches
        assert (batch.n_earlier, batch.questions[0].cells["title"]) == (3, "club sold")
        assert record.examples[0].cells["title"] == "cup final"
        assert record.settings["classes"] == ["Sport", "Money"]


def test_a_class_is_followed_through_its_names_and_back(path):
    with open_record(path) as record:
        record.rename("na", "b")
        record.rename("b", "c")
        assert (record.present_name("NA"), record.answers[0].label) == ("c", "c")
        record.rename("c", "NA")
        assert {record.present_name(name) for name in ("NA", "b", "c")} == {"NA"}


def test_a_cut_first_line_is_named_and_its_cure_works(path):
    header, _, rest = path.read_bytes().partition(b"\n")
    for damaged in header[:-2] + b"\n" + rest, header[20:] + b"\n" + rest, rest:
        path.write_bytes(damaged)
        with pytest.raises(TableError, match=r"first line of .*model\.answers") as error:
            answers_in(path)
        path.write_bytes(str(error.value).rpartition(" line ")[2].encode() + b"\n" + rest)
        assert answers_in(path) == [FIRST]
    for length in range(1, len(header)):
        path.write_bytes(header[:length])
        with pytest.raises(TableError, match="holds no answer, so delete"):
            answers_in(path)


def test_a_full_disk_is_named_and_accepts_nothing(path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, open_record(path) as record:
        patch.setattr(os, "fsync", fail)
        with pytest.raises(TableError, match=r"model\.answers \(No space.*free some space"):
            record.add(SECOND, SECOND)
        assert record.answers == [FIRST]
    assert answers_in(path) == [FIRST]
