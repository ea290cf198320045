import os
import subprocess
import sys

import numpy as np
import pytest

import cotrain
from cotrain.cli import _COMMANDS
from cotrain.cli._options import split_names
from cotrain.kernels import _dispatch


@pytest.mark.parametrize("command", _COMMANDS)
def test_each_command_has_help_with_an_example(run, command):
    outcome = run(command, "--help")
    assert outcome.status == 0
    assert f"cotrain {command}" in outcome.out.partition("Example")[2]


def test_no_arguments_list_the_commands(run):
    assert all(command in run().out for command in _COMMANDS)


def test_the_version(run):
    assert run("--version").out == f"cotrain {cotrain.__version__}\n"


@pytest.mark.parametrize(
    "arguments", [["simulte"], ["bench", "--fast"], ["simulate", "--epsilon", "\x1b[2J\nx"]]
)
def test_a_mistake_gets_one_plain_line_and_status_2(run, arguments):
    outcome = run(*arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert outcome.err.strip().isprintable()


def test_bench_times_three_contenders(run):
    figures = run("bench", "--quick", "--json").json
    assert figures["kernels"] == cotrain.kernels.active()
    assert len(figures["results"]) == 3
    assert len(figures["jobs"]) == 5
    for result in figures["results"]:
        assert min(result["native_ns"], result["python_ns"], result["numpy_ns"]) > 0


def version_into(output, unbuffered=""):
    return subprocess.run(
        [sys.executable, "-m", "cotrain", "--version"],
        stdout=output,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
    )


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe raises another error there")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_a_command_quietly(unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        ended = version_into(pipe, unbuffered)
    assert (ended.returncode, ended.stderr) == (1, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_gets_one_line():
    with open("/dev/full", "wb") as full:
        ended = version_into(full)
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    "bug",
    [
        lambda: split_names("--text", 3),
        lambda: np.ones(2) + np.ones(3),
        lambda: np.stack([]),
        lambda: _dispatch.build.center.fit_shares(np.ones((2, 2)), np.ones(3)),
    ],
    ids=["an operation of ours", "an operation elsewhere", "a library's raise", "a kernel's check"],
)
def test_a_bug_of_ours_is_not_dressed_as_a_mistake_of_the_user(run, monkeypatch, bug):
    monkeypatch.setattr("cotrain.cli._app", lambda _: lambda *_, **__: bug())
    with pytest.raises((TypeError, ValueError)):
        run("simulate")


def test_running_out_of_memory_gets_one_line(run, monkeypatch):
    def fail(*_, **__):
        raise MemoryError("Unable to allocate 9 TiB")

    monkeypatch.setattr("cotrain.cli._app", lambda _: fail)
    outcome = run("simulate")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "out of memory (Unable to allocate 9 TiB)" in outcome.err
