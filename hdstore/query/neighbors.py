"""Ranks and scores the neighbors of any vector in the thesaurus's space.

Neighbors are ranked by their *margin*: the cosine minus penalties, plus, for the vector of a lexeme, the `PairEvidence`
of a shortlist. A logistic function turns the margin into a score that is comparable between queries.
`python -m benchmarks.neighbor_fitting` fits its weights.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hdstore.arrays import sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import (
    TAG_BITS,
    TAG_MASK,
    UNIVERSAL_TAGS,
    Lexeme,
    find_commonest_term,
    get_lexeme_table,
    match_tag,
)
from hdstore.corpus.ranges import TokenRanges
from hdstore.embeddings.neighborhoods import References, compute_lexeme_hubness
from hdstore.embeddings.pair_evidence import PairEvidence
from hdstore.embeddings.table import EmbeddingTable
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import find_commonest_labels
from hdstore.query.plain_text import PLAIN_TEXT_TAGS, has_plain_text
from hdstore.results.answers import Answer
from hdstore.sentence import ABSENT, INFLECTED_TAG

MIN_SUBCORPUS_COUNT = 3  # of a neighbor in the subcorpus of its query

_RARITY_WEIGHT = 0.028
_MAX_FREQUENCY = 3000  # a greater frequency makes a vector no more reliable
_DEFAULT_FREQUENCY = 200
_HUBNESS_WEIGHT = 0.6
_NAME_PART_WEIGHT = 0.4
_NAME_PART_SHARES = (0.5, 0.8)  # the penalty for a part of a name rises from 0 to its weight between these
_FREQUENT_PAIR_WEIGHT = 0.05
_VERY_FREQUENT_SHARE = 0.00025  # of the tokens
_MIN_SHARE_TOKEN_COUNT = 4_000_000  # in a smaller corpus, that share is too few tokens for a reliable vector
_SHORTLIST_SIZE = 50
_CONTEXT_WEIGHT = 1.0
_ROLE_WEIGHT = 0.35
_COORDINATION_WEIGHT = 0.03
_COORDINATION_COUNT_PRIOR = 0.3
_TOKEN_COUNT_RANGE = (5_000, 5_000_000)  # of the corpora in the fit, beyond which it is not extrapolated
_RANDOMNESS_RANGE = (0.75, 0.9)  # the factor of all scores falls from 1 to `_RANDOM_TEXT_FACTOR` between these
_RANDOM_TEXT_FACTOR = 0.05
_MIN_CERTAIN_SCORES = (0.2, 0.1)  # the score of a small corpus separates related words less well, so it must be higher
_CERTAIN_SCORE_TOKEN_COUNTS = (100_000, 1_000_000)  # at which those scores apply
_ANSWER_TAGS = (*UNIVERSAL_TAGS, None)  # by tag index
_ANY_CLASS = -1
_MIN_EQUAL_COSINE = 0.99999

# The weights of the columns of `Ranking.features`: for any vector that is not a built lexeme's, such as a phrase's or a
# sum; for word forms; and for a built lexeme.
SCORE_WEIGHTS = {
    "estimate": [2.165, 0.591, -1.471, 0.365, -0.097, -1.186, -2.394],
    "form": [5.328, 0.495, -6.453, 0.59, -0.43, 0.07, -3.478],
    "lexeme": [1.965, 0.341, -1.562, 0.418, -0.148, -0.871, -2.509],
}


class CountRange(NamedTuple):
    """The frequencies that a neighbor may have, in the subcorpus `within` or in the whole store."""

    min_count: int = 1
    max_count: int | None = None
    within: TokenRanges | None = None

    def contains(self, counts: np.ndarray) -> np.ndarray:
        return (counts >= max(self.min_count, 1)) & (counts <= (self.max_count or counts))


_ANY_COUNT = CountRange()


class Ranking(NamedTuple):
    """Neighbors, best first."""

    ids: np.ndarray  # of lexemes or of words
    answers: list[Answer]
    # A row for each: its margin, and that times the corpus's log size; the query's hubness and log frequency; the log
    # size; whether the query is of plain text; and 1.
    features: np.ndarray


def rank_neighbors(
    thesaurus: Thesaurus,
    vector: np.ndarray,
    count: int,
    *,
    lexemes: Sequence[Lexeme] = (),
    tag: str | None = None,
    frequency: int | None = None,
    excluded_lemma_ids: Sequence[int] | np.ndarray = (),
    count_range: CountRange = _ANY_COUNT,
) -> Ranking:
    """Return the `count` best lexemes for the float32 unit `vector`, one for each lemma.

    `lexemes` are those that the vector stands for, if any. Their lemmas are excluded, like `excluded_lemma_ids`, and
    without `tag` the neighbors have the part of speech of one of them. `frequency` is the number of occurrences from
    which the vector was computed; the default is the least frequency of `lexemes`.
    """
    corpus = thesaurus.corpus
    own_ids = np.array([lexeme.id for lexeme in lexemes], np.int64)
    excluded = np.append(own_ids >> TAG_BITS, np.asarray(excluded_lemma_ids, np.int64))
    # Without lemmas, a fine-grained tag is all that separates a word from its other forms.
    attribute = "pos" if thesaurus.has_lemmas else "tag"
    classes = frozenset(_find_class(corpus, attribute, lexeme) for lexeme in lexemes)

    def filter_rows(table: EmbeddingTable) -> np.ndarray:
        is_allowed = count_range.contains(_count_rows_within(corpus, table, count_range.within))
        if tag is not None:
            is_allowed &= _match_rows(corpus, table, tag)
        elif classes and _ANY_CLASS not in classes:
            row_classes = _get_row_classes(corpus, table, attribute)
            is_allowed &= (row_classes == np.array([*classes, _ANY_CLASS])[:, None]).any(axis=0)
        return is_allowed & (table.columns["lemma_key"] != excluded[:, None]).all(axis=0)

    if frequency is None and lexemes:
        frequency = int(get_lexeme_table(corpus).counts.get_values(own_ids).min())
    own_row = _find_own_row(thesaurus, vector, own_ids)

    def compute_penalties(table: EmbeddingTable) -> np.ndarray:
        return _get_penalties(thesaurus, table) + _compute_frequency_penalties(corpus, table, frequency or 0)

    search_count = int(count) if own_row is None else max(int(count), _SHORTLIST_SIZE)
    while True:
        (ids,), (margins,) = thesaurus.lexemes.search(vector[None], search_count, filter_rows, compute_penalties)
        if own_row is not None and len(ids):
            margins = margins + _weigh_evidence(thesaurus, own_row, ids)
            order = np.argsort(-margins, kind="stable")
            ids = ids[order]
            margins = margins[order]
        indexes = np.sort(np.unique(ids >> TAG_BITS, return_index=True)[1])[:count]
        if len(indexes) == count or len(ids) < search_count:
            break
        search_count *= 2
    ids = ids[indexes]

    built = thesaurus.lexemes.tables[0]
    tag_index = int(np.concatenate([own_ids, ids, [0]])[0]) & TAG_MASK
    if own_row is None:
        references = _get_references(corpus, built, tag_index)
        hubness = references.compute_hubness(vector[None], excluded[None] << TAG_BITS | tag_index)[0]
    else:
        hubness = built.statistics["hubness"][own_row]
    is_plain_text = has_plain_text(corpus) and (corpus.catalog.is_linear or tag_index == len(UNIVERSAL_TAGS))
    features = _build_features(corpus, margins[indexes], hubness, frequency, is_plain_text)
    lemmas = corpus.get_strings("lemma_key").get_texts(ids >> TAG_BITS)
    tags = [_ANSWER_TAGS[index] for index in (ids & TAG_MASK).tolist()]
    kind = "estimate" if own_row is None else "lexeme"
    return Ranking(ids, _build_answers(thesaurus, lemmas, tags, features, kind), features)


def rank_forms(
    thesaurus: Thesaurus,
    vector: np.ndarray,
    count: int,
    *,
    tag: str | None = None,
    frequency: int | None = None,
    excluded_ids: Sequence[int] | np.ndarray = (),
    count_range: CountRange = _ANY_COUNT,
) -> Ranking:
    """Like `rank_neighbors`, for word forms of any part of speech. The margin is the cosine."""
    corpus = thesaurus.corpus
    excluded = np.asarray(excluded_ids, np.int64)
    tag_ids = None if tag is None else corpus.lexicon.get_type_column("tag")[match_tag(corpus, tag)]

    def filter_rows(table: EmbeddingTable) -> np.ndarray:
        is_allowed = count_range.contains(corpus.count_values("word", count_range.within)[table.ids])
        if tag_ids is not None:
            is_allowed &= np.isin(table.columns["tag"], tag_ids)
        return is_allowed & (table.ids != excluded[:, None]).all(axis=0)

    (ids,), (cosines,) = thesaurus.words.search(vector[None], count, filter_rows)
    references = _get_references(corpus, thesaurus.words.tables[0], None)
    hubness = references.compute_hubness(vector[None], excluded[None])[0]
    features = _build_features(corpus, cosines, hubness, frequency, corpus.catalog.is_linear)
    words = corpus.get_strings("word").get_texts(ids)
    return Ranking(ids, _build_answers(thesaurus, words, [None] * len(words), features, "form"), features)


def _find_own_row(thesaurus: Thesaurus, vector: np.ndarray, lexeme_ids: np.ndarray) -> int | None:
    """Return the row, in the build's table, of the one of `lexeme_ids` whose vector is `vector`."""
    table = thesaurus.lexemes.tables[0]
    if not table.statistics:
        return None
    rows = table.find_rows(lexeme_ids)
    rows = rows[rows >= 0]
    return next(iter(rows[table.get_vectors(rows) @ vector > _MIN_EQUAL_COSINE].tolist()), None)


