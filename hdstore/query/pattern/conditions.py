"""Compiles the feature tests of a request to conditions, and notes the names and values that the store lacks."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable
from typing import Literal

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.strings import StringTable
from hdstore.query.pattern.constraints import OPERATORS, Condition, parse_number
from hdstore.query.pattern.features import ANCHOR_FORM, ANCHOR_TEXT, UNDEFINED, Feature
from hdstore.query.pattern.limits import Deadline
from hdstore.query.pattern.regexes import get_required_prefix, match_texts
from hdstore.query.pattern.schema import EDGE_KEYS, Schema
from hdstore.query.pattern.syntax import FeatureTest, Regex

Owner = Literal["token", "edge", "sentence"]
_MAX_NOTICES = 10
_MAX_SUGGESTED_LENGTH = 100


class ConditionCompiler:
    def __init__(self, corpus: Corpus, deadline: Deadline) -> None:
        self._schema = Schema(corpus, deadline)
        self.deadline = deadline
        self._progress = corpus.resources.progress
        self._notices: dict[str, str] = {}  # by their text without the suggestions

    def report_notices(self) -> None:
        for notice in self._notices.values():
            self._progress.notice(notice)

    def get_feature(self, owner: Owner, key: str, is_required: bool = True) -> Feature:
        """Add a notice if a required feature is defined nowhere."""
        schema = self._schema
        get_feature, list_keys, noun = {
            "token": (schema.get_node_feature, schema.list_node_keys, "feature"),
            "edge": (schema.get_edge_feature, lambda: EDGE_KEYS, "feature"),
            "sentence": (schema.get_metadata_feature, schema.list_metadata_keys, "metadata key"),
        }[owner]
        feature = get_feature(key)
        if is_required and not feature.is_present:
            self._add_notice(f"no {owner} has the {noun} {key!r}", key, list_keys())
        return feature

    def compile_test(self, owner: Owner, test: FeatureTest) -> Condition:
        feature = self.get_feature(owner, test.key, not (owner == "edge" and test.operator == "!"))
        mask = feature.create_mask()
        if test.operator == "!":
            mask[UNDEFINED] = True
        elif test.values is None:
            mask[:UNDEFINED] = True
        elif test.operator in ("=", "<>"):
            for value in test.values:
                mask[self._find_value_ids(owner, test.key, feature, value)] = True
            if test.operator == "<>":
                mask[:UNDEFINED] ^= True
        else:
            numbers = np.array([parse_number(text) for text in feature.texts])
            mask[:ANCHOR_FORM] = OPERATORS[test.operator](numbers, parse_number(str(test.values[0])))
        return Condition(feature, mask)

    def _find_value_ids(self, owner: Owner, key: str, feature: Feature, value: str | Regex) -> np.ndarray:
        self.deadline.check()
        texts = feature.texts
        if isinstance(value, Regex):
            if isinstance(texts, StringTable) and (prefix := get_required_prefix(value)) and texts:
                ids = texts.find_prefixed(prefix)
            else:
                ids = np.arange(len(texts))
            ids = ids[feature.counts[ids] > 0]
            is_match = match_texts(value, [*_get_texts(feature, ids), ANCHOR_TEXT], self.deadline)
            return np.append(ids, ANCHOR_FORM)[is_match]
        spellings = {value, unicodedata.normalize("NFC", value), unicodedata.normalize("NFD", value)}
        if isinstance(texts, StringTable):
            ids = (found := texts.find_ids(spellings))[found >= 0]
        else:
            ids = np.flatnonzero([text in spellings for text in texts])
        if value == ANCHOR_TEXT:
            return np.append(ids, ANCHOR_FORM)
        if not feature.counts[ids].any() and feature.is_present and len(self._notices) < _MAX_NOTICES:
            description = f"the label {value!r}" if (owner, key) == ("edge", "label") else f"{key}={value!r}"
            stored = _get_texts(feature, np.flatnonzero(feature.counts[:ANCHOR_FORM]))
            self._add_notice(f"no {owner} has {description}", value, stored)
        return ids

    def _add_notice(self, message: str, spelling: str, choices: Iterable[str]) -> None:
        if message not in self._notices:
            close = _find_close_spellings(spelling, choices) if len(spelling) <= _MAX_SUGGESTED_LENGTH else []
            self._notices[message] = message + (f"; close spellings: {', '.join(close)}" if close else "")


def _get_texts(feature: Feature, ids: np.ndarray) -> list[str]:
    texts = feature.texts
    return texts.get_texts(ids) if isinstance(texts, StringTable) else [texts[id] for id in ids.tolist()]


def _find_close_spellings(spelling: str, choices: Iterable[str]) -> list[str]:
    letters = set(spelling.lower())
    by_lower_case = dict[str, list[str]]()
    for choice in choices:
        if abs(len(choice) - len(spelling)) <= 6 and len(letters.symmetric_difference(choice.lower())) <= 4:
            by_lower_case.setdefault(choice.lower(), []).append(choice)
    close = difflib.get_close_matches(spelling.lower(), by_lower_case, 5)
    return [choice for text in close for choice in by_lower_case[text] if choice != spelling][:5]
