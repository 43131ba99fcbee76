"""Rewrites function-head structures so that content words are the heads, as in Universal Dependencies.

A preposition, copula, auxiliary or coordinator that heads a phrase is replaced by one of its dependents, its
successor. The successor takes its head and role, and its other dependents. The last word of a name replaces the first,
and a light verb replaces a noun that is written as its head.

All arrays have one element for each token. `heads` holds batch indexes, with -1 for a root.
"""

from __future__ import annotations

from typing import Any

from hdstore.corpus.relations import roles as role
from hdstore.corpus.relations.roles import collect_child_roles
from hdstore.jit import kernel

_PREPOSITION_COMPLEMENTS = 1 << role.PREPOSITION_OBJECT | 1 << role.PREPOSITION_CLAUSE | 1 << role.PREPOSITION
_MARKERS = 1 << role.CASE_MARKER | 1 << role.CLAUSE_MARKER
_CLAUSE_RANK = 2  # of the clause in "the plan is to leave", and of no other successor


@kernel
def promote_content_words(heads: Any, roles: Any, classes: Any, child_roles: Any, successors: Any, ranks: Any) -> None:
    """Rewrite `heads` and `roles` in place. `successors` must be all -1 and `ranks` all 0; `child_roles` is scratch."""
    collect_child_roles(heads, roles, child_roles)
    for token in range(len(heads)):
        head = heads[token]
        if head < 0:
            continue
        if roles[token] == role.COORDINATOR and child_roles[token] & _MARKERS:
            roles[token] = role.MODIFIER  # TIGER's comparative complement, whose marker is "als" or "wie"
        elif roles[token] in (role.LIGHT_VERB_COMPLEMENT, role.NOUN_MODIFIER) and _is_light_verb(
            token, head, roles, classes
        ):
            roles[token] = role.LIGHT_VERB
        is_function_head = roles[head] == role.COORDINATION or classes[head] == role.BE
        if is_function_head or role.PREPOSITION <= roles[token] < role.ROLE_COUNT:
            roles[token] = _resolve_by_class(roles[token], classes[token], classes[head])
            rank = _rank_successor(token, head, roles, classes, child_roles)
            if rank > ranks[head] or (rank and rank == ranks[head] and roles[token] == role.NAME_PART):
                successors[head] = token
                ranks[head] = rank
    for token in range(len(heads)):
        head = heads[token]
        if roles[token] == role.SUBJECT and head >= 0 and ranks[head] == _CLAUSE_RANK:
            roles[token] = role.OUTER_SUBJECT
    # From here on, `ranks` is nonzero for a replaced token until its chain is rewritten.
    for token in range(len(heads)):
        if ranks[token] and (heads[token] < 0 or successors[heads[token]] != token):
            _rewrite_chain(token, heads, roles, classes, successors, ranks)
    for token in range(len(heads)):
        head = heads[token]
        if head < 0:
            continue
        if roles[head] == role.CASE_MARKER and heads[head] >= 0 and _extends_preposition(token, head, roles, classes):
            roles[token] = role.CASE_MARKER
            head = heads[head]
        elif role.PREPOSITION_OBJECT <= roles[token] < role.ROLE_COUNT:
            roles[token] = _resolve_unpromoted(roles[token], classes[token], child_roles[head])
        heads[token] = successors[head] if successors[head] >= 0 else head


@kernel
def _is_light_verb(token: int, head: int, roles: Any, classes: Any) -> bool:
    """Return whether `token`, a part of a compound, is its verb. Without the subtype `lvc`, it must follow `head`."""
    is_verb_of_nominal = classes[token] >= role.VERB and role.ADJECTIVE <= classes[head] < role.VERB
    return is_verb_of_nominal and (roles[token] == role.LIGHT_VERB_COMPLEMENT or token > head)


@kernel
def _resolve_by_class(token_role: int, word_class: int, head_class: int) -> int:
    """Split the TIGER labels that cover several roles."""
    if token_role == role.NOUN_KERNEL:
        if word_class == role.ARTICLE:
            return role.DETERMINER
        if role.ADPOSITION <= head_class <= role.BY:
            return role.PREPOSITION_OBJECT
        if word_class == role.ADJECTIVE:
            return role.ADJECTIVE_MODIFIER
        return role.NUMBER_MODIFIER if word_class == role.NUMBER else role.NOUN_MODIFIER
    if token_role == role.MODIFIER:
        if role.ADPOSITION <= word_class <= role.BY:
            return role.PREPOSITION
        if word_class >= role.VERB:
            return role.ADVERBIAL_CLAUSE
        return role.OBLIQUE if word_class >= role.NOUN else role.ADVERB_MODIFIER
    return token_role


