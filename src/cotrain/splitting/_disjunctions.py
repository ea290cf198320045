"""Diameter-based learning of monotone disjunctions that are too many to list.

    repeat:
        Gibbs-sample disjunctions that fit every answer
        stop if their mean distance is at most epsilon / 2
        draw some examples, and ask about the one whose worse answer removes most of that distance
    return the sample's medoid

The distances are measured on the pool, and the sampler is a kernel.
"""

from collections.abc import Iterable

import numpy as np

from cotrain._data.checks import as_real
from cotrain._data.types import Booleans, Label, Matrix, Words
from cotrain.kernels import _dispatch
from cotrain.protocol._active_learner import AnswerReport
from cotrain.protocol._results import Question
from cotrain.splitting._bitsets import Bitsets, bits_at, pack
from cotrain.splitting._diameter import HypothesisSample, as_sizes
from cotrain.splitting._drawing import DEFAULT_MAX_DRAWS, DrawingLearner
from cotrain.splitting._exact import Number
from cotrain.splitting._examples import Limits, as_examples
from cotrain.storage import stored

_LIMITS = Limits(n_examples=2**20, n_variables=2**14, n_entries=2**28)
_N_SWEEPS = 6


def sample_disjunctions(
    examples: Booleans, labels: Booleans, prior: float, n_samples: int, rng: np.random.Generator
) -> Booleans:
    """Sample disjunctions that fit labelled examples, a row of variables each, by Gibbs sampling.

    No variable of a negative example is allowed. Each chain starts from all the others, the
    largest disjunction that fits, and drops variables as long as every positive keeps one.
    """
    allowed = np.flatnonzero(~examples[~labels].any(axis=0))
    covers = np.ascontiguousarray(examples[labels][:, allowed].T, dtype=np.uint8)
    orders = np.tile(np.arange(len(allowed), dtype=np.int64), (n_samples, 1))
    coins = rng.random((n_samples, _N_SWEEPS, len(allowed)), dtype=np.float32) < prior
    samples = np.zeros((n_samples, examples.shape[1]), dtype=bool)
    samples[:, allowed] = _dispatch.build.splitting.sample_disjunctions(
        covers, rng.permuted(orders, axis=1, out=orders), coins.view(np.uint8)
    )
    return samples


@stored("DisjunctionLearner", annotated=True)
class DisjunctionLearner(DrawingLearner):
    """`DiameterLearner` for monotone disjunctions, with a Gibbs sampler in place of a table.

    Distances are measured on the pool. The stop ``"converged"`` is an average over the prior, and
    no guarantee for a given target.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_examples, n_variables)
        The pool: above 0 where an example has a variable, and 0 elsewhere. At most 2**20 examples,
        16,384 variables, and 2**28 of the two multiplied.
    epsilon : fraction in [0, 1)
    prior : float in (0, 1)
        The chance that a variable is in the target: its expected size over `n_variables`.
    n_candidates : int, default 256
    n_samples : int, default 64
        How many examples, and how many disjunctions, to sample for each question.
    classes, max_labels, max_draws, seed
        As for `SplittingLearner`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((4096, 64)) < 0.5
    >>> learner = DisjunctionLearner(X, epsilon="1/64", prior=4 / 64)
    >>> result = learner.learn(X[:, [3, 17, 40]].any(axis=1))
    >>> result.stop_reason, learner.hypothesis
    ('converged', (3, 17, 40))
    """

    __module__ = "cotrain.splitting"

    _occurrences: Words  # for each variable, the examples that have it
    _n_examples: int
    _prior: float
    _n_candidates: int
    _n_samples: int
    _answers: dict[int, bool]

    def __init__(
        self,
        X: Matrix,
        *,
        epsilon: Number,
        prior: float,
        n_candidates: int = 256,
        n_samples: int = 64,
        classes: Iterable[Label] = (0, 1),
        max_labels: int | None = None,
        max_draws: int | None = DEFAULT_MAX_DRAWS,
        seed: int = 0,
    ) -> None:
        super().__init__(epsilon, classes, max_labels, max_draws, seed)
        self._prior = as_real("prior", prior, "(0, 1)")
        self._n_candidates, self._n_samples = as_sizes(n_candidates, n_samples)
        examples = as_examples(X, _LIMITS)
        self._occurrences, self._n_examples = pack(examples.T.toarray()), examples.shape[0]
        self._answers = {}
        self._restore()
        self._verdict = "converged" if self._committee.has_converged(self._epsilon) else None

    @property
    def hypothesis(self) -> tuple[int, ...]:
        """The variables of the learner's disjunction now."""
        with self._lock:
            return tuple(np.flatnonzero(self._samples[self._committee.medoid()]).tolist())

    def _step(self) -> Question | None:
        points = self._draw(self._pool, self._n_candidates)
        gains = self._committee.gains(points)
        self._n_draws += len(points)
        return self._question(points, gains)

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        # Some sampled disjunction gave each answer, so the answers never contradict each other.
        self._answers = self._answers | {self._pending[id].index: bool(answer)}
        self._samples, self._committee = self._sample(self._answers)
        self._verdict = "converged" if self._committee.has_converged(self._epsilon) else None
        return AnswerReport("split")

    def _sample(self, answers: dict[int, bool]) -> tuple[Booleans, HypothesisSample]:
        examples = bits_at(self._occurrences, np.array(list(answers), dtype=np.int64)).T
        labels = np.array(list(answers.values()), dtype=bool)
        rng = self._generator(len(answers), 0)
        samples = sample_disjunctions(examples, labels, self._prior, self._n_samples, rng)
        ones = np.stack([np.bitwise_or.reduce(self._occurrences[sample]) for sample in samples])
        return samples, HypothesisSample(self._pool.with_bits(np.stack([~ones, ones], axis=1)))

    def _contenders(self) -> Bitsets:
        return self._committee.members

    @property
    def _n_rows(self) -> int:
        return self._n_examples

    def _restore(self) -> None:
        super()._restore()
        _LIMITS.check(self._n_examples, len(self._occurrences))
        as_sizes(self._n_candidates, self._n_samples)
        self._pool = Bitsets.of(
            np.empty((0, self._n_examples)), np.ones(self._n_examples, np.int64)
        )
        self._samples, self._committee = self._sample(self._answers)