def _weigh_evidence(thesaurus: Thesaurus, own_row: int, ids: np.ndarray) -> np.ndarray:
    """Return what `PairEvidence` adds to the margin of each of the lexemes `ids`, which descend by margin.

    Those after the shortlist get its least value, so that a longer list extends a shorter one.
    """
    table = thesaurus.lexemes.tables[0]
    evidence = PairEvidence.from_table(table)
    rows = table.find_rows(ids[:_SHORTLIST_SIZE])
    # Lexemes that were folded in have no evidence, and those of trees share none with those of plain text.
    has_evidence = rows >= 0
    if _has_text_and_trees(thesaurus.corpus):
        has_evidence &= evidence.role_profiles[rows].any(axis=1) == evidence.role_profiles[own_row].any()
    if not has_evidence.any():
        return np.zeros(len(ids))
    rows = rows[has_evidence]
    chance_counts = table.counts[rows] / thesaurus.corpus.live_ranges.token_count * table.counts[own_row]
    coordination_ratios = evidence.count_coordinations(own_row, rows) / (chance_counts + _COORDINATION_COUNT_PRIOR)
    known = (
        _CONTEXT_WEIGHT * evidence.compute_context_cosines(own_row, rows)
        + _COORDINATION_WEIGHT * np.log1p(coordination_ratios)
        - _ROLE_WEIGHT * evidence.compute_role_distances(own_row, rows)
    )
    # A lexeme without evidence takes the value that has its rank, and so keeps its rank among the others.
    values = np.interp(np.arange(len(has_evidence)), np.flatnonzero(has_evidence), np.sort(known)[::-1])
    values[has_evidence] = known
    return np.append(values, np.full(len(ids) - len(values), known.min()))


