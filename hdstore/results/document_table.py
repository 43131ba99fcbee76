"""The table form of documents, with a column for each metadata key. It can be edited and read back."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from hdstore.metadata import DOCUMENT_ID_KEY, Value, format_value, make_key
from hdstore.results.listing import Listing, escape_controls
from hdstore.results.sources import Document

FIXED_COLUMNS = [name for name in Document._fields if name != "metadata"]
KEY_PREFIX = "metadata."  # marks a key that would be mistaken for a fixed column or for a marked key

_BOOLEANS = {"true": True, "false": False}


def list_metadata_keys(documents: Sequence[Document]) -> list[str]:
    """Return the keys in order of first use. The key `document` is omitted, because it is a fixed column."""
    return list(dict.fromkeys(key for document in documents for key in document.metadata if key != DOCUMENT_ID_KEY))


def flatten_documents(
    documents: Listing[Document], keys: Sequence[str], as_cells: bool = False
) -> Listing[dict[str, Any]]:
    """Return the documents with a column for each of `keys`. With `as_cells`, lists and booleans become text."""

    def get_value(document: Document, key: str) -> Value | None:
        value = document.metadata.get(key)
        return format_value(value) if as_cells and isinstance(value, list | bool) else value

    key_by_column = {
        KEY_PREFIX + key if key in FIXED_COLUMNS or key.startswith(KEY_PREFIX) else key: key for key in keys
    }
    rows = (
        document._asdict() | {column: get_value(document, key) for column, key in key_by_column.items()}
        for document in documents
    )
    return Listing(rows, [*FIXED_COLUMNS, *key_by_column], documents.total)


def is_cell_of_value(cell: str, value: Value) -> bool:
    """Return whether `cell` shows `value`. A spreadsheet may respell a number or a boolean, as in 2 or TRUE."""
    text = format_value(value)
    if cell in (text, escape_controls(text).strip()):
        return True
    return not isinstance(value, str | list) and make_key(cell) == make_key(value)


def parse_cell(cell: str, replaced_value: Value | None) -> Value:
    """Return `cell` as a list, number or boolean if `replaced_value` is one and no digit is lost; else as text."""
    if isinstance(replaced_value, list):
        items = filter(None, map(str.strip, cell.split(",")))
        example = next(iter(replaced_value), None)
        return [_parse_scalar(item, example) for item in items]
    return _parse_scalar(cell, replaced_value)


def _parse_scalar(text: str, example: Value | None) -> str | int | float | bool:
    if isinstance(example, bool):
        return _BOOLEANS.get(text.lower(), text)
    if isinstance(example, int | float) and isinstance(make_key(text), Decimal):
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        return number if str(number) == text else text
    return text
