"""Compiles the feature tests of a request to conditions, and reports the names and values that the store lacks.

Regular expressions run in the `regex` library, which can time out and be interrupted.
"""

from __future__ import annotations

import difflib
import itertools
import math
import re
import time
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Literal

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.cancellation import check_cancelled
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import UNIVERSAL_TAGS
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.strings import StringTable
from hdstore.corpus.subcorpus import check_ordered_values
from hdstore.metadata import RANGE_OPERATOR_BY_SYMBOL, Comparison, make_key
from hdstore.query.pattern.constraints import OPERATORS, Condition, parse_number
from hdstore.query.pattern.enhanced import ENHANCED_KEY, ENHANCED_NOTICE, ENHANCED_PREFIX, has_enhanced_dependencies
from hdstore.query.pattern.features import ANCHOR_FORM, ANCHOR_TEXT, UNDEFINED, Feature, MetadataFeature
from hdstore.query.pattern.schema import DEPENDENT_COUNT_KEY, EDGE_KEYS, TEXT_KEYS, Schema
from hdstore.query.pattern.syntax import SUBTREE_SIZE_KEY, FeatureTest, Regex
from hdstore.query.plain_text import NO_LEMMAS_NOTICE, PLAIN_TEXT_TAGS, check_tag_scheme, has_plain_text, require_parse

FeatureOwner = Literal["token", "edge", "sentence"]
_PARSER_KEYS = frozenset(  # fields of CoNLL-U, and the universal FEATS
    "deprel head Abbr Animacy Aspect Case Clusivity Definite Degree Evident Foreign Gender Mood NounClass Number "  # noqa: SIM905
    "NumType Person Polarity Polite Poss PronType Reflex Tense Typo VerbForm Voice".split()
)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?")
_MAX_NOTICES = 10
_MAX_SUGGESTED_LENGTH = 100

_MAX_MATCH_SECONDS = 0.25  # for a regular expression on one value, which usually takes microseconds
_REGEX_BLOCK_SIZE = 20_000
_MAX_REPEAT_PRODUCT = 100_000  # the library unrolls counted repeats when it compiles them


