"""Taking back the changes of a step that was cut short."""

from collections.abc import Callable


class Undo(list[Callable[[], object]]):
    """Functions that each take back one change. Append one before making its change."""

    def roll_back(self, n_kept: int = 0) -> None:
        """Take back all but the first ``n_kept`` changes, the latest first."""
        while len(self) > n_kept:
            self.pop()()
