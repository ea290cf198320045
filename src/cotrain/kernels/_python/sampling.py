"""Samplers: uniform and normal numbers, and two views of points on a sphere.

Each fills the arrays that it is given with block number `block` of the stream named by `key`.
"""

import math

from cotrain.kernels._python.dot import dot
from cotrain.kernels._python.streams import Stream
from cotrain.kernels._types import Floats, Signs, Words


def fill_uniform(key: Words, block: int, out: Floats) -> None:
    """Fill ``out`` with numbers uniform on [0, 1)."""
    stream = Stream(key, block)
    out.flat[:] = [stream.uniform() for _ in range(out.size)]


def fill_gaussian(key: Words, block: int, out: Floats) -> None:
    """Fill ``out`` with standard normal numbers."""
    out.flat[:] = Stream(key, block).gaussians(out.size)


def fill_halfspaces(
    key: Words,
    block: int,
    target: Floats,
    margin: float,
    positive_rate: float,
    independence: float,
    rows1: Floats,
    rows2: Floats,
    labels: Signs,
    block_length: int = 0,
) -> None:
    """Draw labels, and for each two unit vectors on its side of ``target``, beyond the margin.

    The second vector is independent of the first with probability ``independence``, and otherwise
    a copy of it. With a ``block_length``, the next block of the stream begins after so many rows.
    """
    stream, w = Stream(key, block), target.tolist()
    for i in range(len(labels)):
        if i and block_length and i % block_length == 0:
            stream = Stream(key, block + i // block_length)
        labels[i] = label = 1 if stream.uniform() < positive_rate else -1
        rows1[i] = x = draw_point(stream, w, margin, label)
        rows2[i] = draw_point(stream, w, margin, label) if stream.uniform() < independence else x


def draw_point(stream: Stream, target: list[float], margin: float, label: int) -> list[float]:
    """Draw a unit vector on the side of ``target`` that the label names, beyond the margin."""
    while True:
        x = stream.gaussians(len(target))
        along, squared = dot(x, target), dot(x, x)
        if margin * margin * len(target) < 1.0:
            # A third of all directions or more clear so thin a margin: redraw the others. The
            # 1e-28 drops points so near the boundary that rounding could change their side.
            if along * along > (margin * margin + 1e-28) * squared:
                scale = math.copysign(1.0, along) * label / math.sqrt(squared)
                return [scale * value for value in x]
        elif (across := squared - along * along) > 1e-4 * squared:
            # Few directions clear a thick one, so keep only the part across the target.
            height = _draw_height(stream, len(target), margin)
            scale = math.sqrt((1.0 - height * height) / across)
            shift = label * height - scale * along
            return [scale * value + shift * w for value, w in zip(x, target, strict=True)]


def _draw_height(stream: Stream, dim: int, margin: float) -> float:
    """Draw by rejection from the density (1 - t^2)^((dim - 3) / 2) on [margin, 1]."""
    spread = 1.0 - margin * margin
    while True:
        height = math.sqrt(1.0 - spread * math.pow(stream.uniform(), 2.0 / (dim - 1)))
        if stream.uniform() * height < margin:
            return height
