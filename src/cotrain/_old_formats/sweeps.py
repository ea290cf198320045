"""The sweep records of releases 0.1 and 0.2.

Those releases had other defaults, and knew a user's code by its name alone. Release 0.1 also had
no columns for noise.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

RELEASES = "0.1.0", "0.2.0"

_DEFAULTS: dict[str, dict[str, Any]] = {
    "halfspaces": {"margin": 0.05},
    "hard-halfspaces": {"kind": "subspaces"},
    "thresholds": {"positive_rate": 0.3},
    "decision-lists": {"size": 6},
    "dnf": {"size": 2},
}


def earlier_defaults(
    file: Any, name: str, problem: Any, axes: Mapping[str, Any], notify: Callable[[str], object]
) -> dict[str, Any]:
    """Return the old defaults that this problem's records used, so that its sweep goes on."""
    is_old = [
        version in RELEASES and called == name
        for version, called in zip(file.column("version"), file.column("problem"), strict=True)
    ]
    candidates = {
        "skip_ahead": False,
        **(_DEFAULTS.get(problem, {}) if isinstance(problem, str) else {}),
    }
    defaults = {
        option: value
        for option, value in candidates.items()
        if option not in axes
        and any(
            old and _spells(cell, value)
            for old, cell in zip(is_old, file.column(option), strict=True)
        )
    }
    if defaults:
        kept = " and ".join(f"{option} {value}" for option, value in defaults.items())
        notify(f"it was begun by an earlier release, so this sweep keeps its default of {kept}")
    return defaults


def add_digests(file: Any, runs: Iterable[Any], notify: Callable[[str], object]) -> None:
    """Take old records of a user's code to be of the code as it is now, and notice later edits."""
    renamed = {
        old: (run.name, run.code_digest)
        for run in runs
        if run.code_digest and run.name not in file.outcomes
        if (old := run.setting.run_name(run.seed, None)) in file.outcomes
        if file.outcomes[old]["version"] in RELEASES
    }
    if renamed:
        file.rename(renamed)
        notify(
            f"{len(renamed):,} records of your own code are from a release that could not tell "
            "whether it has changed; if it has, use another file"
        )


def add_noise(runs: Iterable[dict[str, Any]]) -> None:
    """Say of the records of release 0.1 that no label was flipped."""
    for run in runs:
        if run.get("true_noise") is None:
            run.update(true_noise=0.0, noise=0.0 if run.get("noise") is None else run["noise"])


def _spells(cell: str, value: Any) -> bool:
    """Say whether a cell holds this value, as we or a spreadsheet would write it."""
    return cell.lower() in (str(value).lower(), f"{value}.0")
