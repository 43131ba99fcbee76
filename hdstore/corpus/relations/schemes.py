"""The labels of each dependency scheme, mapped to roles, and tags mapped to word classes."""

from __future__ import annotations

from functools import lru_cache

from hdstore.corpus.relations import roles as role
from hdstore.corpus.relations.tags import get_universal_tag, invert_table

# Versions 1 and 2. A subtype that is not listed has the role of its base label.
_UNIVERSAL_DEPENDENCIES = {
    role.SUBJECT: "nsubj obj:agent iobj:agent",
    role.PASSIVE_SUBJECT: "nsubj:pass nsubjpass",
    role.OUTER_SUBJECT: "nsubj:outer",
    role.AGENT: "obl:agent nmod:agent",
    role.OBJECT: "obj dobj obl:patient",
    role.INDIRECT_OBJECT: "iobj",
    role.OBLIQUE_ARGUMENT: "obl:arg",
    role.OBLIQUE: "obl nmod:tmod nmod:npmod nmod:unmarked",
    role.NOMINAL: "nmod",
    role.POSSESSOR: "nmod:poss det:poss nmod:gen",
    role.PARTICLE: "compound:prt",
    role.ADJECTIVE_MODIFIER: "amod",
    role.ADVERB_MODIFIER: "advmod neg",
    role.NOUN_MODIFIER: "compound",
    role.LIGHT_VERB_COMPLEMENT: "compound:lvc",
    role.NUMBER_MODIFIER: "nummod",
    role.NAME_PART: "flat name foreign",
    role.APPOSITION: "appos",
    role.CONJUNCT: "conj",
    role.SUBJECT_CLAUSE: "csubj",
    role.COMPLEMENT_CLAUSE: "ccomp csubj:pass csubjpass",
    role.OPEN_CLAUSE: "xcomp compound:svc",
    role.ADVERBIAL_CLAUSE: "advcl",
    role.MODIFIER_CLAUSE: "acl",
    role.RELATIVE_CLAUSE: "acl:relcl",
    role.DETERMINER: "det clf",
    role.AUXILIARY: "aux",
    role.PASSIVE_AUXILIARY: "aux:pass auxpass",
    role.COPULA: "cop",
    role.CASE_MARKER: "case",
    role.CLAUSE_MARKER: "mark",
    role.COORDINATOR: "cc",
    role.EXPLETIVE: "expl",
    role.FIXED: "fixed mwe goeswith",
    role.DISCOURSE: "discourse vocative parataxis reparandum list dislocated",
    role.PUNCTUATION: "punct",
    role.DEPENDENT: "dep orphan remnant root _",
}
# The labels that basic Stanford dependencies add to those above.
_STANFORD = {
    role.PREPOSITION: "prep",
    role.PREPOSITION_OBJECT: "pobj",
    role.PREPOSITION_CLAUSE: "pcomp",
    role.AGENT: "agent",
    role.ATTRIBUTE: "attr acomp",
    role.OBLIQUE: "npadvmod tmod",
    role.POSSESSOR: "poss",
    role.PARTICLE: "prt",
    role.ADVERB_MODIFIER: "quantmod",
    role.NOUN_MODIFIER: "nn",
    role.NUMBER_MODIFIER: "num number",
    role.APPOSITION: "abbrev",
    role.ADVERBIAL_CLAUSE: "purpcl",
    role.MODIFIER_CLAUSE: "vmod partmod infmod",
    role.RELATIVE_CLAUSE: "rcmod",
    role.DETERMINER: "predet",
    role.CASE_MARKER: "possessive",
    role.CLAUSE_MARKER: "complm",
    role.COORDINATOR: "preconj",
}
# The labels that ClearNLP, the scheme of spaCy's English pipelines, adds to those above.
_CLEARNLP = {role.DATIVE: "dative", role.COMPLEMENT: "oprd", role.RELATIVE_CLAUSE: "relcl", role.DISCOURSE: "intj meta"}
# The scheme of spaCy's German pipelines. `promotion.py` separates its `cc`, a comparative complement, from UD's.
_TIGER = {
    role.SUBJECT: "sb",
    role.AGENT: "sbp",
    role.OBJECT: "oa oa2 og",
    role.INDIRECT_OBJECT: "da",
    role.ATTRIBUTE: "pd",
    role.NOUN_KERNEL: "nk",
    role.MODIFIER: "mo mnr op pg cvc",
    role.CLAUSAL_OBJECT: "oc",
    role.POSSESSOR: "ag",
    role.OBLIQUE: "ams",
    role.PARTICLE: "svp",
    role.ADVERB_MODIFIER: "ng",
    role.NOUN_MODIFIER: "pnc",
    role.NUMBER_MODIFIER: "nmc",
    role.APPOSITION: "app",
    role.COORDINATION: "cd",
    role.CONJUNCT: "cj",
    role.RELATIVE_CLAUSE: "rc",
    role.COMPLEMENT_CLAUSE: "re rs",
    role.CASE_MARKER: "ac cm",
    role.CLAUSE_MARKER: "cp pm",
    role.COORDINATOR: "ju",
    role.EXPLETIVE: "ep ph",
    role.FIXED: "avc adc uc",
    role.DISCOURSE: "dm vo par",
}
# The labels that Surface-Syntactic Universal Dependencies adds; `surface.py` refines most of their roles.
# A deep feature (after @) that is not listed counts as a subtype: `compound@prt` is `compound:prt`.
_SURFACE = {
    role.SUBJECT: "subj comp:obj@agent",
    role.OBJECT: "comp:obj comp",
    role.DATIVE: "comp:obl",
    role.MODIFIER: "mod udep",
    role.PASSIVE_SUBJECT: "subj@pass",
    role.AGENT: "comp:obl@agent",
    role.OUTER_SUBJECT: "subj@outer",
    role.CLAUSAL_OBJECT: "comp:aux",
    role.PREDICATIVE: "comp:pred",
    role.RELATIVE_CLAUSE: "mod@relcl comp:cleft",
    role.POSSESSOR: "mod@poss udep@poss",
    role.APPOSITION: "conj:appos",
    role.EXPLETIVE: "subj@expl comp@expl comp@pass unk@expl",
    role.FIXED: "unk@fixed",
    role.DISCOURSE: "conj:dicto",
    role.DEPENDENT: "unk",
}
_ROLES = {
    label: code
    for table in (_UNIVERSAL_DEPENDENCIES, _STANFORD, _CLEARNLP, _TIGER, _SURFACE)
    for label, code in invert_table(table).items()
}
_WORD_CLASSES = invert_table(
    {
        role.ADPOSITION: "ADP TO",
        role.FUNCTION_PARTICLE: "PART",
        role.ARTICLE: "DET",
        role.PUNCTUATION_MARK: "PUNCT",
        role.ADJECTIVE: "ADJ",
        role.NOUN: "NOUN",
        role.PROPER_NOUN: "PROPN",
        role.NUMBER: "NUM",
        role.PRONOUN: "PRON",
        role.VERB: "VERB",
        role.AUXILIARY_VERB: "AUX",
    }
)


@lru_cache(maxsize=1024)
def get_role(label: str) -> int | None:
    """Return the role of a dependency label in any case, or None if no scheme has the label."""
    label = label.lower()
    if not label:
        return role.DEPENDENT
    surface_label = label.partition("@")[0]
    candidates = label, label.replace("@", ":"), surface_label, surface_label.partition(":")[0]
    return next((_ROLES[candidate] for candidate in candidates if candidate in _ROLES), None)


@lru_cache(maxsize=1024)
def get_word_class(tag: str) -> int:
    return _WORD_CLASSES.get(tag, _WORD_CLASSES.get(get_universal_tag(tag), role.OTHER))
