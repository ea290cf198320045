"""What a problem may know of a view's hypothesis, to work out its true error."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cotrain._data.formula import Formula
from cotrain._data.types import Floats, Signs


@dataclass(eq=False, slots=True)
class Hypothesis:
    """A classifier of one view, and its shape if that is simple. Valid until the next update.

    Attributes
    ----------
    predict : callable
        Gives -1 or +1 for each row of a 2-D array. A view that is no part of the output, as view 2
        of `ForsterCoTraining` is not, gives 0.
    normal : ndarray or None
        For a halfspace through the origin: it is positive where the product with this vector is.
    edges : ndarray or None
        For a union of intervals: it is positive on [edges[0], edges[1]), [edges[2], edges[3]), and
        so on. They are sorted, and may be infinite.
    learner : object or None
        Where it has neither shape, as with a learner of your own: the learner. Do not change it.
    formula : object or None
        For the library's learners of formulas: the terms, in the form that its kernels take.

    Examples
    --------
    >>> import numpy as np
    >>> from cotrain import problems
    >>> w = np.array([1.0, -1.0])
    >>> hypothesis = problems.Hypothesis(lambda X: np.where(X @ w > 0, 1, -1), normal=w)
    >>> hypothesis.predict(np.eye(2)).tolist(), hypothesis.edges
    ([1, -1], None)
    """

    __module__ = "cotrain.problems"

    predict: Callable[[Any], Signs]
    normal: Floats | None = None
    edges: Floats | None = None
    learner: Any = None
    formula: Formula | None = field(default=None, repr=False, kw_only=True)
