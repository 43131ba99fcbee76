"""A phrase as a word of an analogy. It has the links and tags of its head, and a vector from its contexts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term, find_spelled_types, get_term
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import MIN_COUNT
from hdstore.errors import TooLittleTextError

if TYPE_CHECKING:
    from hdstore.query.sketch.headwords import Occurrences


@dataclass(frozen=True, eq=False)
class Phrase:
    term: Term  # the most frequent word of its head, with the text of the whole phrase
    occurrences: Occurrences

    def estimate_vector(self, thesaurus: Thesaurus) -> np.ndarray:
        """Return a unit vector; zero if the phrase is as rare as a word without one, or the thesaurus is empty."""
        from hdstore.query.usage import estimate_vectors

        if len(self.occurrences.members) < MIN_COUNT or not len(thesaurus.lexemes):
            return np.zeros(thesaurus.dimensions, np.float32)
        return np.asarray(estimate_vectors(thesaurus, [self.occurrences.members])[0])


def is_phrase(corpus: Corpus, spelling: str) -> bool:
    """Return whether `spelling` has several words, and is not one stored token."""
    return len(spelling.split()) > 1 and not len(find_spelled_types(corpus, spelling))


def find_phrase(corpus: Corpus, spelling: str) -> Phrase:
    """Return the phrase with the occurrences that its sketch has. Raise `TooLittleTextError` if it has none."""
    from hdstore.query.sketch.headwords import find_occurrences

    occurrences = find_occurrences(corpus, spelling, None, False, None)
    if not len(occurrences.members):
        raise TooLittleTextError(f"{spelling!r} has frequency 0; an analogy requires at least 1", word=spelling)
    word_id = int(np.bincount(corpus.get_column("word", occurrences.heads)).argmax())
    return Phrase(get_term(corpus, "word", word_id)._replace(text=corpus.settings.normalize(spelling)), occurrences)
