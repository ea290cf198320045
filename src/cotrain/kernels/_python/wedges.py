"""Where a halfspace is wrong on the sphere: draws from that wedge, and the wait for the next one.

All is said of the positive class, the unit vectors whose product with the target is at least the
margin; the negative one is its mirror image. Take polar coordinates (r, phi) in the plane of the
two normals, with the target's score r sin(phi). A halfspace at angle theta from the target is wrong
where phi < theta. On the whole sphere phi is uniform, and Pr(r > t) = (1 - t^2)^((dim - 2) / 2). So
the margin leaves phi a density in proportion to that tail at t = margin / sin(phi).
"""

import math

from cotrain.kernels._python.dot import dot
from cotrain.kernels._python.factor import Vector, add_multiple, times
from cotrain.kernels._python.law import Law, Wait, count_failures
from cotrain.kernels._python.sampling import draw_point
from cotrain.kernels._python.streams import Stream
from cotrain.kernels._types import Floats, Words

#: A wait draws about this many numbers at most, so that Ctrl-C is heard.
_VALUES_PER_WAIT = 2**22


def fill(key: Words, target: Floats, margin: float, normal: Floats, out: Floats) -> None:
    """Fill the rows of ``out`` with uniform draws from the wedge of this normal."""
    stream, wedge = Stream(key, 0), _Wedge(target.tolist(), margin, normal)
    if wedge.theta < 0:
        raise ValueError("a wedge needs a finite normal that is not 0")
    wedge.open_to(wedge.theta)
    for i in range(len(out)):
        while (point := wedge.try_point(stream, 1.0)) is None:
            pass
        out[i] = point


