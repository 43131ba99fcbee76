"""Selects each token's relation in a tree whose heads are content words.

All arrays have one element for each token. `heads` holds batch indexes, with -1 for a root.
"""

from __future__ import annotations

from typing import Any

from hdstore.corpus.relations import morphology as m
from hdstore.corpus.relations import roles as role
from hdstore.corpus.relations.roles import collect_child_roles
from hdstore.jit import kernel

MAX_PREPOSITION_WORDS = 4
_PRONOUN_CLASSES = (role.PRONOUN, role.ARTICLE)
_NOMINAL_ROLES = (role.OBLIQUE, role.NOMINAL, role.PREPOSITION, role.DATIVE, role.OBLIQUE_ARGUMENT)
_SUBJECTS = 1 << role.SUBJECT | 1 << role.PASSIVE_SUBJECT
_PASSIVE = 1 << role.PASSIVE_AUXILIARY | 1 << role.PASSIVE_SUBJECT
_NOT_PARTICIPIAL = _PASSIVE | 1 << role.SUBJECT | 1 << role.CLAUSE_MARKER | 1 << role.AUXILIARY | 1 << role.CASE_MARKER


@kernel
def select_relations(
    heads: Any,
    roles: Any,
    classes: Any,
    child_roles: Any,
    morphology: Any,
    case_starts: Any,
    case_lengths: Any,
    relations: Any,
) -> None:
    """Fill `relations`. `case_lengths` must be all 0; `child_roles` is scratch.

    `case_starts` and `case_lengths` receive the span of each token's first run of adjacent case markers.
    """
    collect_child_roles(heads, roles, child_roles)
    for token in range(len(heads)):
        head = heads[token]
        if roles[token] == role.CASE_MARKER and head >= 0:
            if case_lengths[head] == 0:
                case_starts[head] = token
                if classes[token] == role.BY and _is_unlabelled_agent(head, heads, roles, classes, child_roles):
                    roles[head] = role.AGENT
                    child_roles[heads[head]] |= 1 << role.AGENT
            if token == case_starts[head] + case_lengths[head] and case_lengths[head] < MAX_PREPOSITION_WORDS:
                case_lengths[head] += 1
    for token in range(len(heads)):
        head = heads[token]
        relation = roles[token]
        if relation == role.OUTER_SUBJECT and head >= 0:
            relation = _resolve_outer_subject(child_roles[head])
        if head < 0:
            relation = role.NO_RELATION
        elif relation == role.SUBJECT:
            relation = _select_subject(classes[head], morphology[head], child_roles[head])
            is_marked = relation == role.HAS_PREDICATE and case_lengths[head] > 0
            if is_marked and not _is_genitive(head, case_starts[head], classes):
                relation = role.HAS_PREPOSITIONAL
        elif relation == role.PASSIVE_SUBJECT:
            relation = role.INDIRECT_OBJECT if child_roles[head] & 1 << role.OBJECT else role.OBJECT
        elif relation == role.SUBJECT_CLAUSE and morphology[head] & m.PASSIVE:
            relation = role.COMPLEMENT_CLAUSE
        elif relation == role.AGENT:
            relation = role.CASE_MARKER if role.ADPOSITION <= classes[token] <= role.BY else role.SUBJECT
        elif relation in (role.AUXILIARY, role.PASSIVE_AUXILIARY):
            is_infinitive_marker = role.ADPOSITION <= classes[token] <= role.FUNCTION_PARTICLE
            relation = role.CLAUSE_MARKER if is_infinitive_marker else role.AUXILIARY
        elif relation == role.CLAUSAL_OBJECT:
            relation = role.COMPLEMENT_CLAUSE if child_roles[token] & _SUBJECTS else role.OPEN_CLAUSE
        elif relation in _NOMINAL_ROLES and case_lengths[token]:
            is_possessor = relation == role.NOMINAL and _is_genitive(token, case_starts[token], classes)
            relation = role.POSSESSOR if is_possessor else role.PREPOSITIONAL
        elif relation in _NOMINAL_ROLES or (relation == role.INDIRECT_OBJECT and not case_lengths[token]):
            case = morphology[token] >> m.CASE_SHIFT
            relation = _select_bare_nominal(relation, classes[token], case, morphology[head] >> m.CASE_SHIFT)
        elif relation == role.OPEN_CLAUSE:
            if role.ADJECTIVE <= classes[token] < role.VERB and not child_roles[token] & 1 << role.COPULA:
                relation = role.COMPLEMENT
        elif relation in (role.MODIFIER_CLAUSE, role.RELATIVE_CLAUSE):
            relation = _select_participle(classes[token], morphology[token], child_roles[token])
        relations[token] = relation


