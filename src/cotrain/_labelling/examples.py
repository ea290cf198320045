"""Examples: labelled texts that are no rows of the table."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from cotrain._data.types import Matrix
from cotrain._labelling.labels import read_labels
from cotrain._labelling.record import Answer
from cotrain.tables import TableViews
from cotrain.tables._errors import TableError, listing
from cotrain.tables._formats import ReadOptions, open_table
from cotrain.tables._frames import frame_table
from cotrain.tables._names import name_key, tidy
from cotrain.tables._sheet import Sheet

_NAMES_OF_LABELS = ("label", "class", "answer")


def read_examples(
    path: Path, options: ReadOptions, label_columns: Sequence[str], classes: Sequence[str]
) -> list[Answer]:
    """Read a table of examples, whose classes are in one of `label_columns` or a usual column."""
    wanted = [*label_columns, *_NAMES_OF_LABELS]
    table = open_table(path, wanted, options.for_file(path))
    names = {name_key(name): name for name in table.names if name_key(name)}
    column = next((names.pop(key) for key in map(name_key, wanted) if key in names), None)
    if column is None or not names:
        raise TableError(
            f"{path} has the columns {listing(table.names)}; "
            "--examples takes a table with the text, and its class in a column called label"
        )
    sheet = Sheet(table, list(names.values()), [column])
    examples = [
        Answer(
            int(sheet.row_numbers[row]),
            tidy(label),
            {name: sheet.cells[name][row] for name in sheet.in_views},
            path.name,
            "file",
        )
        for row, label in enumerate(read_labels(sheet, column, classes))
        if name_key(label)
    ]
    if not examples:
        raise TableError(f"{path} has no row with both a text and a class; add some")
    return examples


def encode_examples(examples: Sequence[Answer], features: TableViews) -> list[Matrix]:
    """Return the views of examples. One that has none of the table's columns is just text."""
    texts = [name for name in features.columns if features.kinds[name] == "text"]
    rows = []
    for example in examples:
        cells = {name_key(name): text for name, text in example.cells.items()}
        row = {name: cells.get(name_key(name), "") for name in features.columns}
        if not any(row.values()):
            if not texts:
                raise TableError(
                    f"the examples in {example.by} have none of the columns "
                    f"{listing(features.columns)}; name their columns as the table's"
                )
            row |= dict.fromkeys(texts, " ".join(cells.values()))
        rows.append(row)
    table = frame_table(pa.Table.from_pylist(rows), features.columns)
    return list(features.transform(Sheet(table, features.columns)))
