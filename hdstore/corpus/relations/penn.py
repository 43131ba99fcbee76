"""The tables for Penn-style trees: tags, phrase labels, function tags, head rules and dependency labels."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np

from hdstore.corpus.relations import categories as c
from hdstore.corpus.relations.tags import get_universal_tag, invert_table

# The only words in the tables. Penn tags do not separate auxiliaries from verbs, nor "that" and "by" from "in".
BE_FORMS = "be am is are was were been being 'm 's 're ’m ’s ’re"
AGENT_PREPOSITION = "by"
WORD_FEATURES = invert_table(
    {
        c.AUXILIARY | c.PASSIVE_AUXILIARY | c.BE: BE_FORMS,
        c.AUXILIARY | c.PASSIVE_AUXILIARY: "get gets got gotten getting",
        c.AUXILIARY: "have has had having 've 'd ’ve ’d do does did",
        c.BY: AGENT_PREPOSITION,
        c.COMPLEMENTIZER: "that whether",
    }
)

# A tag that is not listed has the category of its UPOS tag.
_TAG_CATEGORIES = invert_table(
    {
        c.NOUN: "NOUN PROPN FW ADD $ #",
        c.PRONOUN: "PRON",
        c.POSSESSIVE: "PRP$ PP$ PPZ WP$",
        c.THERE: "EX",
        c.DETERMINER: "DET WDT",
        c.ADJECTIVE: "ADJ",
        c.ADVERB: "ADV",
        c.NUMBER: "NUM",
        c.VERB: "VERB AUX",
        c.MODAL: "MD",
        c.TO: "TO",
        c.ADPOSITION: "ADP SCONJ",
        c.COORDINATOR: "CCONJ",
        c.GENITIVE: "POS",
        c.PARTICLE: "RP PART",
        c.INTERJECTION: "INTJ LS",
        c.SYMBOL: "SYM",
        c.COMMA: ", :",
        c.PUNCTUATION: "PUNCT",
    }
)
_TAG_FEATURES = invert_table(
    {
        c.FINITE: "VBD VBP VBZ MD VVD VVP VVZ VHD VHP VHZ VDD VDP VDZ",
        c.PARTICIPLE: "VBN VVN VHN VDN",
        c.OPENING_BRACKET: "-LRB-",
    }
)
# A phrase that is not listed (FRAG, UCP, ROOT...) has the category of its head.
_PHRASE_CATEGORIES = invert_table(
    {
        c.NP: "NP",
        c.NOUN: "NML NX NAC",
        c.NUMBER: "QP",
        c.VP: "VP RRC",
        c.PP: "PP WHPP",
        c.ADJP: "ADJP JJP WHADJP",
        c.ADVP: "ADVP",
        c.WHNP: "WHNP",
        c.WHADVP: "WHADVP",
        c.PRN: "PRN",
        c.S: "S IP",
        c.SQ: "SQ SINV",
        c.SBAR: "SBAR SBARQ CP",
        c.COORDINATOR: "CONJP",
        c.PARTICLE: "PRT",
        c.INTERJECTION: "INTJ LST",
    }
)
_FUNCTIONS = invert_table(
    {
        c.PREDICATE: "PRD",
        c.SUBJECT: "SBJ",
        c.VOCATIVE: "VOC",
        c.ADVERBIAL: "ADV TMP LOC DIR MNR PRP EXT",
        c.DATIVE: "BNF DTV",
    }
)

_SBARS = c.SBAR, c.WH_CLAUSE, c.WHEN_CLAUSE, c.ADVERBIAL_CLAUSE
_CLAUSES = c.S, c.SQ, *_SBARS
_NOMINALS = c.NP, c.NOUN, c.WHNP
_WORD_NOMINALS = c.NOUN, c.PRONOUN, c.THERE
_ADJECTIVALS = (c.ADJP, c.ADJECTIVE)
_ADVERBIALS = (c.ADVP, c.ADVERB, c.WHADVP)
_VERBALS = c.VP, c.S, c.SQ
_ALL = tuple(range(c.CATEGORY_COUNT))
_FIRST = False
_LAST = True

# Parent categories: groups of child categories by decreasing priority, each with the end to search from.
_HEAD_RULES: dict[tuple[int, ...], list[tuple[bool, tuple[int, ...]]]] = {
    _NOMINALS: [
        (_LAST, _WORD_NOMINALS),
        (_FIRST, (c.NP, c.WHNP)),
        (_LAST, (c.NUMBER,)),
        (_LAST, _ADJECTIVALS),
        (_LAST, (c.DETERMINER, c.POSSESSIVE, c.VERB, c.SYMBOL)),
    ],
    (c.NUMBER,): [(_FIRST, (c.NOUN,)), (_LAST, (c.NUMBER,))],
    _VERBALS: [
        (_FIRST, (c.VERB,)),
        (_FIRST, (c.VP,)),
        (_FIRST, (c.MODAL, c.TO)),
        (_FIRST, (c.S, c.SQ)),
        (_FIRST, (*_ADJECTIVALS, c.NOUN)),
        (_FIRST, (c.PP,)),
        (_LAST, (c.NP,)),
    ],
    (c.SBAR,): [(_FIRST, _VERBALS), (_FIRST, _SBARS)],
    (c.PP,): [
        (_LAST, (c.NP, c.WHNP)),
        (_FIRST, (c.PP, c.VP, *_CLAUSES)),
        (_LAST, (*_WORD_NOMINALS, c.NUMBER, c.ADJP)),
        (_LAST, (c.ADVP, c.WHADVP)),
        (_LAST, (c.ADPOSITION, c.TO)),
    ],
    (c.ADJP,): [(_LAST, (c.ADJECTIVE,)), (_FIRST, (c.ADJP,)), (_LAST, (c.VERB,)), (_LAST, (c.NOUN, c.NUMBER))],
    (c.ADVP, c.WHADVP): [(_LAST, (c.ADVERB,)), (_FIRST, _ADVERBIALS), (_LAST, (c.ADJECTIVE, c.ADPOSITION, c.PARTICLE))],
    (c.COORDINATOR, c.PARTICLE, c.INTERJECTION): [],
    (c.OTHER, c.PRN): [(_FIRST, (c.VERB, *_VERBALS)), (_FIRST, (c.NP, c.ADJECTIVE, c.ADJP)), (_LAST, (c.NOUN,))],
}

# (parent categories, child categories, label before the head, label after it). A later row overrides an earlier one.
_NOUN_PARENTS = *_NOMINALS, c.NUMBER, c.PRONOUN
_LABEL_RULES = [
    (_ALL, (c.NP, c.PP, c.WHNP, c.NOUN, c.PRONOUN, c.NUMBER), c.OBL, c.OBL),
    (_ALL, (*_ADVERBIALS, *_ADJECTIVALS, c.ADPOSITION), c.ADVMOD, c.ADVMOD),
    (_ALL, (c.VP, *_CLAUSES), c.ADVCL, c.ADVCL),
    (_ALL, (c.DETERMINER,), c.DET, c.DET),
    (_ALL, (c.POSSESSIVE,), c.NMOD_POSS, c.NMOD_POSS),
    (_ALL, (c.GENITIVE,), c.CASE, c.CASE),
    (_ALL, (c.TO,), c.MARK, c.MARK),
    (_ALL, (c.PARTICLE,), c.COMPOUND_PRT, c.COMPOUND_PRT),
    (_ALL, (c.COORDINATOR,), c.CC, c.CC),
    (_ALL, (c.THERE,), c.EXPL, c.EXPL),
    (_ALL, (c.INTERJECTION,), c.DISCOURSE, c.DISCOURSE),
    (_ALL, (c.PRN,), c.PARATAXIS, c.PARATAXIS),
    (_NOUN_PARENTS, (c.NOUN,), c.COMPOUND, c.APPOS),
    (_NOUN_PARENTS, (c.NP, c.WHNP), c.COMPOUND, c.APPOS),
    (_NOUN_PARENTS, (c.PRN,), c.PARATAXIS, c.APPOS),
    (_NOUN_PARENTS, (c.PP, c.PRONOUN), c.NMOD, c.NMOD),
    (_NOUN_PARENTS, (c.NUMBER,), c.NUMMOD, c.NUMMOD),
    (_NOUN_PARENTS, _ADJECTIVALS, c.AMOD, c.AMOD),
    (_NOUN_PARENTS, (c.VERB, c.VP), c.AMOD, c.ACL),
    (_NOUN_PARENTS, _CLAUSES, c.COMPOUND, c.ACL),
    (_NOUN_PARENTS, (c.WH_CLAUSE, c.WHEN_CLAUSE), c.ACL_RELCL, c.ACL_RELCL),
    ((c.NUMBER,), (c.NUMBER,), c.COMPOUND, c.COMPOUND),
    ((c.NUMBER,), _ADJECTIVALS, c.ADVMOD, c.ADVMOD),
    (_VERBALS, (c.VERB, c.MODAL), c.AUX, c.DEP),
    ((c.VP,), (c.NP, c.NOUN, c.PRONOUN), c.OBL, c.OBJ),
    ((c.VP,), _ADJECTIVALS, c.ADVMOD, c.XCOMP),
    ((c.VP, c.ADJP), (c.S, c.VP), c.ADVCL, c.XCOMP),
    ((c.VP, c.ADJP), (c.SQ, c.SBAR, c.WH_CLAUSE), c.ADVCL, c.CCOMP),
    ((c.ADJP,), (c.NOUN,), c.COMPOUND, c.OBL),
    ((c.S,), (c.NP, c.NOUN, c.PRONOUN), c.NSUBJ, c.OBL),
    ((c.SQ,), (c.NP, c.NOUN, c.PRONOUN), c.NSUBJ, c.NSUBJ),
    ((c.S, c.SQ), (c.S, c.SQ), c.CCOMP, c.PARATAXIS),
    ((c.SBAR,), (c.ADPOSITION, c.DETERMINER, c.NOUN, c.VERB), c.MARK, c.MARK),
    ((c.SBAR,), (c.WHNP, c.NP), c.NSUBJ, c.DEP),
    ((c.PP,), (c.ADPOSITION, c.TO, c.VERB, c.ADJECTIVE, c.PARTICLE), c.CASE, c.CASE),
    ((c.PP,), (c.PP,), c.NMOD, c.NMOD),
    ((c.COORDINATOR,), _ALL, c.FIXED, c.FIXED),
    (_ALL, (c.COMMA, c.PUNCTUATION), c.PUNCT, c.PUNCT),
]


def _build_head_scores() -> np.ndarray:
    """Index: parent * CATEGORY_COUNT + child. The highest score is the head; an odd score prefers the last child."""
    scores = np.full((c.CATEGORY_COUNT, c.CATEGORY_COUNT), 6, np.uint8)
    scores[:, [c.PRN, c.COORDINATOR, c.INTERJECTION, c.GENITIVE]] = 2
    scores[:, [c.COMMA, c.PUNCTUATION]] = 0
    scores[c.COORDINATOR, c.COORDINATOR] = 6
    for parents, groups in _HEAD_RULES.items():
        for rank, (prefers_last, children) in enumerate(groups):
            scores[np.ix_(parents, children)] = 30 - 2 * rank + prefers_last
    return scores.ravel()


def _build_labels() -> np.ndarray:
    """Index: 2 * (parent * CATEGORY_COUNT + child), plus 1 if the child follows the head."""
    labels = np.full((c.CATEGORY_COUNT, c.CATEGORY_COUNT, 2), c.DEP, np.uint8)
    for parents, children, before, after in _LABEL_RULES:
        labels[np.ix_(parents, children)] = before, after
    return labels.ravel()


HEAD_SCORES = _build_head_scores()
LABELS = _build_labels()
ADJUNCT_SCORE = 4  # of a child whose function tag makes it a dependent


@lru_cache(maxsize=1024)
def get_tag_category(tag: str) -> int:
    return _TAG_CATEGORIES.get(tag, _TAG_CATEGORIES.get(get_universal_tag(tag), c.OTHER))


def get_tag_features(tag: str) -> int:
    return _TAG_FEATURES.get(tag, 0)


@lru_cache(maxsize=4096)
def encode_phrase(label: str) -> int:
    """Return `function * CATEGORY_COUNT + category` for a phrase label such as "NP-SBJ-1"."""
    name, *suffixes = re.split("[-=]", label)
    function = min((_FUNCTIONS[suffix] for suffix in suffixes if suffix in _FUNCTIONS), default=c.NO_FUNCTION)
    return function * c.CATEGORY_COUNT + _PHRASE_CATEGORIES.get(name, c.OTHER)
