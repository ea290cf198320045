"""When the stream learner refreshes. Counts of labels include taught and forgotten ones."""

from typing import Literal

from cotrain.storage import stored

_FIRST_REFRESH = 8
_FEW_LABELS = 32  # among so few, one wrong label shapes all guesses


@stored("RefreshSchedule", annotated=True)
class RefreshSchedule:
    """Refresh quickly when the labels have doubled, and in full at the end.

    The end does not wait for open questions, which may never be answered. If they are, the last
    answer brings one more full refresh.
    """

    due_at: int  # a number of labels
    phase: Literal["running", "settled", "late"]  # late: labels came after the final refresh
    _origin: int  # the number of labels when the latest class was added
    _n_corrected: int  # since the latest refresh

    def __init__(self) -> None:
        self.due_at, self.phase, self._origin, self._n_corrected = _FIRST_REFRESH, "running", 0, 0

    def is_final_due(self, *, questions_open: bool) -> bool:
        """Say whether a model that is done still needs its final refresh."""
        return self.phase == "running" or (self.phase == "late" and not questions_open)

    def note_label(self) -> None:
        if self.phase == "settled":
            self.phase = "late"

    def note_correction(self, n_labels_kept: int) -> None:
        """A wrong label lives on in the guesses. That matters among few labels, or many wrong."""
        self._n_corrected += 1
        if n_labels_kept <= _FEW_LABELS or 10 * self._n_corrected >= n_labels_kept:
            self.due_at = 0
            self.note_label()

    def note_new_class(self, n_labels: int) -> None:
        """Start the doubling again, so that the class is soon learnt from unlabeled rows too."""
        self.due_at, self._origin = min(self.due_at, n_labels + _FIRST_REFRESH), n_labels

    def note_refresh(self, n_labels: int, forget_after: int | None) -> None:
        """Plan the next. If old labels are forgotten, it comes once a quarter are replaced."""
        due_at = self._origin + max(_FIRST_REFRESH, 1 << (n_labels - self._origin).bit_length())
        if forget_after is not None:
            period = max(_FIRST_REFRESH, forget_after // 4)
            due_at = min(due_at, (n_labels // period + 1) * period)
        self.due_at, self._n_corrected = due_at, 0
