import numpy as np
from numpy.typing import NDArray

def agreement_matrix(
    first: NDArray[np.uint64], second: NDArray[np.uint64], planes: NDArray[np.uint64]
) -> NDArray[np.int64]: ...
def edge_agreements(
    bits: NDArray[np.uint64], edges: NDArray[np.int64], planes: NDArray[np.uint64]
) -> NDArray[np.int64]: ...
def count_survivors(bits: NDArray[np.uint64], edges: NDArray[np.int64]) -> NDArray[np.int64]: ...
def count_inner_pairs(
    adjacency: NDArray[np.uint64], subsets: NDArray[np.uint64]
) -> NDArray[np.int64]: ...
def score_toggles(
    bits: NDArray[np.uint64],
    edges: NDArray[np.int64],
    steps: NDArray[np.int64],
    survivors: NDArray[np.int64],
    weights: NDArray[np.int64],
    n_edges: int,
    needed: int,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
def sample_disjunctions(
    covers: NDArray[np.uint8], orders: NDArray[np.int64], coins: NDArray[np.uint8]
) -> NDArray[np.uint8]: ...
