"""Grammatical relations as the roles of a sketch: their pairs, their names, and their order in a dictionary entry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_lexeme_table
from hdstore.corpus.links import Role, find_case_markers, find_links, get_role_table
from hdstore.corpus.relations import get_universal_tag
from hdstore.corpus.relations.names import DEPENDENT, FUNCTION_RELATIONS, OBLIQUE, STANDARD_RELATIONS, is_case_relation
from hdstore.query.sketch.headwords import Occurrences
from hdstore.query.sketch.profile import CollocatePairs, Profile, RoleSet, make_unknown_role_error

_FORWARD_PREPOSITIONS = "* X"
_BACKWARD_PREPOSITIONS = "X *"
_NOUN_ROLES = (
    "object of, subject of, adjective modifier, noun modifier, noun modifier of, and/or, predicate, predicate of, "
    "possessor, possessor of, complement of, light verb complement of, * X, X *"
)
_ROLES_BY_TAG = {
    "VERB": "object, subject, adverb modifier, and/or, particle, light verb complement, complement, indirect object, "
    "open clause, * X",
    "NOUN": _NOUN_ROLES,
    "PROPN": _NOUN_ROLES + ", apposition, apposition of",
    "PRON": _NOUN_ROLES,
    "ADJ": "adjective modifier of, adverb modifier, and/or, predicate of, complement of, "
    "light verb complement of, open clause, * X",
    "ADV": "adverb modifier of, adverb modifier, and/or, particle of, * X",
}
_ENTRY_ROLES = {tag: roles.split(", ") for tag, roles in _ROLES_BY_TAG.items()}
_GENERAL_ROLES = list(dict.fromkeys(role for roles in _ENTRY_ROLES.values() for role in roles if "*" not in role))
_GENERAL_ROLES += [_FORWARD_PREPOSITIONS, _BACKWARD_PREPOSITIONS]
# For the words of a multiword headword other than its head word.
_MEMBER_ROLES = ["object", "subject", "adjective modifier", "adverb modifier", "noun modifier", _FORWARD_PREPOSITIONS]
_MIN_SHARE = 0.015  # pairs per occurrence; a rarer role consists largely of parser errors
_MIN_MAJOR_SHARE = 0.2
_MIN_TRANSITIVE_SHARE = 0.1
_MIN_TOTAL = 2
_MIN_PREPOSITION_TOTAL = 3
_MAX_PREPOSITION_COUNT = 10
_MIN_TABLE_COUNT = 4
_MAX_TABLE_COUNT = 24


class RelationRoles(RoleSet):
    """The roles `role_names`, or else every role but those of function words. A role's key is its name.

    A role id is one of the `RoleTable`, plus that table's length times a slot: 0 for the head word of the headword, and
    1 more than its column for each other word.
    """

    word_attribute = "lemma_key"
    tag_attribute = "pos"

    def __init__(self, corpus: Corpus, occurrences: Occurrences, role_names: Sequence[str] = ()) -> None:
        self.occurrences = occurrences
        self._corpus = corpus
        self._table = get_role_table(corpus)
        self._slots = [
            0 if column == occurrences.head_column else column + 1 for column in range(len(occurrences.lemmas))
        ]
        self._requested_ids = [id for id in map(self.find_role_id, role_names) if id is not None]

    def iter_pairs(self) -> Iterator[CollocatePairs]:
        corpus = self._corpus
        table = self._table
        members = self.occurrences.members
        for column, slot in enumerate(self._slots):
            first_id = slot * len(table.roles)
            is_selected = table.is_content if slot else table.is_content | ~table.is_from_governor
            if self._requested_ids:
                is_selected = np.isin(np.arange(len(table.roles)) + first_id, self._requested_ids)
            for links in find_links(corpus, members[:, column]) if is_selected.any() else ():
                is_kept = is_selected[links.role_ids]
                if members.shape[1] > 1:
                    is_kept &= (members[links.origins] != links.targets[:, None]).all(axis=1)
                type_ids = corpus.get_column("type", links.targets).astype(np.int64)
                pairs = CollocatePairs(links.origins, links.targets, type_ids, links.role_ids + first_id)
                yield pairs.select(is_kept & get_lexeme_table(corpus).is_word(self.word_attribute, type_ids))

    def split_id(self, role_id: int) -> tuple[int, Role]:
        """Return the slot and the role."""
        slot, index = divmod(role_id, len(self._table.roles))
        return slot, self._table.roles[index]

    def get_key(self, role_id: int) -> str:
        """The roles of a word other than the head word start with its lemma: "take: subject"."""
        slot, role = self.split_id(role_id)
        return f"{self.occurrences.lemmas[slot - 1]}: {role.name}" if slot else role.name

    def describe_role(self, role_id: int) -> tuple[str, str]:
        """A title has the lemma beside a preposition: "run into X", "X at bank"."""
        slot, role = self.split_id(role_id)
        name = self.get_key(role_id)
        if role.preposition is None:
            return name, name
        lemma = self.occurrences.lemmas[slot - 1 if slot else self.occurrences.head_column]
        return name, f"{lemma} {role.name}" if role.from_governor else f"{role.name} {lemma}"

    def find_role_id(self, text: str) -> int | None:
        """Return the id of the role whose name or title is `text`."""
        table = self._table
        ids = (
            table.ids[role.name] + slot * len(table.roles)
            for role in match_roles(self._corpus, text)
            for slot in sorted(self._slots)
        )
        return next((id for id in ids if text in self.describe_role(id)), None)

    def list_phrase_tokens(self, pairs: CollocatePairs) -> np.ndarray:
        """The role's preposition is part of the phrase."""
        slots, role_ids = np.divmod(pairs.role_ids, len(self._table.roles))
        indexes = np.flatnonzero(self._table.has_preposition[role_ids])
        columns = np.where(slots[indexes], slots[indexes] - 1, self.occurrences.head_column)
        own_ids = self.occurrences.members[pairs.occurrences[indexes], columns]
        objects = np.where(self._table.is_from_governor[role_ids[indexes]], pairs.token_ids[indexes], own_ids)
        prepositions = pairs.token_ids.copy()
        prepositions[indexes] = find_case_markers(self._corpus, objects)
        return np.column_stack([super().list_phrase_tokens(pairs), prepositions])

    def select_tables(self, profiles: Sequence[Profile[RelationRoles]]) -> list[str]:
        """Return those of a dictionary entry, and then the others if `role_count` has room for them."""
        options = profiles[0].options
        owners = {name: profile for profile in reversed(profiles) for name in profile.role_ids}
        shares = {name: sum(profile.measure_share(name) for profile in profiles) / len(profiles) for name in owners}
        totals = {name: sum(profile.totals.get(name, 0) for profile in profiles) for name in owners}
        names = sorted(owners, key=lambda name: (-shares[name], -totals[name], name))
        visible = [name for name in names if any(profile.has_visible_rows(name) for profile in profiles)]
        if options.role_names:
            requested = dict.fromkeys(
                key for text in options.role_names for key in _resolve_role(profiles, text, names)
            )
            return [name for name in requested if name in visible][: options.get_role_limit(_MAX_TABLE_COUNT)]

        ranks = {}
        prepositions = []
        for name in visible:
            roles = owners[name].roles
            role_id = owners[name].role_ids[name]
            if rank := _rank_role(roles, role_id, shares[name]):
                ranks[name] = rank
                if roles.split_id(role_id)[1].preposition is not None:
                    prepositions.append(name)
        entry = [
            name
            for name in ranks
            if shares[name] >= _MIN_SHARE
            and totals[name] >= (_MIN_PREPOSITION_TOTAL if name in prepositions else _MIN_TOTAL)
            and name not in prepositions[_MAX_PREPOSITION_COUNT:]
        ]
        rare = [name for name in ranks if name not in entry and totals[name] >= _MIN_SHARE * owners[name].frequency]
        entry += sorted(rare, key=prepositions.__contains__)[: max(_MIN_TABLE_COUNT - len(entry), 0)]
        ordered = sorted(entry, key=ranks.__getitem__) + [name for name in visible if name not in entry]
        return ordered[: options.get_role_limit(min(len(entry), _MAX_TABLE_COUNT) or _MIN_TABLE_COUNT)]


