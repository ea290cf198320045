"""What the learners of Table 1 share: a formula, and the kernels that apply it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from cotrain._data.formula import Formula, default_names
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Csr, Rows, flaw
from cotrain._data.types import Signs
from cotrain.learners._base import Learner
from cotrain.learners._forms import Form, FormulaForm

MAX_FEATURES = 2**20


class BooleanLearner(Learner, ABC):
    """A learner on rows of 0 and 1. Its formula is not saved: `_compile` makes it again."""

    def formula(self, names: Iterable[object] | None = None) -> str:
        """Write the hypothesis as a formula, which is true on the positive class.

        Parameters
        ----------
        names : iterable, optional
            A name for each feature, such as a DataFrame's columns. By default x0, x1, and so on.
        """
        if self._n_features is None:
            return self.with_width(1).formula()
        texts = default_names(self._n_features) if names is None else list(map(str, names))
        if len(texts) != self._n_features:
            raise ValueError(f"names must name {self._n_features} features, got {len(texts)}")
        return self._text(texts)

    def __str__(self) -> str:
        return self.formula()

    @abstractmethod
    def _reset(self, n_features: int) -> None:
        """Take the blank state."""

    @abstractmethod
    def _correct(self, row: Rows, label: int) -> None:
        """Change the state after a mistake, or raise `NotRealizableError`."""

    @abstractmethod
    def _compile(self, n_features: int) -> Formula:
        """Return the state's hypothesis."""

    @abstractmethod
    def _text(self, names: Sequence[str]) -> str: ...

    def _allocate(self, n_features: int) -> None:
        self._check_width(n_features)
        self._reset(n_features)
        self._formula = self._compile(n_features)

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        for index, label in enumerate(labels):
            row = rows[index : index + 1]
            if self._predict(row).item() == -label:
                self._correct(row, label)
                self._formula = self._compile(rows.shape[1])

    def _predict(self, rows: Rows) -> Signs:
        return self._formula.predict(rows)

    def _form(self, rows: Rows) -> Form:
        return FormulaForm(self._formula)

    def _hypothesis(self) -> Hypothesis:
        return Hypothesis(self._predict, learner=self, formula=self._formula)

    def describe_flaw(self, row: Rows) -> str:
        values = row.compact().data if isinstance(row, Csr) else row
        others = values[~np.isin(values, (0, 1))]
        found = others[0] if others.size else "two entries for one feature"
        return flaw(row, f"holds {found}, but {type(self).__name__} takes only 0 and 1")

    def _check_width(self, n_features: int) -> None:
        if not 1 <= n_features <= MAX_FEATURES:
            raise ValueError(
                f"{type(self).__name__} takes 1 to {MAX_FEATURES:,} features, got {n_features:,}"
            )

    def _restore(self) -> None:
        if self._n_features is not None:
            self._check_width(self._n_features)
            self._formula = self._compile(self._n_features)