@kernel
def _is_unlabelled_agent(noun: int, heads: Any, roles: Any, classes: Any, child_roles: Any) -> bool:
    """Return whether the by-phrase `noun` belongs to a passive verb. Many treebanks have no label for the agent."""
    verb = heads[noun]
    if verb < 0 or roles[noun] not in (role.OBLIQUE, role.NOMINAL, role.PREPOSITION) or classes[noun] == role.NUMBER:
        return False
    if classes[verb] < role.VERB or child_roles[verb] & 1 << role.AGENT:
        return False
    if child_roles[verb] & (_NOT_PARTICIPIAL | 1 << role.OBJECT):
        return child_roles[verb] & _PASSIVE != 0
    if roles[verb] == role.CONJUNCT and heads[verb] >= 0:
        return child_roles[heads[verb]] & _PASSIVE != 0
    return roles[verb] == role.MODIFIER_CLAUSE


@kernel
def _resolve_outer_subject(sibling_roles: int) -> int:
    """The clause is a predicate if it has a copula or, in a language without one, a subordinator."""
    if sibling_roles & (1 << role.COPULA | 1 << role.CLAUSE_MARKER):
        return role.HAS_PREDICATE
    return role.DEPENDENT if sibling_roles & _SUBJECTS else role.SUBJECT  # a topic, or a repeated subject


@kernel
def _select_subject(head_class: int, head_morphology: int, sibling_roles: int) -> int:
    if sibling_roles & (_PASSIVE | 1 << role.AGENT):
        return role.OBJECT
    if head_class >= role.VERB and head_morphology & m.PASSIVE and not sibling_roles & 1 << role.OBJECT:
        return role.OBJECT  # a passive form with an object is deponent
    if head_class >= role.VERB or sibling_roles & 1 << role.OBJECT:
        return role.SUBJECT
    if head_class >= role.ADJECTIVE or sibling_roles & 1 << role.COPULA:
        return role.HAS_PREDICATE
    return role.SUBJECT


@kernel
def _is_genitive(noun: int, marker: int, classes: Any) -> bool:
    """Return whether the case marker is a particle after its noun, like the English 's, and so no adposition."""
    return marker > noun and classes[marker] == role.FUNCTION_PARTICLE


@kernel
def _select_bare_nominal(token_role: int, word_class: int, case: int, head_case: int) -> int:
    """Select the relation of a noun phrase without an adposition. `case` and `head_case` are case codes, or 0."""
    is_oblique_case = case not in (0, m.NOMINATIVE, m.ABSOLUTIVE, m.ACCUSATIVE)
    if token_role == role.PREPOSITION or role.ADPOSITION <= word_class <= role.BY:
        return role.CASE_MARKER  # a stranded preposition
    if token_role in (role.INDIRECT_OBJECT, role.DATIVE):
        return role.CASE if is_oblique_case and case != m.DATIVE else role.INDIRECT_OBJECT
    if token_role == role.NOMINAL:
        if word_class == role.NUMBER:
            return role.NUMBER_MODIFIER
        if case == m.GENITIVE:
            return role.POSSESSOR
        return role.CASE if is_oblique_case and case != head_case else role.NOUN_MODIFIER  # equal cases are agreement
    if token_role == role.OBLIQUE_ARGUMENT and case == m.DATIVE:
        return role.INDIRECT_OBJECT
    # English has an accusative only in pronouns: "did it myself".
    return role.CASE if is_oblique_case or (case == m.ACCUSATIVE and word_class != role.PRONOUN) else role.OBLIQUE


