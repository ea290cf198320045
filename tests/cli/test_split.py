import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from cotrain.cli._split import file as _split_file
from cotrain.cli._split.file import read_table
from cotrain.splitting import _solver, _table
from tests.splitting import brute_force

OUTPUTS = [[0, 0, 0], [1, 0, -1], [1, 1, 0], [1, 1, 1]]
BARE = "0,0,0\n1,0,-1\n1,1,0\n1,1,1\n"
NAMED = 'name,p,q,r\nnone,0,0,0\ncafé,1,0,-1\n"a, b",1,1,0\nall,1,1,1\n'


@pytest.fixture
def file(tmp_path):
    def file(text, encoding="utf-8"):
        path = tmp_path / "my table.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return file


def test_with_no_arguments_it_prints_the_index_of_thresholds(run):
    outcome = run("split")
    assert (outcome.status, outcome.err) == (0, "")
    assert "1/2 (0.5), exact" in outcome.out


def test_the_index_of_a_file_is_that_of_brute_force(run, file):
    found = run("split", file(NAMED + "weight,1,2,3\n"), "--epsilon", "1/4", "--json").json
    problem = OUTPUTS, [1, 2, 3], Fraction(1, 4), Fraction(1, 8)
    index = found["index"]
    assert index["lower"] == index["upper"] == str(brute_force.index(*problem))
    assert index["upper"] == found["curve"]["rho_at_tau"]
    names = ["none", "café", "a, b", "all"]
    assert index["witness_names"] == [[names[g], names[h]] for g, h in index["witness"]]


@pytest.mark.parametrize(
    ("arguments", "shape"),
    [
        ("thresholds --size 3", (4, 3)),
        ("intervals --size 3", (7, 3)),
        ("words --size 2", (4, 2)),
        ("monotone --size 2", (4, 4)),
        ("two-sided --size 3 --positive 2", (8, 5)),
        ("two-sided --size 3 --no-empty --compatible", (4, 4)),
        ("two-sided --size 3 --no-three-valued --compatible", (8, 5)),
        ("words --size 2 --target {0} --independence 1", (16, 2)),
    ],
)
def test_each_built_in_class_has_its_size(run, arguments, shape):
    found = run("split", *arguments.split(), "--method", "search", "--json").json
    assert (found["n_hypotheses"], found["n_points"]) == shape


def test_theorem1s_edges_come_with_its_epsilon_and_tau(run):
    found = run("split", "monotone", "--size", 6, "--edges", "theorem1", "--json").json
    assert (found["epsilon"], found["tau"], found["index"]) == ("1/16", "5/64", None)
    assert (found["curve"]["n_edges"], found["curve"]["rho_at_tau"]) == (17, "9/17")


def test_a_sampled_curve_shows_its_band(run):
    arguments = "split", "--edges", "0-2, 1-4", "--sample", 1000
    margin = run(*arguments, "--json").json["curve"]["margin"]
    assert margin == pytest.approx(np.sqrt(np.log(40) / 2000))
    assert "with 95% confidence" in run(*arguments).out


def test_filtering_two_views_leaves_four_rows_and_two_labels(run):
    arguments = [
        "split",
        "words",
        "--target",
        "3",
        "--independence",
        "0.1",
        "--compatible",
        "--learn",
        "--runs",
        "3",
    ]
    found = run(*arguments, "--json").json
    assert (found["n_hypotheses"], found["index"]["lower"]) == (4, "1/2")
    assert found["learners"]["splitting"]["n_labels"] == 2
    assert run(*arguments).out.count("3 of 3") == 4


def test_a_vacuous_case_says_so(run, file, tmp_path):
    outcome = run("split", file("0,0\n0,1\n"), "--epsilon", 0.5, "--plot", tmp_path / "a.png")
    assert (outcome.status, "vacuous" in outcome.out) == (0, True)
    assert "nothing was plotted" in outcome.err


def test_long_lists_are_cut_short(run):
    assert "and 16 more" in run("split", "intervals", "--size", 24, "--epsilon", "1/48").out


