"""Integer codes of the links between two tokens: one role, two roles, a distance, or the words between them.

A step is a role id plus `_FIRST_ROLE_STEP`; smaller steps are distances. Plain text has no roles, and there a step
passes one word, forward or backward; these steps follow those of the roles. A link of two steps is
`first << _STEP_BITS | second`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from hdstore.corpus.links import RoleTable
from hdstore.corpus.relations.names import CONJUNCT, describe_relation

STEP_BY_DISTANCE = {-1: 1, 1: 2, -2: 3, 2: 4}

_DISTANCE_NAMES = ("previous word", "next word", "second word before", "second word after")
_WORD_LINK_NAME = re.compile("word (before|after) '.+'")
_STEP_SEPARATOR = " > "
_FIRST_ROLE_STEP = 1 + len(STEP_BY_DISTANCE)
_STEP_BITS = 31
_STEP_MASK = (1 << _STEP_BITS) - 1


class LinkCodes:
    def __init__(self, roles: RoleTable, lemmas: Sequence[str]) -> None:
        self._lemmas = lemmas
        self._first_word_step = 2 * (
            _FIRST_ROLE_STEP + len(roles.roles)
        )  # even, so that the lowest bit is the direction
        self.roles = roles
        self.conjunct_link = _FIRST_ROLE_STEP + roles.ids[describe_relation(CONJUNCT, from_governor=True)]
        reversed_distances = [STEP_BY_DISTANCE[-distance] for distance in STEP_BY_DISTANCE]
        self._reversed_steps = np.concatenate([[0], reversed_distances, roles.reverse_roles + _FIRST_ROLE_STEP])

    def encode_roles(self, role_ids: np.ndarray) -> np.ndarray:
        return role_ids + _FIRST_ROLE_STEP

    def encode_words(self, lemma_ids: np.ndarray, is_backward: bool) -> np.ndarray:
        """Return the steps that pass words with these lemmas."""
        return self._first_word_step + 2 * lemma_ids.astype(np.int64) + is_backward

    def join_steps(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the codes of the two-step links. A conjunct of a conjunct has the code of a conjunct."""
        return np.where((first == self.conjunct_link) & (second == first), first, first << _STEP_BITS | second)

    def reverse_links(self, links: np.ndarray) -> np.ndarray:
        """Return the links as seen from their other ends."""
        first = self._reverse_steps(links >> _STEP_BITS)
        second = self._reverse_steps(links & _STEP_MASK)
        return np.where(first == 0, second, second << _STEP_BITS | first)

    def describe_link(self, link: int) -> str:
        """Return the heading of the word at the end of `link`, as a word sketch has it."""
        steps = [step for step in (link >> _STEP_BITS, link & _STEP_MASK) if step]
        if steps[0] >= self._first_word_step:
            words = [self._lemmas[(step - self._first_word_step) // 2] for step in steps]
            return f"word before '{' '.join(words[::-1])}'" if steps[0] % 2 else f"word after '{' '.join(words)}'"
        return _STEP_SEPARATOR.join(
            _DISTANCE_NAMES[step - 1] if step < _FIRST_ROLE_STEP else self.roles.roles[step - _FIRST_ROLE_STEP].name
            for step in steps
        )

    def _reverse_steps(self, steps: np.ndarray) -> np.ndarray:
        return np.where(steps >= self._first_word_step, steps ^ 1, self._reversed_steps.take(steps, mode="clip"))


def is_link_name(roles: RoleTable, name: str) -> bool:
    """Return whether `describe_link` can return `name`, for a link other than a single role."""
    steps = name.split(_STEP_SEPARATOR)
    is_two_roles = len(steps) == 2 and all(step in roles.ids for step in steps)
    return is_two_roles or name in _DISTANCE_NAMES or bool(_WORD_LINK_NAME.fullmatch(name))


def is_distance(links: np.ndarray) -> np.ndarray:
    return links < _FIRST_ROLE_STEP


def has_two_steps(links: np.ndarray) -> np.ndarray:
    return links > _STEP_MASK
