"""The pages about words: one word, two words compared, analogies, word lists and keywords."""

from __future__ import annotations

from starlette.responses import Response

from hdstore.errors import TooLittleTextError, UnknownWordError
from hdstore.results.sketch import Headword
from hdstore.server.figures.word_map import lay_out_map
from hdstore.server.pages.examples import select_examples
from hdstore.server.pages.facets import list_facets
from hdstore.server.pages.page import Outcome, Page
from hdstore.server.queries.concordances import ConcordanceQuery
from hdstore.server.queries.embeddings import AnalogyQuery, SimilarQuery, VectorsQuery
from hdstore.server.queries.frequencies import KeywordsQuery, WordsQuery
from hdstore.server.queries.sketches import CompareQuery, SketchQuery

_SIMILAR_WORD_COUNT = 12
_EXAMPLE_COUNT = 5


def show_word(page: Page) -> Response:
    sketch = page.run_requested_query(SketchQuery, paths=False)
    if sketch.error or not (headword := sketch.result.headword).frequency:
        return page.render("word_missing.html", sketch.error, sketch=sketch)
    examples = page.run_query(
        ConcordanceQuery, word=headword.word, tag=headword.tag, role="headword", best=True, limit=_EXAMPLE_COUNT
    )
    similar = _find_similar_words(page, headword)
    words = [headword.word, *(row.word for row in similar.result)] if similar.result else []
    vectors = page.run_query(VectorsQuery, word=words, lemma=True).result if words else None
    figure = None if vectors is None else lay_out_map(words, vectors)
    return page.render("word.html", sketch=sketch, examples=examples, similar=similar, figure=figure)


def show_comparison(page: Page) -> Response:
    has_second_side = any(map(page.links.get_value, ("b", "where", "source", "where_b", "source_b")))
    if not (page.links.get_value("a") and has_second_side):
        return page.render("compare.html", outcome=Outcome(), examples=select_examples(page))
    outcome = page.run_requested_query(CompareQuery, paths=False)
    return page.render("compare.html", outcome.error, outcome=outcome)


def show_analogy(page: Page) -> Response:
    if not any(map(page.links.get_value, "abc")):
        return page.render("analogy.html", outcome=Outcome(), examples=select_examples(page))
    outcome = page.run_requested_query(AnalogyQuery, why=True, k=page.links.get_value("k", "6"))
    return page.render("analogy.html", outcome.error, outcome=outcome)


def show_word_list(page: Page) -> Response:
    outcome = page.run_requested_query(WordsQuery)
    return page.render("words.html", outcome.error, outcome=outcome, tags=page.backend.store.tags())


def show_keywords(page: Page) -> Response:
    outcome = page.run_requested_query(KeywordsQuery) if any(page.links.subcorpus.values()) else Outcome()
    context = {"facets": list_facets(page), "tags": page.backend.store.tags()}
    return page.render("keywords.html", outcome.error, outcome=outcome, **context)


def _find_similar_words(page: Page, headword: Headword) -> Outcome:
    """The thesaurus is keyed by word form, and by default gives neighbours of a word's commonest part of speech."""
    is_secondary = any(
        item.lemma == headword.lemma and item.count > headword.frequency for item in headword.alternatives
    )
    tag = headword.tag if is_secondary and headword.tag in {row.tag for row in page.backend.store.tags()} else None
    for word in (headword.word, headword.forms[0].form):
        outcome = page.run_query(SimilarQuery, word=[word], tag=tag, k=_SIMILAR_WORD_COUNT)
        if not isinstance(outcome.error, TooLittleTextError | UnknownWordError):
            break
    return Outcome() if isinstance(outcome.error, UnknownWordError) else outcome  # a phrase has no vector
