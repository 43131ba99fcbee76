"""The case in which a page shows its words. Results have them in lower case."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from hdstore.sentence import ABSENT
from hdstore.server.pages.page import Page

Spellings = dict[tuple[str, str | None], str]  # by word and tag

_NAME_TAG = "PROPN"


def map_spellings(page: Page[Any], lexemes: Iterable[tuple[str, str | None]]) -> Spellings:
    """Return the usual case of the names and untagged words among (word, tag) pairs. The verb "march" has no entry."""
    lexemes = set(lexemes)
    spellings: Spellings = {}
    for tag in (_NAME_TAG, ABSENT, None):
        if words := [word for word, own_tag in lexemes if own_tag == tag]:
            texts = _restore_case(page, words, tag if tag == _NAME_TAG else None)
            spellings |= {(word, tag): text for word, text in zip(words, texts, strict=True)}
    return spellings


def _restore_case(page: Page[Any], words: list[str], tag: str | None) -> list[str]:
    return page.call_store(lambda store: store.restore_case(words, tag))
