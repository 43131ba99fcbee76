"""The table of document metadata that `documents --csv` writes and `set-metadata --table` reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import hdstore
from hdstore.errors import FileError, ParseError
from hdstore.results.listing import Listing
from hdstore.results.serialization import unescape_csv_cell
from hdstore.results.sources import Document

_FIXED_COLUMNS = [name for name in Document._fields if name != "metadata"]
_KEY_PREFIX = "metadata."  # marks a key that has the name of a fixed column
_TARGET_HEADINGS = ("document", "file", "filename")  # in order of precedence; the default is the leftmost column


class Assignment(NamedTuple):
    line: int
    metadata: dict[str, str]


def list_metadata_keys(documents: Sequence[Document]) -> list[str]:
    """Return the keys in order of first use. The key `document` is omitted, because it is a fixed column."""
    return list(dict.fromkeys(key for document in documents for key in document.metadata if key != "document"))


def flatten_documents(documents: Listing[Document], keys: Sequence[str]) -> Listing[dict[str, Any]]:
    """Return the documents with a column for each of `keys`."""
    key_by_column = {_KEY_PREFIX + key if key in _FIXED_COLUMNS else key: key for key in keys}
    rows = (
        document._asdict() | {column: document.metadata.get(key) for column, key in key_by_column.items()}
        for document in documents
    )
    return Listing(rows, [*_FIXED_COLUMNS, *key_by_column], documents.total)


def read_assignments(path: str, encoding: str) -> dict[str, Assignment]:
    """Return the metadata for each source or document id in a table. Empty cells assign nothing."""
    table = hdstore.read_table(path, encoding, headings=_TARGET_HEADINGS)
    name = table.name
    header = list(map(unescape_csv_cell, table.header))
    columns = [column for column in table.list_columns() if not column.is_unheaded_index]
    if [column.heading for column in columns[: len(_FIXED_COLUMNS)]] == _FIXED_COLUMNS:
        target_columns = [header.index("document"), header.index("source")]
        value_columns = [column.index for column in columns[len(_FIXED_COLUMNS) :]]
    else:
        target_columns = [table.choose_column("sources or document ids", headings=_TARGET_HEADINGS).index]
        value_columns = [column.index for column in columns if column.index not in target_columns]
    assignments: dict[str, Assignment] = {}
    for line, cells in table.rows:
        cells = list(map(unescape_csv_cell, cells))
        values = {header[index]: cells[index] for index in value_columns if cells[index]}
        target = next((cells[index] for index in target_columns if cells[index]), None)
        if target is None:
            raise ParseError(name, line, f"the column {header[target_columns[0]]!r} is empty", "invalid_table")
        if "" in values:
            raise ParseError(name, line, f"the value {values['']!r} is in a column without a heading", "invalid_table")
        first_line, metadata = assignments.setdefault(target, Assignment(line, {}))
        for heading, value in values.items():
            if metadata.setdefault(heading.removeprefix(_KEY_PREFIX), value) != value:
                cause = f"{target!r} has a different {heading} at line {first_line}"
                raise ParseError(name, line, cause, "invalid_table")
    if not any(assignment.metadata for assignment in assignments.values()):
        raise FileError(f"{name} has no metadata: expected a header, a column of files or ids, and a column per key")
    return assignments
