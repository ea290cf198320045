"""A pool learner's fitted model, without the pool."""

import numpy as np

from cotrain._data.labels import class_array
from cotrain._data.types import Array, Floats, Label
from cotrain.algorithms._budget.pool.final_fit import Fit
from cotrain.algorithms._budget.pool.views import Views, read_like
from cotrain.algorithms._budget.products import to_probabilities
from cotrain.storage import stored
from cotrain.storage._files import FilePath


@stored("PoolPredictor", annotated=True)
class PoolPredictor:
    """What `PoolCoTraining.predictor` returns: a model that predicts, and holds none of the rows.

    Examples
    --------
    >>> import numpy as np
    >>> from cotrain import PoolCoTraining
    >>> X = np.array([[1.0], [2.0], [8.0], [9.0]])
    >>> model = PoolCoTraining([X], ["low", "high"], labels=["low", None, None, "high"])
    >>> model.predictor().predict([np.array([[0.0], [7.0]])]).tolist()
    ['low', 'high']
    """

    _classes: tuple[Label, ...]
    _fit: Fit

    def __init__(self, classes: tuple[Label, ...], fit: Fit) -> None:
        self._classes, self._fit = classes, fit

    def __repr__(self) -> str:
        return f"PoolPredictor(classes={self._classes!r}, n_views={len(self._fit.scales)})"

    @property
    def classes(self) -> tuple[Label, ...]:
        """The names of the classes."""
        return self._classes

    def predict(self, views: Views) -> Array:
        """Return the likeliest class of each row. A view that is not at hand may be None."""
        chunks = self._fit.scores_in_chunks(read_like(views, self._fit.scales))
        best = np.concatenate([np.empty(0, np.int64), *(each.argmax(axis=1) for each in chunks)])
        return np.asarray(class_array(self._classes)[best])

    def predict_proba(self, views: Views) -> Floats:
        """Return a row of calibrated probabilities for each row, in the order of `classes`."""
        return to_probabilities(self._fit.scores(read_like(views, self._fit.scales)))

    def save(self, path: FilePath) -> None:
        """Write it to one file, atomically, for `cotrain.load`."""
        from cotrain.storage._archive import write

        write(self, path)