def _compute_frequency_penalties(corpus: Corpus, table: EmbeddingTable, frequency: int) -> np.ndarray:
    """Return the penalty of each lexeme of `table` for a query with `frequency`.

    Two very frequent words, such as "run" and "take", share many contexts whatever they mean.
    """
    min_count = _VERY_FREQUENT_SHARE * max(corpus.live_ranges.token_count, _MIN_SHARE_TOKEN_COUNT)
    ratios = _count_rows(corpus, table, None).astype(np.float32) * np.float32(frequency / min_count**2)
    return np.float32(_FREQUENT_PAIR_WEIGHT) * np.log(1 + ratios)


def _build_features(
    corpus: Corpus, margins: np.ndarray, hubness: float, frequency: int | None, is_plain_text: bool
) -> np.ndarray:
    frequency = _DEFAULT_FREQUENCY if frequency is None else min(max(frequency, 1), _MAX_FREQUENCY)
    token_count = min(max(corpus.live_ranges.token_count, _TOKEN_COUNT_RANGE[0]), _TOKEN_COUNT_RANGE[1])
    log_size = math.log(token_count / _TOKEN_COUNT_RANGE[0])
    features = np.tile([1, log_size, hubness, math.log(frequency), log_size, is_plain_text, 1], (len(margins), 1))
    features[:, :2] *= margins[:, None]
    return features


