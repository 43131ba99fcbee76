"""Plain searches: a word or phrase, with wildcards, compiled to patterns of adjacent nodes.

Corpora tokenize "well-known", "don't" and "New York" in different ways, so there is a pattern for each way of cutting
the text into stored tokens.
"""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.cancellation import check_cancelled
from hdstore.corpus.corpus import WINDOW_TOKENS, Corpus
from hdstore.corpus.lexemes import find_multiword_ends, find_term, make_unknown_word_error, resolve_spelling
from hdstore.corpus.ranges import TokenRanges
from hdstore.errors import ArgumentError, UnknownWordError
from hdstore.query.pattern import graph
from hdstore.query.pattern.constraints import Condition, Constraint, Distance, NodeTest, Pattern, Predicate
from hdstore.query.pattern.limits import MAX_NODES, MAX_REQUEST_LENGTH
from hdstore.query.pattern.matcher import Matcher
from hdstore.query.pattern.schema import Schema
from hdstore.query.search_advice import suggest_search
from hdstore.query.wildcards import find_matching_ids, unescape_literal
from hdstore.results.listing import WordChoice

_MAX_TOKENIZATIONS = 64
_MAX_JOINED_PARTS = 8  # between cuts, in one token
_MAX_CUTS = 128
_UNSPACED_SCRIPTS = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
)


class PhrasePart(NamedTuple):
    """A part of the text, up to the offset `end`, that is a token if its `attribute` is one of `ids`."""

    end: int
    attribute: str
    ids: Sequence[int] | np.ndarray
    choice: WordChoice | None = None
    wildcard: str | None = None  # the pattern, if the part has one


class PhraseSearch:
    """A text, cut into stored tokens in every way. `choices` has the lemma of each word of a lemma search."""

    def __init__(
        self,
        corpus: Corpus,
        text: str,
        within: TokenRanges | None,
        lemma: bool = False,
        exact: bool = False,
        tag: str | None = None,
    ) -> None:
        """`tag` only selects the lexeme of the first word; it filters no row."""
        self._corpus = corpus
        self._within = within
        self._text = text
        self._is_exact = exact
        if exact:
            term = find_term(corpus, "lemma_key" if lemma else "form_key", text)
            self._tokenizations: list[tuple[PhrasePart, ...]] = [(PhrasePart(len(text), term.attribute, [term.id]),)]
        else:
            self._tokenizations = _Tokenizer(corpus, text, lemma, tag, within).list_tokenizations()
        self.choices = [segment.choice for segment in self._tokenizations[0] if segment.choice]
        self.wildcard_count = max(len(_find_wildcards(segments)) for segments in self._tokenizations)

    def explain_no_rows(self) -> str | None:
        """Return the reason that the search has no occurrence, unless that may be the subcorpus."""
        if not self._is_exact and (advice := suggest_search(self._text)):
            return advice
        patterns = [[part.wildcard for part in parts if not len(part.ids)] for parts in self._tokenizations]
        if all(patterns):
            return f"no stored word matches {patterns[0][0]!r}"
        if self._within is None and len(self._tokenizations[0]) > 1:
            return f"the store has each word of {self._text!r}, but never in this sequence"
        return None

    def iter_rows(self) -> Iterator[np.ndarray]:
        """Yield batches with a row for each occurrence, in text order: the ids of its first and its last token."""
        return (rows[:, :2] for rows in self.iter_wildcard_rows())

    def iter_wildcard_rows(self) -> Iterator[np.ndarray]:
        """Like `iter_rows`, with `wildcard_count` more columns: the tokens that fill the wildcards, and then -1."""
        corpus = self._corpus
        schema = Schema(corpus)
        window_size = corpus.resources.get_budget("phrase_window") // (8 * max(map(len, self._tokenizations)))
        if (
            self.wildcard_count
        ):  # nearly every token may match, and a window's rows are copied without a cancellation check
            window_size = min(window_size, WINDOW_TOKENS)
        for window in corpus.iter_windows(self._within, window_size):
            parts = []
            for segments in self._tokenizations:
                matches = Matcher(corpus, _build_pattern(schema, segments), window).list_matches()
                columns = [0, -1, *_find_wildcards(segments)]
                rows = np.full((len(matches), 2 + self.wildcard_count), -1)
                rows[:, : len(columns)] = matches[:, columns] >> 1
                if segments[-1].attribute == "multiword_key":
                    rows[:, 1] = find_multiword_ends(corpus, rows[:, 1])
                parts.append(rows)
            rows = np.concatenate(parts)
            yield rows[np.unique(rows[:, 0], return_index=True)[1]] if len(parts) > 1 else rows