@kernel
def _rank_successor(token: int, head: int, roles: Any, classes: Any, child_roles: Any) -> int:
    """Return the priority of `token` as the successor of `head`, or 0 if it cannot replace `head`."""
    token_role = roles[token]
    if token_role == role.PREPOSITION_OBJECT or (token_role == role.CONJUNCT and roles[head] == role.COORDINATION):
        return 4
    if token_role in (role.PREPOSITION_CLAUSE, role.LIGHT_VERB):
        return 3
    if token_role == role.NAME_PART:
        return 1 if token > head and classes[token] == role.PROPER_NOUN else 0
    is_prepositional = token_role == role.PREPOSITION and child_roles[token] & _PREPOSITION_COMPLEMENTS != 0
    if classes[head] < role.AUXILIARY_VERB:
        is_preposition = roles[head] == role.PREPOSITION and not role.NOUN <= classes[head] < role.VERB
        return 1 if is_prepositional and is_preposition and token == head + 1 else 0
    if token_role == role.CLAUSAL_OBJECT:
        return 4
    if token_role == role.PREDICATIVE:
        return 3
    if child_roles[head] & 1 << role.EXPLETIVE:
        return 0
    if token_role == role.ATTRIBUTE:
        return 3
    if classes[head] != role.BE or token < head:
        return 0
    return _CLAUSE_RANK if token_role in (role.OPEN_CLAUSE, role.COMPLEMENT_CLAUSE) else 1 if is_prepositional else 0


@kernel
def _rewrite_chain(top: int, heads: Any, roles: Any, classes: Any, successors: Any, ranks: Any) -> None:
    """Give the position of `top` to the end of its chain of successors, which becomes every member's successor."""
    last = top
    while successors[last] >= 0:
        last = successors[last]
    head = heads[top]
    top_role = roles[top]
    token = top
    while token != last:
        successor = successors[token]
        successor_role = roles[successor]
        demoted_role = role.CASE_MARKER
        if successor_role == role.NAME_PART:
            demoted_role = role.NOUN_MODIFIER
        elif successor_role == role.LIGHT_VERB:
            demoted_role = role.LIGHT_VERB_COMPLEMENT
        elif successor_role == role.CONJUNCT:
            demoted_role = role.COORDINATOR
        elif successor_role == role.CLAUSAL_OBJECT:
            demoted_role = role.AUXILIARY
        elif successor_role != role.PREPOSITION_OBJECT and classes[token] >= role.AUXILIARY_VERB:
            demoted_role = role.COPULA
        elif successor_role == role.PREPOSITION_CLAUSE and _heads_clause(successor, roles, classes, successors):
            demoted_role = role.CLAUSE_MARKER
            if head >= 0 and top_role in (role.PREPOSITION, role.AGENT):
                is_nominal = role.NOUN <= classes[head] < role.VERB
                top_role = role.MODIFIER_CLAUSE if is_nominal else role.ADVERBIAL_CLAUSE
        heads[token] = last
        roles[token] = demoted_role
        successors[token] = last
        ranks[token] = 0
        token = successor
    heads[last] = head
    roles[last] = role.CONJUNCT if top_role == role.COORDINATION else top_role


@kernel
def _heads_clause(token: int, roles: Any, classes: Any, successors: Any) -> bool:
    """Return whether `token` is a verb, or the marker of one, as "que" in French "sans que"."""
    successor = successors[token]
    is_marker = successor >= 0 and roles[successor] == role.PREPOSITION_CLAUSE and classes[successor] >= role.VERB
    return is_marker or classes[token] >= role.VERB


@kernel
def _extends_preposition(token: int, head: int, roles: Any, classes: Any) -> bool:
    """Return whether `token` is a word of the preposition `head`, as "of" in "because of" or "such" in "such as"."""
    if roles[token] == role.ADJECTIVE_MODIFIER:
        return token == head - 1
    return roles[token] == role.FIXED or (roles[token] == role.PREPOSITION_CLAUSE and classes[token] == role.ADPOSITION)


@kernel
def _resolve_unpromoted(token_role: int, word_class: int, sibling_roles: int) -> int:
    """Return the role of a possible successor that did not replace its head."""
    if token_role == role.ATTRIBUTE:
        return role.SUBJECT if sibling_roles & 1 << role.EXPLETIVE else role.COMPLEMENT
    if token_role == role.PREDICATIVE:
        return role.COMPLEMENT
    if token_role == role.NAME_PART:
        return role.NUMBER_MODIFIER if word_class == role.NUMBER else role.NOUN_MODIFIER
    if token_role == role.CLAUSAL_OBJECT:
        return token_role
    return role.COORDINATOR if token_role == role.COORDINATION else role.DEPENDENT
