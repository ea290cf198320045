"""Dasgupta's splitting index of a finite class: measure it, bound it, and learn with it."""

from cotrain.splitting._classes import (
    intervals,
    monotone_disjunctions,
    thresholds,
    two_sided_disjunctions,
    two_views,
    view_pairs,
    word_sets,
)
from cotrain.splitting._closed_forms import TwoSidedSupport, monotone_distance
from cotrain.splitting._commonality import CommonalityLearner
from cotrain.splitting._curve import SplitCurve, split_curve
from cotrain.splitting._dasgupta import SplittingLearner
from cotrain.splitting._diameter import DiameterLearner
from cotrain.splitting._disjunctions import DisjunctionLearner
from cotrain.splitting._index import IndexBounds, splitting_index
from cotrain.splitting._label_bound import LabelBound, label_bound
from cotrain.splitting._table import HypothesisTable
from cotrain.splitting._theorems import (
    Splittability,
    faithfulness_bound,
    theorem1_claim,
    theorem1_curve,
    theorem1_edges,
    theorem2_bound,
    theorem4_bound,
)
from cotrain.splitting._version_space import CALLearner, PassiveLearner

__all__ = [
    "CALLearner",
    "CommonalityLearner",
    "DiameterLearner",
    "DisjunctionLearner",
    "HypothesisTable",
    "IndexBounds",
    "LabelBound",
    "PassiveLearner",
    "SplitCurve",
    "Splittability",
    "SplittingLearner",
    "TwoSidedSupport",
    "faithfulness_bound",
    "intervals",
    "label_bound",
    "monotone_disjunctions",
    "monotone_distance",
    "split_curve",
    "splitting_index",
    "theorem1_claim",
    "theorem1_curve",
    "theorem1_edges",
    "theorem2_bound",
    "theorem4_bound",
    "thresholds",
    "two_sided_disjunctions",
    "two_views",
    "view_pairs",
    "word_sets",
]
