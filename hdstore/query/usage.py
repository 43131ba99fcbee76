"""The vector and the nearest words of any set of occurrences: a phrase, a sense, or a word in a subcorpus."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from hdstore.arrays import sample_evenly
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Lexeme, get_lexeme_table, load_lexemes
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import TooLittleTextError
from hdstore.query.neighbors import MIN_SUBCORPUS_COUNT, CountRange, rank_neighbors
from hdstore.query.plain_text import check_tag_scheme
from hdstore.query.sketch.headwords import Occurrences, find_occurrences
from hdstore.results.answers import Answer
from hdstore.sentence import ABSENT

_MAX_AVERAGED_COUNT = 2_000  # more occurrences hardly change a mean
_FUNCTION_WORD_RATE = 0.0015
_MIN_FUNCTION_WORD_COUNT = 50


class UsageQuery(NamedTuple):
    """The arguments that select the occurrences of a word or a phrase, as in a sketch."""

    word: str
    tag: str | None
    exact: bool
    subcorpus: Subcorpus


def require_occurrences(corpus: Corpus, query: UsageQuery, min_count: int, purpose: str) -> Occurrences:
    """Raise an error that names `purpose` if the occurrences are fewer than `min_count`."""
    word, tag, exact, subcorpus = query
    within = subcorpus.compile(corpus)
    check_tag_scheme(corpus, tag, within)
    occurrences = find_occurrences(corpus, word, tag, exact, within)
    if (count := len(occurrences.members)) < min_count:
        name = repr(word) if tag is None else f"{word!r} as {tag}"
        scope = "" if within is None else " in the subcorpus" if within.token_count else " in an empty subcorpus"
        message = f"{name} has frequency {count}{scope}; {purpose} requires at least {min_count}"
        raise TooLittleTextError(message, "too_few_occurrences", word=word, count=count)
    return occurrences


@contextmanager
def open_for_occurrences(
    manager: ThesaurusManager, query: UsageQuery, min_count: int, purpose: str
) -> Iterator[tuple[Thesaurus, Occurrences]]:
    """Open the thesaurus, with the result of `require_occurrences`, whose errors precede any build."""
    with manager.open_thesaurus(lambda corpus: require_occurrences(corpus, query, min_count, purpose)) as thesaurus:
        yield thesaurus, require_occurrences(thesaurus.corpus, query, min_count, purpose)


def estimate_vectors(thesaurus: Thesaurus, groups: Sequence[np.ndarray]) -> np.ndarray:
    """Return a unit vector of the thesaurus for each array of `Occurrences.members`; zero if it has no context."""
    samples = [sample_evenly(members, _MAX_AVERAGED_COUNT) for members in groups]
    indexes = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    return thesaurus.context_space.estimate_vectors(np.concatenate(samples), indexes, len(samples))


def list_nearest_words(thesaurus: Thesaurus, occurrences: Occurrences, vector: np.ndarray, count: int) -> list[Answer]:
    """Return the lexemes of the subcorpus of `occurrences` that are nearest to `vector`, their estimated vector."""
    if not vector.any():
        return []
    corpus = thesaurus.corpus
    lexeme = find_head_lexeme(corpus, occurrences)
    return rank_neighbors(
        thesaurus,
        vector,
        count,
        lexemes=[lexeme],
        frequency=len(occurrences.members),
        excluded_lemma_ids=corpus.get_strings("lemma_key").find_ids(occurrences.lemmas),
        count_range=CountRange(
            MIN_SUBCORPUS_COUNT, _choose_max_count(corpus, lexeme, occurrences.within), occurrences.within
        ),
    ).answers


def _choose_max_count(corpus: Corpus, lexeme: Lexeme, within: TokenRanges | None) -> int | None:
    """Return a frequency that excludes function words from the neighbors of a lexeme without a part of speech."""
    if lexeme.tag != ABSENT:
        return None
    total = corpus.live_ranges.token_count
    rate = max(_FUNCTION_WORD_RATE, 2 * lexeme.frequency / total)
    return max(int(rate * (within.token_count if within else total)), _MIN_FUNCTION_WORD_COUNT)


def find_head_lexeme(corpus: Corpus, occurrences: Occurrences) -> Lexeme:
    """Return the commonest lexeme of the head word of some occurrences."""
    types = corpus.get_column("type", sample_evenly(occurrences.heads, _MAX_AVERAGED_COUNT))
    ids, counts = np.unique(get_lexeme_table(corpus).ids[types], return_counts=True)
    return load_lexemes(corpus, ids[[counts.argmax()]], corpus.count_values("type"))[0]
