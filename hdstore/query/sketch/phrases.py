"""Finds the most frequent text between a headword and each of its collocates."""

from __future__ import annotations

import itertools
import re

import numpy as np

from hdstore.arrays import expand_ranges
from hdstore.corpus.corpus import Corpus
from hdstore.query.examples import hash_sequences
from hdstore.sentence import ABSENT

_MAX_LENGTH = 6  # in tokens
_UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
# Token columns do not record spacing. These are the spaces that tokenization usually adds.
_ADDED_SPACES = re.compile(
    rf" (?=[,.;:!?%)]|(?:['’](?:s|d|m|ll|re|ve)?|n['’]t|-)(?: |$))|(?<=\() |(?<= -) |(?<=\b\w['’]) |(?<=qu['’]) "
    rf"|(?<=[{_UNSPACED_SCRIPTS}]) (?=[{_UNSPACED_SCRIPTS}])"
)


def find_phrases(corpus: Corpus, token_ids: np.ndarray, groups: np.ndarray) -> list[str]:
    """Return a phrase for each group, counted from 0. A row of `token_ids` has the words of one pair.

    A text of more than `_MAX_LENGTH` tokens is used only if the group has no other, and its longer gaps are elided.
    """
    if not len(groups):
        return []
    starts = token_ids.min(axis=1)
    lengths = token_ids.max(axis=1) + 1 - starts
    hashed_lengths = np.where(lengths > _MAX_LENGTH, 1, lengths)
    ids = expand_ranges(starts, hashed_lengths)
    offsets = np.cumsum(hashed_lengths) - hashed_lengths
    hashes = hash_sequences(corpus.get_column("form", ids), offsets, ids - np.repeat(starts, hashed_lengths))
    _, inverse, counts = np.unique(hashes + groups.astype(np.uint64), return_inverse=True, return_counts=True)
    priorities = np.where(lengths > _MAX_LENGTH, 0, counts[inverse]) * (1 << 16) - lengths
    best = np.full(groups.max() + 1, np.iinfo(np.int64).min)
    np.maximum.at(best, groups, priorities)
    candidates = np.flatnonzero(priorities == best[groups])
    candidates = candidates[np.argsort(starts[candidates], kind="stable")]
    return _format_phrases(corpus, token_ids[candidates[np.unique(groups[candidates], return_index=True)[1]]])


def join_forms(forms: list[str]) -> str:
    return _ADDED_SPACES.sub("", " ".join(forms))


def _fill_gaps(token_ids: list[int]) -> list[int]:
    """Add the ids between `token_ids`, the shortest gaps first, up to `_MAX_LENGTH` ids in all."""
    gaps = [range(left + 1, right) for left, right in itertools.pairwise(token_ids)]
    for gap in sorted(gaps, key=len):
        if len(token_ids) + len(gap) <= _MAX_LENGTH:
            token_ids = [*token_ids, *gap]
    return sorted(token_ids)


def _format_phrases(corpus: Corpus, token_ids: np.ndarray) -> list[str]:
    rows = [_fill_gaps(sorted(set(row))) for row in token_ids.tolist()]
    ids = np.array(list(itertools.chain(*rows)))
    spellings = corpus.get_strings("form")
    forms, multiwords = (
        dict(zip(ids.tolist(), spellings.get_texts(corpus.get_column(column, ids)), strict=True))
        for column in ("form", "multiword")
    )
    phrases = []
    for row in rows:
        parts: list[str] = []
        is_contracted = False  # whether the last part is a multiword token, such as French "du" for "de le"
        for index, id in enumerate(row):
            if index and id != row[index - 1] + 1:
                parts.append("…")
            elif is_contracted and not multiwords[id]:
                continue
            is_contracted = multiwords[id] not in (ABSENT, "") and id + 1 in row
            parts.append(multiwords[id] if is_contracted else forms[id])
        phrases.append(join_forms(parts))
    return phrases
