"""A class of the user's own: a table of outputs, or a list of functions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from cotrain._data.labels import as_positives
from cotrain._data.rows import Rows, as_dense, as_rows, dense, flaw, map_blocks
from cotrain._data.types import Array, Booleans, Signs, Words
from cotrain.kernels import _dispatch
from cotrain.learners._base import NotRealizableError
from cotrain.learners._forms import Form, TableForm
from cotrain.learners._halving import Cover, VersionSpace
from cotrain.learners._steps import check_one_feature
from cotrain.storage import stored

#: The most bits of a table. Each point takes a multiple of 64.
MAX_BITS = 2**31
MAX_FUNCTIONS = 2**16

_ENTRIES_AT_A_TIME = 2**22
_NO_MEMBER = "no member of the class fits the labels"


class Finite(Cover):
    """A class of your own, listed in full. Halving makes at most log2(its size) mistakes.

    Labels that no member fits end a run with ``"not_realizable"``.

    Parameters
    ----------
    members : array-like or sparse matrix of shape (n_members, n_points), or iterable of callables
        A table has a row per member, of -1 and 1 or of 0 and 1, and at most 2**31 entries. A view
        is then one number per row: the point's column in the table, from 0.
        A callable maps a 2-D array of rows to such an output for each. There may be 65,536. They
        are far slower than a table, and a model with them is saved by pickle, not by ``save``.

    Examples
    --------
    >>> from cotrain import CoHalving, covers, problems, simulate
    >>> multiples = [[x % m == 0 for x in range(1000)] for m in range(2, 50)]
    >>> model = CoHalving(covers.Finite(multiples), epsilon=1e-3, independence=1)
    >>> simulate(model, problems.Finite(multiples[5])).error
    0.0
    >>> model.predict([14, 15]).tolist()
    [1, -1]
    >>> covers.Finite(lambda X, m=m: X[:, 0] % m == 0 for m in range(2, 50))
    Finite(<48 functions>)
    """

    __module__ = "cotrain.covers"

    def __init__(self, members: Any) -> None:
        # An array or a Series of functions is a list of them.
        if not hasattr(members, "shape") or len(members.shape) == 1:
            members = _listed(members)
        self._space: VersionSpace
        if isinstance(members, list) and members and all(map(callable, members)):
            self._space, self._size = FunctionSpace(members), f"{len(members):,} functions"
        else:
            table = _as_table(members)
            self._space = TableSpace(_pack(table), len(table))
            self._size = f"{table.shape[0]:,} members on {table.shape[1]:,} points"

    def __repr__(self) -> str:
        return f"Finite(<{self._size}>)"

    def blank_space(self) -> VersionSpace:
        return self._space


@stored("TableSpace", annotated=True)
class TableSpace(VersionSpace):
    """The members of a table that fit the labels. Their vote is kept for every point."""

    _bits: Words  # a row per point, a bit per member
    _alive: Words

    def __init__(self, bits: Words, n_members: int) -> None:
        self._bits, self._alive = bits, _pack(np.ones((n_members, 1), bool))[0]
        self._restore()

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        check_one_feature("a Finite table, whose rows are the numbers of its points,", n_features)

    def _predict(self, rows: Rows) -> Signs:
        return _dispatch.build.halving.look_up(dense(rows), self._signs)

    def _form(self, rows: Rows) -> Form:
        return TableForm(self._signs)

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        if not _dispatch.build.rounds.teach(members := self._compiled(), as_dense(rows), labels):
            raise NotRealizableError(_NO_MEMBER)
        self._keep(members)

    def _compiled(self) -> Any:
        return _dispatch.build.halving.Members(self._bits, self._alive, self._signs)

    def _keep(self, compiled: Any) -> None:
        self._alive, self._signs = compiled.alive, compiled.values

    def describe_flaw(self, row: Rows) -> str:
        return flaw(row, f"is not the number of a point: a whole number below {len(self._bits):,}")

    def _restore(self) -> None:
        self._signs = _dispatch.build.halving.Members(self._bits, self._alive).values


class FunctionSpace(VersionSpace):
    """The functions that fit the labels. Each is called for every prediction."""

    _description = "a Finite class of functions"

    def __init__(self, members: list[Callable[[Array], Any]]) -> None:
        self._members = members

    def _predict(self, rows: Rows) -> Signs:
        return map_blocks(self._vote, rows, max(1, _ENTRIES_AT_A_TIME // rows.shape[1]))

    def _vote(self, X: Array) -> Signs:
        usable, signs = np.isfinite(X).all(axis=1), np.zeros(len(X), np.int8)
        if usable.any():
            X = X[usable].astype(np.float64)
            votes = sum(_outputs(member, X).astype(np.int32) for member in self._members)
            signs[usable] = np.where(2 * votes > len(self._members), 1, -1)
        return signs

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        X, positive = as_dense(rows), np.array(labels) > 0
        self._members = [each for each in self._members if (_outputs(each, X) == positive).all()]
        if not self._members:
            raise NotRealizableError(_NO_MEMBER)


def _outputs(member: Callable[[Array], Any], X: Array) -> Booleans:
    X = X.view()
    X.flags.writeable = False  # the next member gets the same rows
    outputs = as_positives("a member's output", member(X))
    if outputs.size != len(X):
        raise ValueError(
            f"a member must return one output for each of {len(X)} rows, got shape {outputs.shape}"
        )
    return outputs.ravel()


def _listed(members: Any) -> list[Any]:
    """Collect the members, but stop at the limit: a generator may describe a huge class."""
    if not isinstance(members, Iterable):
        raise TypeError(f"members must be a table or functions, got {type(members).__name__}")
    listed = []
    for member in members:
        listed.append(member)
        if not callable(member):
            _check_size(len(listed), len(member) if hasattr(member, "__len__") else 1)
        elif len(listed) > MAX_FUNCTIONS:
            raise ValueError(
                f"Finite takes at most {MAX_FUNCTIONS:,} functions; give a table of their outputs"
            )
    return listed


def _as_table(members: Any) -> Rows:
    try:
        table = as_rows(members, "members") if hasattr(members, "tocsr") else np.asarray(members)
    except ValueError:
        raise ValueError("members must be all functions, or all rows of one length") from None
    if len(table.shape) != 2 or 0 in table.shape:
        raise ValueError(
            f"members must have a row per member and a column per point, got shape {table.shape}"
        )
    _check_size(*table.shape)
    return table


def _check_size(n_members: int, n_points: int) -> None:
    if -(-n_members // 64) * 64 * n_points > MAX_BITS:
        raise ValueError(
            f"a class of {n_members:,} members on {n_points:,} points is above the limit of "
            f"{MAX_BITS:,} entries; use a committee such as covers.Rectangles(), or give "
            "Reduction a learner that does not list the class"
        )


def _pack(table: Rows) -> Words:
    n_members, n_points = table.shape
    packed = np.zeros((n_points, -(-n_members // 64) * 8), np.uint8)
    n_bytes = max(1, _ENTRIES_AT_A_TIME // (8 * n_points))
    for start in range(0, -(-n_members // 8), n_bytes):
        positives = as_positives("members", as_dense(table[8 * start : 8 * (start + n_bytes)]))
        block = np.packbits(positives, axis=0, bitorder="little").T
        packed[:, start : start + block.shape[1]] = block
    return packed.view("<u8").astype(np.uint64, copy=False)
