"""Finishing a table: a person answers some rows, and the drafts of the rest get a guarantee."""

from cotrain.algorithms._finish.result import ReviewResult
from cotrain.algorithms._finish.review import Review, Reviewable

__all__ = ["Review", "ReviewResult", "Reviewable"]
