"""Synthetic two-view problems with a known target, for `cotrain.simulate`.

Any object with ``sample(n, seed)`` can take their place: see `Sampler`.
"""

from cotrain.problems._base import Sampler
from cotrain.problems._halfspaces import Halfspaces

__all__ = [
    "Halfspaces",
    "Sampler",
]
