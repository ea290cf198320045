"""Online learners of one view, on the labels -1 and +1.

Any object with ``predict(X)`` and ``update(x, y)`` can take their place: see `OnlineLearner`.
"""

from cotrain.learners._analytic_center import AnalyticCenter
from cotrain.learners._base import Learner, NotRealizableError, OnlineLearner
from cotrain.learners._bayesian import BayesianHalfspace
from cotrain.learners._decision_list import DecisionList
from cotrain.learners._elimination import KCNF, Conjunction, Disjunction, KTermDNF
from cotrain.learners._halfspace import Halfspace
from cotrain.learners._halving import Halving
from cotrain.learners._intervals import Intervals
from cotrain.learners._perceptron import MarginPerceptron, Perceptron
from cotrain.learners._winnow import Winnow

__all__ = [
    "KCNF",
    "AnalyticCenter",
    "BayesianHalfspace",
    "Conjunction",
    "DecisionList",
    "Disjunction",
    "Halfspace",
    "Halving",
    "Intervals",
    "KTermDNF",
    "Learner",
    "MarginPerceptron",
    "NotRealizableError",
    "OnlineLearner",
    "Perceptron",
    "Winnow",
]