def _find_wildcards(segments: Sequence[PhrasePart]) -> list[int]:
    return [index for index, segment in enumerate(segments) if segment.wildcard]


def _build_pattern(schema: Schema, segments: Sequence[PhrasePart]) -> Pattern:
    names = [f"W{index}$" for index in range(len(segments))]
    constraints = list[Constraint]()
    for name, segment in zip(names, segments, strict=True):
        feature = schema.get_attribute_feature(segment.attribute)
        constraints.append(NodeTest((name,), [[Condition(feature, feature.create_mask(segment.ids))]]))
    for pair, segment in zip(itertools.pairwise(names), segments, strict=False):
        is_multiword = segment.attribute == "multiword_key"
        constraints.append(Predicate(pair, _follows_multiword) if is_multiword else Distance(pair, "=", 1))
    return Pattern(names, constraints)


def _follows_multiword(corpus: Corpus, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return whether `second` is the next token after the multiword token that starts at `first`."""
    return graph.to_nodes(find_multiword_ends(corpus, first >> 1) + 1) == second


class _Tokenizer:
    def __init__(self, corpus: Corpus, text: str, lemma: bool, tag: str | None, within: TokenRanges | None) -> None:
        self._corpus = corpus
        self._tag = tag
        self._within = within
        self._text = text
        self._lemma = lemma
        self._attribute = "lemma_key" if lemma else "form_key"
        self._key = corpus.settings.make_search_key(text)
        self._is_stored = bool(self._match_literal(self._key, 0))  # then its ? and * are no wildcards
        if not self._is_stored:
            self._key = " ".join(self._key.split())
        if len(self._key) > MAX_REQUEST_LENGTH or self._key.count(" ") >= MAX_NODES:
            message = f"a phrase may have at most {MAX_NODES} words and {MAX_REQUEST_LENGTH:,} characters"
            raise ArgumentError(message, "request_limit")

    def list_tokenizations(self) -> list[tuple[PhrasePart, ...]]:
        """Return those with the fewest tokens. Raise `UnknownWordError` if there is none."""
        key = self._key
        cuts = self._list_cuts()
        by_end: dict[int, list[tuple[PhrasePart, ...]]] = {0: [()]}
        for index, cut in enumerate(cuts):
            prefixes = sorted(by_end.get(cut, ()), key=len)[:_MAX_TOKENIZATIONS]
            ends = {*cuts[index + 1 :][:_MAX_JOINED_PARTS], len(key)} if prefixes and cut < len(key) else set()
            for end in sorted(ends):
                check_cancelled()
                for segment in self._match_segment(key[cut:end].removeprefix(" ") if cut else key[:end], end):
                    by_end.setdefault(end, []).extend((*item, segment) for item in prefixes if len(item) < MAX_NODES)
        if key and (tokenizations := by_end.get(len(key))):
            return sorted(tokenizations, key=len)[:_MAX_TOKENIZATIONS]
        reached = max(end for end, prefixes in by_end.items() if prefixes)
        word = key[key.rfind(" ", 0, reached + 1) + 1 :].partition(" ")[0]
        spelling = next(
            (item for item in self._text.split() if self._corpus.settings.make_search_key(item) == word), word
        )
        if advice := suggest_search(self._text):
            raise UnknownWordError(spelling, advice=advice)
        raise make_unknown_word_error(self._corpus, spelling, self._attribute)

    def _list_cuts(self) -> list[int]:
        """Return the offsets at which a token may end: before a space, around punctuation, and in unspaced scripts."""
        spaces = {0, len(self._key)}
        inner_cuts = set[int]()
        for match in re.finditer(r"[^ ]+", self._key):
            spaces.add(match.end())
            if self._is_stored or unescape_literal(match[0].removesuffix("?")) == match[0].removesuffix("?"):
                offsets = _list_word_cuts(match[0], self._is_stored or bool(self._match_literal(match[0], 0)))
            else:  # a word with wildcards is cut at hyphens and, if it matches no stored word, in unspaced scripts
                offsets = {offset for hyphen in re.finditer("(?<=.)-(?=.)", match[0]) for offset in hyphen.span()}
                if _UNSPACED_SCRIPTS.search(match[0]) and not len(self._find_matching_ids(match[0])):
                    offsets |= {cut for cut in _list_word_cuts(match[0], False) if _is_between_letters(match[0], cut)}
            inner_cuts.update(match.start() + offset for offset in offsets)
        return sorted(spaces | inner_cuts if len(inner_cuts) <= _MAX_CUTS else spaces)

    def _match_segment(self, text: str, end: int) -> list[PhrasePart]:
        if (literal := text if self._is_stored or text == "?" else unescape_literal(text)) is not None:
            return self._match_literal(literal, end)
        before = self._key[: end - len(text)][-1:].strip()
        after = self._key[end : end + 1].strip()
        if " " in text or (before and text[0] == "-") or (after and text[-1] == "-"):  # "*-" would match a bare hyphen
            return []
        return [PhrasePart(end, self._attribute, self._find_matching_ids(text), wildcard=text)]

    def _find_matching_ids(self, pattern: str) -> np.ndarray:
        strings = self._corpus.get_strings(self._attribute)
        return find_matching_ids(strings, self._corpus.count_values(self._attribute), pattern)

    def _match_literal(self, text: str, end: int) -> list[PhrasePart]:
        corpus = self._corpus
        if (id := corpus.get_strings(self._attribute).find_id(text) if text else None) is None:
            return []
        multiwords = [PhrasePart(end, "multiword_key", [id])] if id and corpus.count_values("multiword_key")[id] else []
        has_form = corpus.count_values("form_key")[id]
        if has_form and not self._lemma:
            return [PhrasePart(end, "form_key", [id]), *multiwords]
        if not (self._lemma or corpus.settings.lemmas) or not (has_form or corpus.count_values("lemma_key")[id]):
            return multiwords
        tag = self._tag if end == len(text) else None
        resolution = resolve_spelling(corpus, text, tag, within=self._within)
        choice = resolution.describe(covers_lemma=tag is None)
        return [
            PhrasePart(end, "lemma_key", [resolution.lexeme.lemma_id], choice),
            *([] if self._lemma else multiwords),
        ]


def _is_between_letters(word: str, offset: int) -> bool:
    return word[offset - 1].isalnum() and word[offset].isalnum()


def _list_word_cuts(word: str, is_stored: bool) -> set[int]:
    """A stored word is cut only at punctuation between letters, so that "n't" or "U.S." does not lose its edge."""
    cuts: set[int] = set()
    for index, character in enumerate(word):
        if unicodedata.category(character)[0] in "PS":
            if not is_stored or (word[:index][-1:].isalpha() and word[index + 1 :][:1].isalpha()):
                cuts.update(range(index - (character == "'"), index + 2))  # English cuts before "n't"
        elif not is_stored and _UNSPACED_SCRIPTS.match(character):
            cuts.update((index, index + 1))
    return {cut for cut in cuts if 0 < cut < len(word)}
