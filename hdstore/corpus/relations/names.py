"""The names of grammatical relations. A name gives the function of a token in relation to its governor.

A token has one governor, so some links are stored in reverse, under a name that starts with `has_`: in "the
dog is big", `dog` has the governor `big` and the relation `has_predicate`. `orient_relation` undoes the reversal.
"""

from __future__ import annotations

from hdstore.sentence import ABSENT

NO_RELATION = ABSENT

SUBJECT = "subject"
OBJECT = "object"
INDIRECT_OBJECT = "indirect_object"
PREDICATE = "predicate"  # the dog is BIG: the governor is "dog"
COMPLEMENT = "complement"  # seems BIG, became PRESIDENT
PARTICLE = "particle"
ADJECTIVE_MODIFIER = "adjective_modifier"
ADVERB_MODIFIER = "adverb_modifier"
NOUN_MODIFIER = "noun_modifier"
NUMBER_MODIFIER = "number_modifier"
OBLIQUE = "oblique"  # an adverbial noun without a preposition: left last WEEK
LIGHT_VERB_COMPLEMENT = "light_verb_complement"  # Turkish: TERCİH etti, "made a preference"
POSSESSOR = "possessor"
APPOSITION = "apposition"
CONJUNCT = "conjunct"  # the governor is the previous conjunct
SUBJECT_CLAUSE = "subject_clause"
COMPLEMENT_CLAUSE = "complement_clause"  # said that it RAINED
OPEN_CLAUSE = "open_clause"  # wants to LEAVE
ADVERBIAL_CLAUSE = "adverbial_clause"
MODIFIER_CLAUSE = "modifier_clause"  # a relative or other clause that modifies a noun
DEPENDENT = "dependent"  # an unspecified link

DETERMINER = "determiner"
AUXILIARY = "auxiliary"
COPULA = "copula"
CASE_MARKER = "case_marker"  # an adposition, or the possessive 's
CLAUSE_MARKER = "clause_marker"  # a subordinator, the infinitive marker, or a resolved relative pronoun
COORDINATOR = "coordinator"
EXPLETIVE = "expletive"
FIXED = "fixed"  # a later word of a fixed expression
DISCOURSE = "discourse"  # interjections, vocatives, parentheticals, repairs and list items
PUNCTUATION = "punctuation"

# The values of the feature Case in Universal Dependencies.
_CASES = """
    Nom=nominative Abs=absolutive Acc=accusative Erg=ergative Dat=dative Gen=genitive Voc=vocative Ins=instrumental
    Par=partitive Dis=distributive Ess=essive Tra=translative Com=comitative Abe=abessive Cau=causative
    Ben=benefactive Cns=considerative Cmp=comparative Equ=equative Loc=locative Lat=lative Ter=terminative
    Ine=inessive Ill=illative Ela=elative Add=additive Ade=adessive All=allative Abl=ablative Sup=superessive
    Spl=superlative Del=delative Sub=subessive Sbl=sublative Sbe=subelative Per=perlative Tem=temporal
"""
CASE_NAMES = dict(item.split("=") for item in _CASES.split())
CASE_PREFIX = "case:"  # a noun without an adposition, named by its case: `case:dative`
PREPOSITION_PREFIX = "prep:"
REVERSED_PREFIX = "has_"
HAS_SUBJECT = REVERSED_PREFIX + SUBJECT  # the dog that CHASED the cat
HAS_OBJECT = REVERSED_PREFIX + OBJECT  # the cat CHASED by the dog
HAS_PREDICATE = REVERSED_PREFIX + PREDICATE  # the DOG is big
HAS_PREPOSITION_PREFIX = REVERSED_PREFIX + PREPOSITION_PREFIX  # the DOG is in the garden

FUNCTION_RELATIONS = frozenset(
    {DETERMINER, AUXILIARY, COPULA, CASE_MARKER, CLAUSE_MARKER, COORDINATOR, EXPLETIVE, FIXED, DISCOURSE, PUNCTUATION}
)
_PLAIN_RELATIONS = FUNCTION_RELATIONS | {
    *(SUBJECT, OBJECT, INDIRECT_OBJECT, PREDICATE, COMPLEMENT, PARTICLE, OBLIQUE, POSSESSOR, APPOSITION, DEPENDENT),
    *(ADJECTIVE_MODIFIER, ADVERB_MODIFIER, NOUN_MODIFIER, NUMBER_MODIFIER, LIGHT_VERB_COMPLEMENT),
    *(SUBJECT_CLAUSE, COMPLEMENT_CLAUSE, OPEN_CLAUSE, ADVERBIAL_CLAUSE, MODIFIER_CLAUSE),
}
STANDARD_RELATIONS = _PLAIN_RELATIONS | {CONJUNCT}  # other than prepositions, cases and reversed relations


def orient_relation(relation: str) -> tuple[str, bool]:
    """Return the forward name of `relation`, and whether token and governor must be swapped to read it."""
    if relation in (HAS_SUBJECT, HAS_OBJECT, HAS_PREDICATE) or relation.startswith(HAS_PREPOSITION_PREFIX):
        return relation.removeprefix(REVERSED_PREFIX), True
    return relation, False


def get_preposition(relation: str) -> str | None:
    """Return "in" for `prep:in` and `has_prep:in`, and None for a relation without a preposition."""
    forward, _ = orient_relation(relation)
    return forward.removeprefix(PREPOSITION_PREFIX) if forward.startswith(PREPOSITION_PREFIX) else None


def is_case_relation(relation: str) -> bool:
    return relation.startswith(CASE_PREFIX)


def is_symmetric(relation: str) -> bool:
    return relation == CONJUNCT


def is_content_relation(relation: str) -> bool:
    """Return whether `relation` links two content words. An unknown label does."""
    return relation != NO_RELATION and relation not in FUNCTION_RELATIONS


def describe_relation(relation: str, from_governor: bool) -> str:
    """Return the heading for the words at the other end of the link, as seen from its governor or its dependent.

    `object` gives "object" from the governor and "object of" from the dependent; `prep:in` gives "in X" and "X in";
    `case:dative` gives "dative" and "dative of". A reversed relation gives the headings of its forward name, swapped.
    An unknown label stays as written.
    """
    if is_symmetric(relation):
        return "and/or"
    forward, is_reversed = orient_relation(relation)
    is_forward = from_governor != is_reversed
    preposition = get_preposition(forward)
    if preposition is not None:
        return f"{preposition} X" if is_forward else f"X {preposition}"
    heading = forward.replace("_", " ") if forward in _PLAIN_RELATIONS else forward.removeprefix(CASE_PREFIX)
    return heading if is_forward else f"{heading} of"
