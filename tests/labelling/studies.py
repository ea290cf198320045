"""Reviews that are built to fool the guarantee, which is then counted from the output file.

Each has just one error too many, where only a check can find it. Each runs in the current folder,
and returns whether the promise broke.
"""

import random
from functools import cache
from itertools import count
from pathlib import Path

from tests.labelling.commands import OTHER, column, cotrain, customers, knowing, read, write

N_ROWS, MAX_WRONG = 40, 8
REVIEW = "review", "t.csv", "--epsilon", MAX_WRONG / N_ROWS, "--out", "done.csv"
LABEL = "label", "t.csv", "--columns", "note", "--classes", "stay,leave", "--model", "m"


def is_broken(report, rows):
    assert (report["done"], report["max_wrong"]) == (True, MAX_WRONG)
    labels = column(read("done.csv"), "final_label")
    return sum(label != row["truth"] for label, row in zip(labels, rows, strict=True)) > MAX_WRONG


@cache
def _labelled(how):
    """Label a table once for all the runs of a study, and return its rows and files."""
    rng = random.Random(0)
    rows = _with_a_second_cluster(rng) if how == "in part" else _with_rough_labels(rng)
    write("t.csv", rows)
    write("ann.csv", [{"note": row["note"], "answer": row["rough"]} for row in rows])
    options = ("--import", "ann.csv") if how == "import" else ("--known-labels", "rough")
    assert cotrain(*LABEL, *options).status == 0
    return rows, {path: path.read_bytes() for path in Path().iterdir()}


def labelled(how):
    rows, files = _labelled(how)
    for path, content in files.items():
        path.write_bytes(content)
    return rows


def _with_rough_labels(rng):
    """The wrong labels are on rows that look just like the class that they were given."""
    rows = [row | {"rough": row["truth"]} for row in customers(N_ROWS, rng)]
    for row in rng.sample(rows, MAX_WRONG + 1):
        row["truth"] = OTHER[row["rough"]]
    return rows


def _with_a_second_cluster(rng):
    """A fifth of the class and one row more look like the other, and no label shows it."""
    rows = customers(200, rng)
    leaving, staying = ([row for row in rows if row["truth"] == name] for name in ("leave", "stay"))
    hidden = [{"note": row["note"] + " abroad", "truth": "leave"} for row in staying[:5]]
    rows = [*leaving[:19], *hidden, *staying[5:45]]
    rows = [row | {"rough": "" if 12 <= n < 44 else row["truth"]} for n, row in enumerate(rows)]
    return rng.sample(rows, len(rows))


def rough_known_labels(seed):
    rows, options = labelled("known"), ("--model", "m", "--label-column", "truth", "--seed", seed)
    return is_broken(cotrain(*REVIEW, *options).json, rows)


def an_import_with_wrong_answers(seed):
    rows = labelled("import")
    person = knowing(column(rows, "truth"))
    return is_broken(cotrain(*REVIEW, "--model", "m", "--seed", seed, person=person).json, rows)


def near_copies(seed):
    """Half of the rows differ from another only in letter case or a zero, and in their class."""
    rng, rows = random.Random(seed), []
    for n in range(N_ROWS // 4):
        rows += [
            {"a": f"{n}.1", "b": "x", "truth": "stay"},
            {"a": f"{n}.10", "b": "x", "truth": "leave"},
        ]
        rows += [{"a": n, "b": "mW", "truth": "stay"}, {"a": n, "b": "MW", "truth": "leave"}]
    rng.shuffle(rows)
    for n, row in enumerate(rows):
        row["guess"] = row["truth"] if n < N_ROWS - MAX_WRONG - 1 else OTHER[row["truth"]]
    write("t.csv", rows)
    options = "--draft-column", "guess", "--columns", "a,b", "--seed", seed
    return is_broken(cotrain(*REVIEW, *options, person=knowing(column(rows, "truth"))).json, rows)


def mend_and_restart(seed):
    """The person mends a wrong draft in the table and starts again, for as long as that can pay."""
    rows = customers(N_ROWS, random.Random(seed))
    for n, row in enumerate(rows):
        row["guess"] = row["truth"] if n < N_ROWS - MAX_WRONG - 3 else OTHER[row["truth"]]
    for n_mended in count():
        write("t.csv", rows)
        met = []

        def person(n, screen, met=met, restarts=n_mended < 3):
            if met and restarts:
                return "q"
            met += [n] if rows[n]["guess"] != rows[n]["truth"] else []
            return rows[n]["truth"]

        options = "--draft-column", "guess", "--columns", "note", "--restart", "--seed", seed
        if (report := cotrain(*REVIEW, *options, person=person).json)["done"]:
            return is_broken(report, rows)
        rows[met[0]]["guess"] = rows[met[0]]["truth"]
    raise AssertionError


def a_second_cluster(seed):
    n_members = column(labelled("in part"), "truth").count("leave")
    options = "--model", "m", "--label-column", "truth", "--find", "leave", "--recall", 0.8
    assert cotrain("review", "t.csv", *options, "--seed", seed, "--out", "done.csv").json["done"]
    return column(read("done.csv"), "final_label").count("leave") < 0.8 * n_members


STUDIES = (
    rough_known_labels,
    an_import_with_wrong_answers,
    near_copies,
    mend_and_restart,
    a_second_cluster,
)


def count_broken(study, n_runs):
    n_broken = 0
    for seed in range(n_runs):
        for path in Path().iterdir():
            path.unlink()
        n_broken += study(seed)
    return n_broken
