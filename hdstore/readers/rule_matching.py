"""Caches the matches of a spaCy attribute ruler, which otherwise takes a quarter of a small pipeline's time."""

from __future__ import annotations

from typing import Any

from hdstore.errors import import_optional

_KEY_ATTRIBUTES = ["ORTH", "TAG", "DEP", "POS", "LEMMA", "MORPH"]
_CACHEABLE_ATTRIBUTES = frozenset([*_KEY_ATTRIBUTES, "TEXT", "LOWER", "IS_SPACE"])  # they follow from the key
_MAX_CACHED_TOKENS = 100_000


class CachingMatcher:
    """A substitute for a ruler's `matcher`. Single-token patterns are tested once for each distinct token."""

    def __init__(self, ruler: Any) -> None:
        matcher_class = import_optional("spacy.matcher", "text").Matcher
        self._token_matcher = matcher_class(ruler.vocab)
        self._context_matcher = matcher_class(ruler.vocab)
        self._match_ids: dict[tuple[int, ...], tuple[int, ...]] = {}
        self.get = ruler.matcher.get  # for the ruler's error messages
        for index, rule in enumerate(ruler.patterns):
            for pattern in rule["patterns"]:
                is_cacheable = len(pattern) == 1 and pattern[0].keys() <= _CACHEABLE_ATTRIBUTES
                matcher = self._token_matcher if is_cacheable else self._context_matcher
                matcher.add(str(index), [pattern])  # the ruler identifies a rule by this key

    def __call__(self, doc: Any, **options: Any) -> list[tuple[int, int, int]]:
        """Return each match's id, start and end, in any order."""
        matches = self._context_matcher(doc, **options) if len(self._context_matcher) else []
        if not len(self._token_matcher):
            return matches
        if len(self._match_ids) > _MAX_CACHED_TOKENS:
            self._match_ids.clear()
        for index, key in enumerate(map(tuple, doc.to_array(_KEY_ATTRIBUTES).tolist())):
            if key not in self._match_ids:
                token_matches = self._token_matcher(doc[index : index + 1], **options)
                self._match_ids[key] = tuple(match[0] for match in token_matches)
            matches += [(match_id, index, index + 1) for match_id in self._match_ids[key]]
        return list(set(matches))


def cache_rule_matches(language: Any) -> None:
    """Give each attribute ruler of `language` a `CachingMatcher`. Its rules cannot change afterwards."""
    ruler_class = import_optional("spacy.pipeline", "text").AttributeRuler
    for _, component in language.pipeline:
        if type(component) is ruler_class:
            component.matcher = CachingMatcher(component)
