"""Tables that are in memory already: frames of pandas, Polars or Arrow, columns, and records."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from cotrain.tables._cells import mixed_array, text_of
from cotrain.tables._names import distinct_names, name_key
from cotrain.tables._table import Table


def frame_table(frame: Any, wanted: Iterable[str] | None = None) -> Table:
    """Return `frame` with its rows numbered from 0. Columns that are not `wanted` are empty."""
    names, columns = _columns(frame)
    if len(lengths := set(map(len, columns))) > 1:
        raise ValueError(f"the columns must be of one length, got {sorted(lengths)}")
    names, n_rows = list(map(str, names)), max(lengths, default=0)
    distinct = distinct_names(names)
    keys = set(map(name_key, distinct if wanted is None else wanted))
    arrays = [
        _array(column) if name_key(name) in keys else pa.nulls(n_rows)
        for name, column in zip(distinct, columns, strict=True)
    ]
    data = pa.Table.from_arrays(arrays, names)
    return Table("the frame", keeps_empty_rows=True).holding(data, np.arange(n_rows))


def _columns(frame: Any) -> tuple[list[Any], list[Any]]:
    if isinstance(frame, Iterator):
        frame = list(frame)
    elif hasattr(frame, "iloc") and frame.ndim == 1 and frame.index.inferred_type == "string":
        frame = [frame.to_dict()]  # One row of a pandas frame.
    if isinstance(frame, Mapping):
        if not any(isinstance(cells, str) or not np.iterable(cells) for cells in frame.values()):
            return list(frame), list(frame.values())
        frame = [frame]
    if isinstance(frame, list | tuple) and all(isinstance(record, Mapping) for record in frame):
        names = list({name: None for record in frame for name in record})
        return names, [[record.get(name) for record in frame] for name in names]
    if hasattr(frame, "iloc") and frame.ndim == 2:
        # Column by column, since Arrow refuses a whole pandas frame for one mixed column.
        return list(frame.columns), [frame.iloc[:, at] for at in range(frame.shape[1])]
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "schema"):
        table = pa.table(frame)
        return table.column_names, table.columns
    raise TypeError(
        "expected a pandas, Polars or Arrow frame, a dict of columns, or records, got "
        f"{type(frame).__name__}; for texts alone, pass {{'text': texts}}"
    )


def _array(column: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, pa.ChunkedArray):
        return column
    if isinstance(column, np.ndarray) and column.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(column.ravel(), column.shape[1])
    if hasattr(column, "cat") and hasattr(column, "iloc"):
        column = column.cat.rename_categories(text_of)  # Such as the intervals of pandas.cut.
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        gaps = column.isna() if hasattr(column, "isna") else [False] * len(column)
        cells = (c.tolist() if isinstance(c, np.ndarray | np.generic) else c for c in column)
        return mixed_array([None if gap else cell for cell, gap in zip(cells, gaps, strict=True)])
