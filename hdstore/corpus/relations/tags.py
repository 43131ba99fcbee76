"""Part-of-speech tags: the mapping from Penn Treebank tags to UPOS."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from hdstore.sentence import ABSENT, INFLECTED_TAG

Value = TypeVar("Value")


def invert_table(table: Mapping[Value, str]) -> dict[str, Value]:
    """Convert {value: "key key ..."} to {key: value}."""
    return {key: value for value, keys in table.items() for key in keys.split()}


# With the additions of OntoNotes, the English Web Treebank, TreeTagger and the BLLIP parser.
_UNIVERSAL_TAGS = invert_table(
    {
        "ADJ": "JJ JJR JJS AFX",
        "ADP": "IN RP",
        "ADV": "RB RBR RBS WRB",
        "AUX": "MD AUXG",
        "CCONJ": "CC CONJ",
        "DET": "DT PDT",
        "INTJ": "UH",
        "NOUN": "NN NNS",
        "NUM": "CD",
        "PART": "POS TO",
        "PRON": "PRP PRP$ PP PP$ PPZ WP WP$ WDT EX",
        "PROPN": "NNP NNPS NP NPS",
        "PUNCT": ". , : `` '' \" ( ) -LRB- -RRB- -LSB- -RSB- -LCB- -RCB- HYPH NFP SENT",
        "SCONJ": "IN/that",
        "SYM": "$ #",
        "VERB": "VB VBD VBG VBN VBP VBZ BES HVS VV VVD VVG VVN VVP VVZ VH VHD VHG VHN VHP VHZ VD VDD VDG VDN VDP VDZ",
        "X": "FW LS ADD GW XX",
        ABSENT: INFLECTED_TAG,
    }
)


def get_universal_tag(tag: str) -> str:
    """Return the UPOS tag for a Penn tag. UPOS tags and unknown tags are returned as written."""
    return _UNIVERSAL_TAGS.get(tag, tag)
