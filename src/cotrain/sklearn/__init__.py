"""The learners that spend a budget, as scikit-learn estimators."""

import sys as _sys
from types import ModuleType as _ModuleType

from cotrain.sklearn._classifier import ActiveCoTrainingClassifier
from cotrain.sklearn._pool_classifier import PoolCoTrainingClassifier

__all__ = ["ActiveCoTrainingClassifier", "PoolCoTrainingClassifier"]


class _ModuleOfOldPickles(_ModuleType):
    """A pickle of release 0.1 names one of these before any other module that is gone."""

    def __getattr__(self, name: str) -> object:
        if name not in ("Scaling", "BudgetedCoTraining"):
            raise AttributeError(name)
        from cotrain._old_formats.estimator_pickles import install

        install()
        return getattr(_sys.modules[self.__name__], name)


for _name in "cotrain.sklearn._scaling", "cotrain.algorithms._budgeted.model":
    _sys.modules.setdefault(_name, _ModuleOfOldPickles(_name))
