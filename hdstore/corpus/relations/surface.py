"""Resolves the labels of Surface-Syntactic Universal Dependencies (SUD) whose role depends on the tree and the tags.

In SUD, adpositions, subordinators and auxiliaries are heads. They get the roles that `promotion.py` rewrites.
"""

from __future__ import annotations

import numpy as np

from hdstore.corpus.relations import morphology
from hdstore.corpus.relations import roles as role
from hdstore.corpus.relations.batch import LabelledHeads, TreeBatch
from hdstore.corpus.relations.tags import get_universal_tag, invert_table

_SUBJECT, _PASSIVE_SUBJECT, _OBJECT, _OBLIQUE, _PREDICATE, _MODIFIER, _UNKNOWN, _PASSIVE_VERB, _OTHER = range(1, 10)
# A label whose deep feature (after @) is not listed has the code of the label without it.
_CODES = invert_table(
    {
        _SUBJECT: "subj comp:obj@agent",
        _PASSIVE_SUBJECT: "subj@pass",
        _OBJECT: "comp:obj comp",
        _OBLIQUE: "comp:obl",
        _PREDICATE: "comp:pred",
        _MODIFIER: "mod udep",
        _UNKNOWN: "unk",
        _PASSIVE_VERB: "comp:aux@pass",
        _OTHER: "subj@expl subj@outer comp@expl comp@pass comp:obl@agent mod@relcl mod@poss udep@poss unk@expl",
    }
)
_MAX_CHAIN_LENGTH = 3  # of the later words of an idiom, and of markers that govern each other


def resolve_surface_roles(
    batch: TreeBatch, dependencies: LabelledHeads, heads: np.ndarray, classes: np.ndarray, roles: np.ndarray
) -> None:
    """Rewrite `heads`, `roles` and `batch.morphology` in place. `heads` holds batch indexes, with -1 for a root."""
    texts = [text.lower() for text in dependencies.label_texts]
    label_codes = [_CODES.get(text, _CODES.get(text.partition("@")[0], 0)) for text in texts]
    if not any(label_codes):
        return
    codes = np.array(label_codes, np.uint8).take(dependencies.labels)
    codes[heads < 0] = 0
    batch.morphology[codes == _PASSIVE_VERB] |= morphology.PASSIVE
    is_controlled = np.array([text.endswith("@x") for text in texts]).take(dependencies.labels)
    is_adverb = np.array([get_universal_tag(tag) == "ADV" for tag in batch.tag_texts]).take(batch.tags)
    is_nominal = (classes >= role.NOUN) & (classes < role.VERB)
    is_verbal = classes >= role.VERB
    is_function_word = classes <= role.FUNCTION_PARTICLE  # subordinators and adverbs have the class OTHER
    is_fixed = _flatten_idioms(codes, heads, is_function_word)

    # The complement of a marker; but in "more than", the adverb is no marker.
    is_marked = (codes == _OBJECT) & is_function_word[heads] & ~(is_adverb[heads] & is_function_word & ~is_adverb)
    is_marker = np.zeros(len(codes), bool)
    is_marker[heads[is_marked]] = True
    is_clause = is_verbal.copy()
    is_infinitive = is_verbal & (batch.morphology & morphology.NOMINALIZED != 0)
    for _ in range(_MAX_CHAIN_LENGTH):
        is_clause[heads[is_marked & is_clause]] = True
        is_infinitive[heads[is_marked & is_infinitive]] = True
    is_prepositional = (classes == role.ADPOSITION) | (classes == role.BY)
    is_prepositional[heads[is_fixed]] = False  # an idiom without a complement is an adverb: "at least"
    is_prepositional |= is_marker
    precedes_alone = heads > np.arange(len(heads))
    precedes_alone[heads[heads >= 0]] = False
    is_predicate = codes == _PREDICATE
    is_copula_of_clause = np.zeros(len(codes), bool)
    is_copula_of_clause[heads[is_predicate & is_clause & is_marker]] = True
    is_copula_of_clause &= classes >= role.AUXILIARY_VERB
    is_modifier = codes == _MODIFIER
    is_complement = (codes == _OBJECT) | (codes == _OBLIQUE)
    modifies_noun = (is_modifier | (codes == _OBLIQUE)) & is_nominal[heads]
    rules = [
        (is_fixed, role.FIXED),
        (is_marked & is_clause, role.PREPOSITION_CLAUSE),
        (is_marked, role.PREPOSITION_OBJECT),
        ((codes == _SUBJECT) & is_clause, role.SUBJECT_CLAUSE),
        ((codes == _SUBJECT) & is_copula_of_clause[heads], role.OUTER_SUBJECT),
        ((codes == _PASSIVE_SUBJECT) & is_clause, role.COMPLEMENT_CLAUSE),
        (is_predicate & is_clause & (classes[heads] < role.AUXILIARY_VERB), role.OPEN_CLAUSE),
        (modifies_noun & is_verbal & precedes_alone, role.ADJECTIVE_MODIFIER),  # "known gaps"
        (modifies_noun & is_clause, role.MODIFIER_CLAUSE),
        (is_complement & is_clause & is_controlled, role.OPEN_CLAUSE),
        (is_complement & is_clause & (classes == role.OTHER) & ~is_infinitive, role.COMPLEMENT_CLAUSE),
        (is_complement & is_clause, role.CLAUSAL_OBJECT),
        (is_modifier & is_clause, role.ADVERBIAL_CLAUSE),
        ((codes == _OBJECT) & is_verbal[heads], role.OBJECT),  # also with an adposition: Spanish "veo a Ana"
        ((is_modifier | is_complement) & is_prepositional, role.PREPOSITION),
        (modifies_noun & (classes == role.ADJECTIVE), role.ADJECTIVE_MODIFIER),
        (modifies_noun & is_nominal, role.NOMINAL),
        (is_modifier & is_nominal, role.OBLIQUE),
        (is_modifier | ((codes == _OBLIQUE) & is_adverb), role.ADVERB_MODIFIER),
    ]
    roles[:] = np.select([condition for condition, _ in rules], [code for _, code in rules], roles)


def _flatten_idioms(codes: np.ndarray, heads: np.ndarray, is_function_word: np.ndarray) -> np.ndarray:
    """Attach the `unk` chain of an idiom such as "because of", and its complement, to the idiom's first word.

    Return whether each token is a later word of such an idiom.
    """
    is_fixed = np.zeros(len(codes), bool)
    for _ in range(_MAX_CHAIN_LENGTH):
        is_fixed |= (codes == _UNKNOWN) & is_function_word[heads]
        tokens = np.flatnonzero(((codes == _UNKNOWN) | (codes == _OBJECT)) & is_fixed[heads])
        heads[tokens] = heads[heads[tokens]]
    return is_fixed
