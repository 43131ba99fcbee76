"""Samples, sorts and pages the rows of a concordance before any sentence is read."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from hdstore.arrays import factorize_ids
from hdstore.corpus.corpus import Corpus
from hdstore.errors import ArgumentError, check_choice, check_count
from hdstore.query.neighbours import MAX_CONTEXT
from hdstore.query.pattern.limits import make_memory_error
from hdstore.results.concordance import SORT_KEYS

_SORTED_TOKEN_COUNT = 8  # of the context
_SORT_BYTES_PER_ROW = 120
_ACCENTS = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True)
class PageOptions:
    """The arguments that `Store.sentences` and `Store.find_matches` share."""

    limit: int | None = None
    offset: int = 0
    sort: str | None = None
    sample: int | None = None
    seed: int = 0
    context: int = 0
    lazy: bool = False
    best: bool = False

    def __post_init__(self) -> None:
        check_count("limit", self.limit)
        check_count("offset", self.offset, 0, required=True)
        check_count("sample", self.sample)
        check_count("seed", self.seed, 0, required=True)
        check_count("context", self.context, 0, required=True, max_value=MAX_CONTEXT)
        if self.sort is not None:
            check_choice("sort", self.sort, SORT_KEYS)
            if self.best:
                raise ArgumentError("lines are either sorted or ranked as examples, not both")

    @property
    def stop(self) -> int | None:
        return None if self.limit is None else int(self.offset) + int(self.limit)

    @property
    def needs_all_rows(self) -> bool:
        return bool(self.sort or self.sample or self.best)


def select_page(
    corpus: Corpus, first_tokens: np.ndarray, last_tokens: np.ndarray, options: PageOptions
) -> tuple[np.ndarray, int]:
    """Return the indexes of the rows to show, and the total. A row's keyword runs from its first to its last token."""
    indexes = np.arange(len(first_tokens))
    if options.sample is not None and options.sample < len(indexes):
        indexes = np.sort(np.random.default_rng(options.seed).choice(len(indexes), options.sample, replace=False))
    total = len(indexes)
    if options.sort and total:
        indexes = indexes[_sort_by_text(corpus, first_tokens[indexes], last_tokens[indexes], options.sort)]
    elif options.best and total:
        from hdstore.query.sketch.examples import rank_examples

        indexes = indexes[rank_examples(corpus, first_tokens[indexes], options.stop)]
    return indexes[options.offset : options.stop], total


def _sort_by_text(corpus: Corpus, first_tokens: np.ndarray, last_tokens: np.ndarray, sort: str) -> np.ndarray:
    """Compare forms outward from the keyword. The end of a sentence sorts first, and ties stay in text order."""
    if len(first_tokens) * _SORT_BYTES_PER_ROW > corpus.resources.get_budget("sort_keys"):
        raise make_memory_error(f"the sort keys of {len(first_tokens):,} lines")
    start, step = {"left": (first_tokens - 1, -1), "word": (first_tokens, 1), "right": (last_tokens + 1, 1)}[sort]
    sentence_ids = corpus.get_sentence_ids(first_tokens)
    stops = sentence_ids + corpus.get_column("length", first_tokens)
    keys = []
    for distance in range(_SORTED_TOKEN_COUNT):
        token_ids = start + step * distance
        is_inside = (token_ids >= sentence_ids) & (token_ids < stops)
        keys.append(np.zeros(len(token_ids), np.int32))
        keys[-1][is_inside] = _rank_forms(corpus, corpus.get_column("form_key", token_ids[is_inside]))
    return np.lexsort(keys[::-1])


def _rank_forms(corpus: Corpus, form_ids: np.ndarray) -> np.ndarray:
    """Return each form's alphabetical rank, from 1. Case and accents only break ties."""
    ids, indexes = factorize_ids(form_ids)
    texts = corpus.get_strings("form_key").get_texts(ids)
    keys = [(_ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold())), text) for text in texts]
    ranks = np.empty(len(ids), np.int32)
    ranks[sorted(range(len(ids)), key=keys.__getitem__)] = np.arange(1, len(ids) + 1)
    return ranks[indexes]
