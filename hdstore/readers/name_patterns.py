"""Extracts metadata from file names with a pattern such as `{genre}/{year}-*.txt`."""

from __future__ import annotations

import os
import re
import string
import unicodedata
from typing import Any

from hdstore.errors import ArgumentError
from hdstore.metadata import StoredMetadata, normalize_metadata
from hdstore.readers.formats import remove_compression_suffix

_WILDCARD_TYPE = "Wildcard"


class NamePattern:
    """Each component of the pattern matches one of the last components of a path, so no field spans directories."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.keys: list[str] = []
        self._parsers = []
        try:
            for component in _split_path(text):
                self._parsers.append(self._compile_component(component))
        except (ValueError, KeyError, NotImplementedError, re.error) as error:
            raise ArgumentError(f"the file name pattern {text!r} is invalid: {error}") from None
        if not self.keys:
            raise ArgumentError(f"the file name pattern {text!r} has no field, such as {{year}}")

    def __reduce__(self) -> tuple[Any, ...]:
        return NamePattern, (self.text,)

    def match_path(self, path: str) -> StoredMetadata | None:
        """Return the fields' values, or None. A compression suffix that the pattern lacks is ignored."""
        stem = remove_compression_suffix(path)
        keeps_suffix = remove_compression_suffix(self.text) != self.text
        components = _split_path(path if keeps_suffix else stem)[-len(self._parsers) :]
        if len(components) < len(self._parsers):
            return None
        values: dict[str, Any] = {}
        for parser, component in zip(self._parsers, components, strict=True):
            try:
                result = parser.parse(component)
            except ValueError:  # the text has the form of its field's type, but is not a valid value
                return None
            if result is None or any(values.setdefault(key, value) != value for key, value in result.named.items()):
                return None
        return normalize_metadata(values)

    def extract_metadata(self, path: str) -> StoredMetadata:
        """Like `match_path`, but a path that does not match raises."""
        if (metadata := self.match_path(path)) is None:
            message = f"{path} does not match the file name pattern {self.text!r}"
            raise ArgumentError(message, "name_mismatch", path=path, pattern=self.text)
        return metadata

    def _compile_component(self, component: str) -> Any:
        import parse

        parts = []
        for literal, key, specification, _ in string.Formatter().parse(component):
            escaped = literal.replace("{", "{{").replace("}", "}}")
            parts.append(re.sub(r"\*+", f"{{:{_WILDCARD_TYPE}}}", escaped))
            if key and not re.fullmatch(r"[^\W\d_][\w.-]*", key):
                raise ValueError(f"the key {key!r} must start with a letter, and have only letters, digits and _ . -")
            if key is not None:
                parts.append(f"{{{key}:{specification}}}" if specification else f"{{{key}}}")
                self.keys += [key] if key else []
        wildcard = parse.with_pattern(r".*?")(lambda text: text)
        parser = parse.compile("".join(parts), {_WILDCARD_TYPE: wildcard}, case_sensitive=True)
        parser.parse("", evaluate_result=False)  # compiles the regular expression, which validates it
        return parser


def _split_path(path: str) -> list[str]:
    components = unicodedata.normalize("NFC", path).replace(os.sep, "/").split("/")
    return [component for component in components if component not in ("", ".")]
