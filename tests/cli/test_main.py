import pytest

import cotrain
from cotrain.cli import _COMMANDS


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
    for result in figures["results"]:
        assert min(result["native_ns"], result["python_ns"], result["numpy_ns"]) > 0
