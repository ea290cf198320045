"""Commands in random orders, checked against a dictionary of what was said of each row."""

import os
import random
import shutil
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RULE_MARKER,
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from tests.labelling.commands import WORDS, cotrain, read, write

N_ROWS = 14
LABEL = "label", "t.csv", "--model", "m", "--budget", 1000
REVIEW = "review", "t.csv", "--model", "m", "--epsilon", 0.3, "--out", "done.csv"
COLUMNS = {"text": ["note"], "numeric": ["size", "day"], "mixed": ["note", "size", "day", "unit"]}
CHOICES = st.lists(st.integers(0, 2), min_size=1, max_size=3)
ENDINGS = st.sampled_from(["q", "q", KeyboardInterrupt])


def table(kind):
    """Return rows with a hidden `key`, which only equal rows share, and near copies of some."""
    rng, rows = random.Random(0), []
    for n in range(N_ROWS - 4):
        note = " ".join(rng.sample(WORDS["stay"][:12], 4))
        rows.append({"note": note, "size": f"{n}.1", "day": f"2024-03-{13 + n}", "unit": "mW"})
    rows += [rows[0], rows[1]]
    rows += [row | {"note": row["note"].upper(), "size": row["size"] + "0"} for row in rows[2:4]]
    rows[-1] = rows[-1] | {"unit": "MW"}
    keys = [*range(N_ROWS - 4), 0, 1, N_ROWS - 2, N_ROWS - 1]
    return [
        {name: row[name] for name in COLUMNS[kind]} | {"key": str(key)}
        for row, key in zip(rows, keys, strict=True)
    ]


