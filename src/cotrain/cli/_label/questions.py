"""Which rows ``cotrain label`` asks about at the prompt, and what it shows with them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from cotrain._labelling.session import LabelSession
from cotrain.cli._conversation import Conversation, Turn, claims
from cotrain.cli._label.report import class_counts, estimate, of_budget
from cotrain.cli._prompt import Action, Prompt


class LabelQuestions(Conversation[LabelSession]):
    """Asks about conflicts first.

    With `suspects`, those answers are all the rest. Otherwise it is the rows of a search, and the
    learner's choice, until the budget is spent.
    """

    def __init__(
        self, session: LabelSession, prompt: Prompt, suspects: Sequence[int] | None
    ) -> None:
        super().__init__(session, prompt)
        self._suspects = suspects
        self._rechecked: set[int] = set()
        if suspects is not None:
            self.actions = Action.SKIP, Action.UNDO, Action.QUIT

    def _next_row(self) -> int | None:
        session = self._session
        if session.ledger.conflicts:
            return min(session.ledger.conflicts)
        if self._suspects is not None:
            return next((row for row in self._suspects if row not in self._rechecked), None)
        if session.n_asked >= session.job.request.budget:
            return None
        if (row := self._next_match()) is not None:
            return row
        # A batch may never come back, so its rows are asked when no others are left.
        return next(iter(session.choose(1) or sorted(session.out - session.labels.keys())), None)

    def _turn(self, row: int) -> Turn:
        session, conflicts = self._session, self._session.ledger.conflicts
        likeliest = session.likely_classes(row)
        if row in conflicts:
            return Turn(
                f"Conflict, {len(conflicts):,} left", claims(session.claims(row)), likeliest
            )
        if row in session.labels:
            turn = self._edit_turn(row, likeliest)
            if self._suspects and row in self._suspects:
                topic = f"Recheck {self._suspects.index(row) + 1} of {len(self._suspects)}"
                return turn._replace(topic=topic)
            return turn
        lines = [class_counts(session.classes.names, session.counts)] if session.n_labels else []
        if trend := session.trend:
            lines.append(f"Estimated accuracy {estimate(trend)}; no guarantee")
        topic = f"{of_budget(session.n_asked, session.job.request.budget)} labelled"
        return Turn(topic, "\n".join(lines), likeliest)

    def _answer(self, row: int, label: str | None) -> None:
        is_recheck = self._suspects is not None and row in self._suspects
        self._rechecked.add(row)
        if label is None and is_recheck and row not in self._session.ledger.conflicts:
            self._prompt.say("Left as it was")
        else:
            self._session.answer(row, label)
            self._prompt.say(f"Saved: {label}" if label else "Skipped")

    @contextmanager
    def _while_reading(self) -> Iterator[None]:
        """Renew the estimate, which takes several fits."""
        session, n_labels = self._session, self._session.n_labels
        with ThreadPoolExecutor(1) as helper:
            is_due = session.is_estimate_due
            work = helper.submit(session.learner.estimate_accuracy) if is_due else None
            yield
            if work:
                session.keep_estimate(n_labels, work.result())