def test_the_plot_holds_the_curve_and_names_stay_text(run, tmp_path):
    path, plot = tmp_path / "$x_{$.csv", tmp_path / "curve.SVG"
    path.write_text("\x1b[2J[red],0,0\nb,1,1\n")
    outcome = run("split", path, "--sample", 50, "--plot", plot)
    assert r"\x1b[2J[red] -- b" in outcome.out
    for text in ("$x_{$.csv", "the witness", "confidence band", "the index"):
        assert text in plot.read_text()


def test_a_file_needs_no_optional_package(file):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(sys.argv[2:])); "
        "from cotrain.cli import main; main(['split', sys.argv[1]])"
    )
    hidden = "pyarrow", "pandas", "sklearn", "openpyxl", "matplotlib"
    command = [sys.executable, "-c", program, file(BARE), *hidden]
    assert b"4 hypotheses by 3 points" in subprocess.check_output(command)


@pytest.mark.parametrize(
    "text",
    [
        BARE,
        NAMED,
        "\ufeff" + BARE.replace("\n", "\r\n"),
        BARE.replace("\n", "\r").strip(),
        BARE.replace(",", ", "),
        BARE.replace(",", "\t"),
        BARE.replace(",", "   "),
        BARE.replace("\n", ",,\n\n") + ",,,,\n",
        BARE.replace("-", "\N{MINUS SIGN}"),
        "sep=;\nMy class\n\n" + NAMED.replace(",", ";"),
        "0,0;0,0;0,0\n1,0;0,0;-1,0\n1,0;1,0;0,0\n1,0;1,0;1,0\n",
        "FALSE,FALSE,FALSE\nTRUE,FALSE,-1\ntrue,true,false\n1,1,1\n",
        "a,0,0,0\nb,1,0,-1\nc,1,1,0\nd,1,1,1\n",
        "hypothesis,00,01,10\n1,0,0,0\n2,1,0,-1\n3,1,1,0\n4,1,1,1\n",
        '"","V1","V2","V3"\n"1",0,0,0\n"2",1,0,-1\n"3",1,1,0\n"4",1,1,1\n',
        "# saved by NumPy\n" + "\n".join(" ".join(f"{y:.18e}" for y in h) for h in OUTPUTS),
        pd.DataFrame(OUTPUTS).to_csv(),
        pd.DataFrame(OUTPUTS, dtype=float).to_csv(index=False),
        pd.DataFrame(OUTPUTS).assign(Name=list("abcd")).to_csv(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(file, text):
    assert read_table(file(text), "utf-8-sig").outputs.tolist() == OUTPUTS


@pytest.mark.parametrize(
    "text",
    [
        BARE + "weight,1,1,2",
        "Weights,25%,25%,50%\n" + BARE,
        NAMED + "probability,1/4,0.25,.5",
        NAMED.replace(",", ";") + "weight;0,125;0,125;0,25",
    ],
)
def test_weights_read_the_same_however_they_are_spelt(file, text):
    assert [4 * weight for weight in read_table(file(text), "utf-8").weights] == [1, 1, 2]


def test_a_header_that_numbers_two_points_is_no_hypothesis(file):
    text = pd.DataFrame([[0, 0], [1, 0]], index=["a", "b"]).to_csv(index_label="name")
    assert read_table(file(text), "utf-8").names == ("a", "b")


def test_a_target_whose_name_two_rows_share_is_refused(run, file):
    assert "names several rows" in run("split", file("a,0,0\na,1,0\n"), "--target", "a").err


def test_another_encoding_is_asked_for_and_then_read(run, file):
    assert run("split", file(NAMED, "utf-16"), "--json").json["n_hypotheses"] == 4
    path = file(NAMED.replace("all", "café"), "cp1252")
    assert "--encoding" in run("split", path).err
    assert run("split", path, "--encoding", "cp1252", "--json").json["n_hypotheses"] == 4


def test_a_file_of_minus_one_and_one_must_say_what_its_minus_one_means(run, file):
    path = file("-1,-1\n1,-1\n-1,1\n")
    refused = run("split", path)
    assert (refused.status, refused.out, "add --signs" in refused.err) == (2, "", True)
    assert run("split", path, "--signs", "--json").json["index"]["upper"] == "1/2"
    assert run("split", path, "--no-signs", "--json").json["index"]["upper"] == "1"


def test_the_bound_on_labels_stands_beside_the_labels_measured(run):
    arguments = "split", "--size", 16, "--learn", "--runs", 3
    found = run(*arguments, "--json").json
    assert found["label_bound"]["n_labels"] == 3 * (int(2 * np.log(17 * 16 / 2)) + 1) == 30
    (line,) = (line for line in run(*arguments).out.splitlines() if line.startswith("splitting"))
    assert float(line.split()[1]) <= int(line.split()[-1]) == 30
    assert "Label bound  none" in run("split", "--tau", "1/2").out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no hypothesis"),
        ("name,p,q\n", "found no hypothesis"),
        ("NaN,0,0\n" + BARE, "line 1, column 1 holds 'NaN'"),
        (",0,0\n" + BARE, "line 1, column 1 holds ''"),
        ("0,2,0\n" + BARE, "line 1, column 2 holds '2'"),
        ("0.25,0.25,0.5\n" + BARE, "starts with 'weight'"),
        (NAMED + "total,3,2,0\n", "line 6, column 2 holds '3'"),
        (BARE + "1,1\n", "line 5 has 2 outputs where those above have 3"),
        (BARE + "weight,1,1\n", "one number for each of the 3 points"),
        (BARE + "weight,1,-1,1\n", "line 5, column 3 holds '-1' where a weight"),
        (BARE + "weight,1,1e999,1/0\n", "column 3 holds '1e999' where a weight"),
        (BARE + 'weight,1,"1,234",1\n', "may mean thousands"),
        (BARE + "weight,1,1,1\n" * 2, "weights a second time"),
        (BARE + '"' + "1" * 140_000, "line 5"),
        ("name,p,q,r\nfirst,NA,NA,NA\nlast,1,0,0\n", "line 2, column 2 holds 'NA'"),
        ("p,q,r\nNA,NA,NA\n" + BARE, "line 2, column 1 holds 'NA'"),
        (",p,q,r\nfirst,,,\nlast,1,0,0\n", "line 2 has a name and no outputs"),
    ],
    ids=range(17),
)
def test_a_bad_file_gets_one_line_with_the_place(run, file, text, message):
    outcome = run("split", file(text))
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_an_oversized_file_is_refused_before_it_is_all_read(file, monkeypatch):
    monkeypatch.setattr(_table, "MAX_ENTRIES", 9)
    with pytest.raises(ValueError, match="4 hypotheses by 3 points"):
        _split_file.read_table(file(BARE * 100), "utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("threshold", "neither a file nor a built-in class"),
        ("--epsilon 2", "--epsilon must lie in [0, 1)"),
        ("--epsilon 0", "needs a --tau"),
        ("--tau half", "--tau must be a finite number"),
        ("--size 100000", "67,108,864 entries"),
        ("--positive 2", "for the class two-sided"),
        ("--signs", "is for a file"),
        ("--method best", "method must be one of"),
        ("--edges 0:2", "like 0-2,1-4"),
        ("--edges 0-9", "from 0 to 8, got 9"),
        ("--edges theorem1", "needs the class monotone"),
        ("--independence 1", "needs --target"),
        ("--target 9", "row number below 9"),
        ("two-sided --target 1", "says -1 of some points"),
        ("--plot curve.csv", "must end in .png"),
        ("--plot no/such/curve.png", "folder does not exist"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, message):
    outcome = run("split", *arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_a_solver_that_dies_gets_one_line_with_the_way_round(run, monkeypatch, tmp_path):
    (tmp_path / "dies.py").write_text("raise SystemExit(9)")
    monkeypatch.setattr(_solver, "__file__", str(tmp_path / "dies.py"))
    monkeypatch.setattr(_solver, "_NONZEROS_IN_PROCESS", 0)
    outcome = run("split", "monotone", "--tau", "3/16", "--time-limit", 600)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "status 9. Use method='search'" in outcome.err


def test_a_workbook_is_refused_with_a_remedy_that_works(run, tmp_path):
    pd.DataFrame([[0, 1], [1, 0]]).to_excel(tmp_path / "h.xlsx")
    assert "save it as CSV" in run("split", tmp_path / "h.xlsx").err
