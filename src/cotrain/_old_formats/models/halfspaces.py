"""The analytic centre and the Bayesian learner."""

import numpy as np

from cotrain._old_formats.models import upgrades
from cotrain.kernels._python.symmetric import pack, padded
from cotrain.learners._cone import Cone
from cotrain.storage._record import Record


@upgrades("AnalyticCenter")
def keep_constraints_in_a_cone(record: Record) -> None:
    if not record.revisions.pop("AnalyticCenter", 0):
        constraints = record.fields.pop("constraints")
        cone = Cone.of(constraints) if constraints.shape[1] else Cone.whole(0)
        record.fields["cone"] = Record("Cone", dict(vars(cone)))


@upgrades("BayesianHalfspace")
def store_half_of_each_matrix(record: Record) -> None:
    fields = record.fields
    size = len(fields["scales"])  # 0 until the prior is made
    fields["prior"], fields["covariance"] = pack(fields["prior"]), pack(fields["covariance"])
    fields["pending"] = np.zeros(padded(size) + 1 if size else 0)
