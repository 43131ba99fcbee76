"""Reads everything that a store's files contain, for tests of erasure."""

import re
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import zstandard


def find_stored_texts(directory, texts):
    """Return those of `texts` that occur in a file name, a file, a catalog value or a Zstandard frame of a store."""
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(shutil.copytree(directory, Path(temporary, "copy")))
        parts = [path.name.encode() + path.read_bytes() for path in copy.rglob("*") if path.is_file()]
        parts += _read_catalog_values(copy / "catalog.sqlite")  # a long value is not contiguous in the file
    contents = b"\0".join([*parts, *(text for part in parts for text in _iter_frame_contents(part))])
    return {text for text in texts if any(text.encode(name) in contents for name in ("utf-8", "utf-32-le"))}


def _read_catalog_values(path):
    with closing(sqlite3.connect(path)) as catalog:
        tables = catalog.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        values = [value for (table,) in tables for row in catalog.execute(f"SELECT * FROM {table}") for value in row]
    return [value if isinstance(value, bytes) else str(value).encode() for value in values]


def _iter_frame_contents(data):
    for match in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        with suppress(zstandard.ZstdError):
            yield zstandard.ZstdDecompressor().decompressobj().decompress(memoryview(data)[match.start() :])