def _build_answers(
    thesaurus: Thesaurus, words: Sequence[str], tags: Sequence[str | None], features: np.ndarray, kind: str
) -> list[Answer]:
    logits = (features * SCORE_WEIGHTS[kind]).sum(axis=1)  # a BLAS product would depend on the row count
    # The weights are fitted on real text, and would give the words of a random one the same scores.
    randomness = thesaurus.lexemes.tables[0].statistics.get("randomness", 1)
    scores = np.interp(randomness, _RANDOMNESS_RANGE, (1, _RANDOM_TEXT_FACTOR)) / (1 + np.exp(-logits))
    log_token_count = math.log(max(thesaurus.corpus.live_ranges.token_count, 1))
    min_score = float(np.interp(log_token_count, np.log(_CERTAIN_SCORE_TOKEN_COUNTS), _MIN_CERTAIN_SCORES))
    rows = zip(words, scores.tolist(), tags, strict=True)
    return [Answer(word, score, uncertain=score < min_score, tag=tag) for word, score, tag in rows]


def _get_references(corpus: Corpus, table: EmbeddingTable, tag_index: int | None) -> References:
    return table.memoize(corpus, ("references", tag_index), lambda: References(table, tag_index))


def _get_penalties(thesaurus: Thesaurus, table: EmbeddingTable) -> np.ndarray:
    """Return what is subtracted from the cosine of each lexeme of `table`.

    Rare lexemes are many and their vectors noisy, so by chance some are nearer a word than its synonyms. A hub is near
    many words, so that being near it says little. A part of a name is no word by itself.
    """
    corpus = thesaurus.corpus

    def compute_penalties() -> np.ndarray:
        counts = np.clip(_count_rows(corpus, table, None), 1, _MAX_FREQUENCY)
        penalties = _RARITY_WEIGHT * np.log(_MAX_FREQUENCY / counts)
        if not table.statistics:  # the lexemes were folded in
            penalties += _HUBNESS_WEIGHT * compute_lexeme_hubness(corpus, table, thesaurus.lexemes.tables[0])
        else:
            penalties += _HUBNESS_WEIGHT * table.statistics["hubness"]
            penalties += np.interp(table.statistics["name_shares"], _NAME_PART_SHARES, (0, _NAME_PART_WEIGHT))
        return penalties.astype(np.float32)

    return table.memoize(corpus, "penalties", compute_penalties)


