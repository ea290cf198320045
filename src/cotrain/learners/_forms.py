"""A hypothesis in the form that a kernel takes. One call scans two views of the same form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cotrain._data.formula import Formula, as_bits
from cotrain._data.rows import Rows, as_floats, count_values, dense
from cotrain._data.types import Array, Floats, Signs
from cotrain.kernels import _dispatch, _threads


class Form(ABC):
    """The arrays of one view's hypothesis. They are the learner's own: do not write to them."""

    __slots__ = ()

    @abstractmethod
    def scan(self, rows: Rows, other: Self, other_rows: Rows) -> tuple[int, int]:
        """Count the rows before the first disagreement or unusable row, and the positive ones."""


@dataclass(slots=True)
class LinearForm(Form):
    """A halfspace."""

    weights: Floats  # one per feature, then the intercept

    def scan(self, rows: Rows, other: Self, other_rows: Rows) -> tuple[int, int]:
        kernel = _dispatch.build.linear.scan
        if _threads.count == 1:
            try:
                return kernel(rows, self.weights, other_rows, other.weights)
            except TypeError:  # the kernel tests their type and layout much faster than Python
                pass
        n_agreed = n_positive = 0
        for part, streak in self._in_parts(kernel, rows, other, other_rows):
            if n_agreed < part.start:
                break
            n_agreed, n_positive = n_agreed + streak[0], n_positive + streak[1]
        return n_agreed, n_positive

    def classify(self, rows: Rows, other: Self, other_rows: Rows) -> Array | None:
        """Return the pair's class numbers, or None if a row is unusable."""
        kernel = _dispatch.build.linear.classify
        if _threads.count == 1:
            try:
                return kernel(rows, self.weights, other_rows, other.weights)
            except TypeError:
                pass
        parts = [classes for _, classes in self._in_parts(kernel, rows, other, other_rows)]
        return None if any(part is None for part in parts) else np.concatenate(parts)

    def count_disagreements(self, rows: Rows, other: Self, other_rows: Rows) -> int | None:
        """Count the rows on which the two differ, or return None if a row is unusable."""
        n_usable, n_disagreed = _dispatch.build.linear.count_disagreements(
            as_floats(rows), self.weights, as_floats(other_rows), other.weights
        )
        return n_disagreed if n_usable == len(rows) else None

    def _in_parts(
        self, kernel: Callable[..., Any], rows: Rows, other: Self, other_rows: Rows
    ) -> list[tuple[slice, Any]]:
        """Apply a kernel of both views to a part of the rows on each thread."""

        def apply(part: slice) -> tuple[slice, Any]:
            first, second = as_floats(rows[part]), as_floats(other_rows[part])
            return part, kernel(first, self.weights, second, other.weights)

        return _threads.map_parts(apply, len(rows), count_values(rows) + count_values(other_rows))


@dataclass(slots=True)
class StepsForm(Form):
    """A union of intervals on the line."""

    edges: Floats

    def scan(self, rows: Rows, other: Self, other_rows: Rows) -> tuple[int, int]:
        return self.tally(rows, other, other_rows, tolerance=0)[:2]

    def tally(
        self, rows: Rows, other: Self, other_rows: Rows, tolerance: int
    ) -> tuple[int, int, int]:
        """Scan past so many disagreements. Count rows, agreed positives and disagreements."""
        kernel = _dispatch.build.intervals.scan
        try:
            return kernel(rows, self.edges, other_rows, other.edges, tolerance)
        except TypeError:
            return kernel(dense(rows), self.edges, dense(other_rows), other.edges, tolerance)


@dataclass(slots=True)
class FormulaForm(Form):
    """A formula over features of 0 and 1."""

    formula: Formula

    def scan(self, rows: Rows, other: Self, other_rows: Rows) -> tuple[int, int]:
        kernel = _dispatch.build.boolean.scan
        return kernel(as_bits(rows), self.formula, as_bits(other_rows), other.formula)


@dataclass(slots=True)
class TableForm(Form):
    """The class of each of finitely many points."""

    signs: Signs

    def scan(self, rows: Rows, other: Self, other_rows: Rows) -> tuple[int, int]:
        return _dispatch.build.halving.scan(dense(rows), self.signs, dense(other_rows), other.signs)
