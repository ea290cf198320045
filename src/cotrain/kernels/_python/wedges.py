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


def angle(target: Floats, normal: Floats) -> float:
    """Return the angle to a unit target, or -1 if the normal's length is not 1e-100 to 1e100."""
    return _Wedge(target.tolist(), 0.0, normal).theta


def integrate(dim: int, margin: float, theta: float, nodes: Floats, weights: Floats) -> float:
    """Integrate phi's density, scaled to a peak of 1, up to theta, by a rule for [0, 1]."""
    edge, most, total = math.asin(margin), 1.0 - margin * margin, 0.0
    for node, weight in zip(nodes.tolist(), weights.tolist(), strict=True):
        room = _room_at(margin, math.sin(edge + (theta - edge) * node))
        total += weight * _density(room / most, dim)
    return (theta - edge) * total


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
        self.margin, self.edge = margin, math.asin(margin)
        along = dot(self.normal, target)
        self.away, self.is_turned = add_multiple(times(target, along), -1.0, self.normal), False
        squared = dot(self.away, self.away)
        #: -1 if the normal has no direction that can be trusted.
        self.theta = -1.0
        if 1e-200 < squared + along * along < 1e200:
            self.theta = math.atan2(math.sqrt(squared), along)  # acos would lose digits near 0

    def open_to(self, theta: float) -> None:
        self.stop = max(min(theta, math.pi - self.edge), self.edge)
        self.peak = _room_at(self.margin, math.sin(min(self.stop, math.pi / 2)))

    def bound(self, area: float) -> float:
        """Return the mass that it would have if all of it had its highest density."""
        most = _density(self.peak / (1.0 - self.margin * self.margin), len(self.target))
        return (self.stop - self.edge) * most / area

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
        room, dim = _room_at(self.margin, math.sin(phi)), len(self.target)
        if room < self.peak and not stream.uniform() < _density(room / self.peak, dim):
            return None
        if not self.is_turned:
            self.turn(stream)
        # Outside the plane the point is a uniform direction's part there, shrunk to fit the room.
        g = stream.gaussians(dim)
        up, out = dot(g, self.target), dot(g, self.away)
        share = room / dot(g, g) if dim > 2 else 0.0
        radius = math.sqrt(1.0 - room + share * (up * up + out * out)) if dim > 2 else 1.0
        scale = math.sqrt(share)
        point = times(self.target, radius * math.sin(phi) - scale * up)
        point = add_multiple(point, side * radius * math.cos(phi) - scale * out, self.away)
        return add_multiple(point, scale, g)


def _room_at(margin: float, sine: float) -> float:
    """Return the most squared length outside the plane that still clears the margin."""
    return max(1.0 - (margin / sine) * (margin / sine), 0.0) if margin else 1.0


def _density(room: float, dim: int) -> float:
    """Raise it to the power (dim - 2) / 2, by squaring."""
    product, exponent = math.sqrt(room) if dim & 1 else 1.0, dim // 2 - 1
    while exponent:
        if exponent & 1:
            product *= room
        room, exponent = room * room, exponent >> 1
    return product


def _without(x: Vector, unit: Vector) -> Vector:
    return add_multiple(x, -dot(x, unit), unit)
