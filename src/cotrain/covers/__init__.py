"""Finite stand-ins for classes of hypotheses, for `cotrain.CoHalving` and `learners.Halving`.

`Thresholds`, `Intervals` and `Halfspaces2D` are built from unlabeled rows. `Finite` is a class of
your own. `Rectangles` and `Halfspaces` would be too large to list, and vote with a sample.
"""

from cotrain.covers._committees import Halfspaces, Rectangles
from cotrain.covers._finite import Finite
from cotrain.covers._line import Intervals, Thresholds
from cotrain.covers._plane import Halfspaces2D
from cotrain.learners._halving import Cover

__all__ = [
    "Cover",
    "Finite",
    "Halfspaces",
    "Halfspaces2D",
    "Intervals",
    "Rectangles",
    "Thresholds",
]
