"""Builds the site's URLs. Words are always query parameters, since a browser rewrites `..` and `/` in a path."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote_plus

from starlette.requests import Request

from hdstore.metadata import DOCUMENT_ID_KEY, Scalar, format_condition, quote_text, split_condition
from hdstore.results.concordance import ConcordanceLine, StoredSentence
from hdstore.results.sketch import Headword
from hdstore.server.endpoints import Query
from hdstore.server.limits import MAX_ROWS

EVERY_SENTENCE_REQUEST = "pattern { }"  # a request without nodes matches each sentence once
_SUBCORPUS_PARAMETERS = ("where", "source")
_WORD_PARAMETERS = ("word", "partner", "a", "b", "c")


class PageUrls:
    """The URLs that one page links to. They keep its subcorpus."""

    def __init__(self, request: Request) -> None:
        self.path: str = request.scope["path"]
        self.parameters: dict[str, list[str]] = {}  # without the empty fields that a form submits
        for name, value in request.query_params.multi_items():
            if value and name != "token":
                self.parameters.setdefault(name, []).append(value)
        self.subcorpus = {name: self.parameters.get(name, []) for name in _SUBCORPUS_PARAMETERS}

    def get_value(self, name: str, default: str = "") -> str:
        return self.parameters.get(name, [default])[-1]

    def is_enabled(self, name: str) -> bool:
        return self.get_value(name) in ("true", "1")

    def build_url(self, path: str, /, **parameters: Any) -> str:
        subcorpus = {name: values for name, values in self.subcorpus.items() if values and name not in parameters}
        return format_url(path, parameters | subcorpus)

    def update_url(self, /, **changes: Any) -> str:
        """Return the current URL with `changes`; None removes a parameter."""
        return format_url(self.path, self.parameters | changes)

    def narrow_subcorpus(self, key: str, value: Scalar) -> dict[str, list[str]]:
        """Return the parameters of the subcorpus, with `value` in place of any conditions on the metadata `key`."""
        others = [condition for condition in self.subcorpus["where"] if split_condition(condition)[0] != key]
        return self.subcorpus | {"where": [*others, format_condition(key, value)]}

    def build_sentence_url(self, sentence: StoredSentence, marks: Mapping[int, str]) -> str:
        mark = [f"{position}:{label}".removesuffix(":") for position, label in marks.items()]
        return self.build_url("/sentence", id=sentence.sentence_id, line=sentence.line, mark=mark)

    def build_sentence_list_url(self, subcorpus: Mapping[str, Any]) -> str:
        """Return the URL of every sentence of a subcorpus."""
        return format_url("/grep", {"request": EVERY_SENTENCE_REQUEST, **subcorpus})

    def build_correction_url(self, word: str, correction: str) -> str:
        """Return the current URL with `correction` in place of a misspelled `word`, which may be part of a phrase."""
        values = {name: self.get_value(name) for name in _WORD_PARAMETERS if name in self.parameters}
        pattern = re.compile(rf"(?<!\S){re.escape(word)}(?!\S)")
        return self.update_url(**{name: pattern.sub(lambda _: correction, value) for name, value in values.items()})


def select_headword(headword: Headword) -> dict[str, Any]:
    """Return the arguments of `sketch` that select a headword. A single lexeme is then the same in any subcorpus."""
    if " " in headword.lemma:
        return {"word": headword.word, "tag": headword.tag, "exact": headword.exact}
    return {"word": headword.lemma, "tag": headword.tag, "exact": True}


def select_headword_lines(headword: Headword) -> dict[str, Any]:
    """Return the arguments of `sentences` that give one line for each occurrence of a headword."""
    arguments = select_headword(headword)
    return arguments | {"lemma": arguments["exact"], "role": "headword"}


def select_part_lines(key: str, value: str) -> dict[str, str]:
    """Return the arguments of `sentences` for the lines in one part of a spread. A list is one value there."""
    if key == "source":
        return {"source": value}
    return {"by": "meta." + (key if re.fullmatch(r"[\w.-]+", key) else quote_text(key)), "value": value}


def select_document(source: str, id: str) -> dict[str, str]:
    """Return the parameters of the subcorpus that is one document."""
    return {"source": source, "where": format_condition(DOCUMENT_ID_KEY, id)}


def select_evidence_lines(line: ConcordanceLine) -> dict[str, Any]:
    """Return the arguments of `sentences` for every line with the word that `line` marks, or with its two lemmas."""
    word = line.words[line.position]
    if line.partner_position is None:
        return {"word": word, "exact": True}
    lemma = line.lemmas[line.position]
    partner_lemma = line.lemmas[line.partner_position]
    if lemma and partner_lemma:
        return {"word": lemma, "partner": partner_lemma, "lemma": True, "exact": True}
    return {"word": word, "partner": line.partner, "lemma": True}


def build_csv_url(query: Query) -> str:
    """Return the URL of the query's rows as CSV. A paged query gives as many as one response may have."""
    paging = {"limit": MAX_ROWS, "offset": None} if query.is_paged() else {}
    return format_url(f"/api/{query.endpoint_name}.csv", query.model_dump(exclude_defaults=True) | paging)


def quote_value(text: str) -> str:
    """A page has hundreds of links, and most of their values need no quoting."""
    return text if text.isascii() and text.isalnum() else quote_plus(text)


def format_url(path: str, parameters: Mapping[str, Any]) -> str:
    """A list repeats its parameter. None and False are omitted."""
    pairs = [
        f"{quote_value(name)}={quote_value('true' if item is True else str(item))}"
        for name, value in parameters.items()
        for item in (value if isinstance(value, (list, tuple)) else [value])
        if item is not None and item is not False
    ]
    return f"{path}?{'&'.join(pairs)}" if pairs else path
