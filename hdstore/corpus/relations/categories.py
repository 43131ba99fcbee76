"""Integer codes for the kernel that converts constituency trees: categories, functions, labels and features."""

from __future__ import annotations

from hdstore.jit import kernel

# Categories of words, and of phrases that behave as one word.
OTHER, NOUN, PRONOUN, POSSESSIVE, THERE, DETERMINER, ADJECTIVE, ADVERB, NUMBER, VERB, MODAL, TO = range(12)
ADPOSITION, COORDINATOR, GENITIVE, PARTICLE, INTERJECTION, SYMBOL, COMMA, PUNCTUATION = range(12, 20)
# Categories of phrases. SQ is an inverted clause; the last three are kinds of SBAR.
NP, VP, PP, ADJP, ADVP, WHNP, WHADVP, PRN, S, SQ, SBAR, WH_CLAUSE, WHEN_CLAUSE, ADVERBIAL_CLAUSE = range(20, 34)
CATEGORY_COUNT = 34

# Function tags.
NO_FUNCTION, PREDICATE, SUBJECT, ADVERBIAL, VOCATIVE, DATIVE = range(6)

# Dependency labels.
ROOT, DEP, NSUBJ, NSUBJ_PASS, CSUBJ, CSUBJ_PASS, OBJ, IOBJ, OBL, OBL_AGENT, NMOD, NMOD_POSS, AMOD, ADVMOD = range(14)
NUMMOD, COMPOUND, COMPOUND_PRT, APPOS, CONJ, CC, CCOMP, XCOMP, ADVCL, ACL, ACL_RELCL, DET, CASE, MARK = range(14, 28)
AUX, AUX_PASS, COP, EXPL, FIXED, DISCOURSE, VOCATIVE_LABEL, PARATAXIS, PUNCT = range(28, 37)
LABEL_TEXTS = (
    *("root", "dep", "nsubj", "nsubj:pass", "csubj", "csubj:pass", "obj", "iobj", "obl", "obl:agent", "nmod"),
    *("nmod:poss", "amod", "advmod", "nummod", "compound", "compound:prt", "appos", "conj", "cc", "ccomp", "xcomp"),
    *("advcl", "acl", "acl:relcl", "det", "case", "mark", "aux", "aux:pass", "cop", "expl", "fixed", "discourse"),
    *("vocative", "parataxis", "punct"),
)

# A token's features are a bit mask: bit `label` is set if it has a dependent with that label, and these follow.
FINITE, PARTICIPLE, OPENING_BRACKET, EXISTENTIAL = (1 << bit for bit in range(40, 44))
BE, PASSIVE_AUXILIARY, AUXILIARY, BY, COMPLEMENTIZER = (1 << bit for bit in range(44, 49))


@kernel
def is_punctuation(category: int) -> bool:
    return COMMA <= category <= PUNCTUATION
