"""The exception classes, and argument validation."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from hdstore.error_table import format_python_hint

MAX_COUNT = 2**63 - 1


class HdstoreError(Exception):
    """The base class of hdstore's errors.

    `message` states the cause and names no flag or keyword. `code` identifies the kind of error, and `values` holds
    its parameters; the remedy for each interface follows from these two. `hint` is the one for Python callers.
    """

    code = "error"

    def __init__(self, message: str, code: str | None = None, **values: Any) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.values = values

    @property
    def hint(self) -> str | None:
        return format_python_hint(self.code, self.values)

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle without calling `__init__`, whose signature differs among subclasses."""
        return type(self).__new__, (type(self), self.message), self.__dict__


class ArgumentError(HdstoreError, ValueError):
    """A setting or an argument has an invalid type or value."""

    code = "invalid_argument"


class FileError(HdstoreError):
    """A file is missing, or cannot be read or written."""

    code = "file_error"


class ParseError(HdstoreError, ValueError):
    """The input is malformed at `line` of `source`."""

    code = "parse_error"

    def __init__(self, source: str, line: int, cause: str, code: str | None = None, **values: Any) -> None:
        super().__init__(f"{source}, line {line}: {cause}", code, source=source, line=line, cause=cause, **values)
        self.source = source
        self.line = line
        self.cause = cause


class SourceError(HdstoreError):
    """A source is unknown, or conflicts with a stored one."""

    code = "source_error"


class StoreError(HdstoreError):
    """A store cannot be created, opened or written."""

    code = "store_error"


class BusyError(StoreError):
    """Another process held a lock for longer than the timeout."""

    code = "busy"


class DamageError(StoreError):
    """Stored data fails its checksum. The hint names the remedy."""

    code = "damaged"


class UnknownWordError(HdstoreError, LookupError):
    """No stored sentence contains `word`."""

    code = "unknown_word"

    def __init__(self, word: str, suggestions: Sequence[str] = (), advice: str | None = None) -> None:
        self.word = word
        self.suggestions = list(suggestions)
        suffix = f"; close spellings: {', '.join(suggestions)}" if suggestions else ""
        suffix += f"; {advice}" if advice else ""
        super().__init__(f"the store does not hold the word {word!r}{suffix}", word=word, suggestions=self.suggestions)


class UnknownDocumentError(HdstoreError, LookupError):
    """No document has the id."""

    code = "unknown_document"


class NoLinkError(HdstoreError):
    """No role links the first two words of an analogy."""

    code = "no_link"


class TooLittleTextError(HdstoreError):
    """A word has too few occurrences for a thesaurus vector."""

    code = "too_little_text"


class ClusterError(HdstoreError):
    """The Dask cluster cannot run the import."""

    code = "cluster_error"


def import_optional(module: str, extra: str) -> ModuleType:
    """Import an optional dependency; if it is absent, name the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        message = f'{module} is required: run pip install ".[{extra}]" in the hdstore checkout'
        raise HdstoreError(message, "missing_extra", module=module, extra=extra) from error


def check_count(
    name: str, value: Any, min_value: float = 1, required: bool = False, max_value: float = MAX_COUNT
) -> None:
    """Require an integer from `min_value` to `max_value`. None is accepted unless `required`."""
    if value is None and not required:
        return
    is_integer = hasattr(value, "__index__") and not isinstance(value, bool) and not getattr(value, "shape", None)
    if not is_integer or value < min_value:
        bound = f" of at least {min_value}" if min_value >= 0 else ""
        raise ArgumentError(f"{name} must be an integer{bound}, not {value!r}")
    if value > max_value:
        raise ArgumentError(f"{name} must be at most {max_value:,}, not {value!r}")


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_type(name: str, value: object, expected_type: Any, description: str) -> None:
    """Require `isinstance(value, expected_type)`; `description` names that type in the message."""
    if not isinstance(value, expected_type):
        raise ArgumentError(f"{name} must be {description}, not {type(value).__name__}")
