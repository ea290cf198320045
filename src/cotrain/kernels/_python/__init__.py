"""The Python reference of each kernel: plain loops that give the same bits.

The references state the kernels' contracts and types, are the tests' oracle, and are the
benchmarks' pure-Python baseline.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cotrain.kernels._python import belief as belief
    from cotrain.kernels._python import boolean as boolean
    from cotrain.kernels._python import cells as cells
    from cotrain.kernels._python import center as center
    from cotrain.kernels._python import forster as forster
    from cotrain.kernels._python import halving as halving
    from cotrain.kernels._python import intervals as intervals
    from cotrain.kernels._python import linear as linear
    from cotrain.kernels._python import pool as pool
    from cotrain.kernels._python import promise as promise
    from cotrain.kernels._python import rounds as rounds
    from cotrain.kernels._python import sampling as sampling
    from cotrain.kernels._python import slices as slices
    from cotrain.kernels._python import softmax as softmax
    from cotrain.kernels._python import splitting as splitting
    from cotrain.kernels._python import terms as terms
    from cotrain.kernels._python import wedges as wedges
