"""Infers the lemmas of English words that have Penn Treebank tags but no lemma.

The tag gives the inflection, and a rule applies only if the store has its result as a base form of that word class.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hdstore.corpus.relations.tags import invert_table

if TYPE_CHECKING:
    from hdstore.corpus.lexicon import Lexicon

_PLURALS = {"s": "", "es": "", "ies": "y", "ves": "f", "ses": "sis", "men": "man", "a": "um", "i": "us", "ae": "a"}
_SUFFIX_RULES = {
    "NNS": _PLURALS,
    "VBZ": {"s": "", "es": "", "ies": "y"},
    "VBP": {},
    "VBD": {"ied": "y", "ed": ""},
    "VBN": {"ied": "y", "ed": ""},
    "VBG": {"ing": "", "ying": "ie"},
    "JJR": {"ier": "y", "er": ""},
    "JJS": {"iest": "y", "est": ""},
}
_BASE_TAGS = {"N": ("NN",), "V": ("VB", "VBP"), "J": ("JJ",)}  # by the first letter of a tag
_STEM_CHANGING_SUFFIXES = ("ed", "ing", "er", "est")  # drop a final e, or double a consonant
_SHORT_SYLLABLE = re.compile(r"(?<![aeiou])[aeiou][^aeiouwxy]$")  # would be doubled, so "hoped" is from "hope"
_IRREGULAR_VERBS = """
    arise arose arisen, be am are is was were been being 'm 're, bear bore borne born, beat beaten, become became,
    begin began begun, bend bent, bind bound, bite bit bitten, bleed bled, blow blew blown, break broke broken,
    breed bred, bring brought, build built, burn burnt, buy bought, catch caught, choose chose chosen, come came,
    creep crept, deal dealt, dig dug, do did done, draw drew drawn, drink drank drunk, drive drove driven,
    eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, flee fled, fly flew flown,
    forbid forbade forbidden, forget forgot forgotten, forgive forgave forgiven, freeze froze frozen, get got gotten,
    give gave given, go went gone, grow grew grown, hang hung, have has had 've, hear heard, hide hid hidden,
    hold held, keep kept, know knew known, lay laid, lead led, learn learnt, leave left, lend lent, lie lay lain,
    light lit, lose lost, make made, mean meant, meet met, overcome overcame, pay paid, prove proven,
    ride rode ridden, ring rang rung, rise rose risen, run ran, say said, see saw seen, seek sought, sell sold,
    send sent, shake shook shaken, shine shone, shoot shot, show shown, sing sang sung, sink sank sunk, sit sat,
    sleep slept, slide slid, speak spoke spoken, spend spent, spin spun, stand stood, steal stole stolen,
    stick stuck, strike struck, swear swore sworn, sweep swept, swim swam swum, swing swung, take took taken,
    teach taught, tear tore torn, tell told, think thought, throw threw thrown, undergo underwent undergone,
    understand understood, undertake undertook undertaken, wake woke woken, wear wore worn, win won, wind wound,
    withdraw withdrew withdrawn, write wrote written
"""
_IRREGULAR_NOUNS = """
    child children, criterion criteria, foot feet, goose geese, index indices, knife knives, leaf leaves, life lives,
    matrix matrices, mouse mice, phenomenon phenomena, tooth teeth, wife wives
"""
_IRREGULAR_FORMS = {
    word_class: invert_table(dict(entry.split(maxsplit=1) for entry in text.split(",")))
    for word_class, text in (
        ("N", _IRREGULAR_NOUNS),
        ("V", _IRREGULAR_VERBS),
        ("J", "good better best, bad worse worst"),
    )
}


def infer_lemma_ids(lexicon: Lexicon) -> np.ndarray:
    """Return the column "stored_lemma_key", with the inferred lemma for each inflected type that has none."""
    lemma_ids = lexicon.get_type_column("stored_lemma_key")
    spellings = lexicon.get_strings("lemma_key")
    is_present = lexicon.get_counts("type") > 0
    lacking_ids = np.flatnonzero(is_present & (lexicon.get_type_column("lemma") == 0))
    if not _match_tags(lexicon, tuple(_SUFFIX_RULES), lacking_ids).any():
        return lemma_ids
    inferred_ids = lemma_ids.copy()
    for word_class, base_tags in _BASE_TAGS.items():
        is_base = np.zeros(len(spellings) + 1, bool)  # the last element is for the id -1
        is_base[lemma_ids[is_present & _match_tags(lexicon, base_tags)]] = True
        for tag in (tag for tag in _SUFFIX_RULES if tag.startswith(word_class)):
            type_ids = lacking_ids[_match_tags(lexicon, (tag,), lacking_ids)]
            candidates = [list(_iter_base_forms(form, tag)) for form in spellings.get_texts(lemma_ids[type_ids])]
            owners = np.repeat(type_ids, list(map(len, candidates)))
            base_ids = spellings.find_ids(itertools.chain.from_iterable(candidates))
            owners = owners[is_base[base_ids]]
            base_ids = base_ids[is_base[base_ids]]
            first_indexes = np.unique(owners, return_index=True)[1]
            inferred_ids[owners[first_indexes]] = base_ids[first_indexes]
    return inferred_ids


def _match_tags(lexicon: Lexicon, tags: tuple[str, ...], type_ids: np.ndarray | slice = slice(None)) -> np.ndarray:
    masks = [
        np.isin(lexicon.get_type_column(name)[type_ids], lexicon.get_strings(name).find_ids(tags))
        for name in ("tag", "xpos")
    ]
    return np.logical_or(*masks)


def _iter_base_forms(form: str, tag: str) -> Iterator[str]:
    """Yield the possible base forms, the most probable first."""
    irregular = _IRREGULAR_FORMS[tag[0]].get(form)
    if irregular and (tag != "VBP" or irregular in ("be", "have")):  # the VBP "found" is a base form
        yield irregular
        return
    for suffix, replacement in _SUFFIX_RULES[tag].items():
        if form.endswith(suffix) and (stem := form.removesuffix(suffix)):
            if suffix not in _STEM_CHANGING_SUFFIXES:
                yield stem + replacement
                continue
            yield from (f"{stem}e", stem) if _SHORT_SYLLABLE.search(stem) or stem.endswith("e") else (stem, f"{stem}e")
            if stem[-2:-1] == stem[-1]:
                yield stem[:-1]
