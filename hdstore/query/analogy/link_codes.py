"""Integer codes of the links between two tokens: one grammatical relation, two of them, or a distance in words.

A step is twice the index of a relation's forward name, plus 1 if it leads to the dependent. A link of two steps is
`first << STEP_BITS | second`. Steps below `_FIRST_RELATION_STEP` are reserved for the constants of this module.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.relations.names import (
    CONJUNCT,
    NO_RELATION,
    PUNCTUATION,
    describe_relation,
    is_symmetric,
    orient_relation,
)

STEP_BITS = 31
NO_STEP = 0
CONJUNCT_STEP = 1
STEP_BY_DISTANCE = {-1: 2, 1: 3, -2: 4, 2: 5}
_FIRST_RELATION_STEP = 6
_DISTANCE_NAMES = {2: "previous word", 3: "next word", 4: "second word before", 5: "second word after"}
_STEP_MASK = (1 << STEP_BITS) - 1


class StepTable(NamedTuple):
    to_governor: np.ndarray  # by relation id
    to_dependent: np.ndarray
    names: list[str]  # the forward name, by step // 2

    def describe_link(self, link: int) -> str:
        """Return the heading of the word at the end of `link`, as a word sketch has it."""
        steps = [step for step in (link >> STEP_BITS, link & _STEP_MASK) if step]
        return " > ".join(
            _DISTANCE_NAMES.get(step) or describe_relation(self.names[step // 2], bool(step & 1)) for step in steps
        )


def load_step_table(corpus: Corpus) -> StepTable:
    def build_step_table() -> StepTable:
        indexes: dict[str, int] = {}
        steps = []
        for relation in corpus.get_strings("relation"):
            name, is_reversed = orient_relation(relation)
            if relation in (NO_RELATION, PUNCTUATION):
                steps.append((NO_STEP, NO_STEP))
            elif is_symmetric(relation):
                steps.append((CONJUNCT_STEP, CONJUNCT_STEP))
            else:
                step = _FIRST_RELATION_STEP + 2 * indexes.setdefault(name, len(indexes)) + is_reversed
                steps.append((step, step ^ 1))
        to_governor, to_dependent = np.array(steps, np.int64).T.copy()
        return StepTable(to_governor, to_dependent, [CONJUNCT] * (_FIRST_RELATION_STEP // 2) + list(indexes))

    return corpus.memoize("analogy_steps", build_step_table)


def join_steps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A conjunct of a conjunct is a conjunct. The result is `NO_STEP` where either step is."""
    links = np.where((first == CONJUNCT_STEP) & (second == CONJUNCT_STEP), CONJUNCT_STEP, first << STEP_BITS | second)
    return links * ((first != NO_STEP) & (second != NO_STEP))


def reverse_links(links: np.ndarray) -> np.ndarray:
    """Return the links as seen from their other ends."""
    first, second = (steps ^ (steps > CONJUNCT_STEP) for steps in (links >> STEP_BITS, links & _STEP_MASK))
    return np.where(first == NO_STEP, second, second << STEP_BITS | first)


def is_distance(links: np.ndarray) -> np.ndarray:
    return (links > CONJUNCT_STEP) & (links < _FIRST_RELATION_STEP)


def has_two_steps(links: np.ndarray) -> np.ndarray:
    return links > _STEP_MASK
