"""Figures as files. They need no screen, and leave pyplot's state alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cotrain._checks import require
from cotrain._files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUFFIXES = ".png", ".pdf", ".svg"


def check_figure(path: Path) -> None:
    """Raise before a long run what would keep its figure from being written."""
    require("matplotlib", "plot")
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"a figure's name must end in {', '.join(_SUFFIXES)}, got {path}")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")


@contextmanager
def figure_file(path: Path, n_panels: int = 1) -> Iterator[list["Axes"]]:
    """Yield axes side by side, and write them at the end of the block."""
    make = require("matplotlib.figure", "plot").Figure
    figure = make(figsize=(1.2 + 5.2 * n_panels, 4.2), layout="constrained")
    yield list(figure.subplots(1, n_panels, squeeze=False)[0])
    n_entries = max(len(ax.get_legend_handles_labels()[1]) for ax in figure.axes)
    figure.set_figheight(4.2 + 0.1 * n_entries)  # room for a long legend beneath
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=110)
