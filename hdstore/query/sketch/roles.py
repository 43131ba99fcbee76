"""The roles of a sketch. A role is a grammatical relation, seen from one of its two ends."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.relations import names

EXCLUDED = -1


class Role(NamedTuple):
    name: str
    relation: str  # the forward name
    from_governor: bool

    @property
    def preposition(self) -> str | None:
        return names.get_preposition(self.relation)

    @property
    def is_function_word(self) -> bool:
        """Whether the collocates are function words, such as determiners."""
        return self.from_governor and self.relation in names.FUNCTION_RELATIONS

    def format_title(self, lemma: str) -> str:
        """Return the name, with `lemma` beside a preposition: "run into X", "X at bank"."""
        if self.preposition is None:
            return self.name
        return f"{lemma} {self.name}" if self.from_governor else f"{self.name} {lemma}"


class RoleTable:
    """The standard roles, and those of the store's `relations`, sorted by name.

    A role id is an index into `roles`, plus `len(roles)` times a slot: 0 for the head word of a headword, and 1 more
    than its column for each other word.
    """

    def __init__(self, relations: Sequence[str]) -> None:
        described = {relation: _describe_ends(relation) for relation in sorted({*relations, *names.STANDARD_RELATIONS})}
        self.roles = sorted({role.name: role for ends in described.values() for role in ends if role}.values())
        self.ids = {role.name: id for id, role in enumerate(self.roles)}
        ids = [[self.ids[role.name] if role else EXCLUDED for role in described[relation]] for relation in relations]
        # For each relation id: the role of the governor, seen from its dependent, and the reverse.
        self.governor_roles, self.dependent_roles = np.array(ids, np.int64).T
        self.is_case_marker = np.array([relation == names.CASE_MARKER for relation in relations])
        self.is_prepositional = np.array([relation.startswith(names.PREPOSITION_PREFIX) for relation in relations])
        self.is_content = np.array([names.is_content_relation(role.relation) for role in self.roles])
        self.has_preposition = np.array([role.preposition is not None for role in self.roles])
        self.is_from_governor = np.array([role.from_governor for role in self.roles])
        self.is_shown = np.array([not role.is_function_word for role in self.roles])

    def get_role(self, role_id: int) -> Role:
        return self.roles[role_id % len(self.roles)]

    def format_name(self, role_id: int, lemmas: Sequence[str]) -> str:
        """The roles of a word other than the head word start with its lemma: "take: subject"."""
        slot = role_id // len(self.roles)
        name = self.get_role(role_id).name
        return f"{lemmas[slot - 1]}: {name}" if slot else name

    def format_title(self, role_id: int, lemmas: Sequence[str], head_column: int) -> str:
        slot = role_id // len(self.roles)
        role = self.get_role(role_id)
        if role.preposition is None:
            return self.format_name(role_id, lemmas)
        return role.format_title(lemmas[slot - 1 if slot else head_column])

    def find_role_id(self, text: str, lemmas: Sequence[str], head_column: int) -> int | None:
        """Return the id of the role whose name or title is `text`."""
        for role in self.match_roles(text):
            for slot in [0, *(column + 1 for column in range(len(lemmas)) if column != head_column)]:
                id = self.ids[role.name] + slot * len(self.roles)
                if text in (self.format_name(id, lemmas), self.format_title(id, lemmas, head_column)):
                    return id
        return None

    def match_roles(self, text: str) -> Iterable[Role]:
        """Return the roles of which `text` can be a name or a title, for some headword."""
        return [
            role
            for role in self.roles
            if role.name in text
            and (
                text == role.name
                or text.endswith(f": {role.name}")
                or (role.preposition and (text.endswith(f" {role.name}") or text.startswith(f"{role.name} ")))
            )
        ]


def get_role_table(corpus: Corpus) -> RoleTable:
    return corpus.memoize("role_table", lambda: RoleTable(list(corpus.get_strings("relation"))))


def _describe_ends(relation: str) -> list[Role | None]:
    if relation == names.NO_RELATION:
        return [None, None]
    forward, is_reversed = names.orient_relation(relation)
    governor, dependent = (
        Role(names.describe_relation(relation, from_governor), forward, from_governor != is_reversed)
        for from_governor in (False, True)
    )
    return [governor, None if relation == names.PUNCTUATION else dependent]
