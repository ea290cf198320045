"""The base of the algorithms that test a pair of hypotheses, and end with a certificate."""

from collections.abc import Iterable
from typing import Any, Protocol

from cotrain._data.checks import as_count, as_real
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Rows
from cotrain._data.types import Array, Label
from cotrain.protocol import Model
from cotrain.protocol._results import Progress
from cotrain.storage import stored

#: The least product of epsilon and independence. Below it, counts of rows outgrow 64 bits.
MIN_RATE = 1e-15


class Pair(Protocol):
    """A hypothesis for each view. It does not change: learning makes a new pair."""

    def classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        """Say which rows are positive, or raise `BadRowError`."""

    def count_disagreements(self, rows1: Rows, rows2: Rows) -> int: ...

    def hypotheses(self) -> tuple[Hypothesis, Hypothesis]: ...


class Test(Protocol):
    """The counts that lead to a certificate. It changes only by rebinding its attributes."""

    @property
    def noise(self) -> float: ...

    @property
    def route(self) -> str | None: ...

    @property
    def progress(self) -> Progress: ...

    def void(self) -> None:
        """Begin the test again, since a question was skipped."""


@stored("Certified", base=True, annotated=True)
class CertifiedModel(Model):
    """A binary model: the terms of a certificate, a pair, and the test that the pair is under.

    A subclass sets `_pair` and `_certificate`, writes its algorithm in `_advance` and `_on_answer`,
    and ends with `_certify` or `_give_up`.
    """

    _epsilon: float
    _independence: float
    _delta: float
    _seed: int
    _pair: Pair
    _certificate: Test
    _cause: str | None

    def __init__(
        self,
        *,
        epsilon: float,
        independence: float,
        delta: float,
        classes: Iterable[Label],
        max_labels: int | None,
        max_draws: int | None,
        seed: int,
    ) -> None:
        super().__init__(classes, max_labels, max_draws)
        self._epsilon = as_real("epsilon", epsilon, "(0, 0.5)")
        self._independence = as_real("independence", independence, "(0, 1]")
        self._delta = as_real("delta", delta, "(0, 1)")
        self._seed, self._cause = as_count("seed", seed), None
        if self._epsilon * self._independence < MIN_RATE:
            raise ValueError(
                f"epsilon times independence must be at least {MIN_RATE}, "
                f"got {self._epsilon * self._independence:.3g}"
            )
        if len(self._classes) != 2:
            raise ValueError(
                f"classes must be two values, the negative one first, got {self._classes}; "
                "BudgetedCoTraining takes more"
            )

    @property
    def epsilon(self) -> float:
        """The error to certify."""
        return self._epsilon

    @property
    def independence(self) -> float:
        """The promise that the certificate rests on."""
        return self._independence

    @property
    def delta(self) -> float:
        """The chance allowed for a false certificate."""
        return self._delta

    @property
    def noise(self) -> float:
        """The bound on flipped labels that the certificate rests on."""
        return self._certificate.noise

    # How a run ends.

    def _certify(self) -> None:
        """The pair has passed its test. Every certificate is given here."""
        self._verdict = "certified"

    def _give_up(self, cause: object) -> None:
        self._verdict, self._cause = "not_realizable", str(cause) or "a learner fits no labels"

    # For a simulation that knows the law of its rows. It counts agreeing rows here in bulk, and
    # feeds the row that ends them as any other. That row may change the pair without a question.

    def why_not_skippable(self) -> str | None:
        """Say why the model must see every row, if it must.

        :meta private:
        """
        return f"{type(self).__name__} looks at every row"

    def n_rows_skippable(self) -> int:
        """Return how many agreeing rows may be counted unseen now. At 0, feed real rows.

        :meta private:
        """
        n_rows = self._n_agreements_wanted()
        return n_rows if self._max_draws is None else min(n_rows, self._max_draws - self._n_draws)

    def ignores_rows(self) -> bool:
        """Say whether those rows may be counted whatever they hold.

        :meta private:
        """
        return False

    def count_skipped(self, n_rows: int, n_positive: int) -> None:
        """Count so many agreeing rows, no more than are skippable, and those predicted positive.

        :meta private:
        """

        def count() -> None:
            self._extend_streak(n_rows, n_positive)
            self._n_draws += n_rows

        if n_rows:
            self._all_or_nothing(count)

    def _n_agreements_wanted(self) -> int:
        """Return how many rows on which the views agree the test could count now."""
        return 0

    def _extend_streak(self, n_rows: int, n_positive: int) -> None:
        """Count no more of them than that, whether they were scanned or skipped."""

    # What `Model` asks for.

    def view_hypotheses(self) -> tuple[Hypothesis, Hypothesis]:
        return self._pair.hypotheses()

    def _classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        return self._pair.classify(rows1, rows2)

    def _count_disagreements(self, rows1: Rows, rows2: Rows) -> int:
        return self._pair.count_disagreements(rows1, rows2)

    def _on_skip(self, id: int) -> None:
        self._certificate.void()  # a caller might skip just the rows that the pair gets wrong

    def _changing_parts(self) -> tuple[object, ...]:
        return self, self._certificate

    def _settings(self) -> dict[str, Any]:
        terms = {"epsilon": self._epsilon, "independence": self._independence, "delta": self._delta}
        return terms | super()._settings()

    def _report(self) -> dict[str, Any]:
        certificate = self._certificate
        return {
            "epsilon": self._epsilon,
            "delta": self._delta,
            "independence": self._independence,
            "noise": certificate.noise,
            "route": certificate.route,
            "progress": certificate.progress,
            "cause": self._cause,
        }
