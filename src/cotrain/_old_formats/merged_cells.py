"""Releases 0.1 and 0.2 read a merged cell in its first place only, and knew rows by that."""

from dataclasses import replace

import numpy as np

from cotrain.tables._cells import mixed_array, python_cells
from cotrain.tables._sheet import Sheet
from cotrain.tables._table import Table


def unmerged(sheet: Sheet) -> Sheet:
    """Return the same rows with the cells that they had then: `sheet` itself, if none differs."""
    if (table := _emptied(sheet.table)) is sheet.table:
        return sheet
    is_row = np.isin(np.arange(len(table)), sheet.places)
    others = [name for name in sheet.cells if name not in sheet.in_views]
    return Sheet(replace(table, is_data=is_row, keeps_empty_rows=True), sheet.in_views, others)


def as_read_then(sheet: Sheet) -> Sheet:
    """Return the rows that the table had then, of which a merged caption was one."""
    if (table := _emptied(sheet.table)) is sheet.table:
        return sheet
    is_merged = np.isin(table.row_numbers, [merge.min_row for merge in table.style.merges])
    return Sheet(replace(table, is_data=table.is_data | is_merged), sheet.in_views)


def _emptied(table: Table) -> Table:
    if table.format != "xlsx" or not (len(table) and table.style.merges):
        return table
    first = int(table.row_numbers[0])
    columns = list(map(python_cells, table.data.columns))
    for merge in table.style.merges:
        for number in range(max(merge.min_row, first), min(merge.max_row + 1, first + len(table))):
            for cells in columns[merge.min_col - (number > merge.min_row) : merge.max_col]:
                cells[number - first] = None
    data = table.data.from_arrays(list(map(mixed_array, columns)), table.data.column_names)
    return replace(table, data=data)
