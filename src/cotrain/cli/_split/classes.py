"""From the options of ``cotrain split`` to a table, its target and its edges."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

from cotrain import splitting
from cotrain.cli._split.file import read_table
from cotrain.splitting import HypothesisTable
from cotrain.splitting._exact import as_proportion
from cotrain.tables._errors import listing, quoted

#: Each class but "two-sided", with its default size.
_CLASSES = {
    "thresholds": (splitting.thresholds, 8),
    "intervals": (splitting.intervals, 8),
    "words": (splitting.word_sets, 4),
    "monotone": (splitting.monotone_disjunctions, 4),
}
_EDGE = re.compile(r"\s*(\d{1,9})\s*-\s*(\d{1,9})\s*")


@dataclass(frozen=True)
class ChosenClass:
    """A class, and the row that labels its points if one is known."""

    name: str
    table: HypothesisTable
    target: int | None = None

    def aimed_at(self, row: str | None) -> Self:
        """Apply --target."""
        if row is None:
            return self
        names = self.table.names
        if row not in names and not (row.isdecimal() and int(row) < len(names)):
            raise ValueError(
                f"--target must be a row number below {len(names):,} or a name, "
                f"got {quoted(row)}; the names are {listing(names)}"
            )
        if names.count(row) > 1:
            raise ValueError(f"--target {quoted(row)} names several rows; give the row's number")
        target = names.index(row) if row in names else int(row)
        if self.table.unlabeled_error(target):
            raise ValueError(f"--target {quoted(row)} says -1 of some points; choose a row without")
        return replace(self, target=target)

    def paired(self, independence: str | None) -> Self:
        """Apply --independence."""
        if independence is None:
            return self
        if self.target is None:
            raise ValueError("--independence needs --target, the row that labels both views")
        pairs = splitting.two_views(self.table, self.target, independence=independence)
        name = f"pairs of {self.name}, independence {independence}"
        return type(self)(name, pairs, self.target * (self.table.n_hypotheses + 1))

    def filtered(self, wanted: bool) -> Self:
        """Apply --compatible."""
        if not wanted:
            return self
        rows = self._compatible()
        target = None if self.target is None else rows.index(self.target)
        return type(self)(f"{self.name}, compatible rows", self.table.take(rows), target)

    def targets(self) -> list[int]:
        """Return the rows from which --learn draws its targets."""
        return self._compatible() if self.target is None else [self.target]

    def terms(
        self, edges: str | None, epsilon: str | None, tau: str | None
    ) -> tuple[Any, Fraction, Fraction]:
        """Read --edges, --epsilon and --tau. Theorem 1 brings its own defaults."""
        pairs: Any = None
        if edges == "theorem1":
            if self.name != "monotone":
                raise ValueError("--edges theorem1 needs the class monotone, with one view")
            n_variables = self.table.n_points.bit_length() - 1
            claim = splitting.theorem1_claim(n_variables)
            pairs = splitting.theorem1_edges(n_variables)
            epsilon, tau = epsilon or str(claim.epsilon), tau or str(claim.tau)
        elif edges is not None:
            pairs = [_edge(text) for text in edges.split(",")]
        length = as_proportion("--epsilon", "1/8" if epsilon is None else epsilon, "[0, 1)")
        if tau is None and not length:
            raise ValueError("--epsilon 0 needs a --tau above 0, since the default is epsilon/2")
        return pairs, length, as_proportion("--tau", length / 2 if tau is None else tau, "(0, 1]")

    def _compatible(self) -> list[int]:
        if not (rows := self.table.compatible()).size:
            raise ValueError(
                "every row says -1 of some point, so none can be the target; "
                "if -1 is the negative label, add --signs"
            )
        return list(rows.tolist())


def choose(
    source: str,
    size: int | None,
    positive: int | None,
    empty: bool,
    three_valued: bool,
    encoding: str,
    signs: bool | None,
) -> ChosenClass:
    """Build a class by its name, or read one from a file."""
    is_file = source not in (*_CLASSES, "two-sided")
    if is_file and not Path(source).exists():
        raise ValueError(
            f"{source} is neither a file nor a built-in class: {', '.join(_CLASSES)}, two-sided"
        )
    if source != "two-sided" and not (positive is None and empty and three_valued):
        raise ValueError("--positive, --no-empty and --no-three-valued are for the class two-sided")
    if is_file:
        if size is not None:
            raise ValueError("--size is for a built-in class; a file has its own size")
        return ChosenClass(source, read_table(Path(source), encoding, signs=signs))
    if signs is not None:
        raise ValueError("--signs is for a file, not a built-in class")
    if source in _CLASSES:
        make, default_size = _CLASSES[source]
        return ChosenClass(source, make(default_size if size is None else size))
    size = 4 if size is None else size
    positive = size // 2 if positive is None else positive
    table = splitting.two_sided_disjunctions(
        size, positive, include_empty=empty, three_valued=three_valued
    )
    return ChosenClass(source, table, 2**positive - 1)


def _edge(text: str) -> tuple[int, int]:
    if not (ends := _EDGE.fullmatch(text)):
        raise ValueError(
            f"--edges must be pairs of row numbers like 0-2,1-4, or theorem1; got {quoted(text)}"
        )
    return int(ends[1]), int(ends[2])
