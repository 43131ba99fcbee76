"""Derives a dependency tree in the style of Universal Dependencies from a constituency tree."""

from __future__ import annotations

from itertools import accumulate, chain
from typing import Any

import numpy as np

from hdstore.corpus.relations import categories as c
from hdstore.corpus.relations import penn
from hdstore.corpus.relations.attachment import revise_label
from hdstore.corpus.relations.batch import LabelledHeads, TreeBatch, build_links, look_up_words
from hdstore.corpus.relations.phrases import reduce_phrase
from hdstore.jit import kernel, run_kernel


def derive_dependencies(batch: TreeBatch) -> LabelledHeads:
    """Return the dependencies of a dependency batch as written, and those of a constituency batch by head rules."""
    if batch.scheme == "dependency":
        return LabelledHeads(batch.numbers, batch.labels, list(batch.label_texts))
    token_count = len(batch.tags)
    categories = np.array(list(map(penn.get_tag_category, batch.tag_texts)), np.int32).take(batch.tags)
    features = np.array(list(map(penn.get_tag_features, batch.tag_texts)), np.int64).take(batch.tags)
    tokens = ((categories == c.VERB) | (categories == c.ADPOSITION)).nonzero()[0]
    features[tokens] |= look_up_words(batch, tokens, penn.WORD_FEATURES)

    label_phrases = [list(map(penn.encode_phrase, text.split("(")[1:])) for text in batch.label_texts]
    phrases = np.array(list(chain.from_iterable(label_phrases)), np.int32)
    label_starts = np.array([0, *accumulate(map(len, label_phrases))], np.int32)
    phrase_starts = label_starts.take(batch.labels)
    phrase_ends = label_starts[1:].take(batch.labels)
    phrase_count = int((phrase_ends - phrase_starts).sum())

    # Copies give the kernel one signature, whether or not the caller's arrays are writable.
    trees = batch.starts.astype(np.int64), phrases, phrase_starts, phrase_ends, batch.numbers.astype(np.int32)
    functions, labels, stack = (np.zeros(token_count, np.int32) for _ in range(3))
    heads = np.full(token_count, -1, np.int32)
    scratch = stack, np.empty(2 * phrase_count, np.int32)
    state = categories, functions, features, heads, labels
    run_kernel(_convert_trees, 40 * (token_count + phrase_count), *trees, *scratch, *state)
    return build_links(batch, heads, labels, c.LABEL_TEXTS)


@kernel
def _convert_trees(
    starts: Any,
    phrases: Any,
    phrase_starts: Any,
    phrase_ends: Any,
    close_counts: Any,
    stack: Any,
    open_phrases: Any,
    categories: Any,
    functions: Any,
    features: Any,
    heads: Any,
    labels: Any,
) -> None:
    """Shift each token onto `stack`, and reduce each phrase as it closes.

    A token opens `phrases[phrase_starts[token] : phrase_ends[token]]`. `open_phrases` is a stack of pairs: the phrase,
    and the index in `stack` of its first child.
    """
    state = categories, functions, features, heads, labels
    for sentence in range(len(starts) - 1):
        start = starts[sentence]
        end = starts[sentence + 1]
        _mark_existential_verbs(start, end, categories, features)
        size = 0
        top = 0
        for token in range(start, end):
            for index in range(phrase_starts[token], phrase_ends[token]):
                open_phrases[top] = phrases[index]
                open_phrases[top + 1] = size
                top += 2
            stack[size] = token
            size += 1
            for _ in range(min(close_counts[token], top // 2)):
                top -= 2
                reduce_phrase(open_phrases[top], stack, open_phrases[top + 1], size, state)
                size = open_phrases[top + 1] + 1
        for token in range(start, end):
            if heads[token] >= 0:
                revise_label(token, state)


@kernel
def _mark_existential_verbs(start: int, end: int, categories: Any, features: Any) -> None:
    """Mark "be" directly before an existential "there", or after it with no noun between them."""
    follows_there = False
    for token in range(start, end):
        if categories[token] == c.THERE:
            follows_there = True
            if token > start and features[token - 1] & c.BE:
                features[token - 1] |= c.EXISTENTIAL
        elif categories[token] in (c.NOUN, c.PRONOUN):
            follows_there = False
        elif follows_there and features[token] & c.BE:
            features[token] |= c.EXISTENTIAL
