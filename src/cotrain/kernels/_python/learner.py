"""One view's learner, as the loop in `rounds` sees it: the reference of ``cext/learner.pxd``."""

from typing import Any, ClassVar, Literal, TypeAlias

from cotrain.kernels._types import Array, SparseRows

#: One row of a view, which the hypothesis has scored: it is finite, and as wide as the learner.
Row: TypeAlias = Array | SparseRows


class Learner:
    """A hypothesis, and the state that it learns with. It changes in place.

    Only `rounds` calls its methods. In a compiled build they are C functions.

    Attributes
    ----------
    shape : {"halfspace", "edges", "table"}
    values : ndarray
        By the shape: a weight for each feature and then the intercept; the sorted places on the
        line where the class flips; or -1 or +1 for each point of a listed domain.
    """

    shape: ClassVar[Literal["halfspace", "edges", "table"]]
    values: Array

    def learn(self, row: Row, label: int) -> bool:
        """Learn a label, which it may have predicted rightly.

        False leaves the step to the caller, as when no hypothesis fits. The learner is then thrown
        away, so it need not undo anything.
        """
        raise NotImplementedError

    def implies(self, row: Row, label: int, other: Any, other_row: Row) -> bool:
        """Say whether the labels so far force this one, so that the other view can have it free."""
        return False

    def step_together(self, row: Row, other: Any, other_row: Row) -> bool:
        """Move both learners on a disagreement that has no label. False is as for `learn`."""
        return False
