"""Ranks and scores the neighbors of any vector in the thesaurus's space.

Neighbors are ranked by their *margin*: the cosine minus a penalty that depends only on the neighbor. A logistic
function turns the margin into a score that is comparable between queries. `python -m benchmarks.neighbor_fitting` fits
its weights.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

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
from hdstore.embeddings.table import EmbeddingTable
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import find_commonest_labels
from hdstore.query.plain_text import has_plain_text
from hdstore.results.answers import Answer
from hdstore.sentence import ABSENT, INFLECTED_TAG

Value = TypeVar("Value")

MIN_CERTAIN_SCORE = 0.1
MIN_SUBCORPUS_COUNT = 3  # of a neighbor in the subcorpus of its query

_RARITY_WEIGHT = 0.035
_MAX_FREQUENCY = 3000  # a greater frequency makes a vector no more reliable
_DEFAULT_FREQUENCY = 200
_HUBNESS_WEIGHT = 0.45
_NAME_PART_WEIGHT = 0.3
_NAME_PART_SHARES = (0.5, 0.8)  # the penalty for a part of a name rises from 0 to its weight between these
_TOKEN_COUNT_RANGE = (5_000, 5_000_000)  # of the corpora in the fit, beyond which it is not extrapolated
_ANSWER_TAGS = (*UNIVERSAL_TAGS, None)  # by tag index
_ANY_CLASS = -1
_MIN_EQUAL_COSINE = 0.99999

# The weights of the columns of `Ranking.features`.
_LEXEME_WEIGHTS = np.array([4.16, -0.85, 0.44, -0.23, -0.87])
_FORM_WEIGHTS = np.array([7.85, -6.79, 0.6, -0.2, -2.82])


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
    features: np.ndarray  # for each: its margin; the query's hubness and log frequency; the log token count; and 1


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
            is_allowed &= _count_rows(corpus, table, tag) > 0
        elif classes and _ANY_CLASS not in classes:
            row_classes = _get_row_classes(corpus, table, attribute)
            is_allowed &= (row_classes == np.array([*classes, _ANY_CLASS])[:, None]).any(axis=0)
        return is_allowed & (table.columns["lemma_key"] != excluded[:, None]).all(axis=0)

    search_count = int(count)
    while True:
        (ids,), (margins,) = thesaurus.lexemes.search(
            vector[None], search_count, filter_rows, lambda table: _get_penalties(thesaurus, table)
        )
        indexes = np.sort(np.unique(ids >> TAG_BITS, return_index=True)[1])[:count]
        if len(indexes) == count or len(ids) < search_count:
            break
        search_count *= 2
    ids = ids[indexes]

    if frequency is None and lexemes:
        frequency = int(get_lexeme_table(corpus).counts.get_values(own_ids).min())
    hubness = _find_query_hubness(thesaurus, vector, int(np.concatenate([own_ids, ids, [0]])[0]), excluded)
    features = _build_features(corpus, margins[indexes], hubness, frequency)
    lemmas = corpus.get_strings("lemma_key").get_texts(ids >> TAG_BITS)
    tags = [_ANSWER_TAGS[index] for index in (ids & TAG_MASK).tolist()]
    return Ranking(ids, _build_answers(lemmas, tags, features, _LEXEME_WEIGHTS), features)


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
    features = _build_features(corpus, cosines, references.compute_hubness(vector[None], excluded[None])[0], frequency)
    words = corpus.get_strings("word").get_texts(ids)
    return Ranking(ids, _build_answers(words, [None] * len(words), features, _FORM_WEIGHTS), features)


def _find_query_hubness(thesaurus: Thesaurus, vector: np.ndarray, lexeme_id: int, excluded: np.ndarray) -> float:
    """Return the hubness of `vector` among the lexemes with the tag of `lexeme_id`, without the `excluded` lemmas."""
    table = thesaurus.lexemes.tables[0]
    rows = table.find_rows(np.array([lexeme_id]))
    if table.statistics is not None and rows[0] >= 0 and table.get_vectors(rows)[0] @ vector > _MIN_EQUAL_COSINE:
        return float(table.statistics[0, rows[0]])
    tag_index = lexeme_id & TAG_MASK
    references = _get_references(thesaurus.corpus, table, tag_index)
    return float(references.compute_hubness(vector[None], excluded[None] << TAG_BITS | tag_index)[0])


def _build_features(corpus: Corpus, margins: np.ndarray, hubness: float, frequency: int | None) -> np.ndarray:
    frequency = _DEFAULT_FREQUENCY if frequency is None else min(max(frequency, 1), _MAX_FREQUENCY)
    token_count = min(max(corpus.live_ranges.token_count, _TOKEN_COUNT_RANGE[0]), _TOKEN_COUNT_RANGE[1])
    features = np.tile([0, hubness, math.log(frequency), math.log(token_count), 1], (len(margins), 1))
    features[:, 0] = margins
    return features


def _build_answers(
    words: Sequence[str], tags: Sequence[str | None], features: np.ndarray, weights: np.ndarray
) -> list[Answer]:
    scores = 1 / (1 + np.exp(-(features * weights).sum(axis=1)))  # a BLAS product would depend on the row count
    rows = zip(words, scores.tolist(), tags, strict=True)
    return [Answer(word, score, uncertain=score < MIN_CERTAIN_SCORE, tag=tag) for word, score, tag in rows]


def _memoize(corpus: Corpus, table: EmbeddingTable, key: Hashable, compute: Callable[[], Value]) -> Value:
    """Keep a value that is derived from `table` until the next commit."""
    values = corpus.memoize("neighbor_tables", WeakKeyDictionary[EmbeddingTable, dict[Hashable, Any]])
    table_values = values.setdefault(table, {})
    if key not in table_values:
        table_values[key] = compute()
    return table_values[key]


def _get_references(corpus: Corpus, table: EmbeddingTable, tag_index: int | None) -> References:
    return _memoize(corpus, table, ("references", tag_index), lambda: References(table, tag_index))


def _get_penalties(thesaurus: Thesaurus, table: EmbeddingTable) -> np.ndarray:
    """Return what is subtracted from the cosine of each lexeme of `table`.

    Rare lexemes are many and their vectors noisy, so by chance some are nearer a word than its synonyms. A hub is near
    many words, so that being near it says little. A part of a name is no word by itself.
    """
    corpus = thesaurus.corpus

    def compute_penalties() -> np.ndarray:
        counts = np.clip(_count_rows(corpus, table, None), 1, _MAX_FREQUENCY)
        penalties = _RARITY_WEIGHT * np.log(_MAX_FREQUENCY / counts)
        if table.statistics is None:  # the lexemes were folded in
            penalties += _HUBNESS_WEIGHT * compute_lexeme_hubness(corpus, table, thesaurus.lexemes.tables[0])
        else:
            hubness, name_shares = table.statistics
            penalties += _HUBNESS_WEIGHT * hubness + np.interp(name_shares, _NAME_PART_SHARES, (0, _NAME_PART_WEIGHT))
        return penalties.astype(np.float32)

    return _memoize(corpus, table, "penalties", compute_penalties)


def _count_rows(corpus: Corpus, table: EmbeddingTable, tag: str | None) -> np.ndarray:
    """Return the current frequency of each lexeme of `table`; with `tag`, that of its tokens with the tag."""

    def count_tokens() -> np.ndarray:
        lexemes = get_lexeme_table(corpus)
        if tag is None:
            return lexemes.counts.get_values(table.ids)
        has_tag = match_tag(corpus, tag)
        return sum_by_id(lexemes.ids[has_tag], corpus.count_values("type")[has_tag]).get_values(table.ids)

    return _memoize(corpus, table, ("counts", tag), count_tokens)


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
    return _memoize(
        corpus, table, attribute, lambda: _infer_classes(corpus, attribute, columns[attribute], columns["lemma_key"])
    )


def _infer_classes(corpus: Corpus, attribute: str, classes: np.ndarray, lemma_ids: np.ndarray) -> np.ndarray:
    """Return `classes`. Beside trees, a lexeme of plain text gets its lemma's class in the trees, or `_ANY_CLASS`."""
    if not has_plain_text(corpus) or len(corpus.catalog.schemes) == 1:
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
