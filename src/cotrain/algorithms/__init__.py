"""The algorithms. Each is exported by `cotrain` too."""

from cotrain.algorithms._reduction import Reduction

__all__ = [
    "Reduction",
]