class ConditionCompiler:
    def __init__(self, corpus: Corpus, within: TokenRanges | None = None) -> None:
        self._corpus = corpus
        self._within = within
        self._schema = Schema(corpus)
        self._progress = corpus.resources.progress
        self._notices: dict[str, str] = {}  # by their text without the suggestions

    def report_notices(self) -> None:
        for notice in self._notices.values():
            self._progress.notice(notice)

    def require_parse(self, subject: str) -> None:
        require_parse(self._corpus, subject, self._within)

    def check_enhanced_edges(self, tests: Sequence[FeatureTest] = ()) -> None:
        """Add a notice if the subcorpus has enhanced dependencies, and Grew would match them with an edge's `tests`."""
        if ENHANCED_NOTICE in self._notices or not all(map(self._accepts_enhanced_edge, tests)):
            return
        if has_enhanced_dependencies(self._corpus, self._within or self._corpus.live_ranges):
            self._notices[ENHANCED_NOTICE] = ENHANCED_NOTICE

    def get_feature(self, owner: FeatureOwner, key: str, is_required: bool = True) -> Feature:
        """Add a notice if a required feature is defined nowhere."""
        schema = self._schema
        if owner == "edge":
            self.require_parse("an edge")
        get_feature, list_keys, noun = {
            "token": (schema.get_node_feature, schema.list_node_keys, "feature"),
            "edge": (schema.get_edge_feature, lambda: EDGE_KEYS, "feature"),
            "sentence": (schema.get_metadata_feature, schema.list_metadata_keys, "metadata key"),
        }[owner]
        feature = get_feature(key)
        if owner == "token" and (key in _PARSER_KEYS or key in (DEPENDENT_COUNT_KEY, SUBTREE_SIZE_KEY)):
            self.require_parse(f"the feature {key!r}")
        if (owner, key) == ("token", DEPENDENT_COUNT_KEY):
            self.check_enhanced_edges()
        if is_required and not feature.is_present:
            if (
                (owner, key) == ("token", "lemma")
                and has_plain_text(self._corpus)
                and not self._corpus.settings.language
            ):
                self._add_notice(NO_LEMMAS_NOTICE, key, ())
            else:
                self._add_notice(f"no {owner} has the {noun} {key!r}", key, list_keys())
        return feature

    def get_grouping_feature(self, owner: FeatureOwner, key: str) -> Feature:
        """Groups by `upos` would put every word of plain text in one."""
        if (owner, key) == ("token", "upos"):
            self.require_parse("grouping by upos")
        return self.get_feature(owner, key)

    def compile_test(self, owner: FeatureOwner, test: FeatureTest) -> Condition:
        feature = self.get_feature(owner, test.key, not (owner == "edge" and test.operator == "!"))
        mask = feature.create_mask()
        if test.operator == "!":
            mask[UNDEFINED] = True
        elif test.values is None:
            mask[:UNDEFINED] = True
        elif test.operator in ("=", "<>"):
            for value in test.values:
                value_ids = self._find_value_ids(owner, test.key, feature, value)
                mask[value_ids] = True
                if isinstance(value, Regex):
                    self._check_literal_operator(value, len(value_ids))
                if owner == "token" and test.key in ("upos", "xpos"):
                    self._check_tag(test.key, value)
            if test.operator == "<>":
                mask[:UNDEFINED] ^= True
        elif isinstance(feature, MetadataFeature):
            self.check_ordered(test.key, feature)
            bound = str(test.values[0])
            comparison = Comparison(RANGE_OPERATOR_BY_SYMBOL[test.operator], bound, make_key(bound))
            mask[feature.find_value_ids(comparison)] = True
        else:
            numbers = np.array([parse_number(text) for text in feature.texts])
            mask[:ANCHOR_FORM] = OPERATORS[test.operator](numbers, parse_number(str(test.values[0])))
        return Condition(feature, mask)

    def has_metadata_key(self, key: str) -> bool:
        return self._schema.get_metadata_feature(key).is_present

    def check_ordered(self, key: str, feature: MetadataFeature) -> None:
        if feature.is_present:
            check_ordered_values(self._corpus, key, feature.column)

    def _accepts_enhanced_edge(self, test: FeatureTest) -> bool:
        """An enhanced edge has the parts of a basic one, and its label has a prefix."""
        if test.key != "label" or test.operator != "=" or test.values is None:
            return test.key != ENHANCED_KEY
        labels = self._schema.get_edge_feature("label")
        texts = [ENHANCED_PREFIX + text for text in _get_texts(labels, np.flatnonzero(labels.counts[:ANCHOR_FORM]))]
        return any(isinstance(value, Regex) and any(_match_texts(value, texts)) for value in test.values)

    def _check_literal_operator(self, expression: Regex, match_count: int) -> None:
        """A character class is always a mistake; other punctuation is taken for one if nothing matches."""
        operator = expression.literal_operator
        if operator.startswith("\\") or (operator and not match_count):
            message = (
                f"""in re"...", {operator} matches the character {operator[-1]!r}; for the usual syntax, write /.../"""
            )
            self._notices[message] = message

    def _find_metadata_ids(self, key: str, feature: MetadataFeature, value: str | Regex) -> np.ndarray:
        """Equality is that of filters. A list matches if one of its elements does."""
        if isinstance(value, Regex):
            texts, value_ids = feature.element_texts
            return value_ids[np.array(_match_texts(value, texts), bool)]
        comparisons = (Comparison("$eq", spelling, make_key(spelling)) for spelling in _list_spellings(value))
        ids = np.concatenate(list(map(feature.find_value_ids, comparisons)))
        if not len(ids) and feature.is_present and len(self._notices) < _MAX_NOTICES:
            self._add_notice(f"no sentence has {key}={value!r}", value, dict.fromkeys(feature.element_texts[0]))
        return ids

    def _check_tag(self, key: str, value: str | Regex) -> None:
        """A regular expression needs a parse unless it can select only tags of plain text."""
        if isinstance(value, str):
            check_tag_scheme(self._corpus, value, self._within)
        elif has_plain_text(self._corpus):
            is_match = _match_texts(value, [*PLAIN_TEXT_TAGS, *UNIVERSAL_TAGS])
            matched = set(itertools.compress([*PLAIN_TEXT_TAGS, *UNIVERSAL_TAGS], is_match))
            if not matched or not matched <= PLAIN_TEXT_TAGS:
                self.require_parse(f"{key}=/{value.source[:60]}/")

    def _find_value_ids(self, owner: FeatureOwner, key: str, feature: Feature, value: str | Regex) -> np.ndarray:
        check_cancelled()
        if isinstance(feature, MetadataFeature):
            return self._find_metadata_ids(key, feature, value)
        texts = feature.texts
        if isinstance(value, Regex):
            if isinstance(texts, StringTable) and (prefix := _get_required_prefix(value)) and texts:
                ids = texts.find_prefixed(prefix)
            else:
                ids = np.arange(len(texts))
            ids = ids[feature.counts[ids] > 0]
            is_match = _match_texts(value, [*_get_texts(feature, ids), ANCHOR_TEXT])
            return np.append(ids, ANCHOR_FORM)[is_match]
        spellings = _list_spellings(value)
        if owner == "token" and key not in TEXT_KEYS and _NUMBER.fullmatch(value):  # 3.0 equals 3
            ids = np.flatnonzero([bool(_NUMBER.fullmatch(text)) and Decimal(text) == Decimal(value) for text in texts])
        elif isinstance(texts, StringTable):
            ids = texts.find_ids(spellings)
            ids = ids[ids >= 0]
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


