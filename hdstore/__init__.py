"""An embedded vector database for word vectors that know syntax."""

import importlib
from typing import TYPE_CHECKING

from hdstore.algebra import bind, bundle, permute, unbind
from hdstore.errors import (
    ArgumentError,
    BusyError,
    ClusterError,
    DamageError,
    FileError,
    HdstoreError,
    NoLinkError,
    ParseError,
    SourceError,
    StoreError,
    TooLittleTextError,
    UnknownDocumentError,
    UnknownWordError,
)
from hdstore.progress import Progress
from hdstore.sentence import Sentence
from hdstore.settings import Settings
from hdstore.store import Store, create, open, open_or_create

# The readers are imported on first use: a query needs none, and they would add a tenth to its start-up time.
_READER_MODULES = {"read": "members", "read_questions": "lists", "read_table": "tables", "read_word_list": "lists"}
if TYPE_CHECKING:
    from hdstore.readers.lists import read_questions, read_word_list
    from hdstore.readers.members import read
    from hdstore.readers.tables import read_table
else:

    def __getattr__(name: str) -> object:
        if name not in _READER_MODULES:
            raise AttributeError(f"module 'hdstore' has no attribute {name!r}")
        return getattr(importlib.import_module(f"hdstore.readers.{_READER_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_READER_MODULES]


__all__ = [
    "ArgumentError",
    "BusyError",
    "ClusterError",
    "DamageError",
    "FileError",
    "HdstoreError",
    "NoLinkError",
    "ParseError",
    "Progress",
    "Sentence",
    "Settings",
    "SourceError",
    "Store",
    "StoreError",
    "TooLittleTextError",
    "UnknownDocumentError",
    "UnknownWordError",
    "bind",
    "bundle",
    "create",
    "open",
    "open_or_create",
    "permute",
    "read",
    "read_questions",
    "read_table",
    "read_word_list",
    "unbind",
]
