"""The morphological features on which relations depend, from FEATS and from Penn and STTS tags.

A token's morphology is a uint16: a mask of the flags below, plus its case code shifted left by `CASE_SHIFT`.
"""

from __future__ import annotations

from functools import lru_cache

from hdstore.annotations import parse_attributes
from hdstore.corpus.relations.names import CASE_NAMES
from hdstore.corpus.relations.tags import invert_table

PASSIVE, PAST_PARTICIPLE, PRESENT_PARTICIPLE, NOMINALIZED = (1 << bit for bit in range(4))
RELATIVE, NOT_RELATIVE, SEPARATED_PREFIX, INFINITIVE_MARKER = (1 << bit for bit in range(4, 8))
CASE_SHIFT = 8

# Code 0 is a case that is absent, ambiguous or unknown.
CASE_CODES = {value: code for code, value in enumerate(CASE_NAMES, 1)}
NOMINATIVE, ABSOLUTIVE, ACCUSATIVE, DATIVE, GENITIVE = map(CASE_CODES.__getitem__, ("Nom", "Abs", "Acc", "Dat", "Gen"))

_TAG_FLAGS = invert_table(
    {
        PAST_PARTICIPLE: "VBN VVN VHN VDN VVPP",
        PRESENT_PARTICIPLE: "VBG VVG VHG VDG",
        NOMINALIZED: "VB VV VH VD VVINF VVIZU",
        RELATIVE: "WDT WP PRELS",
        NOT_RELATIVE: "PRP PP EX NN PPER PRF PIS",
        SEPARATED_PREFIX: "PTKVZ",
        INFINITIVE_MARKER: "PTKZU",
    }
)


def get_tag_morphology(tag: str) -> int:
    return _TAG_FLAGS.get(tag, 0)


@lru_cache(maxsize=1 << 14)
def parse_morphology(feats: str) -> int:
    """Return the morphology of a FEATS field. Infinitives and participles with a possessor count as `NOMINALIZED`."""
    features = parse_attributes(feats)
    morphology = CASE_CODES.get(features.get("Case", ""), 0) << CASE_SHIFT
    voices = set(features.get("Voice", "").split(","))
    if voices & {"Pass", "CauPass"} and not voices & {"Act", "Mid"}:
        morphology |= PASSIVE
    verb_form = features.get("VerbForm")
    if verb_form in ("Inf", "Sup", "Vnoun", "Conv") or "Person[psor]" in features:
        morphology |= NOMINALIZED
    elif verb_form == "Part" and features.get("Tense") == "Pres":
        morphology |= PRESENT_PARTICIPLE
    pronoun_types = features.get("PronType", "").split(",")
    if "Rel" in pronoun_types:
        morphology |= RELATIVE
    elif pronoun_types not in ([""], ["Int"]):  # some treebanks tag their relative pronouns as interrogative
        morphology |= NOT_RELATIVE
    return morphology
