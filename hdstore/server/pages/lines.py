"""The pages that quote the text: concordances, the matches of a request, and one sentence; and the search box."""

from __future__ import annotations

import re

from hdstore.server.figures import lay_out_tree
from hdstore.server.limits import MAX_DRAWN_TOKENS, select_next_row_count
from hdstore.server.pages.examples import list_suggestions, select_examples
from hdstore.server.pages.links import link_word
from hdstore.server.pages.page import Context, Page, register_page
from hdstore.server.pages.states import (
    AnalogyState,
    ComparisonState,
    ConcordanceState,
    MatchesState,
    OverviewState,
    SearchState,
    SentenceSearchState,
    SentenceState,
    WordState,
)
from hdstore.server.sentences import load_expected_sentence
from hdstore.server.state import PageState

_GREW_REQUEST = re.compile(r"\b(pattern|global|with|without)\s*\{")
_ANALOGY = re.compile(r"([^:]+):([^:]+)::([^:]+)(?::\s*\??)?")
_QUESTION = re.compile(r"(?:[^\s*?]+\s+){2,}[^\s*?]+\?")  # its question mark is no wildcard
_SIMILAR_SENTENCE_COUNT = 6


@register_page(SearchState, "error.html")
def redirect_search(page: Page[SearchState]) -> PageState:
    """Select the page by the shape of the text. A stored word always leads to its own page."""
    link = page.state.link
    if not (text := page.state.q):
        return link(OverviewState)
    if page.call_store(lambda store: text in store):
        return link(WordState, word=text)
    if _GREW_REQUEST.search(text):
        return link(MatchesState, request=text)
    if match := _ANALOGY.fullmatch(text):
        return link(AnalogyState, **dict(zip("abc", map(str.strip, match.groups()), strict=True)))
    if _QUESTION.fullmatch(text):
        return link(SentenceSearchState, text=text)
    if " vs " in text:
        return link(ComparisonState, **dict(zip("ab", map(str.strip, text.split(" vs ", 1)), strict=True)))
    if re.search(r"[*?\s]", text) and " + " not in text:
        return link(ConcordanceState, word=text)
    return link(WordState, word=text)


@register_page(ConcordanceState, "concordance.html")
def build_concordance_page(page: Page[ConcordanceState]) -> Context:
    if not page.state.word:
        return {"outcome": None, "examples": select_examples(page)}
    if page.state.is_grouped:
        outcome = page.run_listing_query("group-occurrences")
    else:
        order = {"best": True, "sort": None} if page.state.sort == "best" else {}
        outcome = page.run_listing_query("sentences", **order)
    return {"outcome": outcome, "suggestions": list_suggestions(page, page.state.word)}


@register_page(MatchesState, "grep.html")
def build_matches_page(page: Page[MatchesState]) -> Context:
    if not page.state.request:
        return {"outcome": None, "examples": select_examples(page)}
    if page.state.is_grouped:  # the state's `sort` is for the lines of a group
        return {"outcome": page.run_listing_query("count", sort=None)}
    return {"outcome": page.run_listing_query("grep")}


@register_page(SentenceSearchState, "sentence_search.html")
def build_sentence_search_page(page: Page[SentenceSearchState]) -> Context:
    if not page.state.text:
        return {"outcome": None}
    return {
        "outcome": page.run_main_query("matching-sentences"),
        "next_row_count": select_next_row_count("matching-sentences", page.state.k),
    }


@register_page(SentenceState, "sentence.html")
def build_sentence_page(page: Page[SentenceState]) -> Context:
    tokens = page.run_main_query("tokens", conllu=True)
    key = tokens.query.model_dump(include={"id", "line", "document", "checksum"})
    sentence = page.call_store(lambda store: load_expected_sentence(store, context=tokens.query.context, **key))
    labels = dict(mark.partition(":")[::2] for mark in page.state.mark)
    marks = {position: labels[str(position)] for position in range(len(sentence)) if str(position) in labels}
    is_drawn = sentence.scheme != "linear" and len(sentence) <= MAX_DRAWN_TOKENS
    lexemes = page.call_store(lambda store: store.list_token_lexemes(sentence.sentence_id))
    has_tags = sentence.scheme != "linear"
    return {
        "word_urls": [link_word(page.state, lemma, tag if has_tags else None, True).url for lemma, tag in lexemes],
        "sentence": sentence,
        "marks": marks,
        "figure": lay_out_tree(sentence, marks) if is_drawn else None,
        "tokens": tokens,
        "similar": page.run_card_query("similar-sentences", id=sentence.sentence_id, k=_SIMILAR_SENTENCE_COUNT),
    }