def _count_rows(corpus: Corpus, table: EmbeddingTable, tag: str | None) -> np.ndarray:
    """Return the current frequency of each lexeme of `table`; with `tag`, that of its tokens with the tag."""

    def count_tokens() -> np.ndarray:
        lexemes = get_lexeme_table(corpus)
        if tag is None:
            return lexemes.counts.get_values(table.ids)
        has_tag = match_tag(corpus, tag)
        return sum_by_id(lexemes.ids[has_tag], corpus.count_values("type")[has_tag]).get_values(table.ids)

    return table.memoize(corpus, ("counts", tag), count_tokens)


def _match_rows(corpus: Corpus, table: EmbeddingTable, tag: str) -> np.ndarray:
    """Return whether each lexeme of `table` has `tag`. Beside trees, one of plain text has it by `_infer_classes`."""
    has_tag = _count_rows(corpus, table, tag) > 0
    if tag in PLAIN_TEXT_TAGS or not _has_text_and_trees(corpus):
        return has_tag
    attribute = "pos" if tag in UNIVERSAL_TAGS else "tag"
    classes = [corpus.get_strings(attribute).find_ids([tag])[0], _ANY_CLASS]
    is_untagged = table.ids & TAG_MASK == len(UNIVERSAL_TAGS)
    return has_tag | is_untagged & np.isin(_get_row_classes(corpus, table, attribute), classes)


def _has_text_and_trees(corpus: Corpus) -> bool:
    return has_plain_text(corpus) and len(corpus.catalog.schemes) > 1


def _count_rows_within(corpus: Corpus, table: EmbeddingTable, within: TokenRanges | None) -> np.ndarray:
    if within is None:
        return _count_rows(corpus, table, None)
    return sum_by_id(get_lexeme_table(corpus).ids, corpus.count_values("type", within)).get_values(table.ids)


def _find_class(corpus: Corpus, attribute: str, lexeme: Lexeme) -> int:
    """Return the commonest id of `attribute`, which is "pos" or "tag", among the tokens of `lexeme`."""
    if attribute == "pos" and lexeme.tag != ABSENT:
        return int(corpus.get_strings("pos").find_ids([lexeme.tag])[0])
    term = find_commonest_term(corpus, attribute, lexeme.type_ids)
    if not term:
        return _ANY_CLASS
    return int(_infer_classes(corpus, attribute, np.array([term.id]), np.array([lexeme.lemma_id]))[0])


def _get_row_classes(corpus: Corpus, table: EmbeddingTable, attribute: str) -> np.ndarray:
    columns = table.columns
    return table.memoize(
        corpus, attribute, lambda: _infer_classes(corpus, attribute, columns[attribute], columns["lemma_key"])
    )


def _infer_classes(corpus: Corpus, attribute: str, classes: np.ndarray, lemma_ids: np.ndarray) -> np.ndarray:
    """Return `classes`. Beside trees, a lexeme of plain text gets its lemma's class in the trees, or `_ANY_CLASS`."""
    if not _has_text_and_trees(corpus):
        return classes
    untagged_ids = corpus.get_strings(attribute).find_ids([ABSENT, INFLECTED_TAG])

    def find_lemma_classes() -> np.ndarray:
        lemmas = corpus.lexicon.get_type_column("lemma_key")
        is_tagged = ~np.isin(corpus.lexicon.get_type_column(attribute), untagged_ids)
        keys = np.where(is_tagged & (corpus.count_values("type") > 0), lemmas, -1)
        tagged_ids = np.unique(keys[keys >= 0])
        lemma_classes = np.full(corpus.lexicon.count_ids("lemma_key"), _ANY_CLASS)
        lemma_classes[tagged_ids] = find_commonest_labels(corpus, keys, tagged_ids, attribute)
        return lemma_classes

    lemma_classes = corpus.memoize(f"lemma_classes.{attribute}", find_lemma_classes)
    return np.where(np.isin(classes, untagged_ids), lemma_classes[lemma_ids], classes)
