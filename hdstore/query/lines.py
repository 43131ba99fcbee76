"""Loads stored sentences and concordance lines by token id, with their neighbors."""

from __future__ import annotations

from typing import Any

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import find_document
from hdstore.corpus.extents import SourceSpan
from hdstore.corpus.lexemes import LEXEME_TAGS, get_lexeme_table
from hdstore.corpus.sentences import load_sentences
from hdstore.errors import ArgumentError
from hdstore.results.concordance import ConcordanceLine, StoredSentence


def get_sentence(corpus: Corpus, sentence_id: int, context: int) -> StoredSentence:
    ids = _check_sentence_id(corpus, sentence_id)
    return StoredSentence(**load_sentence_fields(corpus, ids, context)[int(sentence_id)])


def list_token_lexemes(corpus: Corpus, sentence_id: int) -> list[tuple[str, str]]:
    token_ids, _ = corpus.expand_sentences(_check_sentence_id(corpus, sentence_id))
    lemmas = corpus.get_strings("lemma_key").get_texts(corpus.get_column("lemma_key", token_ids))
    tag_indexes = get_lexeme_table(corpus).tag_indexes[corpus.get_column("type", token_ids)]
    return [(lemma, LEXEME_TAGS[index]) for lemma, index in zip(lemmas, tag_indexes.tolist(), strict=True)]


def load_lines(
    corpus: Corpus,
    token_ids: np.ndarray,
    partner_ids: np.ndarray | None = None,
    token_counts: np.ndarray | None = None,
    context: int = 0,
) -> list[ConcordanceLine]:
    """Return a line for each token, with the token of `partner_ids` marked as its partner.

    `token_counts` has the length of the phrase that starts at each token. `context` is as in `load_sentence_fields`.
    """
    sentence_ids = corpus.get_sentence_ids(token_ids)
    fields = load_sentence_fields(corpus, sentence_ids, context)
    partners = [None] * len(token_ids) if partner_ids is None else (partner_ids - sentence_ids).tolist()
    counts = [1] * len(token_ids) if token_counts is None else token_counts.tolist()
    rows = zip(sentence_ids.tolist(), (token_ids - sentence_ids).tolist(), partners, counts, strict=True)
    return [
        ConcordanceLine.from_fields(dict(fields[id], position=position, partner_position=partner, token_count=count))
        for id, position, partner, count in rows
    ]


def load_sentence_fields(corpus: Corpus, sentence_ids: np.ndarray, context: int) -> dict[int, dict[str, Any]]:
    """Return the fields of `StoredSentence` by sentence id, with up to `context` neighbors on each side."""
    neighbors = {id: _find_neighbors(corpus, id, context) for id in set(sentence_ids.tolist())} if context else {}
    neighbor_ids = np.array([id for sides in neighbors.values() for side in sides for id in side], np.int64)
    sentences = load_sentences(corpus, np.concatenate([sentence_ids, neighbor_ids]))
    fields = {id: {**vars(sentence), "sentence_id": id} for id, sentence in sentences.items()}
    stored = {id: StoredSentence(**fields[id]) for id in set(neighbor_ids.tolist())}
    for id, sides in neighbors.items():
        fields[id]["before"], fields[id]["after"] = (tuple(map(stored.__getitem__, side)) for side in sides)
    return fields


def _check_sentence_id(corpus: Corpus, sentence_id: int) -> np.ndarray:
    """Return the id as an array of length 1. Raise `unknown_sentence` unless it is that of a sentence's first token."""
    ids = np.array([sentence_id], np.int64)
    if not corpus.live_ranges.contains(ids)[0] or corpus.get_column("position", ids)[0]:
        raise ArgumentError(f"the store has no sentence with the id {sentence_id}", "unknown_sentence", id=sentence_id)
    return ids


def _find_neighbors(corpus: Corpus, sentence_id: int, context: int) -> tuple[list[int], list[int]]:
    """Return the ids of the sentences before and after one in its document, whose token ids may have gaps."""
    source_id, offset = (int(values[0]) for values in corpus.extents.locate_tokens(np.array([sentence_id])))
    document = find_document(corpus.snapshot, corpus.catalog.sources[source_id], offset)
    radius = 64 * (context + 1)
    while True:
        start = document.token_offset
        stop = document.token_offset + document.token_count
        bounds = max(start, offset - radius), min(stop, offset + radius)
        token_ids = corpus.extents.list_token_ids([SourceSpan(source_id, bounds[0], bounds[1] - bounds[0])])
        ids = token_ids[corpus.get_column("position", token_ids) == 0].tolist()
        index = ids.index(sentence_id)
        before = ids[:index][-context:]
        after = ids[index + 1 :][:context]
        if (len(before) == context or bounds[0] == start) and (len(after) == context or bounds[1] == stop):
            return before, after
        radius *= 4
