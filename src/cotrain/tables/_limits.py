"""The sizes past which a table is refused."""

from dataclasses import dataclass

from cotrain.tables._errors import TableError


@dataclass(frozen=True)
class Limit:
    """The most that a table may hold of something."""

    most: int
    unit: str

    def check(self, amount: int, title: str) -> None:
        """Refuse the table called `title` if it holds `amount` and that is too much."""
        if amount > self.most:
            raise TableError(
                f"{title} is past the limit of {self.most:,} {self.unit}; "
                "use a part of it, with fewer rows or columns"
            )


BYTES = Limit(2**30, "bytes (1 GiB) uncompressed")
#: For a file that is worked on in chunks. What is piped or compressed takes that much scratch disk.
BYTES_IN_CHUNKS = Limit(2**38, "bytes (256 GiB) uncompressed")
ROWS = Limit(5_000_000, "rows")
COLUMNS = Limit(16_384, "columns")
CELLS = Limit(100_000_000, "cells")