def _list_spellings(value: str) -> set[str]:
    return {value, unicodedata.normalize("NFC", value), unicodedata.normalize("NFD", value)}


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


def _get_required_prefix(expression: Regex) -> str:
    """Return text with which every match starts."""
    if expression.ignore_case or "|" in expression.source or "(?" in expression.source:
        return ""
    match = re.match(r"\w*(?![*?{])", expression.source)
    return match[0] if match else ""


def _match_texts(expression: Regex, texts: Sequence[str]) -> list[bool]:
    """Return whether `expression` matches the whole of each text."""
    import regex

    if re.search(r"(?<!\\)\(\?(R|[-+]?[0-9]|&|P[>&])", expression.source):  # their stack has no useful bound
        raise expression.location.make_unsupported_error("recursive regular expressions")
    counts = re.findall(r"\{0*([0-9]+)(?:,[0-9]*)?\}", re.sub(r"\s", "", expression.source))
    if math.prod(max(int(count[:9]), 1) for count in counts) > _MAX_REPEAT_PRODUCT:
        cause = f"the repeat counts of the regular expression multiply to more than {_MAX_REPEAT_PRODUCT:,}"
        raise expression.location.make_error(cause, "request_limit")
    flags = regex.IGNORECASE if expression.ignore_case else 0
    try:
        match = regex.compile(expression.source, flags).fullmatch
        line_pattern = (
            regex.compile(f"^(?:{expression.source})$", flags | regex.MULTILINE)
            if _is_single_line_regex(expression.source)
            else None
        )
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise expression.location.make_error(f"invalid regular expression: {error}") from None
    is_match = list[bool]()
    for part in slice_blocks(len(texts), _REGEX_BLOCK_SIZE):
        check_cancelled()
        block = texts[part]
        if line_pattern and (lines := "\n".join(block)).count("\n") < len(block):  # one search is several times faster
            with suppress(TimeoutError, MemoryError):
                matched = {found[0] for found in line_pattern.finditer(lines, timeout=_MAX_MATCH_SECONDS)}
                is_match += [text in matched for text in block]
                continue
        is_match += [_match_text(expression, match, text) for text in block]
    return is_match


def _match_text(expression: Regex, match: Callable[..., object], text: str) -> bool:
    """A running match cannot be cancelled, so its time is limited. The library counts the CPU time of all threads."""
    start_time = time.thread_time()
    with suppress(MemoryError):
        while time.thread_time() - start_time < _MAX_MATCH_SECONDS:
            check_cancelled()
            with suppress(TimeoutError):
                return match(text, timeout=_MAX_MATCH_SECONDS) is not None
    check_cancelled()
    cause = (
        f"the regular expression backtracks for over {_MAX_MATCH_SECONDS:g} s on {text[:40]!r}; simplify its repeats"
    )
    raise expression.location.make_error(cause, "request_limit")


def _is_single_line_regex(source: str) -> bool:
    """Return whether an expression has only constructs that can neither match a line break nor look beyond one."""
    return source.isprintable() and not re.search(r"[\\^$]|\([?*]|\[:|\{(?![0-9,]+\})", source)
