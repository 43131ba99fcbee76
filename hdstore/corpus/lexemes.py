"""What a word is. Every query resolves a spelling, and matches a tag, through this module.

A *lexeme* is a lemma with a universal part of speech. Its id is `lemma_id << TAG_BITS | tag_index`, where the lemma id
is one of "lemma_key", and the index is into `LEXEME_TAGS`. All tags of an unknown tag set share the last index, since
they may encode inflection.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hdstore.arrays import SparseValues, factorize_ids, is_in_sorted, round_capacity, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexicon import Lexicon
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.spellings import list_close_spellings
from hdstore.errors import ArgumentError, UnknownWordError
from hdstore.results.listing import LexemeCount, WordChoice
from hdstore.sentence import ABSENT

UNIVERSAL_TAGS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
LEXEME_TAGS = (*UNIVERSAL_TAGS, ABSENT)
TAG_BITS = 5
TAG_MASK = (1 << TAG_BITS) - 1

_MAX_MULTIWORD_SAMPLE = 1000  # occurrences that decide which word of a multiword token is its head


class LexemeTable:
    """The lexeme of each token type."""

    def __init__(self, lexicon: Lexicon, word_flags: dict[str, np.ndarray]) -> None:
        self._lexicon = lexicon
        self._word_flags = word_flags  # by attribute and type; -1 until `is_word` has read the text

    @cached_property
    def tag_indexes(self) -> np.ndarray:
        """For each type, an index into `LEXEME_TAGS`."""
        labels = self._lexicon.get_strings("pos")
        indexes = np.full(len(labels) + 1, len(UNIVERSAL_TAGS), np.int8)  # the last element is for the id -1
        indexes[labels.find_ids(UNIVERSAL_TAGS)] = np.arange(len(UNIVERSAL_TAGS))
        return indexes.take(self._lexicon.get_type_column("pos"))

    @cached_property
    def ids(self) -> np.ndarray:
        """For each type, the int64 id of its lexeme."""
        return self._lexicon.get_type_column("lemma_key").astype(np.int64) << TAG_BITS | self.tag_indexes

    @cached_property
    def counts(self) -> SparseValues:
        """The frequency of each lexeme in the whole store."""
        return sum_by_id(self.ids, self._lexicon.get_counts("type"))

    def has_tag(self, tags: frozenset[str] | set[str], type_ids: np.ndarray) -> np.ndarray:
        """Return whether each type has one of the universal `tags`."""
        return np.array([tag in tags for tag in LEXEME_TAGS])[self.tag_indexes[type_ids]]

    def is_word(self, attribute: str, type_ids: np.ndarray) -> np.ndarray:
        """Return whether each type's value of `attribute` has a letter or a digit."""
        if attribute not in self._word_flags:
            self._word_flags[attribute] = np.full(round_capacity(self._lexicon.type_count), -1, np.int8)
        known_flags = self._word_flags[attribute]
        flags = known_flags.take(type_ids)
        if flags.min(initial=0) < 0:
            new_ids = factorize_ids(type_ids[flags < 0])[0]
            texts = self._lexicon.get_strings(attribute).get_texts(self._lexicon.get_type_column(attribute)[new_ids])
            known_flags[new_ids] = [any(map(str.isalnum, text)) for text in texts]
            flags = known_flags.take(type_ids)
        return flags.astype(bool)


class Lexeme(NamedTuple):
    id: int
    lemma: str
    tag: str  # one of `LEXEME_TAGS`
    type_ids: np.ndarray  # sorted; under a tag such as NNS, only the types that have it
    frequency: int  # of those types, in the subcorpus

    @property
    def lemma_id(self) -> int:
        return self.id >> TAG_BITS


