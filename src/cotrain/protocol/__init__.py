"""Questions, results and budgets: how every algorithm talks with its caller."""

from cotrain.protocol._active_learner import AnswerReport
from cotrain.protocol._stream import Model

__all__ = ["AnswerReport", "Model"]
