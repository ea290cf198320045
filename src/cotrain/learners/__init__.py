"""Online learners of one view, on the labels -1 and +1.

Any object with ``predict(X)`` and ``update(x, y)`` can take their place: see `OnlineLearner`.
"""

from cotrain.learners._analytic_center import AnalyticCenter
from cotrain.learners._base import NotRealizableError, OnlineLearner
from cotrain.learners._perceptron import MarginPerceptron, Perceptron

__all__ = [
    "AnalyticCenter",
    "MarginPerceptron",
    "NotRealizableError",
    "OnlineLearner",
    "Perceptron",
]
