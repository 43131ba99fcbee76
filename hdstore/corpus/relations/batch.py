"""The input and output columns of the derivations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hdstore.jit import kernel, run_kernel
from hdstore.sentence import Scheme


class TreeBatch(NamedTuple):
    """Sentences of one scheme. `tags`, `words`, `labels`, `numbers` and `forms` have one int32 for each token."""

    scheme: Scheme
    starts: np.ndarray  # int64: each sentence's first token, then the token count
    tags: np.ndarray  # UPOS, or XPOS or the bracket tag where there is none
    tag_texts: Sequence[str]
    words: np.ndarray  # the lemma, or the form where there is none
    word_texts: Sequence[str]  # may be the whole vocabulary, so it is indexed and never iterated over
    labels: np.ndarray  # record field 5: the dependency label, or the opened phrases, as "(S(NP"
    label_texts: Sequence[str]
    numbers: np.ndarray  # record field 6: the 1-based head, or the count of closed phrases
    forms: np.ndarray  # indexes `word_texts`
    morphology: np.ndarray  # uint16; see morphology.py


class LabelledHeads(NamedTuple):
    """One labelled link for each token."""

    heads: np.ndarray  # int32: 1-based within the sentence, 0 for none
    labels: np.ndarray  # int32: indexes `label_texts`
    label_texts: list[str]


def get_head_indexes(batch: TreeBatch, heads: np.ndarray) -> np.ndarray:
    """Convert 1-based `heads` to int32 indexes into the batch, with -1 for none."""
    indexes = heads.astype(np.int32)
    if not run_kernel(_index_heads, 2 * len(heads), batch.starts.astype(np.int64), indexes):
        raise ValueError("a head is outside its sentence")
    return indexes


@kernel
def _index_heads(starts: Any, heads: Any) -> bool:
    """Return whether every head is in range, on which the unchecked kernels rely."""
    is_valid = True
    for sentence in range(len(starts) - 1):
        start = starts[sentence]
        end = starts[sentence + 1]
        for token in range(start, end):
            is_valid &= 0 <= heads[token] <= end - start
            heads[token] = heads[token] + start - 1 if heads[token] else -1
    return is_valid


def build_links(batch: TreeBatch, heads: np.ndarray, labels: np.ndarray, texts: Sequence[str]) -> LabelledHeads:
    """Convert `heads` from batch indexes and renumber `labels`, both in place, to the distinct `texts` in use."""
    is_used = np.zeros(len(texts), np.uint8)
    label_ids = dict[str, int]()
    run_kernel(_number_heads, 2 * len(heads), batch.starts.astype(np.int64), heads, labels, is_used)
    used = is_used.nonzero()[0]
    new_labels = np.empty(len(texts), np.int32)
    new_labels[used] = [label_ids.setdefault(texts[label], len(label_ids)) for label in used.tolist()]
    run_kernel(_map_labels, len(labels), labels, new_labels)
    return LabelledHeads(heads, labels, list(label_ids))


@kernel
def _number_heads(starts: Any, heads: Any, labels: Any, is_used: Any) -> None:
    for sentence in range(len(starts) - 1):
        start = starts[sentence]
        for token in range(start, starts[sentence + 1]):
            heads[token] = heads[token] - start + 1 if heads[token] >= 0 else 0
            is_used[labels[token]] = 1


@kernel
def _map_labels(labels: Any, new_labels: Any) -> None:
    """Unlike `take`, needs no int64 copy of `labels`."""
    for token in range(len(labels)):
        labels[token] = new_labels[labels[token]]


def look_up_words(batch: TreeBatch, tokens: np.ndarray, table: Mapping[str, int]) -> np.ndarray:
    """Return the int64 value in `table` of the lower-cased word at each index in `tokens`, or 0."""
    distinct, indexes = factorize_words(batch.words.take(tokens))
    return np.array([table.get(batch.word_texts[word].lower(), 0) for word in distinct], np.int64).take(indexes)


def factorize_words(words: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Return the distinct `words`, and each word's index among them, without sorting."""
    # Only the elements at `words` are written or read, so the time does not depend on the size of the vocabulary.
    slots = np.empty(words.max(initial=0) + 1, np.int32)
    positions = np.arange(len(words), dtype=np.int32)
    slots[words] = positions
    distinct = words[slots.take(words) == positions]
    slots[distinct] = positions[: len(distinct)]
    return distinct.tolist(), slots.take(words)
