"""Resolves the labels of Surface-Syntactic Universal Dependencies (SUD) whose role depends on the word classes.

In SUD, adpositions, subordinators and auxiliaries are heads. They get the roles that `promotion.py` rewrites.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hdstore.corpus.relations import roles as role

_LABELS = ("subj", "comp:obj", "comp:obl", "mod")
_SUBJECT, _OBJECT, _OBLIQUE, _MODIFIER = range(1, len(_LABELS) + 1)
_CODES = {label: code for code, label in enumerate(_LABELS, 1)} | {"comp": _OBJECT, "udep": _MODIFIER}


def resolve_surface_roles(
    label_texts: Sequence[str], labels: np.ndarray, heads: np.ndarray, classes: np.ndarray, roles: np.ndarray
) -> None:
    """Rewrite `roles` in place. `labels` indexes `label_texts`; `heads` holds batch indexes, with -1 for a root."""
    label_codes = [_CODES.get(text.lower().partition("@")[0], 0) for text in label_texts]
    if not any(label_codes):
        return
    codes = np.array(label_codes, np.uint8).take(labels)
    codes[(heads < 0) | ~np.isin(roles, (role.SUBJECT, role.OBJECT, role.DATIVE, role.MODIFIER))] = 0
    is_adposition = (classes == role.ADPOSITION) | (classes == role.BY)
    is_nominal = (classes >= role.NOUN) & (classes < role.VERB)
    is_verbal = classes >= role.VERB
    is_marker = classes <= role.FUNCTION_PARTICLE  # subordinators and adverbs have the class OTHER
    is_marked = (codes == _OBJECT) & is_marker[heads]
    is_clause = is_verbal.copy()
    is_clause[heads[is_marked & is_verbal]] = True
    is_prepositional = is_adposition.copy()
    is_prepositional[heads[is_marked]] = True
    is_modifier = codes == _MODIFIER
    is_complement = (codes == _OBJECT) | (codes == _OBLIQUE)
    modifies_noun = is_modifier & is_nominal[heads]
    rules = [
        (is_marked & is_verbal, role.PREPOSITION_CLAUSE),
        (is_marked, role.PREPOSITION_OBJECT),
        ((codes == _SUBJECT) & is_clause, role.SUBJECT_CLAUSE),
        (is_complement & is_clause & (classes == role.OTHER), role.COMPLEMENT_CLAUSE),
        (is_complement & is_clause & is_marker, role.OPEN_CLAUSE),
        (is_complement & is_clause, role.CLAUSAL_OBJECT),
        (modifies_noun & is_clause, role.MODIFIER_CLAUSE),
        (is_modifier & is_clause, role.ADVERBIAL_CLAUSE),
        ((is_modifier | is_complement) & is_prepositional, role.PREPOSITION),
        (modifies_noun & (classes == role.ADJECTIVE), role.ADJECTIVE_MODIFIER),
        (modifies_noun & is_nominal, role.NOMINAL),
        (is_modifier & is_nominal, role.OBLIQUE),
        (is_modifier, role.ADVERB_MODIFIER),
    ]
    roles[:] = np.select([condition for condition, _ in rules], [code for _, code in rules], roles)
