"""Taking back the changes of a step that was cut short."""

from typing import Any


class Undo(list[tuple[Any, ...]]):
    """Calls that each take back one change. Append one before making its change.

    A call is a tuple of a function and its arguments, which is cheaper to make than a `partial`.
    """

    __slots__ = ()

    def roll_back(self, n_kept: int = 0) -> None:
        """Take back all but the first ``n_kept`` changes, the latest first."""
        while len(self) > n_kept:
            function, *arguments = self.pop()
            function(*arguments)
