"""Infers the lemmas of English words that have Penn Treebank tags but no lemma.

The tag gives the inflection, and a rule applies only if the store has its result as a base form of that word class.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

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
_CLASS_INDEXES = {word_class: index for index, word_class in enumerate(_BASE_TAGS)}


class BaseForms(NamedTuple):
    """The possible base forms of the inflected types that have no lemma. A type's most probable one comes first."""

    type_count: int = 0  # of the lexicon that this describes
    spelling_count: int = 0
    rows: np.ndarray = np.zeros((3, 0), np.int64)  # type id, index into `_BASE_TAGS`, and spelling id or -1
    unstored: Mapping[str, tuple[int, ...]] = MappingProxyType({})  # the indexes whose spelling id is -1, by text

    def extend(self, lexicon: Lexicon) -> BaseForms:
        """Return those of `lexicon`, which extends this one's. Only its new types and spellings are read."""
        spellings = lexicon.get_strings("lemma_key")
        new_ids = self.type_count + np.flatnonzero(lexicon.get_type_column("lemma")[self.type_count :] == 0)
        texts = []
        columns = []
        for tag in _SUFFIX_RULES if len(new_ids) else ():
            type_ids = new_ids[_match_tags(lexicon, (tag,), new_ids)]
            forms = spellings.get_texts(lexicon.get_type_column("stored_lemma_key")[type_ids])
            for type_id, form in zip(type_ids.tolist(), forms, strict=True):
                for text in _iter_base_forms(form, tag):
                    texts.append(text)
                    columns.append((type_id, _CLASS_INDEXES[tag[0]]))
        base_ids = spellings.find_ids(texts)
        rows = np.hstack([self.rows, np.vstack([np.array(columns, np.int64).reshape(-1, 2).T, base_ids])])
        unstored = dict(self.unstored)
        spelling_ids = np.arange(self.spelling_count if unstored else len(spellings), len(spellings))
        for spelling_id, text in zip(spelling_ids.tolist(), spellings.get_texts(spelling_ids), strict=True):
            if text in unstored:
                rows[2, list(unstored.pop(text))] = spelling_id
        for index in np.flatnonzero(base_ids < 0).tolist():
            unstored[texts[index]] = (*unstored.get(texts[index], ()), self.rows.shape[1] + index)
        return BaseForms(lexicon.type_count, len(spellings), rows, unstored)

    def infer_lemma_ids(self, lexicon: Lexicon) -> np.ndarray:
        """Return the column "stored_lemma_key", with each type's first base form that occurs with a base tag."""
        lemma_ids = lexicon.get_type_column("stored_lemma_key")
        type_ids, class_indexes, base_ids = self.rows
        if not len(type_ids):
            return lemma_ids
        is_present = lexicon.get_counts("type") > 0
        is_base = np.zeros((len(_BASE_TAGS), self.spelling_count + 1), bool)  # the last column is for the id -1
        for index, base_tags in enumerate(_BASE_TAGS.values()):
            is_base[index, lemma_ids[is_present & _match_tags(lexicon, base_tags)]] = True
        indexes = np.flatnonzero(is_present[type_ids] & is_base[class_indexes, base_ids])
        inferred_types, first_indexes = np.unique(type_ids[indexes], return_index=True)
        inferred_ids = lemma_ids.copy()
        inferred_ids[inferred_types] = base_ids[indexes[first_indexes]]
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
