"""The inner loops, and the choice between their builds.

Each kernel is compiled for several instruction sets and has a reference in plain Python. All give
the same bits, so the choice changes the speed of a run and nothing else. The default is the fastest
build that the processor can run, or the one that the variable ``COTRAIN_KERNELS`` names.
"""

from cotrain.kernels._dispatch import active, available, use
from cotrain.kernels._threads import threads

__all__ = ["active", "available", "threads", "use"]
