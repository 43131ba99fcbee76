"""Selects the tables of a sketch, and puts them in the order of a dictionary entry."""

from __future__ import annotations

from collections.abc import Sequence

from hdstore.corpus.relations import get_universal_tag
from hdstore.corpus.relations.names import DEPENDENT, FUNCTION_RELATIONS, STANDARD_RELATIONS
from hdstore.query.sketch.options import make_unknown_role_error
from hdstore.query.sketch.profile import Profile

_FORWARD_PREPOSITIONS = "* X"
_BACKWARD_PREPOSITIONS = "X *"
_NOUN_ROLES = (
    "object of, subject of, adjective modifier, noun modifier, noun modifier of, and/or, predicate, predicate of, "
    "possessor, possessor of, complement of, * X, X *"
)
_ROLES_BY_TAG = {
    "VERB": "object, subject, adverb modifier, and/or, particle, complement, indirect object, open clause, * X",
    "NOUN": _NOUN_ROLES,
    "PROPN": _NOUN_ROLES + ", apposition, apposition of",
    "PRON": _NOUN_ROLES,
    "ADJ": "adjective modifier of, adverb modifier, and/or, predicate of, complement of, open clause, * X",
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


def select_roles(profiles: Sequence[Profile]) -> list[str]:
    """Return role names: those of a dictionary entry, then the others if `role_count` has room for them."""
    options = profiles[0].options
    owners = {name: profile for profile in reversed(profiles) for name in profile.role_ids}
    shares = {name: sum(profile.measure_share(name) for profile in profiles) / len(profiles) for name in owners}
    totals = {name: sum(profile.totals.get(name, 0) for profile in profiles) for name in owners}
    names = sorted(owners, key=lambda name: (-shares[name], -totals[name], name))
    visible = [name for name in names if any(profile.has_visible_rows(name) for profile in profiles)]
    if options.role_names:
        requested = dict.fromkeys(name for text in options.role_names for name in _resolve_role(profiles, text, names))
        return [name for name in requested if name in visible][: options.get_role_limit(_MAX_TABLE_COUNT)]
    ranks = {name: rank for name in visible if (rank := _rank_role(owners[name], name, shares[name]))}
    prepositions = [name for name in ranks if owners[name].get_role(name).preposition is not None]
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


def _resolve_role(profiles: Sequence[Profile], text: str, known_names: list[str]) -> list[str]:
    names = [
        profile.roles.format_name(role_id, profile.occurrences.lemmas)
        for profile in profiles
        if (role_id := profile.find_role_id(text)) is not None
    ]
    if not names:
        raise make_unknown_role_error(text, known_names)
    return names


def _rank_role(profile: Profile, name: str, share: float) -> tuple[int, int] | None:
    """Return a sort key for a role that suits the headword's part of speech, and None for any other."""
    role = profile.get_role(name)
    slot = profile.role_ids[name] // len(profile.roles.roles)
    tag = profile.occurrences.tag
    is_major = share >= _MIN_MAJOR_SHARE
    if is_major and role.preposition in profile.occurrences.lemmas:  # "at X" for "look at"
        return 0, -1
    entry_roles = _MEMBER_ROLES if slot else _ENTRY_ROLES.get(get_universal_tag(tag or ""), _GENERAL_ROLES)
    if is_major and entry_roles is _GENERAL_ROLES and role.relation in FUNCTION_RELATIONS:  # "determiner of" for "the"
        return 0, -1
    pattern = role.name
    if role.preposition is not None:
        pattern = _FORWARD_PREPOSITIONS if role.from_governor else _BACKWARD_PREPOSITIONS
    if entry_roles is _ENTRY_ROLES["VERB"]:
        if is_major and pattern == _FORWARD_PREPOSITIONS:  # ranks with the objects, as "at X" does for "look"
            return 0, 0
        if pattern == "object" and share < _MIN_TRANSITIVE_SHARE:
            return 0, len(entry_roles)
    if pattern in entry_roles:
        return slot, entry_roles.index(pattern)
    is_unknown_label = role.preposition is None and role.relation not in STANDARD_RELATIONS
    is_unlabelled = is_major and role.relation == DEPENDENT
    return (slot, len(entry_roles)) if is_unknown_label or is_unlabelled else None
