"""Sentences that are not stored: their tokens' context vectors, and the words that would fit a gap."""

from __future__ import annotations

import numpy as np

from hdstore.arrays import rank_top, sum_by_id
from hdstore.corpus.blocks import pack_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import match_word
from hdstore.corpus.lexicon import Lexicon
from hdstore.corpus.tokens import TokenBatch, build_token_batch
from hdstore.errors import ArgumentError
from hdstore.query.contexts import PairScope, count_contexts, decode_path_role
from hdstore.query.plain_text import require_parse
from hdstore.resources import Resources
from hdstore.results.answers import Answer, Answers
from hdstore.sentence import ABSENT, Sentence, SentenceBatch
from hdstore.settings import Settings
from hdstore.vectors.encoder import ContextEncoder
from hdstore.vectors.tree_table import TreeTable

_VOTING_TOKEN_COUNT = 8  # the tokens nearest to the gap
_MAX_SAMPLED_TOKENS = 8_000  # of each voting word
_PRIOR_COUNT = 5  # added to a word's frequency, so that one chance co-occurrence is not a perfect fit
_SMOOTHING_COUNT = 0.1  # in plain text, added to the observed and to the expected count
_FREQUENCY_WEIGHT = 0.6  # in plain text, of the logarithm of a word's frequency


def tokenize_sentence(sentence: Sentence, base: Lexicon, settings: Settings, resources: Resources) -> TokenBatch:
    """Return the token records of a sentence that is not stored, with ids that extend `base`."""
    batch = SentenceBatch(sentence.scheme)
    batch.append(sentence.record, 1, None, sentence.annotations)
    return build_token_batch(list(pack_blocks(batch)), base, settings, resources)


def encode_contexts(sentence: Sentence, settings: Settings, resources: Resources) -> np.ndarray:
    """Return what each token would add to its word's memory vector."""
    table = TreeTable(tokenize_sentence(sentence, Lexicon(), settings, resources))
    positions = np.arange(len(sentence))
    encoder = ContextEncoder(table, table.find_rows(positions), positions, settings, resources)
    vectors = np.empty((len(sentence), settings.dim), np.int32)
    for job in encoder.plan_jobs(positions):
        for position, vector in zip(job, encoder.sum_job(job).iter_components(settings.dim), strict=True):
            vectors[position] = vector
    return vectors


def fill_gap(corpus: Corpus, sentence: Sentence, gap: str | int | None, count: int) -> Answers:
    """Each nearby token votes for the words that it has had in the gap's role, weighted by their lift over chance.

    A gap in plain text has no tag that limits the candidates, so there a token also counts against the words that it
    has had less often than chance predicts, as in naive Bayes.
    """
    position = _find_gap(sentence, gap)
    is_linear = sentence.scheme == "linear"
    if not is_linear:
        require_parse(corpus, "a gap in a tree")
    elif len(corpus.catalog.schemes) > 1:
        corpus.report_notice("a gap in plain text is filled from the store's plain text, and not from its trees")
    frequencies = corpus.count_values("word")
    spellings = (
        (corpus.settings.lemmas and lemma) or form for form, lemma in zip(sentence.words, sentence.lemmas, strict=True)
    )
    terms = [match_word(corpus, spelling) for spelling in spellings]
    paths = {
        token: sentence.tree.find_path(token, position)
        for token, term in enumerate(terms)
        if term and token != position
    }
    scores = _FREQUENCY_WEIGHT * np.log1p(frequencies) if is_linear else np.zeros(len(frequencies))
    has_vote = np.zeros(len(frequencies), bool)
    gap_tag = ABSENT if is_linear else sentence.tags[position]  # the tokenizer tags underscores as punctuation
    excluded_tags = ("PUNCT", "SYM") if is_linear else ()
    for token in sorted(paths, key=lambda token: (paths[token].moves, abs(token - position)))[:_VOTING_TOKEN_COUNT]:
        term = terms[token]
        path = paths[token]
        assert term
        contexts = count_contexts(
            corpus, PairScope(term, max_path_length=path.moves, max_token_count=_MAX_SAMPLED_TOKENS)
        )
        roles = {role: decode_path_role(corpus, role) for role in np.unique(contexts.roles).tolist()}
        fitting = [
            id
            for id, role in roles.items()
            if role[1:] == (path, sentence.scheme) and gap_tag in (ABSENT, role.tag) and role.tag not in excluded_tags
        ]
        contexts = contexts.select(np.isin(contexts.roles, fitting))
        ids, counts = sum_by_id(contexts.words, contexts.counts)
        has_vote[ids] = True
        if is_linear:
            scores[ids] += np.log1p(counts / _SMOOTHING_COUNT) / path.moves
            expected = frequencies * (counts.sum() / corpus.catalog.token_count)
            scores -= np.log1p(expected / _SMOOTHING_COUNT) / path.moves
        else:
            expected = (frequencies[ids] + _PRIOR_COUNT) * counts.sum() / corpus.catalog.token_count
            scores[ids] += np.log1p(counts) * np.log1p(counts / expected) / path.moves
    ids = np.flatnonzero(has_vote)
    if not len(ids):
        corpus.report_notice("no stored sentence has a word in the gap's role to any of the other words")
    words = corpus.get_strings("word")
    ids = ids[rank_top(scores[ids], count, lambda indexes: words.get_texts(ids[indexes]))]
    return Answers(map(Answer, words.get_texts(ids), scores[ids].tolist()), "exact")


def _find_gap(sentence: Sentence, gap: str | int | None) -> int:
    words = sentence.words
    if gap is None:
        positions = [index for index, word in enumerate(words) if not word.strip("_")]
        positions = positions or [
            index for index, word in enumerate(words) if word == "?" and sentence.tags[index].isalpha()
        ]
    else:
        positions = [index for index, word in enumerate(words) if gap in (index, word)]
    if len(positions) != 1:
        raise ArgumentError(f"expected one gap, written as {gap or '___'}, but the sentence has {len(positions)}")
    return positions[0]
