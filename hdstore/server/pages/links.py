"""The states that a result's rows link to. Templates see each public function under its name.

`state` is that of the linking page. `subcorpus`, where it is given, replaces that page's.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from hdstore.metadata import DOCUMENT_ID_KEY, format_condition, quote_text
from hdstore.results.change import Period
from hdstore.results.concordance import StoredSentence
from hdstore.results.sketch import Headword
from hdstore.sentence import ABSENT
from hdstore.server.pages.states import (
    ComparisonState,
    ConcordanceState,
    MatchesState,
    SentenceState,
    SubcorpusState,
    WordState,
)
from hdstore.server.sentences import EVERY_SENTENCE_REQUEST, compute_checksum
from hdstore.server.state import Control, Filter, PageState, Subcorpus
from hdstore.server.urls import format_url


def select_headword(headword: Headword) -> dict[str, Any]:
    """Return the arguments of `sketch` that select a headword. A single lexeme is then the same in any subcorpus."""
    if " " in headword.lemma:
        return {"word": headword.word, "tag": headword.tag, "exact": headword.exact}
    return {"word": headword.lemma, "tag": headword.tag, "exact": True}


def select_document(source: str, id: str) -> Subcorpus:
    return Subcorpus((format_condition(DOCUMENT_ID_KEY, id),), (source,))


def select_period(subcorpus: Subcorpus, key: str, period: Period) -> Subcorpus:
    """Return the part of `subcorpus` that is one period of its trend by the metadata `key`."""
    bounds = period.where[key]
    return subcorpus.replace_bound(key, ">=", bounds["$gte"]).replace_bound(key, "<", bounds["$lt"])


def select_earlier_periods(subcorpus: Subcorpus, key: str, period: Period) -> Subcorpus:
    return subcorpus.replace_bound(key, "<", period.where[key]["$gte"])


def link_word(
    state: PageState, word: str, tag: str | None = None, exact: bool = False, subcorpus: Subcorpus | None = None
) -> WordState:
    """With `exact`, `word` is a lemma."""
    return state.link(WordState, subcorpus, word=word, tag=None if tag == ABSENT else tag, exact=exact)


def link_sketch(lines: ConcordanceState) -> WordState:
    """Return the page of a concordance's word, or of its sense."""
    target = link_word(lines, lines.word or "", lines.tag, lines.exact and (lines.lemma or bool(lines.sense)))
    return target if lines.outside else target.update(sense=lines.sense, sense_count=lines.sense_count)


def link_contrast(
    state: PageState, headword: Mapping[str, Any], focus: Subcorpus, reference: Subcorpus
) -> ComparisonState:
    """Return the comparison of a word in `focus` and in `reference`, or else in the rest of the store.

    `headword` has the arguments of `select_headword`.
    """
    tag = None if headword["tag"] == ABSENT else headword["tag"]
    target = state.link(ComparisonState, focus, a=headword["word"], tag=tag, exact=headword["exact"])
    return target.replace_subcorpus(reference, 1)


def link_reference_lines(lines: ConcordanceState, reference: Subcorpus) -> ConcordanceState:
    """Return the same search in `reference`, or else in the rest of the store."""
    return lines.replace_subcorpus(reference) if reference else lines.update(outside=True)


def link_headword_lines(
    state: PageState, headword: Headword, subcorpus: Subcorpus | None = None, outside: bool = False
) -> ConcordanceState:
    """Return the concordance with one line for each occurrence of a headword."""
    fields = select_headword(headword)
    return state.link(ConcordanceState, subcorpus, lemma=fields["exact"], role="headword", outside=outside, **fields)


def link_part_lines(lines: ConcordanceState, key: str, value: str) -> ConcordanceState:
    """Return those of `lines` that are in one part of a spread. A list is one value there."""
    if key == "source":
        inner = [name for name in lines.source if name.startswith((value + "/", value + os.sep))]
        return lines.update(source=inner or [value])
    return lines.update(by=["meta." + (key if re.fullmatch(r"[\w.-]+", key) else quote_text(key))], value=[value])


def link_sentence(state: PageState, sentence: StoredSentence, marks: Mapping[int, str]) -> SentenceState:
    return state.link(
        SentenceState,
        document=sentence.document,
        line=sentence.line,
        checksum=compute_checksum(sentence),
        id=sentence.sentence_id,
        mark=[f"{position}:{label}".removesuffix(":") for position, label in marks.items()],
    )


def link_sentence_list(subcorpus: Subcorpus) -> MatchesState:
    """Return every sentence of a subcorpus."""
    return MatchesState(request=EVERY_SENTENCE_REQUEST, where=subcorpus.where, source=subcorpus.source)


def link_picker(state: PageState, side: int) -> SubcorpusState:
    """Return the page that changes one subcorpus of `state`."""
    return SubcorpusState(target=state.update().url, side=side)


def build_completion_url(state: PageState) -> str:
    """Return the URL to which the site's script adds a prefix."""
    return format_url("/api/completions", state.linked_subcorpus._asdict() if state.uses_subcorpus else {})


def link_correction(state: PageState, word: str, correction: str) -> PageState:
    """Return `state` with `correction` in place of a misspelled `word`, which may be part of a phrase."""
    pattern = re.compile(rf"(?<!\S){re.escape(word)}(?!\S)")
    names = [name for name, control in state.get_markers(Control).items() if control.widget == "word"]
    texts = {name: getattr(state, name) for name in (*names, *state.get_markers(Filter))}
    return state.update(
        **{name: pattern.sub(lambda _: correction, text) for name, text in texts.items() if isinstance(text, str)}
    )
