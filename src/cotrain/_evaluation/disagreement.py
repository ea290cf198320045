"""How often a model's views disagree."""

from dataclasses import dataclass

from cotrain._data.checks import as_real
from cotrain._data.types import Matrix
from cotrain._data.views import as_pair
from cotrain._evaluation.intervals import binomial_interval
from cotrain.protocol import Model


@dataclass(frozen=True)
class Disagreement:
    """How often a model's views disagree.

    Attributes
    ----------
    rate : float
        The share of the rows on which they did.
    lower, upper : float
        An exact (Clopper-Pearson) interval for the true rate.
    n_rows : int
    """

    __module__ = "cotrain"

    rate: float
    lower: float
    upper: float
    n_rows: int


def estimate_disagreement(
    model: Model, X1: Matrix, X2: Matrix, *, confidence: float = 0.95
) -> Disagreement:
    """Measure how often the two views predict different classes. It needs no labels.

    Parameters
    ----------
    model : Model
        It is not changed.
    X1, X2 : array-like or sparse matrix
        Independent rows that the model has not learnt from.
    confidence : float in (0, 1)
        The interval's least chance of holding the true rate.

    Examples
    --------
    >>> from cotrain import Reduction, estimate_disagreement, learners, problems, simulate
    >>> problem = problems.Halfspaces(dim=8, margin=0.1)
    >>> model = Reduction(learners.Perceptron(), epsilon=0.01, independence=1)
    >>> result = simulate(model, problem)
    >>> X1, X2, _ = problem.sample(10_000, seed=1)
    >>> estimate_disagreement(model, X1, X2).upper < 0.01
    True
    """
    confidence = as_real("confidence", confidence, "(0, 1)")
    if not isinstance(model, Model):
        raise TypeError(f"model must be one of cotrain's algorithms, got {type(model).__name__}")
    if not (n_rows := len(as_pair(X1, X2)[0])):
        raise ValueError("X1 and X2 have no rows; a rate needs at least one")
    count = model.count_disagreements(X1, X2)
    return Disagreement(count / n_rows, *binomial_interval(count, n_rows, confidence), n_rows)
