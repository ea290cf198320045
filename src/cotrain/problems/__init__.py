"""Two-view problems with a known target, for `cotrain.simulate`.

Any object with ``sample(n, seed)`` can take their place: see `Sampler`.
"""

from cotrain._data.hypothesis import Hypothesis
from cotrain.problems._base import Sampler
from cotrain.problems._blocks import Blocks
from cotrain.problems._boolean import Boolean
from cotrain.problems._finite import Finite
from cotrain.problems._halfspaces import Halfspaces
from cotrain.problems._hard_halfspaces import HardHalfspaces
from cotrain.problems._intervals import Intervals, Thresholds
from cotrain.problems._paired import Paired
from cotrain.problems._rectangles import Rectangles
from cotrain.problems._shared_feature import SharedFeature
from cotrain.problems._unequal import UnequalViews
from cotrain.problems._user import Disagreements

__all__ = [
    "Blocks",
    "Boolean",
    "Disagreements",
    "Finite",
    "Halfspaces",
    "HardHalfspaces",
    "Hypothesis",
    "Intervals",
    "Paired",
    "Rectangles",
    "Sampler",
    "SharedFeature",
    "Thresholds",
    "UnequalViews",
]
