"""A finite class of hypotheses with a distribution over its points."""

from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cotrain._data.checks import as_count, as_flag
from cotrain._data.types import Integers, Signs
from cotrain.splitting._bitsets import Bitsets, check_comparable
from cotrain.splitting._exact import Number, as_array, as_indices, as_proportion, as_weights
from cotrain.storage import stored

MAX_SIDE = 2**20
MAX_ENTRIES = 2**26


def check_size(n_hypotheses: int, n_points: int) -> None:
    """Refuse a table that is too large, before anything is allocated for it."""
    if max(n_hypotheses, n_points) > MAX_SIDE or n_hypotheses * n_points > MAX_ENTRIES:
        raise ValueError(
            f"a table may have {MAX_SIDE:,} hypotheses or points and {MAX_ENTRIES:,} entries; "
            f"this one has {n_hypotheses:,} hypotheses by {n_points:,} points. "
            "Use a smaller class, or a sample of the points"
        )


def may_be_signs(outputs: Signs) -> bool:
    """Say whether a table's -1 could as well be the negative label."""
    return bool(outputs.all() and outputs.min() < 0)


def _as_outputs(name: str, values: Any, allowed: tuple[int, ...]) -> Signs:
    if len(shape := getattr(values, "shape", ())) == 2:
        check_size(*shape)
    elif isinstance(values, Sequence) and values and hasattr(values[0], "__len__"):
        check_size(len(values), len(values[0]))
    array = values.toarray() if hasattr(values, "toarray") else as_array(name, values)
    if array.ndim != 2 or not array.size:
        raise ValueError(
            f"{name} must have a row for each hypothesis and a column for each point, "
            f"and at least one of each; got shape {array.shape}"
        )
    if array.dtype.kind == "O":
        # Comparing with pandas' missing value raises, so only numbers are compared.
        valid = np.vectorize(lambda entry: np.isscalar(entry) and entry in allowed, [bool])(array)
    else:
        valid = np.logical_or.reduce([array == output for output in allowed])
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; every entry must be one of {allowed}")
    if not valid.all():
        row, column = np.unravel_index(valid.argmin(), valid.shape)
        raise ValueError(
            f"every entry of {name} must be one of {allowed}, "
            f"got {array.item(row, column)!r} in row {row}, column {column}"
        )
    outputs: Signs = array.astype(np.int8, order="C")
    return outputs


