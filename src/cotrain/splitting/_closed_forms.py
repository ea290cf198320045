"""Distances between disjunctions of too many variables to list."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from cotrain._data.checks import as_count, as_flag

_MAX_VARIABLES = 2**16


def monotone_distance(g: Iterable[int], h: Iterable[int]) -> Fraction:
    """Return the distance between two monotone disjunctions under the uniform distribution.

    This is the paper's Lemma 1.

    Parameters
    ----------
    g, h : iterable of int
        The variables of each disjunction, numbered from 0 to 65,535.

    Examples
    --------
    >>> monotone_distance({0, 1}, {1, 2, 999})
    Fraction(1, 4)
    """
    g, h = _variables("g", g, _MAX_VARIABLES), _variables("h", h, _MAX_VARIABLES)
    return Fraction(1, 2 ** len(g)) + Fraction(1, 2 ** len(h)) - Fraction(2, 2 ** len(g | h))


@dataclass(frozen=True)
class TwoSidedSupport:
    """The measurements of `two_sided_disjunctions` in closed form, for up to 65,536 variables.

    Its methods take sets of variables where those of a table take row numbers.

    Parameters
    ----------
    n_variables, n_positive : int
        The paper's n and k, with 0 < k < n. The positive variables come first.
    include_empty : bool, default True
        Whether the empty point, labelled 0, is in the support.

    Examples
    --------
    >>> support = TwoSidedSupport(5, 3)
    >>> support.n_points, support.distance({0, 1, 3}, {0, 3, 4})
    (11, Fraction(7, 11))
    >>> float(TwoSidedSupport(200, 100).unlabeled_error({0}))
    0.25
    """

    __module__ = "cotrain.splitting"

    n_variables: int
    n_positive: int
    include_empty: bool = True

    def __post_init__(self) -> None:
        # NumPy's integers would overflow in the powers of two.
        n_variables = as_count("n_variables", self.n_variables, 2, _MAX_VARIABLES)
        n_positive = as_count("n_positive", self.n_positive, 1, n_variables - 1)
        object.__setattr__(self, "n_variables", n_variables)
        object.__setattr__(self, "n_positive", n_positive)
        as_flag("include_empty", self.include_empty)

    @property
    def n_points(self) -> int:
        """The size of the support."""
        return self._count_points([self.n_positive, self.n_variables - self.n_positive])

    def distance(self, g: Iterable[int], h: Iterable[int]) -> Fraction:
        """Return the probability that `g` and `h` do not both say 0 or both say 1 (Lemma 2)."""
        sizes = [size for both, *_, neither in self._regions(g, h) for size in (both, neither)]
        return 1 - Fraction(self._count_points(sizes), self.n_points)

    def unlabeled_error(self, h: Iterable[int]) -> Fraction:
        """Return the probability of a point with which `h` is incompatible."""
        variables = _variables("h", h, self.n_variables)
        return self.distance(variables, variables)

    def shared_error(self, g: Iterable[int], h: Iterable[int]) -> Fraction:
        """Return the probability of a point with which `g` and `h` are both incompatible.

        The paper's count lacks the second term, the points that have no variable outside both.
        """
        count = 0
        for sizes in self._regions(g, h):
            both, only_g, only_h, neither = (2**size for size in sizes)
            count += (neither - 1) * (both * only_g * only_h - only_g - only_h + 1)
            count += both * (only_g - 1) * (only_h - 1)
        return Fraction(count, self.n_points)

    def cuts(self, h: Iterable[int]) -> tuple[bool, bool]:
        """Tell whether `h` holds some but not all positive variables, and likewise negative ones.

        Grouped by this, the class has a locality of at least 1/2. The paper's groups do not.
        """
        positive, negative = (
            bool(inside and outside) for _, inside, _, outside in self._regions(h, ())
        )
        return positive, negative

    def _count_points(self, sizes: list[int]) -> int:
        """Count the points that lie within any one of some disjoint sets of variables."""
        return sum((1 << size) - 1 for size in sizes) + int(self.include_empty)

    def _regions(self, g: Iterable[int], h: Iterable[int]) -> list[tuple[int, int, int, int]]:
        """Count each block's variables that are in both, in `g` only, in `h` only, in neither."""
        g, h = _variables("g", g, self.n_variables), _variables("h", h, self.n_variables)
        regions = []
        for block in (range(self.n_positive), range(self.n_positive, self.n_variables)):
            both, only_g, only_h = (sum(v in block for v in part) for part in (g & h, g - h, h - g))
            regions.append((both, only_g, only_h, len(block) - both - only_g - only_h))
        return regions


def _variables(name: str, variables: Iterable[int], n_variables: int) -> frozenset[int]:
    if not isinstance(variables, Iterable):
        raise TypeError(f"{name} must be a set of variables such as {{0, 2}}, got {variables!r}")
    return frozenset(as_count(f"a variable of {name}", v, 0, n_variables - 1) for v in variables)
