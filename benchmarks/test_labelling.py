"""What a person gains from the aids of ``cotrain label``, on real tables. They need ``--data``."""

import csv
import statistics
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from cotrain._labelling.derive import fitted, start_session
from cotrain._labelling.record import open_record
from cotrain._labelling.request import Request
from cotrain.cli._keyboard import matching

ENCODER = "Xenova/all-MiniLM-L6-v2"
TEXT_SETS = ["trec", "movies", "sms", "banking77", "agnews"]


@pytest.fixture
def read(request):
    def read(name):
        if not (folder := request.config.getoption("--data")):
            pytest.skip(f"needs --data, a folder with {name}.csv")
        with Path(folder, f"{name}.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))[:3000]

    return read


@pytest.fixture
def sit(tmp_path):
    """Open a session on rows whose column `label` it does not see."""
    numbers = count()

    @contextmanager
    def sit(rows, seed, **options):
        table = write(tmp_path / f"{next(numbers)}.csv", rows)
        columns = [name for name in rows[0] if name != "label"]
        classes = sorted({row["label"] for row in rows})
        asked = replace(Request(table, groups=[columns], classes=classes, seed=seed), **options)
        with open_record(table.with_suffix(".answers")) as record:
            yield start_session(asked, record, [], "", rematch=False)

    return sit


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def questions(session, rows, n_questions):
    """Yield each row that is asked about, and its true class."""
    for _ in range(n_questions):
        (row,) = session.choose(1)
        yield row, rows[row]["label"]


@pytest.mark.parametrize("name", ["agnews", "trec"])
def test_half_of_20_rechecks_are_flipped_answers(benchmark, read, sit, name):
    rows = read(name)

    def n_caught(seed):
        rng = np.random.default_rng(seed)
        turns, flipped = set(rng.choice(400, 40, replace=False)), set()
        with sit(rows, seed) as session:
            for turn, (row, label) in enumerate(questions(session, rows, 400)):
                if turn in turns:
                    flipped.add(row)
                    label = str(rng.choice([c for c in session.classes.names if c != label]))
                session.answer(row, label)
            return len(flipped.intersection(session.suspects(20)))

    caught = benchmark.pedantic(lambda: [n_caught(seed) for seed in range(5)], rounds=1)
    print(f"\n{name}: {caught} of 20, where chance gives 2")
    assert statistics.mean(caught) >= 10


def test_one_example_finds_five_times_the_spam_of_random_rows(benchmark, read, sit, tmp_path):
    rows = read("sms")
    ham, spam = ([row for row in rows if row["label"] == name] for name in ("ham", "spam"))
    n_spam = round(len(ham) * 0.015 / 0.985)

    def n_found(seed):
        rng = np.random.default_rng(seed)
        example, *others = rng.permutation(spam)
        kept = [row for row in others if row != example][:n_spam]
        table = list(rng.permutation(ham + kept))
        examples = write(tmp_path / "examples.csv", [example])
        with sit(table, seed, examples=examples, find="spam") as session:
            for row, label in questions(session, table, 100):
                session.answer(row, label)
            return session.counts["spam"]

    found = benchmark.pedantic(lambda: [n_found(seed) for seed in range(20)], rounds=1)
    print(f"\n{min(found)} to {max(found)} of {n_spam}, where random rows hold 1.5")
    assert min(found) >= 5 * 1.5


def test_the_estimate_at_100_labels_is_within_5_points(benchmark, read, sit):
    """Without an encoder no estimate is shown for text."""

    def error(rows, seed):
        rows = list(np.random.default_rng(seed).permutation(rows))
        pool, test = rows[:2100], rows[2100:]
        with sit(pool, seed, encoder=ENCODER) as session:
            for row, label in questions(session, pool, 100):
                session.answer(row, label)
            model = fitted(session.job, session.learner, session.ledger)
            right = model.predict(pa.Table.from_pylist(test)) == [row["label"] for row in test]
            return 100 * (session.learner.estimate_accuracy() - right.mean())

    def errors():
        return {name: [error(read(name), seed) for seed in range(3)] for name in TEXT_SETS}

    found = benchmark.pedantic(errors, rounds=1)
    for name, points in found.items():
        print(f"\n{name}: estimate less held-out accuracy {np.round(points, 1)}", end="")
    print(f"\nmean size {(size := np.abs(list(found.values())).mean()):.1f} points")
    assert size <= 5


def test_77_classes_take_a_handful_of_keys_a_row(benchmark, read, sit):
    rows = read("banking77")

    def n_keys(label, likeliest):
        """Type the start of the name or of its last word until it leads the menu, then Enter."""
        if label in likeliest[:9]:
            return 1
        starts = [label, label.rpartition("_")[2]]
        typed = (start[:length] for length in range(2, len(label) + 1) for start in starts)
        return 1 + len(next(text for text in typed if matching(text, likeliest)[0] == label))

    def session_of_300():
        keys = []
        with sit(rows, 0) as session:
            for row, label in questions(session, rows, 300):
                keys.append(n_keys(label, session.likely_classes(row)))
                session.answer(row, label)
        return keys

    keys = benchmark.pedantic(session_of_300, rounds=1)
    print(f"\n{statistics.mean(keys):.1f} keys a row; one key for {keys.count(1) / len(keys):.0%}")
    assert statistics.mean(keys) <= 5
