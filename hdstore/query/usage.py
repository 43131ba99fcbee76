"""The vector and the nearest words of any set of occurrences: a phrase, a sense, or a word in a subcorpus."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from hdstore.arrays import sample_evenly
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Lexeme, get_lexeme_table, load_lexemes
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import TooLittleTextError
from hdstore.query.neighbors import CountRange, rank_neighbors
from hdstore.query.plain_text import check_tag_scheme
from hdstore.query.sketch.headwords import Occurrences, find_occurrences
from hdstore.results.answers import Answer

_MAX_AVERAGED_COUNT = 2_000  # more occurrences hardly change a mean
_MIN_NEIGHBOR_COUNT = 3  # in the subcorpus


def require_occurrences(
    corpus: Corpus, word: str, tag: str | None, exact: bool, subcorpus: Subcorpus, min_count: int, purpose: str
) -> Occurrences:
    """Return the occurrences that a sketch of `word` has. Raise an error that names `purpose` if they are too few."""
    within = subcorpus.compile(corpus)
    check_tag_scheme(corpus, tag, within)
    occurrences = find_occurrences(corpus, word, tag, exact, within)
    if (count := len(occurrences.members)) < min_count:
        name = repr(word) if tag is None else f"{word!r} as {tag}"
        scope = "" if within is None else " in the subcorpus"
        scope += ", which is empty" if within is not None and not within.token_count else ""
        message = f"{name} has frequency {count}{scope}; {purpose} requires at least {min_count}"
        raise TooLittleTextError(message, word=word)
    return occurrences


@contextmanager
def open_for_occurrences(
    manager: ThesaurusManager,
    word: str,
    tag: str | None,
    exact: bool,
    subcorpus: Subcorpus,
    min_count: int,
    purpose: str,
) -> Iterator[tuple[Thesaurus, Occurrences]]:
    """Open the thesaurus, with the result of `require_occurrences`, whose errors precede any build."""

    def find(corpus: Corpus) -> Occurrences:
        return require_occurrences(corpus, word, tag, exact, subcorpus, min_count, purpose)

    with manager.open_thesaurus(find) as thesaurus:
        yield thesaurus, find(thesaurus.corpus)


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
    return rank_neighbors(
        thesaurus,
        vector,
        count,
        lexemes=[find_head_lexeme(corpus, occurrences)],
        frequency=len(occurrences.members),
        excluded_lemma_ids=corpus.get_strings("lemma_key").find_ids(occurrences.lemmas),
        count_range=CountRange(_MIN_NEIGHBOR_COUNT, within=occurrences.within),
    ).answers


def find_head_lexeme(corpus: Corpus, occurrences: Occurrences) -> Lexeme:
    """Return the commonest lexeme of the head word of some occurrences."""
    types = corpus.get_column("type", sample_evenly(occurrences.heads, _MAX_AVERAGED_COUNT))
    ids, counts = np.unique(get_lexeme_table(corpus).ids[types], return_counts=True)
    return load_lexemes(corpus, ids[[counts.argmax()]], corpus.count_values("type"))[0]
