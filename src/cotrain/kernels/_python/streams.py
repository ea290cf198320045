"""Random numbers for the samplers. ``cext/streams.pxd`` explains the design."""

import math
from collections.abc import Iterator
from itertools import islice

from cotrain.kernels._types import Words

_N_LANES = 8
_POOL_SIZE, _FEW_UNIFORMS, _FEW_GAUSSIANS = 256, 16, 64
_MASK = 2**64 - 1


class Stream:
    """The numbers of one block of a keyed stream. A short one makes fewer at a time."""

    def __init__(self, key: Words, block: int, is_short: bool = False) -> None:
        salts = [_scramble(block * _N_LANES + lane & _MASK) for lane in range(_N_LANES)]
        self._lanes = [sfc64(*(_scramble(word ^ salt) for word in key.tolist())) for salt in salts]
        self._uniforms = self._make_uniforms(_FEW_UNIFORMS if is_short else _POOL_SIZE)
        self._gaussians = self._make_gaussians(_FEW_GAUSSIANS if is_short else _POOL_SIZE)

    def uniform(self) -> float:
        """Take the next number on [0, 1)."""
        return next(self._uniforms)

    def gaussians(self, n: int) -> list[float]:
        """Take the next ``n`` standard normal numbers."""
        return list(islice(self._gaussians, n))

    def words(self, n: int) -> list[int]:
        """Take the generators' next ``n`` words, a multiple of eight."""
        return [next(lane) for _ in range(n // _N_LANES) for lane in self._lanes]

    def _make_uniforms(self, n: int) -> Iterator[float]:
        while True:
            yield from map(_unit, self.words(n))

    def _make_gaussians(self, n: int) -> Iterator[float]:
        while True:
            words = self.words(n)
            pairs = map(box_muller, words[: n // 2], words[n // 2 :])
            for coordinates in zip(*pairs, strict=True):
                yield from coordinates


def sfc64(a: int, b: int, c: int) -> Iterator[int]:
    """Yield the words of one SFC64 generator, after the customary twelve are discarded."""
    counter = 1
    while True:
        word = (a + b + counter) & _MASK
        a, b, c = b ^ (b >> 11), (c + (c << 3)) & _MASK, ((c << 24 | c >> 40) + word) & _MASK
        if counter > 12:
            yield word
        counter += 1


def box_muller(radius_word: int, angle_word: int) -> tuple[float, float]:
    """Turn two random words into two independent standard normal numbers."""
    radius = math.sqrt(-2.0 * _log_unit(1.0 - _unit(radius_word)))
    angle = (_unit(angle_word) - 0.5) * (math.pi / 2)
    z = angle * angle
    sine = 1 / 362880 + z * (-1 / 39916800 + z * (1 / 6227020800))
    sine = angle * (1.0 + z * (-1 / 6 + z * (1 / 120 + z * (-1 / 5040 + z * sine))))
    cosine = 1 / 40320 + z * (-1 / 3628800 + z * (1 / 479001600 - z * 1.147e-11))
    cosine = 1.0 + z * (-0.5 + z * (1 / 24 + z * (-1 / 720 + z * cosine)))
    x, y = -radius * cosine if angle_word & 1 else radius * cosine, radius * sine
    return (y, x) if angle_word & 2 else (x, y)


def _scramble(z: int) -> int:
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9 & _MASK
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB & _MASK
    return z ^ (z >> 31)


def _unit(word: int) -> float:
    return (word >> 12) * 2.0**-52


def _log_unit(u: float) -> float:
    m, e = math.frexp(u)
    if m < math.sqrt(0.5):
        m, e = 2 * m, e - 1
    s = (m - 1.0) / (m + 1.0)
    z = s * s
    series = 2 / 11 + z * (2 / 13 + z * (2 / 15 + z * (2 / 17)))
    series = 2.0 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * (2 / 9 + z * series))))
    return e * 0.6931471805599453 + s * series
