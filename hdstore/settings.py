"""The settings that are fixed when a store is created, and the word normalization that they define."""

from __future__ import annotations

import json
import operator
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from hdstore.errors import ArgumentError, check_count

MAX_DIM = 1_000_000
_DOTLESS_I_LANGUAGES = ("tr", "az")
_LANGUAGE_TAG = re.compile(r"([a-zA-Z]{2,3})([-_][a-zA-Z0-9]{2,8})*")


def fold_apostrophes(word: str) -> str:
    """Replace the typographic apostrophe by the ASCII one. Searches and stop words treat the two as equal."""
    return word.replace("’", "'")


@dataclass(frozen=True)
class Settings:
    dim: int = 10_240
    seed: int = 0
    keep_case: bool = False
    lemmas: bool = False
    max_path: int | None = None
    stop_words: Collection[str] = frozenset()
    language: str | None = None

    def __post_init__(self) -> None:
        if not hasattr(self.dim, "__index__") or self.dim % 8 or not 64 <= self.dim <= MAX_DIM:
            raise ArgumentError(f"dim must be a multiple of 8 from 64 to {MAX_DIM:,}, not {self.dim!r}")
        if not hasattr(self.seed, "__index__"):
            raise ArgumentError(f"seed must be an integer, not {self.seed!r}")
        check_count("max_path", self.max_path)
        for name in ("keep_case", "lemmas"):
            if getattr(self, name) not in (True, False):
                raise ArgumentError(f"{name} must be True or False, not {getattr(self, name)!r}")
            object.__setattr__(self, name, bool(getattr(self, name)))
        for name in ("dim", "seed", "max_path"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, operator.index(getattr(self, name)))
        object.__setattr__(self, "language", _parse_language(self.language))
        object.__setattr__(self, "stop_words", frozenset(map(self.normalize, _list_stop_words(self.stop_words))))

    def normalize(self, spelling: str) -> str:
        """Return the word that `spelling` stands for: in NFC, and lower-cased unless `keep_case` is set."""
        if spelling.isascii() and self.language not in _DOTLESS_I_LANGUAGES:
            return spelling if self.keep_case else spelling.lower()
        if not self.keep_case:
            spelling = spelling.replace("I\u0307", "i").replace("İ", "i")  # str.lower appends U+0307
            spelling = (spelling.replace("I", "ı") if self.language in _DOTLESS_I_LANGUAGES else spelling).lower()
        return unicodedata.normalize("NFC", spelling)

    def make_search_key(self, spelling: str) -> str:
        """Return the key under which corpus searches index `spelling`."""
        return fold_apostrophes(self.normalize(spelling))

    def is_stop_word(self, word: str) -> bool:
        """`word` is normalized."""
        return fold_apostrophes(word) in self._stop_word_keys

    def as_dict(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {"stop_words": sorted(self.stop_words)}

    def describe_differences(self, other: Settings) -> str:
        """Return an empty string if the two give the same words and vectors."""
        ours = self.as_dict()
        theirs = other.as_dict()
        names = [name for name in ours if ours[name] != theirs[name]] if self.canonical != other.canonical else []
        texts = (name if name == "stop_words" else f"{name} is {theirs[name]}, not {ours[name]}" for name in names)
        return "; ".join(texts)

    @cached_property
    def canonical(self) -> bytes:
        """The seed of vector checksums and of the fingerprint. It has `language` only where that changes words."""
        values = self.as_dict()
        if self.language not in _DOTLESS_I_LANGUAGES:
            del values["language"]
        return json.dumps(values, sort_keys=True).encode()

    @cached_property
    def _stop_word_keys(self) -> frozenset[str]:
        return frozenset(map(fold_apostrophes, self.stop_words))


def _list_stop_words(stop_words: object) -> list[str]:
    if stop_words is None:
        return []
    if isinstance(stop_words, Iterable) and not isinstance(stop_words, str):
        words = list(stop_words)
        if all(isinstance(word, str) for word in words):
            return words
    raise ArgumentError("stop_words must be a collection of strings")


def _parse_language(language: object) -> str | None:
    if language is None:
        return None
    if isinstance(language, str) and (match := _LANGUAGE_TAG.fullmatch(language)):
        return {"tur": "tr", "aze": "az"}.get(match[1].lower(), match[1].lower())
    raise ArgumentError(f"language must be an ISO 639 code such as tr or en, not {language!r}")