class Halfspaces(Law):
    """The law of two views of the sphere, for halfspaces through the origin.

    It thins, so no wedge's mass is needed: rows are tried at a rate that bounds the chance of a
    mistake, and each that is turned down is one more row that both views get right. ``area`` is
    the integral of phi's density, scaled to a peak of 1. Where the bound reaches 1, every row is
    drawn. A pair that is nearer the negated target is mirrored, which leaves its disagreements as
    they are and makes its mistakes rare.
    """

    shape = "halfspace"

    def __init__(
        self, target: Floats, margin: float, area: float, positive_rate: float, independence: float
    ) -> None:
        self._target, self._margin, self._area = target.tolist(), margin, area
        self._positive_rate, self._independence = positive_rate, independence

    def aim(self, first: Floats, second: Floats) -> None:
        self._wedges = [_Wedge(self._target, self._margin, normal) for normal in (first, second)]
        theta1, theta2 = (wedge.theta for wedge in self._wedges)
        self._is_mirrored, self._rate = theta1 + theta2 > math.pi, 1.0
        if theta1 >= 0 and theta2 >= 0:
            for wedge in self._wedges:
                wedge.open_to(math.pi - wedge.theta if self._is_mirrored else wedge.theta)
            self._first_rate = self._wedges[0].bound(self._area)
            self._rate = self._first_rate + self._wedges[1].bound(self._area)

    def wait(self, stream: Stream, n_rows: int) -> Wait:
        rate, n_agreed, n_seen, n_positive, row = self._rate, 0, 0, 0, None
        for _ in range(_VALUES_PER_WAIT // len(self._target) + 1):
            n_agreed += count_failures(rate, stream.uniform(), n_rows - n_agreed)
            if n_agreed == n_rows:
                break
            view = rate < 1 and stream.uniform() * rate >= self._first_rate
            if tried := self._try_row(stream, view):
                x1, x2, label = tried
                right1 = (dot(x1, self._wedges[0].normal) > 0) == (label > 0)
                right2 = (dot(x2, self._wedges[1].normal) > 0) == (label > 0)
                # A row that lies in both wedges counts only when the first one gives it.
                if not (view and right1 == self._is_mirrored):
                    if right1 != right2:
                        row = tried
                        break
                    n_seen, n_positive = n_seen + 1, n_positive + (right1 == (label > 0))
            n_agreed += 1
        share = 1.0 - self._positive_rate if self._is_mirrored else self._positive_rate
        return Wait(n_agreed, n_positive, n_agreed - n_seen, share, row)

    def _try_row(self, stream: Stream, view: int) -> tuple[Vector, Vector, int] | None:
        """Draw a row whose view lies in its wedge, or turn it down."""
        x: Vector | None
        if self._rate < 1:
            x = self._wedges[view].try_point(stream, -1.0 if self._is_mirrored else 1.0)
        else:
            x = draw_point(stream, self._target, self._margin, 1)
        if x is None:
            return None
        is_fresh = stream.uniform() < self._independence
        other = draw_point(stream, self._target, self._margin, 1) if is_fresh else x
        label = 1 if stream.uniform() < self._positive_rate else -1
        x, other = times(x, label), times(other, label)
        return (other, x, label) if view else (x, other, label)


class _Wedge:
    def __init__(self, target: Vector, margin: float, normal: Floats) -> None:
        self.target, self.normal = target, normal[: len(target)].tolist()
        self.margin, self.edge, self.power = margin, math.asin(margin), (len(target) - 2) / 2
        along = dot(self.normal, target)
        self.away, self.is_turned = add_multiple(times(target, along), -1.0, self.normal), False
        squared = dot(self.away, self.away)
        #: -1 if the normal has no direction that can be trusted.
        self.theta = -1.0
        if 1e-200 < squared + along * along < 1e200:
            self.theta = math.atan2(math.sqrt(squared), along)  # acos would lose digits near 0

    def open_to(self, theta: float) -> None:
        self.stop = max(min(theta, math.pi - self.edge), self.edge)
        self.peak = self.room_at(min(self.stop, math.pi / 2))

    def room_at(self, phi: float) -> float:
        """Return the most squared length outside the plane that still clears the margin."""
        ratio = self.margin and self.margin / math.sin(phi)
        return max(1.0 - ratio * ratio, 0.0)

    def bound(self, area: float) -> float:
        """Return the mass that it would have if all of it had its highest density."""
        density = math.pow(self.peak / (1.0 - self.margin * self.margin), self.power)
        return (self.stop - self.edge) * density / area

    def turn(self, stream: Stream) -> None:
        """Find the direction across the target in which it lies. Opposite normals take any."""
        away = _without(self.away, self.target)
        while not dot(away, away) > 1e-300:
            away = _without(stream.gaussians(len(away)), self.target)
        unit = times(away, 1.0 / math.sqrt(dot(away, away)))
        self.away, self.is_turned = _without(unit, self.target), True

    def try_point(self, stream: Stream, side: float) -> Vector | None:
        """Draw from the bound, and keep the wedge's share. A side of -1 negates the normal."""
        phi = self.stop - (self.stop - self.edge) * stream.uniform()
        room = self.room_at(phi)
        if room < self.peak and not stream.uniform() < math.pow(room / self.peak, self.power):
            return None
        if not self.is_turned:
            self.turn(stream)
        across, scale, rest = 0.0, 0.0, [0.0, 0.0]
        if self.power:
            across = room * math.pow(stream.uniform(), 1.0 / self.power)
            while True:  # a vector that lies nearly in the plane would magnify rounding
                x = stream.gaussians(len(self.target))
                rest = _without(_without(x, self.target), self.away)
                if (squared := dot(rest, rest)) > 0.01 * dot(x, x):
                    break
            scale = math.sqrt(across / squared)
        radius = math.sqrt(1.0 - across)
        point = times(self.target, radius * math.sin(phi))
        point = add_multiple(point, side * radius * math.cos(phi), self.away)
        return add_multiple(point, scale, rest)


def _without(x: Vector, unit: Vector) -> Vector:
    return add_multiple(x, -dot(x, unit), unit)
