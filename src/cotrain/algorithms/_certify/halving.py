"""Algorithm 3: Co-Halving.

    1. draw unlabeled rows, and build a cover of each view's class from them
    2. run Algorithm 1, each view predicting with the majority of the members that fit the labels
    3. when no member fits: double the rows, and build the cover again

As in the paper, this is Algorithm 1 with a certain learner, so there is no loop here. The learner
is `learners.Halving`: its `_take_unlabeled` is step 1, `_predict` and `_learn` are the vote and the
halving of step 2, and `_double_if_empty` is step 3. `Reduction._warm_up` draws the rows for it.

The paper also stops by hand when one member is left, and tests that pair. Here Algorithm 1 goes on
and tests it, and step 3 takes the place of the paper's fresh start.
"""

from collections.abc import Iterable

from cotrain._data.types import Label
from cotrain.algorithms._certify.reduction import Reduction
from cotrain.learners._halving import MAX_SAMPLE, Cover, Halving
from cotrain.storage import stored

#: A cover's sample ends near this many rows, divided by independence times epsilon.
_SAMPLE_FACTOR = 16


@stored("CoHalving")
class CoHalving(Reduction):
    """Run the reduction on `learners.Halving` over a cover of each view (Algorithm 3).

    The paper fixes the cover's size in advance, and starts again when it runs empty. Here it
    doubles and the labels are kept, so the paper's manual stop is never needed.

    Parameters
    ----------
    cover : cover
        One from `cotrain.covers`. Those that are built from unlabeled rows need
        ``epsilon * independence`` of at least 1e-6, and name an alternative below that.
    cover2 : cover, optional
        The cover of view 2. By default the same as ``cover``.
    epsilon, independence, delta, classes, max_labels, max_draws, seed, check_promise
        As for `Reduction`.

    Examples
    --------
    >>> from cotrain import CoHalving, covers, problems, simulate
    >>> model = CoHalving(covers.Thresholds(), epsilon=1e-3, independence=1)
    >>> result = simulate(model, problems.Thresholds())
    >>> result.stop_reason, result.n_labels < 30, result.error < 1e-3
    ('certified', True, True)
    """

    __module__ = "cotrain"

    def __init__(
        self,
        cover: Cover,
        cover2: Cover | None = None,
        *,
        epsilon: float,
        independence: float,
        delta: float = 0.05,
        classes: Iterable[Label] = (-1, 1),
        max_labels: int | None = None,
        max_draws: int | None = None,
        seed: int = 0,
        check_promise: bool | None = None,
    ) -> None:
        covers = cover, cover if cover2 is None else cover2
        super().__init__(
            Halving(covers[0]),
            Halving(covers[1]),
            epsilon=epsilon,
            independence=independence,
            delta=delta,
            classes=classes,
            max_labels=max_labels,
            max_draws=max_draws,
            check_promise=check_promise,
            seed=seed,
        )
        n_rows = _SAMPLE_FACTOR / (self._epsilon * self._independence)
        for each in covers:
            if each.alternative and n_rows > MAX_SAMPLE:
                raise ValueError(
                    f"at this epsilon and independence the cover {each!r} needs about {n_rows:.1e} "
                    f"unlabeled rows, above the limit of {MAX_SAMPLE:,}; use {each.alternative}"
                )
