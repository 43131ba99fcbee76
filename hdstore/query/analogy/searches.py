"""The concordance searches behind an analogy's evidence, so that each count equals the lines of its search."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from hdstore.arrays import drop_repeats, expand_ranges, slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term, get_term, match_tag
from hdstore.corpus.links import get_role_table
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.analogy.link_codes import is_link_name
from hdstore.query.analogy.vocabulary import load_vocabulary
from hdstore.query.analogy.windows import TokenWindows
from hdstore.query.contexts import PairScope, find_scope_tokens

_TOKENS_PER_BATCH = 4096

Search = dict[str, Any]  # keyword arguments of `Store.sentences`


def make_word_search(corpus: Corpus, attribute: str, word: str) -> Search:
    """Return the search for the tokens whose `attribute`, "word" or "form_key", is `word`."""
    return {"word": word, "lemma": attribute == "word" and corpus.settings.lemmas, "exact": True}


def search_similar_pairs(
    corpus: Corpus, pair: np.ndarray, role: str | None, phrase: str | None
) -> tuple[Search, np.ndarray]:
    """Return the search for the lemmas of the two token ids of `pair` in `role`, and the pairs that it finds.

    A `role` of None is any position in the same sentence. A `phrase` replaces the first lemma, which is its head.
    """
    lemma_ids = corpus.get_column("lemma_key", pair).tolist()
    word, partner = (get_term(corpus, "lemma_key", id) for id in lemma_ids)
    scope = PairScope(word, partner=partner)
    search: Search = {"word": phrase or word.text, "lemma": True, "exact": True, "partner": partner.text}
    if role is None and not (corpus.settings.max_path or corpus.settings.stop_words):
        return search, _pair_within_sentences(corpus, scope, partner)
    if role is not None:
        search["role"] = role
        if is_link_name(get_role_table(corpus), role):
            return search, np.concatenate(list(iter_link_pairs(corpus, scope, role, None)))
        # As in a sketch, a relation is searched in one part of speech.
        search["tag"] = corpus.get_strings("pos")[int(corpus.get_column("pos", pair)[0])]

    from hdstore.query.concordance import WordQuery, find_pairs

    sentence_ids = drop_repeats(corpus.get_sentence_ids(find_scope_tokens(corpus, scope)))
    within = TokenRanges(sentence_ids, sentence_ids + corpus.get_column("length", sentence_ids))
    arguments: Search = {name: search.get(name) for name in WordQuery._fields}
    return search, find_pairs(corpus, WordQuery(**arguments), within)


def _pair_within_sentences(corpus: Corpus, scope: PairScope, partner: Term) -> np.ndarray:
    """Return the pairs of a concordance without a role, without computing their paths."""
    token_ids = find_scope_tokens(corpus, scope)
    partner_ids = corpus.find_tokens(partner.attribute, [partner.id])
    sentence_ids = corpus.get_sentence_ids(token_ids)
    starts, stops = np.searchsorted(partner_ids, [sentence_ids, sentence_ids + corpus.get_column("length", token_ids)])
    pairs = np.column_stack([np.repeat(token_ids, stops - starts), partner_ids[expand_ranges(starts, stops - starts)]])
    return pairs[pairs[:, 0] != pairs[:, 1]]


def iter_link_pairs(corpus: Corpus, scope: PairScope, name: str, partner_tag: str | None) -> Iterator[np.ndarray]:
    """Yield sorted batches of (token id, partner's token id) rows, for the link that `describe_link` calls `name`."""
    vocabulary = load_vocabulary(corpus, "word")
    token_ids = find_scope_tokens(corpus, scope)
    for block in slice_blocks(len(token_ids), _TOKENS_PER_BATCH):
        windows = TokenWindows(corpus, vocabulary, token_ids[block])
        is_match = np.ones(len(windows.link_types), bool)
        if scope.partner:
            is_match &= corpus.lexicon.get_type_column(scope.partner.attribute)[windows.link_types] == scope.partner.id
        if partner_tag is not None:
            is_match &= match_tag(corpus, partner_tag)[windows.link_types]
        codes = np.unique(windows.link_codes[is_match]).tolist()
        is_match &= np.isin(
            windows.link_codes, [code for code in codes if vocabulary.link_codes.describe_link(code) == name]
        )
        pairs = windows.get_pairs(windows.link_rows[is_match])
        yield pairs[np.lexsort(pairs.T[::-1])]