class Sessions(RuleBasedStateMachine):
    """`said` has the class that stands for each key, and `reviewed` those given in the review."""

    def __init__(self):
        super().__init__()
        self.home, self.folder = Path.cwd(), tempfile.mkdtemp()
        os.chdir(self.folder)
        self.said, self.reviewed, self.classes = {}, {}, ["a", "b", "c"]
        self.undoable = []
        self.n_files, self.must_restart, self.is_done, self.is_paused = 0, False, False, False

    def teardown(self):
        os.chdir(self.home)
        shutil.rmtree(self.folder)

    @initialize(kind=st.sampled_from(list(COLUMNS)))
    def start(self, kind):
        self.rows = table(kind)
        write("t.csv", self.rows)
        options = "--columns", ",".join(COLUMNS[kind]), "--classes", "a,b,c"
        self.converse((*LABEL, *options), [0, 1], "q")

    def converse(self, command, choices, ending, first_keys=()):
        """Type `first_keys`, then give the rows that are shown these classes, and then end."""
        keys, choices, is_review = list(first_keys), list(choices), command[0] == "review"

        def person(row, screen):
            if keys:
                return keys.pop(0)
            if not choices:
                if ending is KeyboardInterrupt:
                    raise KeyboardInterrupt
                return ending
            key = self.rows[row]["key"]
            self.undoable = [] if is_review else [*self.undoable, (key, self.said.get(key))]
            self.hear(key, choices.pop(), is_review)
            return self.said[key]

        outcome = cotrain(*command, person=person)
        assert outcome.status in (0, 130), outcome.screen
        return outcome

    def hear(self, key, choice, is_review):
        self.said[key] = self.classes[choice % len(self.classes)]
        if is_review:
            self.reviewed[key] = self.said[key]

    def new_file(self, suffix):
        self.n_files += 1
        return f"batch{self.n_files}{suffix}"

    @rule(choices=CHOICES, ending=ENDINGS)
    def label(self, choices, ending):
        self.converse(LABEL, choices, ending)

    @precondition(lambda self: len(self.said) < N_ROWS - 5)  # or there is no question to edit at
    @rule(row=st.integers(0, N_ROWS - 1), choice=st.integers(0, 2), ending=ENDINGS)
    def correct(self, row, choice, ending):
        self.converse(LABEL, [choice], ending, ["e", str(row + 2)])

    @precondition(lambda self: self.undoable and 2 < len(self.said) < N_ROWS - 5)
    @rule(ending=ENDINGS)
    def undo(self, ending):
        assert "Took back" in self.converse(LABEL, [], ending, ["u"]).screen
        key, before = self.undoable.pop()
        self.said = {k: v for k, v in (self.said | {key: before}).items() if v}

    @precondition(lambda self: len(self.said) < N_ROWS - 7)
    @rule(is_review=st.booleans(), choices=CHOICES, by=st.sampled_from([(), ("--by", "ann")]))
    def send_and_import(self, is_review, choices, by):
        command, name = self.review_command() if is_review else LABEL, self.new_file(".csv")
        if not cotrain(*command, "--questions", name, "--batch", len(choices)).json["n_questions"]:
            return
        batch = read(name)
        for question, choice in zip(batch, choices, strict=False):
            key = self.rows[int(question["row"]) - 2]["key"]
            self.hear(key, choice, is_review)
            question["answer"] = self.said[key]
        write(name, batch[::-1])
        report = cotrain(*(REVIEW if is_review else LABEL), "--import", name, *by).json
        self.undoable = []
        if is_review:
            self.check_review(report)

    @rule(position=st.integers(0, 2), merges=st.booleans())
    def rename(self, position, merges):
        old = self.classes[position % len(self.classes)]
        others = [name for name in self.classes if name != old]
        new = others[0] if merges and len(others) > 1 else self.new_file("x")
        self.converse((*LABEL, "--rename", f"{old}={new}"), [], "q")
        self.classes = list(dict.fromkeys(new if name == old else name for name in self.classes))
        for labels in self.said, self.reviewed:
            labels |= {key: new for key, label in labels.items() if label == old}
        self.undoable = [(key, new if label == old else label) for key, label in self.undoable]

    def review_command(self, restarts=False):
        restarts, self.must_restart = restarts or self.must_restart, False
        if restarts and self.is_done:
            self.reviewed, self.is_done = {}, False
        self.is_paused = True
        return (*REVIEW, "--restart") if restarts else REVIEW

    @rule(choices=CHOICES, ending=ENDINGS, restarts=st.booleans())
    def review(self, choices, ending, restarts):
        outcome = self.converse(self.review_command(restarts), 3 * choices, ending)
        self.check_review(outcome.report)

    def check_review(self, report):
        self.is_done = report["done"]
        for row in read("done.csv"):
            said, reviewed = self.said.get(row["key"]), self.reviewed.get(row["key"])
            assert said in (None, row["final_label"])
            assert (row["source"] == "answer") == (said is not None and said == reviewed)

    @rule(shuffles=st.booleans())
    def save_the_table_again(self, shuffles):
        """A spreadsheet respells dates. It spares rows that only their spelling tells apart."""
        for row in self.rows:
            if "day" in row and ("note" in row or int(row["key"]) not in (2, 3, 12, 13)):
                day = row["day"]
                row["day"] = f"3/{day[-2:]}/2024" if "-" in day else f"2024-03-{day[2:4]}"
        if shuffles:
            self.rows, self.must_restart = [*self.rows[5:], *self.rows[:5]], self.is_paused
        write("t.csv", self.rows)
        self.converse((*LABEL, "--rematch"), [], "q")

    @rule()
    def predict(self):
        assert cotrain("predict", "m", "t.csv", "--out", "predicted.csv").status == 0
        for row in read("predicted.csv"):
            given = row["prediction"] if row["source"] == "answer" else None
            assert given == self.said.get(row["key"])

    @invariant()
    def no_answer_is_lost(self):
        if self.said:
            report = cotrain("label", "--model", "m", "--export", "answers.csv").json
            answers = sorted(row["answer"] for row in read("answers.csv"))
            assert (report["n_exported"], answers) == (len(self.said), sorted(self.said.values()))


def test_one_session_goes_through_every_rule():
    """A few random sessions may miss a rule, or reach it only where it has nothing to do."""
    session = Sessions()
    steps = [
        ("send_and_import", False, [2], ("--by", "ann")),
        ("correct", 12, 1, "q"),
        ("undo", KeyboardInterrupt),
        ("send_and_import", True, [0, 1], ()),
        ("review", [1], KeyboardInterrupt, False),
        ("rename", 0, True),
        ("label", [1], "q"),
        ("save_the_table_again", True),
        ("review", [0], "q", True),
        ("predict",),
    ]
    rules = {name for name, each in vars(type(session)).items() if hasattr(each, RULE_MARKER)}
    assert {name for name, *_ in steps} == rules
    try:
        session.start("mixed")
        for name, *arguments in steps:
            before = Path("m.answers").read_bytes()
            getattr(session, name)(*arguments)
            assert (Path("m.answers").read_bytes() == before) == (name == "predict")
            session.no_answer_is_lost()
    finally:
        session.teardown()


N_SESSIONS = int(os.environ.get("COTRAIN_TEST_SESSIONS", "3"))
TestSessions = Sessions.TestCase
TestSessions.settings = settings(
    max_examples=N_SESSIONS,
    stateful_step_count=12 if N_SESSIONS < 10 else 30,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
