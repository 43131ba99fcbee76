"""Integer codes for the kernels that derive relations: roles (normalized labels) and word classes.

A set of roles is a bit mask, so there are fewer than 63. Code `ROLE_COUNT + n` stands for the unknown label `n`.
"""

from __future__ import annotations

from typing import Any

from hdstore.corpus.relations import names
from hdstore.jit import kernel

# Roles that are also relations.
NO_RELATION, SUBJECT, OBJECT, INDIRECT_OBJECT, PREDICATE, COMPLEMENT, PARTICLE, OBLIQUE, POSSESSOR = range(9)
ADJECTIVE_MODIFIER, ADVERB_MODIFIER, NOUN_MODIFIER, NUMBER_MODIFIER, APPOSITION, CONJUNCT, DEPENDENT = range(9, 16)
SUBJECT_CLAUSE, COMPLEMENT_CLAUSE, OPEN_CLAUSE, ADVERBIAL_CLAUSE, MODIFIER_CLAUSE = range(16, 21)
DETERMINER, AUXILIARY, COPULA, CASE_MARKER, CLAUSE_MARKER, COORDINATOR, EXPLETIVE, FIXED = range(21, 29)
DISCOURSE, PUNCTUATION, HAS_SUBJECT, HAS_OBJECT, HAS_PREDICATE, LIGHT_VERB_COMPLEMENT = range(29, 35)
RELATION_NAMES = (
    *(names.NO_RELATION, names.SUBJECT, names.OBJECT, names.INDIRECT_OBJECT, names.PREDICATE, names.COMPLEMENT),
    *(names.PARTICLE, names.OBLIQUE, names.POSSESSOR, names.ADJECTIVE_MODIFIER, names.ADVERB_MODIFIER),
    *(names.NOUN_MODIFIER, names.NUMBER_MODIFIER, names.APPOSITION, names.CONJUNCT, names.DEPENDENT),
    *(names.SUBJECT_CLAUSE, names.COMPLEMENT_CLAUSE, names.OPEN_CLAUSE, names.ADVERBIAL_CLAUSE, names.MODIFIER_CLAUSE),
    *(names.DETERMINER, names.AUXILIARY, names.COPULA, names.CASE_MARKER, names.CLAUSE_MARKER, names.COORDINATOR),
    *(names.EXPLETIVE, names.FIXED, names.DISCOURSE, names.PUNCTUATION),
    *(names.HAS_SUBJECT, names.HAS_OBJECT, names.HAS_PREDICATE, names.LIGHT_VERB_COMPLEMENT),
)
# Relations whose names end with the preposition or the case.
PREPOSITIONAL, HAS_PREPOSITIONAL, CASE = range(35, 38)
# Roles that `select_relations` resolves.
PASSIVE_SUBJECT, OUTER_SUBJECT, AGENT, PASSIVE_AUXILIARY, NOMINAL, DATIVE, RELATIVE_CLAUSE = range(38, 45)
OBLIQUE_ARGUMENT = 45
# Roles that `promote_content_words` resolves.
PREPOSITION, PREPOSITION_OBJECT, PREPOSITION_CLAUSE, ATTRIBUTE, NAME_PART = range(46, 51)
NOUN_KERNEL, MODIFIER, CLAUSAL_OBJECT, COORDINATION, PREDICATIVE, LIGHT_VERB = range(51, 57)
ROLE_COUNT = 57

# Word classes. Those from NOUN to PRONOUN are nominal, and those from VERB on are verbal.
OTHER, ADPOSITION, BY, FUNCTION_PARTICLE, ARTICLE, PUNCTUATION_MARK, ADJECTIVE = range(7)
NOUN, PROPER_NOUN, NUMBER, PRONOUN, VERB, AUXILIARY_VERB, BE = range(7, 14)


@kernel
def collect_child_roles(heads: Any, roles: Any, child_roles: Any) -> None:
    """Set `child_roles` (int64) to the mask of the roles of each token's dependents."""
    for token in range(len(heads)):
        child_roles[token] = 0
    for token in range(len(heads)):
        if heads[token] >= 0:
            child_roles[heads[token]] |= 1 << min(roles[token], ROLE_COUNT)