@stored("HypothesisTable", outputs="_outputs", weights="_weights", names="_names")
class HypothesisTable:
    """What each of finitely many hypotheses says of each of finitely many points.

    A table never changes, and everything that it measures is an exact fraction.

    Parameters
    ----------
    outputs : array-like of shape (n_hypotheses, n_points)
        1 or 0, the label that a hypothesis gives a point, or -1 where it is incompatible with the
        point. At most 2**20 rows or columns, and 2**26 entries.
    weights : array-like of shape (n_points,), optional
        The points' probabilities, at any scale: counts, fractions, or floats. A float is read as
        the simple fraction that it stands for. By default the points are equally likely.
    names : iterable of str, optional
        What to call each hypothesis. By default, its row number.
    signs : bool, optional
        True if -1 is the negative label, as it is for the learners of a stream; False if it means
        incompatible. A table that has -1 and no 0 could be either, and needs this.

    Examples
    --------
    >>> table = HypothesisTable([[1, 1, 0], [1, 0, 0], [1, -1, 1]], weights=[2, 1, 1])
    >>> table.distance(0, 1)
    Fraction(1, 4)
    >>> table.unlabeled_error(2)
    Fraction(1, 4)
    """

    __module__ = "cotrain.splitting"

    _outputs: Signs
    _weights: Integers
    _names: tuple[str, ...]

    def __init__(
        self,
        outputs: ArrayLike,
        weights: ArrayLike | Sequence[Number] | None = None,
        *,
        names: Iterable[str] | None = None,
        signs: bool | None = None,
    ) -> None:
        self._outputs = _as_outputs("outputs", outputs, (1, 0, -1))
        if signs is None and may_be_signs(self._outputs):
            raise ValueError(
                "outputs has -1 and no 0; pass signs=True if -1 is the negative label, "
                "or signs=False if it means that a hypothesis is incompatible with the point"
            )
        if signs is not None and as_flag("signs", signs):
            self._outputs = self._outputs.clip(0)
        n_hypotheses, n_points = self._outputs.shape
        self._weights = as_weights(weights, n_points)
        self._bitsets = Bitsets.of(self._outputs, self._weights)
        self._names = tuple(map(str, range(n_hypotheses) if names is None else names))
        if len(self._names) != n_hypotheses:
            raise ValueError(
                f"names must name each of the {n_hypotheses} hypotheses, got {len(self._names)}"
            )

    def __repr__(self) -> str:
        return f"<HypothesisTable: {self.n_hypotheses} hypotheses by {self.n_points} points>"

    @property
    def n_hypotheses(self) -> int:
        """The number of rows."""
        return len(self._outputs)

    @property
    def n_points(self) -> int:
        """The number of columns."""
        return len(self._weights)

    @property
    def outputs(self) -> Signs:
        """The entries, read-only."""
        view = self._outputs.view()
        view.flags.writeable = False
        return view

    @property
    def weights(self) -> tuple[Fraction, ...]:
        """The probability of each point."""
        return tuple(map(self._mass, self._weights.tolist()))

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each hypothesis."""
        return self._names

    def distance(self, g: int, h: int) -> Fraction:
        """Return the probability that rows `g` and `h` do not both say 0 or both say 1.

        A row's distance from itself is its unlabeled error, which need not be 0.

        Examples
        --------
        >>> HypothesisTable([[1, 0, -1], [1, 1, -1]]).distance(0, 1)
        Fraction(2, 3)
        """
        edge = np.array([[self._row("g", g), self._row("h", h)]], dtype=np.int64)
        return self._mass(self._bitsets.lengths(edge)[0])

    def diameter(self) -> Fraction:
        """Return the greatest distance between two rows, or from a row to itself.

        Examples
        --------
        >>> HypothesisTable([[0, 0, 0], [1, 0, 0], [0, 0, 1]]).diameter()
        Fraction(2, 3)
        """
        check_comparable(self.n_hypotheses)
        return self._mass(self._bitsets.diameter())

    def unlabeled_error(self, h: int) -> Fraction:
        """Return the probability of a point with which row `h` is incompatible.

        Examples
        --------
        >>> HypothesisTable([[1, 0, -1]]).unlabeled_error(0)
        Fraction(1, 3)
        """
        return self.shared_error(self._row("h", h), h)

    def shared_error(self, g: int, h: int) -> Fraction:
        """Return the probability of a point with which rows `g` and `h` are both incompatible.

        Examples
        --------
        >>> HypothesisTable([[1, -1, -1], [-1, 0, -1]]).shared_error(0, 1)
        Fraction(1, 3)
        """
        both = (self._outputs[[self._row("g", g), self._row("h", h)]] == -1).all(axis=0)
        return self._mass(self._weights[both].sum())

    def faithfulness(self, labelings: ArrayLike) -> Fraction:
        """Return the least ratio of a row's unlabeled error to its distance from `labelings`.

        This is the paper's alpha: how far unlabeled data alone exposes a wrong hypothesis.

        Parameters
        ----------
        labelings : array-like of shape (n_points,) or (n_labelings, n_points)
            Labels of 0 and 1: the target's, or those of several that unlabeled data cannot tell
            apart, of which the nearest counts.

        Returns
        -------
        Fraction
            At most 1. Rows at distance 0 are left out.

        Examples
        --------
        >>> HypothesisTable([[1, 1, 0], [-1, 0, 0]]).faithfulness([1, 1, 0])
        Fraction(1, 2)
        """
        targets = _as_outputs("labelings", np.atleast_2d(as_array("labelings", labelings)), (1, 0))
        if targets.shape[1] != self.n_points:
            raise ValueError(
                f"labelings must label each of the {self.n_points} points, got {targets.shape[1]}"
            )
        blocks = self._bitsets.distance_blocks(Bitsets.of(targets, self._weights))
        nearest = np.concatenate([block.min(axis=1) for _, block in blocks])
        return _least_ratio(self._bitsets.unlabeled_errors(), nearest)

    def locality(self, groups: Iterable[Hashable]) -> Fraction:
        """Return the least share of a row's unlabeled error that another in its group also has.

        This is the paper's beta.

        Parameters
        ----------
        groups : iterable of hashable
            The group of each row.

        Returns
        -------
        Fraction
            At most 1. Rows without unlabeled error are left out.

        Examples
        --------
        >>> HypothesisTable([[-1, -1, 0], [-1, 1, 0], [1, 1, -1]]).locality("aab")
        Fraction(1, 2)
        """
        groups = list(groups)
        if len(groups) != self.n_hypotheses:
            raise ValueError(
                f"groups must place each of the {self.n_hypotheses} hypotheses, got {len(groups)}"
            )
        errors = self._bitsets.unlabeled_errors()
        members: dict[Hashable, list[int]] = {}
        for row in np.flatnonzero(errors).tolist():
            members.setdefault(groups[row], []).append(row)
        check_comparable(max(map(len, members.values()), default=0))

        # Relabelled to say 1 where they were incompatible and nothing elsewhere, two rows agree
        # on just their shared error.
        faults = Bitsets.of(np.where(self._outputs < 0, np.int8(1), np.int8(-1)), self._weights)
        shared = errors.copy()
        for rows in map(np.array, members.values()):
            group = faults.take(rows)
            for part, block in group.distance_blocks(group):
                shared[rows[part]] = faults.total - block.max(axis=1)
        return _least_ratio(shared, errors)

    def compatible(self, sample: ArrayLike | None = None, *, max_error: Number = 0) -> Integers:
        """Return the rows that unlabeled data does not rule out. This costs no label.

        Parameters
        ----------
        sample : array-like of int, optional
            The columns that were drawn. By default, the whole distribution.
        max_error : fraction, default 0
            The greatest unlabeled error to keep.

        Examples
        --------
        >>> table = HypothesisTable([[1, 1, 0], [1, -1, 0], [-1, 0, 0]])
        >>> table.compatible().tolist(), table.compatible([0, 2]).tolist()
        ([0], [0, 1])
        """
        limit = as_proportion("max_error", max_error, "[0, 1]")
        bitsets = self._bitsets
        if sample is not None:
            counts = np.bincount(as_indices("sample", sample, self.n_points), None, self.n_points)
            if not counts.any():
                return np.arange(self.n_hypotheses, dtype=np.int64)
            bitsets = Bitsets.of(self._outputs, counts.astype(np.int64))
        return np.flatnonzero(bitsets.unlabeled_errors() <= bitsets.floor(limit)).astype(np.int64)

    def take(self, rows: ArrayLike) -> "HypothesisTable":
        """Return the table of just these rows, which keep their names.

        Examples
        --------
        >>> HypothesisTable([[0, 0], [1, 0], [1, 1]]).take([2, 0]).names
        ('2', '0')
        """
        kept = as_indices("rows", rows, self.n_hypotheses)
        if not kept.size:
            raise ValueError("rows is empty, and a table needs at least one hypothesis")
        check_size(len(kept), self.n_points)
        names = [self._names[row] for row in kept]
        return HypothesisTable(self._outputs[kept], self._weights, names=names, signs=False)

    def sample(self, n_draws: int, *, seed: int = 0) -> Integers:
        """Draw columns independently, each with its probability.

        Examples
        --------
        >>> HypothesisTable([[0, 1, 1]], weights=[0, 0, 1]).sample(4).tolist()
        [2, 2, 2, 2]
        """
        rng = np.random.default_rng(as_count("seed", seed, 0))
        return self._bitsets.draw(as_count("n_draws", n_draws, 0, MAX_ENTRIES), rng)

    def _restore(self) -> None:
        HypothesisTable.__init__(self, self._outputs, self._weights, names=self._names, signs=False)

    def _row(self, name: str, row: int) -> int:
        return as_count(f"the row number {name}", row, 0, self.n_hypotheses - 1)

    def _mass(self, weight: int | np.integer[Any]) -> Fraction:
        return Fraction(int(weight), self._bitsets.total)


def check_table(table: object, name: str = "table") -> None:
    """Refuse anything but a table."""
    if not isinstance(table, HypothesisTable):
        raise TypeError(
            f"{name} must be a HypothesisTable, got {type(table).__name__}. "
            "Wrap a matrix as HypothesisTable(outputs)"
        )


def bitsets_of(table: HypothesisTable) -> Bitsets:
    """Return the packed form of a table, which is what the rest of this package computes with."""
    check_table(table)
    return table._bitsets


def _least_ratio(parts: Integers, wholes: Integers) -> Fraction:
    pairs = set(zip(parts.tolist(), wholes.tolist(), strict=True))
    return min((Fraction(part, whole) for part, whole in pairs if whole), default=Fraction(1))