class Resolution(NamedTuple):
    """The lexeme that a spelling stands for, and the others of that spelling and of that lemma."""

    spelling: str
    lexeme: Lexeme  # it has no types if no lexeme of the spelling has the requested tag
    alternatives: list[Lexeme]

    def describe(self, covers_lemma: bool = False) -> WordChoice:
        """With `covers_lemma`, the query takes the lemma in every part of speech."""
        lemma = self.lexeme.lemma
        others = [item for item in self.alternatives if not (covers_lemma and item.lemma == lemma)]
        tag = None if covers_lemma or self.lexeme.tag == ABSENT else self.lexeme.tag
        return WordChoice(
            self.spelling, lemma, tag, [LexemeCount(item.lemma, item.tag, item.frequency) for item in others]
        )


class Term(NamedTuple):
    """A value of a word-like attribute: "word", "form_key" or "lemma_key"."""

    id: int
    text: str
    frequency: int
    attribute: str


def get_lexeme_table(corpus: Corpus) -> LexemeTable:
    word_flags = corpus.memoize("word_flags", dict[str, np.ndarray], round_capacity(corpus.lexicon.type_count))
    return corpus.memoize("lexeme_table", lambda: LexemeTable(corpus.lexicon, word_flags))


def resolve_spelling(
    corpus: Corpus, spelling: str, tag: str | None = None, exact: bool = False, within: TokenRanges | None = None
) -> Resolution:
    """Return the first lexeme of a form, a lemma or a multiword token, or the first that has `tag`.

    Lexemes are ordered by their tokens with that spelling: in `within`, and then in the store. With `exact`, only the
    lexemes whose lemma is the spelling can be chosen. Raise `UnknownWordError` if there is none.
    """
    table = get_lexeme_table(corpus)
    key = corpus.settings.make_search_key(spelling)
    key_ids = corpus.get_strings("form_key").find_ids([key])
    type_counts = corpus.count_values("type", within)
    ids = rank_lexemes(corpus, key_ids, type_counts)[1] if key_ids[0] >= 0 else key_ids[:0]
    if not len(ids) and not exact:
        ids = _rank_multiword_heads(corpus, key)
    lexemes = load_lexemes(corpus, ids, type_counts)
    candidates = [item for item in lexemes[: len(ids)] if not exact or item.lemma == key]
    if not candidates:
        raise make_unknown_word_error(corpus, spelling, "lemma_key" if exact else "form_key")
    chosen = candidates[0]
    if tag is not None:
        has_tag = match_tag(corpus, tag)
        chosen = next((item for item in candidates if has_tag[item.type_ids].any()), chosen)
        type_ids = chosen.type_ids[has_tag[chosen.type_ids]]
        chosen = chosen._replace(type_ids=type_ids, frequency=int(type_counts[type_ids].sum()))
    chosen_ids = table.ids[chosen.type_ids[:1]].tolist()
    alternatives = [
        item
        for index, item in enumerate(lexemes)
        if item.frequency and item.id not in chosen_ids and (index < len(ids) or item.lemma == chosen.lemma)
    ]
    return Resolution(spelling, chosen, alternatives)


