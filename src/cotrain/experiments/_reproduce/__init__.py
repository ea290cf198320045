"""Reproduce both papers: run each experiment, and set each claim beside what was measured."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cotrain import kernels
from cotrain._version import __version__
from cotrain.experiments._figures import check_figure
from cotrain.experiments._reproduce import (
    bounds,
    co_training,
    dependence,
    extensions,
    splitting_index,
    splitting_theorems,
)
from cotrain.experiments._reproduce.lab import RECORDS, RULE, Lab, Section
from cotrain.storage._files import replacing

REPORT = "report.md"

EXPERIMENTS: tuple[Callable[[Lab], Section], ...] = (
    co_training.labels_against_epsilon,
    bounds.lemma_2_3,
    co_training.what_the_cost_depends_on,
    bounds.table_1,
    bounds.labels_against_dimension,
    dependence.theorem_4_2,
    co_training.forster,
    co_training.contention_sampling,
    extensions.self_teaching,
    extensions.noise,
    co_training.false_promises,  # after those, since it judges all their certificates
    splitting_index.exact_claims,
    splitting_theorems.proposition_1,
    splitting_theorems.theorem_3,
    splitting_theorems.theorem_4,
    splitting_index.label_costs,
)

_TITLE = "# Two papers, reproduced"
_PREFACE = """
Every figure here was computed by `{command}`, with cotrain {version} on its
{kernels} kernels. The papers are Diakonikolas, Ma, Ren and Tzamos, *Fast Co-Training under Weak
Dependence via Stream-Based Active Learning* (2024), and Chen, *On the Splitting Index of
Disjunctions* (2014).

{records} holds the {n_runs:,} simulated runs. Counts are medians of {n_seeds} seeds unless stated,
and bands run from the 10% to the 90% quantile; around a share, they are 95% intervals.

{rule}
"""


def reproduce(
    folder: Path,
    quick: bool,
    jobs: int,
    progress: Callable[[int, int], object],
    notify: Callable[[str], object],
) -> list[Section]:
    """Write the figures, the records and the report. The runs already in the folder are kept."""
    check_figure(Path("figure.png"))
    _claim(folder)
    lab, sections = Lab(folder, quick, jobs, progress, notify), []
    for experiment in EXPERIMENTS:
        lab.figures = []
        sections.append(experiment(lab))
        sections[-1].figures = lab.figures
    with replacing(folder / REPORT) as scratch:
        scratch.write_text(_report(lab, sections), encoding="utf-8")
    return sections


def _claim(folder: Path) -> None:
    """Take an empty folder, or one that the report's title shows to be a reproduction's."""
    report = folder / REPORT
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        report.write_text(f"{_TITLE}\n\nUnfinished. Run the command again.\n", encoding="utf-8")
    elif not (report.is_file() and report.read_bytes().startswith(_TITLE.encode())):
        raise ValueError(f"{folder} holds other files; choose an empty or a new folder")


def _report(lab: Lab, sections: Sequence[Section]) -> str:
    lines = [
        _TITLE,
        _PREFACE.format(
            command="cotrain reproduce" + " --quick" * lab.quick,
            version=__version__,
            kernels=kernels.active(),
            records=RECORDS,
            n_runs=len(lab.records),
            n_seeds=lab.n_seeds,
            rule=RULE,
        ),
    ]
    for section in sections:
        lines += [f"## {section.title}", "", section.setup, ""]
        lines += ["| Claim | Measured | Test | Verdict |", "|---|---|---|---|"]
        lines += [
            f"| {found.claim} | {found.measured} | {found.test} | {found.verdict} |"
            for found in section.findings
        ]
        lines += ["", *(f"![{section.title}]({name})\n" for name in section.figures)]
    return "\n".join(lines)
