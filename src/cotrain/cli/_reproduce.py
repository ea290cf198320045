"""cotrain reproduce: both papers' claims beside what this machine measures."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cotrain.cli._output import JsonFlag, print_facts, print_json, printable
from cotrain.cli._sweep import Jobs, counting_runs, note


def reproduce(
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where to write. An earlier run is resumed.")
    ] = Path("reproduction"),
    quick: Annotated[bool, typer.Option("--quick", help="Fewer seeds, on smaller grids.")] = False,
    jobs: Jobs = -1,
    json: JsonFlag = False,
) -> None:
    """Measure the claims of both papers, and write figures, records and a report.

    Example: cotrain reproduce --quick --out reproduction
    """
    from cotrain.experiments import _reproduce

    with counting_runs() as progress:
        sections = _reproduce.reproduce(out, quick, jobs, progress, note)
    if json:
        print_json(
            [
                asdict(s) | {"findings": [asdict(f) | {"verdict": f.verdict} for f in s.findings]}
                for s in sections
            ]
        )
        return
    findings = [finding for section in sections for finding in section.findings]
    print_facts((finding.verdict, finding.claim) for finding in findings)
    print(f"\nThe measurements and figures are in {printable(out / _reproduce.REPORT)}")
