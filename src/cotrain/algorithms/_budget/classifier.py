"""What the final fit returns: linear scores from all views together, or from any one alone."""

from collections.abc import Sequence

import numpy as np

from cotrain._data.rows import Rows, refusal
from cotrain._data.types import Floats
from cotrain.algorithms._budget import products
from cotrain.algorithms._budget.regression import Regression
from cotrain.algorithms._budget.rows import RowScaling, spans
from cotrain.storage import stored


def view_groups(n_views: int) -> list[slice]:
    """List the views of each of a classifier's regressions: every view alone, and then all."""
    alone = [slice(view, view + 1) for view in range(n_views)] if n_views > 1 else []
    return [*alone, slice(0, n_views)]


@stored("LinearClassifier", annotated=True)
class LinearClassifier:
    """A regression for each of the `view_groups`."""

    scaling: RowScaling
    regressions: list[Regression]

    def __init__(self, scaling: RowScaling, regressions: list[Regression]) -> None:
        self.scaling, self.regressions = scaling, regressions
        self._spans = spans(scaling.widths)

    @property
    def n_classes(self) -> int:
        return self.regressions[-1].shape[1]

    def scores(self, views: Sequence[Rows | None]) -> Floats:
        """Score each class from all views, or from the only one that is not None.

        Raises `BadRowError` for the first row that cannot be used.
        """
        given = [(view, rows) for view, rows in enumerate(views) if rows is not None]
        if len(given) == len(self._spans):
            weights = [self.regressions[-1].weights[span] for span in self._spans]
        else:
            ((view, _),) = given
            weights = [self.regressions[view].weights]
        scores = np.zeros((len(given[0][1]), self.n_classes))
        n_usable = min(
            products.add_scores(self.scaling.apply_to(view, rows), own, scores)
            for (view, rows), own in zip(given, weights, strict=True)
        )
        if n_usable < len(scores):
            raise refusal(views, n_usable)
        return scores

    def probabilities(self, views: Sequence[Rows | None]) -> Floats:
        """Return the softmax of `scores`."""
        return products.to_probabilities(self.scores(views))

    def _restore(self) -> None:
        self._spans = spans(self.scaling.widths)
