"""The options of a run, which simulate and sweep take from the catalogue of scenarios."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias, TypeVar

import typer

from cotrain.experiments._scenario import Option
from cotrain.experiments._scenarios import CATALOGUE
from cotrain.experiments._setting import COMMON

Command = TypeVar("Command", bound=Callable[..., None])

ProblemName: TypeAlias = Annotated[
    str,
    typer.Argument(metavar="PROBLEM", help=f"One of {', '.join(CATALOGUE)}.", show_default=False),
]
LEARNER = typer.Option(
    "--learner",
    metavar="NAME",
    help="A learner, an algorithm or a baseline; 'cotrain simulate --list' shows each problem's.",
)
ORACLE = "stopped by an oracle that knows the true error, which no user has"


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def run_options(*, repeatable: bool) -> Callable[[Command], Command]:
    """Give a command an option for each parameter of a run, in place of its ``**parameters``."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=_annotation(name, option, note, repeatable),
            )
            for name, (option, note) in _all_options().items()
        ]
        # Typer reads both of these.
        vars(command)["__signature__"] = inspect.Signature([*own, *added])
        command.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
        return command

    return decorate


def given(parameters: dict[str, Any]) -> dict[str, Any]:
    """Keep the options that were typed."""
    return {name: value for name, value in parameters.items() if value not in (None, [], ())}


def _all_options() -> dict[str, tuple[Option, str]]:
    """Return each option, with its default or the problems that take it."""
    options = {
        name: (option, f" [default: {option.default:g}]" if option.default else "")
        for name, option in COMMON.items()
    }
    takers: dict[str, dict[str, Option]] = {}
    for problem, scenario in CATALOGUE.items():
        for offered in (scenario.options, *(each.options for each in scenario.methods.values())):
            for name, option in offered.items():
                takers.setdefault(name, {})[problem] = option
    for name, by_problem in takers.items():
        helps: dict[str, list[str]] = {}
        for problem, option in by_problem.items():
            helps.setdefault(option.help, []).append(problem)
        note = " ".join(f"{text} [{', '.join(problems)}]" for text, problems in helps.items())
        options[name] = Option(None, "", option.kind), note
    return options


def _annotation(name: str, option: Option, note: str, repeatable: bool) -> Any:
    kind, help = option.kind, option.help + note
    if kind is bool:
        info = typer.Option(f"{flag(name)}/{flag('no_' + name)}", help=help, show_default=False)
    elif kind is int:
        info = typer.Option(flag(name), help=help, metavar="N", parser=_whole_number)
    else:
        info = typer.Option(flag(name), help=help, metavar="X" if kind is float else "NAME")
    return Annotated[(list[kind] if repeatable else kind) | None, info]  # type: ignore[valid-type]


def _whole_number(text: str) -> int | float:
    """Read 1e6 too. Whether it is whole is checked with its range."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a number") from None
