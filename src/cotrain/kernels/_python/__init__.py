"""The pure-Python baseline: a twin of each kernel, in plain loops, that gives the same bits.

The twins state the kernels' contracts, and are the tests' oracle and the benchmarks' yardstick.
"""
