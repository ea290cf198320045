"""The questions of a review at the prompt. A check looks like any other."""

from cotrain._labelling.review import ReviewSession
from cotrain.cli._conversation import Conversation, Turn
from cotrain.cli._prompt import Prompt
from cotrain.cli._table_options import working

_FEW_WRONG = 10
_ANSWERS_PER_FORECAST = 10


class ReviewQuestions(Conversation[ReviewSession]):
    """Asks until the guarantee holds. If too many skips stand in the way, it returns to them."""

    def __init__(self, session: ReviewSession, prompt: Prompt, *, show_draft: bool) -> None:
        super().__init__(session, prompt)
        self._show_draft = show_draft
        self._asked: set[int] = set()
        self._n_expected = self._forecast_at = 0

    def introduce(self) -> None:
        """Say what is aimed at, and what that should cost."""
        result = self._session.result
        if result.done:
            return
        if result.recall is None:
            aim = f"At most {result.max_wrong:,} of {result.n_rows:,} rows may stay wrong."
        else:
            aim = (
                f"At least {100 * result.recall:.12g}% of the rows of {result.find} must be found."
            )
        self._prompt.say(
            f"{aim} Expect about {self._n_left():,} more answers; that guess improves as you go."
        )
        if result.recall is not None:
            self._prompt.say(
                "The rarer the class, the more of the table must be checked however good the "
                "model is. A lower --recall would save answers."
            )
        elif result.max_wrong < _FEW_WRONG:
            self._prompt.say(
                "With so few, much of the table must be checked however good the drafts are. "
                "A larger --epsilon would save answers."
            )

    def _next_row(self) -> int | None:
        session = self._session
        again = (row for row in session.skips_to_retry() if row not in self._asked)
        for row in next(again, None), self._next_match():
            if row is not None and not session.rule.settle():
                return row
        return session.next_row()

    def _turn(self, row: int) -> Turn:
        session = self._session
        if row in session.labels:
            return self._edit_turn(
                row, [*filter(None, [session.labels[row]]), *session.classes.names]
            )
        default = session.draft(row) if self._show_draft else None
        topic = f"{session.n_labels:,} answered, about {self._n_left():,} to go"
        return Turn(topic, "", [default] if default else session.classes.names, default)

    def _answer(self, row: int, label: str | None) -> None:
        draft = self._session.draft(row)
        self._asked.add(row)
        with working("Learning from your answers"):
            self._session.answer(row, label)
        if label is None:
            self._prompt.say(f"Skipped; the row stays blank. {self._session.result.cause or ''}")
        elif draft is None:
            self._prompt.say(f"Saved: {label}")
        else:
            remark = "as drafted" if label == draft else f"where the draft was {draft}"
            self._prompt.say(f"Saved: {label}, {remark}")

    def _n_left(self) -> int:
        """A forecast reads every row, so it is made afresh only now and then."""
        n_asked = len(self._asked)
        if n_asked >= min(self._forecast_at, self._n_expected):
            self._n_expected = n_asked + self._session.n_expected
            self._forecast_at = n_asked + _ANSWERS_PER_FORECAST
        return self._n_expected - n_asked