def rank_lexemes(corpus: Corpus, key_ids: np.ndarray, type_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (key id, lexeme id) pairs for many spellings: by key, and for each in the order of `resolve_spelling`."""
    lexicon = corpus.lexicon
    store_counts = lexicon.get_counts("type")
    forms = lexicon.get_type_column("form_key")
    lemmas = lexicon.get_type_column("lemma_key")
    lemma_types = lexicon.find_types("lemma_key", key_ids)
    form_types = lexicon.find_types("form_key", key_ids)
    form_types = form_types[forms[form_types] != lemmas[form_types]]
    types = np.concatenate([lemma_types, form_types])
    keys = np.concatenate([lemmas[lemma_types], forms[form_types]]).astype(np.int64)
    is_live = store_counts[types] > 0
    types = types[is_live]
    pairs = keys[is_live] << 32 | get_lexeme_table(corpus).ids[types]
    counts = sum_by_id(pairs, type_counts[types]).values
    pairs, totals = sum_by_id(pairs, store_counts[types])
    keys = pairs >> 32
    ids = pairs & 0xFFFFFFFF
    text_ranks = corpus.get_strings("lemma_key").rank_texts(ids >> TAG_BITS)
    order = np.lexsort((ids & TAG_MASK, text_ranks, -totals, -counts, keys))
    return keys[order], ids[order]


def find_first_lexemes(corpus: Corpus, key_ids: np.ndarray) -> np.ndarray:
    """Return the id of the first lexeme of each of many spellings, given as ids of "form_key"; -1 where it has none."""
    keys, ids = rank_lexemes(corpus, key_ids[key_ids >= 0], corpus.count_values("type"))
    return np.where(is_in_sorted(key_ids, keys), np.append(ids, -1)[np.searchsorted(keys, key_ids)], -1)


def find_spelled_types(corpus: Corpus, spelling: str) -> np.ndarray:
    """Return the sorted ids of the occurring types whose form or lemma is `spelling`."""
    lexicon = corpus.lexicon
    key_ids = corpus.get_strings("form_key").find_ids([corpus.settings.make_search_key(spelling)])
    type_ids = np.union1d(lexicon.find_types("form_key", key_ids), lexicon.find_types("lemma_key", key_ids))
    return type_ids[lexicon.get_counts("type")[type_ids] > 0]


def find_multiword_ends(corpus: Corpus, token_ids: np.ndarray) -> np.ndarray:
    """Return the id of the last word of the multiword token that starts at each of `token_ids`."""
    continuation_ids = corpus.get_strings("multiword").find_ids([""])
    ends = token_ids.copy()
    stops = corpus.get_sentence_ids(token_ids) + corpus.get_column("length", token_ids)
    indexes = np.arange(len(ends))
    while len(indexes := indexes[ends[indexes] + 1 < stops[indexes]]):
        indexes = indexes[corpus.get_column("multiword", ends[indexes] + 1) == continuation_ids]
        ends[indexes] += 1
    return ends


def match_tag(corpus: Corpus, tag: str) -> np.ndarray:
    """Return whether each type has `tag`, as written or as its lexeme's part of speech. An unknown tag raises."""
    has_tag = corpus.lexicon.get_type_column("tag") == corpus.get_strings("tag").find_ids([tag])
    if tag in LEXEME_TAGS:
        has_tag |= get_lexeme_table(corpus).tag_indexes == LEXEME_TAGS.index(tag)
    if not np.logical_and(corpus.count_values("type"), has_tag).any():
        raise _make_unknown_tag_error(corpus, tag)
    return has_tag


def check_written_tag(corpus: Corpus, tag: str) -> None:
    """Require a tag of the memory vectors, whose symbols are those of the tags as written."""
    if not match_term(corpus, "tag", tag):
        raise _make_unknown_tag_error(corpus, tag)


def get_list_attribute(corpus: Corpus, lemma: bool) -> str:
    """Return the attribute that lists count. It is a search key, so that a count equals its lines."""
    return "lemma_key" if lemma or corpus.settings.lemmas else "form_key"


def get_term(corpus: Corpus, attribute: str, id: int) -> Term:
    return Term(id, corpus.get_strings(attribute)[id], int(corpus.count_values(attribute)[id]), attribute)


def match_term(corpus: Corpus, attribute: str, text: str) -> Term | None:
    """Return the value of `attribute` that is exactly `text`, if a token has it."""
    id = corpus.get_strings(attribute).find_id(text)
    return get_term(corpus, attribute, id) if id is not None and corpus.count_values(attribute)[id] else None


def find_term(corpus: Corpus, attribute: str, spelling: str) -> Term:
    """Return the "form_key" or "lemma_key" that `spelling` is, taken literally."""
    if term := match_term(corpus, attribute, corpus.settings.make_search_key(spelling)):
        return term
    raise make_unknown_word_error(corpus, spelling, attribute)


def match_word(corpus: Corpus, spelling: str) -> Term | None:
    """Return the word of the memory vectors that `spelling` is, or that its tokens most often have.

    The second case is the other apostrophe or, under the setting `lemmas`, a form.
    """
    if term := match_term(corpus, "word", corpus.settings.normalize(spelling)):
        return term
    key_ids = corpus.get_strings("form_key").find_ids([corpus.settings.make_search_key(spelling)])
    type_ids = corpus.lexicon.find_types("form_key", key_ids)
    return find_commonest_term(
        corpus, "word", find_spelled_types(corpus, spelling) if corpus.settings.lemmas else type_ids
    )


def find_word(corpus: Corpus, spelling: str) -> Term:
    """Like `match_word`, but raise `UnknownWordError`."""
    if term := match_word(corpus, spelling):
        return term
    raise make_unknown_word_error(corpus, spelling, "word")


def find_commonest_term(corpus: Corpus, attribute: str, type_ids: np.ndarray) -> Term | None:
    """Return the value of `attribute` that the tokens of some types have most often, or None if they have no tokens."""
    ids, counts = sum_by_id(corpus.lexicon.get_type_column(attribute)[type_ids], corpus.count_values("type")[type_ids])
    terms = [get_term(corpus, attribute, id) for id in ids[counts == counts.max(initial=1)].tolist()]
    return min(terms, key=lambda term: term.text, default=None)


def make_unknown_word_error(corpus: Corpus, spelling: str, attribute: str) -> UnknownWordError:
    """The error suggests the values of `attribute` that are spelled most like `spelling`."""
    return UnknownWordError(spelling, list_close_spellings(corpus, spelling, attribute))


def load_lexemes(corpus: Corpus, ids: np.ndarray, type_counts: np.ndarray) -> list[Lexeme]:
    """Return the lexemes of `ids` in order, and then the other lexemes of their lemmas, most frequent first."""
    type_ids = corpus.lexicon.find_types("lemma_key", np.unique(ids >> TAG_BITS))
    type_ids = type_ids[corpus.count_values("type")[type_ids] > 0]
    lexeme_ids = get_lexeme_table(corpus).ids[type_ids]
    lemmas = corpus.get_strings("lemma_key")
    lexemes = {}
    for id in set(lexeme_ids.tolist()):
        own_ids = type_ids[lexeme_ids == id]
        frequency = int(type_counts[own_ids].sum())
        lexemes[id] = Lexeme(id, lemmas[id >> TAG_BITS], LEXEME_TAGS[id & TAG_MASK], own_ids, frequency)
    ranked = [lexemes.pop(id) for id in ids.tolist()]
    return ranked + sorted(lexemes.values(), key=lambda item: (-item.frequency, item.lemma, item.tag))


def _rank_multiword_heads(corpus: Corpus, key: str) -> np.ndarray:
    """Return the lexeme ids of the word of a multiword token that is nearest the root, most frequent first."""
    if not (term := match_term(corpus, "multiword_key", key)) or key in ("", ABSENT):
        return np.zeros(0, np.int64)
    starts = corpus.find_tokens("multiword_key", [term.id])[:_MAX_MULTIWORD_SAMPLE]
    ends = find_multiword_ends(corpus, starts)
    members = np.minimum(starts[:, None] + np.arange((ends - starts).max() + 1), ends[:, None])
    depths = corpus.get_column("depth", members.ravel()).reshape(members.shape)
    heads = members[np.arange(len(members)), depths.argmin(axis=1)]
    ids, counts = sum_by_id(get_lexeme_table(corpus).ids[corpus.get_column("type", heads)])
    return ids[np.lexsort((corpus.get_strings("lemma_key").rank_texts(ids >> TAG_BITS), -counts))]


def _make_unknown_tag_error(corpus: Corpus, tag: str) -> ArgumentError:
    counts = corpus.count_values("tag")
    common = corpus.get_strings("tag").get_texts(
        np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), 20)]
    )
    message = f"no stored word has the tag {tag!r}; the most frequent tags are {', '.join(common)}"
    return ArgumentError(message, "unknown_tag", tag=tag, tags=common)