def match_roles(corpus: Corpus, text: str) -> list[Role]:
    """Return the roles of which `text` can be a name or a title, for some headword."""
    return [
        role
        for role in get_role_table(corpus).roles
        if role.name in text
        and (
            text == role.name
            or text.endswith(f": {role.name}")
            or (role.preposition and (text.endswith(f" {role.name}") or text.startswith(f"{role.name} ")))
        )
    ]


def _resolve_role(profiles: Sequence[Profile[RelationRoles]], text: str, known_names: list[str]) -> list[str]:
    names = [
        profile.roles.get_key(role_id)
        for profile in profiles
        if (role_id := profile.roles.find_role_id(text)) is not None
    ]
    if not names:
        raise make_unknown_role_error(text, known_names)
    return names


def _rank_role(roles: RelationRoles, role_id: int, share: float) -> tuple[int, int] | None:
    """Return a sort key for a role that suits the headword's part of speech, and None for any other.

    A case ranks as a preposition does, and so do obliques without a case if they are frequent.
    """
    slot, role = roles.split_id(role_id)
    is_major = share >= _MIN_MAJOR_SHARE
    if is_major and role.preposition in roles.occurrences.lemmas:  # "at X" for "look at"
        return 0, -1
    entry_roles = (
        _MEMBER_ROLES if slot else _ENTRY_ROLES.get(get_universal_tag(roles.occurrences.tag or ""), _GENERAL_ROLES)
    )
    if is_major and entry_roles is _GENERAL_ROLES and role.relation in FUNCTION_RELATIONS:  # "determiner of" for "the"
        return 0, -1
    pattern = role.name
    if role.preposition is not None or is_case_relation(role.relation) or (is_major and role.name == OBLIQUE):
        pattern = _FORWARD_PREPOSITIONS if role.from_governor else _BACKWARD_PREPOSITIONS
    if entry_roles is _ENTRY_ROLES["VERB"]:
        if is_major and pattern == _FORWARD_PREPOSITIONS:  # ranks with the objects, as "at X" does for "look"
            return 0, 0
        if pattern == "object" and share < _MIN_TRANSITIVE_SHARE:
            return 0, len(entry_roles)
    if pattern in entry_roles:
        return slot, entry_roles.index(pattern)
    is_unknown_label = pattern == role.name and role.relation not in STANDARD_RELATIONS
    is_unlabelled = is_major and role.relation == DEPENDENT
    return (slot, len(entry_roles)) if is_unknown_label or is_unlabelled else None