@kernel
def _select_participle(word_class: int, morphology: int, child_roles: int) -> int:
    """Select the relation of a clause that modifies a noun, which is an argument of a bare participle."""
    if word_class < role.VERB or child_roles & _NOT_PARTICIPIAL or morphology & m.NOMINALIZED:
        return role.MODIFIER_CLAUSE
    if morphology & (m.PASSIVE | m.PAST_PARTICIPLE) or child_roles & 1 << role.AGENT:
        return role.HAS_OBJECT
    is_active = morphology & m.PRESENT_PARTICIPLE or child_roles & 1 << role.OBJECT
    return role.HAS_SUBJECT if is_active else role.MODIFIER_CLAUSE


@kernel
def resolve_relative_pronouns(
    heads: Any, roles: Any, classes: Any, child_roles: Any, morphology: Any, relations: Any, visited: Any
) -> None:
    """Give the relation of each clause-initial relative pronoun to its antecedent. `visited` must be all 0."""
    for token in range(len(heads)):
        clause = heads[token]
        if clause <= token or roles[token] == role.PUNCTUATION:
            continue
        if roles[clause] != role.RELATIVE_CLAUSE and roles[clause] != role.MODIFIER_CLAUSE:
            continue
        is_first = not visited[clause]
        visited[clause] = 1
        if not is_first or not 0 <= heads[clause] < token or classes[token] not in _PRONOUN_CLASSES:
            continue
        if morphology[token] & m.NOT_RELATIVE:
            continue
        # UPOS alone does not separate "the dog that barked" from "the book she wrote", but a clause whose other
        # arguments are all present has no gap, and a relative pronoun is obligatory after a comma.
        relation = relations[token]
        is_marked = morphology[token] & m.RELATIVE != 0 or classes[token - 1] == role.PUNCTUATION_MARK
        if roles[clause] == role.MODIFIER_CLAUSE and not is_marked:
            continue
        if relation == role.SUBJECT:
            if not is_marked and not child_roles[clause] & 1 << role.OBJECT:
                continue
            relations[clause] = role.HAS_SUBJECT
        elif relation == role.OBJECT:
            relations[clause] = role.HAS_OBJECT
        elif relation == role.HAS_PREDICATE:
            relations[clause] = role.PREDICATE
        elif relation == role.HAS_PREPOSITIONAL:
            relations[clause] = role.PREPOSITIONAL
        else:
            continue
        relations[token] = role.CLAUSE_MARKER


@kernel
def chain_conjuncts(heads: Any, relations: Any, firsts: Any, previous: Any, coordinators: Any) -> None:
    """Attach each conjunct to the previous one, and each coordinator to the next. The other arrays must be all -1."""
    for token in range(len(heads)):
        if relations[token] == role.CONJUNCT:
            _find_first_conjunct(token, heads, relations, firsts)
    for token in range(len(heads)):
        head = heads[token]
        if relations[token] == role.COORDINATOR and head < token:
            coordinators[firsts[head] if firsts[head] >= 0 else head] = token
        elif relations[token] == role.CONJUNCT:
            first = firsts[token]
            heads[token] = previous[first] if previous[first] >= 0 else first
            previous[first] = token
            if coordinators[first] >= 0:
                heads[coordinators[first]] = token
                coordinators[first] = -1


@kernel
def _find_first_conjunct(token: int, heads: Any, relations: Any, firsts: Any) -> None:
    """Set `firsts` for `token` and the conjuncts above it, visiting each conjunct once over all calls."""
    top = token
    while relations[top] == role.CONJUNCT and firsts[top] < 0:
        firsts[top] = top
        top = heads[top]
    first = firsts[top] if relations[top] == role.CONJUNCT else top
    while token != top:
        firsts[token] = first
        token = heads[token]
