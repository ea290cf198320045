"""What a review hands back, and its guarantee in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cotrain._data.labels import MISSING
from cotrain._data.types import Label
from cotrain.algorithms._finish.rule import StoppingRule
from cotrain.protocol._results import Result

_MOST_CLASSES_LISTED = 12


class ClassShare(NamedTuple):
    """What a review's guarantee implies for one class."""

    label: Label
    n_labelled: int
    found_at_least: int
    recall_at_least: float

    def __str__(self) -> str:
        if not self.recall_at_least:
            return "nothing is guaranteed; all its rows may have been missed"
        if not self.n_labelled:
            return "no row is of this class"
        percent = int(round(100 * self.recall_at_least, 6))
        return (
            f"at least {percent}% of its rows are found, and at least "
            f"{self.found_at_least:,} of the {self.n_labelled:,} with this label are right"
        )


@dataclass(frozen=True)
class ReviewResult(Result):
    """The state of a `Review`. Print it for the guarantee in words, with what that rests on.

    Attributes
    ----------
    done : bool
        Whether the guarantee holds. Then ``stop_reason`` is ``"certified"``. If too many rows are
        skipped for that, ``cause`` says so.
    n_rows : int
        The rows of the table.
    max_wrong : int
        The most rows that the guarantee lets be wrong or skipped, ``floor(epsilon * n_rows)``.
        With a recall target, the most rows of that class that it lets be missed.
    n_labels : int
        The rows that were given a label in this review.
    n_known : int
        The rows whose labels were passed as ``known``, and are taken to be right without a check.
    n_skipped : int
        The rows that were skipped.
    n_earlier : int
        The rows that keep a label from before the review. The guarantee covers them as drafts.
    attempt : int
        1, and one more after each restart. All attempts share ``delta``.
    find, recall, n_found
        The class and the share of a recall target, and the rows that were answered with that class.
    by_class : tuple
        Once it is done, a named tuple for each class that the guarantee speaks of: its ``label``,
        the ``n_labelled`` rows that carry it, how many of those are right (``found_at_least``), and
        the least share of the class's true rows that they make (``recall_at_least``).
    """

    __module__ = "cotrain"

    n_rows: int = 0
    max_wrong: int = 0
    n_known: int = 0
    n_skipped: int = 0
    n_earlier: int = 0
    attempt: int = 1
    find: Label = None
    recall: float | None = None
    n_found: int = 0
    by_class: tuple[ClassShare, ...] = ()

    @property
    def guarantee(self) -> str | None:
        """The promise and what it rests on, or None until the review is done."""
        if not self.done or self.delta is None:
            return None
        if self.recall is None:
            promise = (
                f"at most {self.max_wrong:,} of the {self.n_rows:,} rows carry a wrong label. "
                '"Wrong" means that it differs from what the person who answered would have said.'
            )
        else:
            promise = (
                f"the {self.n_found:,} rows that were answered {self.find!r} are at least "
                f"{100 * self.recall:.12g}% of those to which the same person would have given "
                "that class. Nothing is promised of the other classes."
            )
        skips = f"The bound includes the skipped rows, {self.n_skipped:,} of them. "
        known = f", on the {self.n_known:,} known labels being right, which nothing checked"
        return (
            f"With probability at least {100 * (1 - self.delta):.12g}%, {promise} "
            f"{skips if self.n_skipped else ''}"
            f"That rests on a random draw of rows to check{known if self.n_known else ''}, and on "
            "each row having one answer whenever it is asked. It assumes nothing of the drafts, "
            f"and says nothing of other rows. Restarts share the {100 * self.delta:.12g}% risk, "
            "but a new review runs it once more."
        )

    @property
    def class_lines(self) -> list[str]:
        """A line on each class, the worst served first. Of many classes, only on those."""
        shares = sorted(self.by_class, key=lambda share: share.recall_at_least)
        lines = [f"{share.label}: {share}" for share in shares[:_MOST_CLASSES_LISTED]]
        if rest := shares[_MOST_CLASSES_LISTED:]:
            n_void = sum(not share.recall_at_least for share in rest)
            void = f"; for {n_void:,} of them nothing is guaranteed" if n_void else ""
            lines.append(f"and {len(rest):,} more classes, served no worse{void}")
        return lines

    def __str__(self) -> str:
        n_drafts = self.n_rows - self.n_labels - self.n_known - self.n_skipped
        others = {"known": self.n_known, "skipped": self.n_skipped}
        counts = "".join(f"{n:,} {name}, " for name, n in others.items() if n)
        unfinished = f"The review is not finished, so nothing is guaranteed. {self.cause or ''}"
        rows = f"Rows: {self.n_labels:,} answered, {counts}{n_drafts:,} left as drafted."
        return "\n".join([rows, self.guarantee or unfinished.strip(), *self.class_lines])


def figures(rule: StoppingRule, classes: Sequence[Label]) -> dict[str, Any]:
    """Return the fields of a `ReviewResult` that follow from its rule."""
    is_done, terms, sought = rule.settle(), rule.terms, rule.queue.sought
    cause = (
        f"Skipped rows count as wrong: there are {rule.n_skipped:,}, "
        f"and at most {rule.max_wrong:,} may be."
    )
    return {
        "done": is_done,
        "stop_reason": "certified" if is_done else None,
        "cause": cause if rule.allowance < 0 else None,
        "epsilon": terms.epsilon if sought is None else None,
        "delta": terms.delta,
        "n_rows": len(rule.answers),
        "max_wrong": rule.max_wrong,
        "n_skipped": rule.n_skipped,
        "n_earlier": int(np.count_nonzero(rule.queue.earlier[rule.answers == MISSING] >= 0)),
        "attempt": rule.attempt,
        "find": None if sought is None else classes[sought],
        "recall": terms.recall,
        "n_found": rule.n_found,
        "by_class": _by_class(rule, classes) if is_done else (),
    }


def _by_class(rule: StoppingRule, classes: Sequence[Label]) -> tuple[ClassShare, ...]:
    """Spend the errors that the guarantee allows so as to harm each class most."""
    answers, labels, sought = rule.answers, rule.labels, rule.queue.sought
    answered, labelled = (np.bincount(y[y >= 0], minlength=len(classes)) for y in (answers, labels))
    unseen = labelled - answered
    shares = []
    for number in range(len(classes)) if sought is None else [sought]:
        n, most_false = int(labelled[number]), min(int(unseen[number]), rule.allowance)
        n_elsewhere = rule.n_open - int(unseen[number])
        # The share is monotone between these counts of rows that carry the label wrongly.
        turns = 0, most_false, min(most_false, max(rule.allowance - n_elsewhere, 0))
        cases = [(n - x, min(rule.allowance - x, n_elsewhere) + rule.n_skipped) for x in turns]
        recall = min(right / (right + missed) if missed else 1.0 for right, missed in cases)
        shares.append(ClassShare(classes[number], n, n - most_false, recall))
    return tuple(shares)
