"""The page that describes each endpoint, with an example that works on this store."""

from __future__ import annotations

import itertools
import json
import shlex
from dataclasses import replace
from typing import Any, NamedTuple

from hdstore.results.document_record import format_tree
from hdstore.sentence import Sentence
from hdstore.server.endpoints import Endpoint
from hdstore.server.pages.examples import select_examples
from hdstore.server.pages.page import Context, Page, register_page
from hdstore.server.pages.states import ApiState, OverviewState
from hdstore.server.sentences import EVERY_SENTENCE_REQUEST
from hdstore.server.urls import format_url

_EXAMPLE_ROW_COUNT = 5
_EXAMPLE_CANDIDATE_COUNT = 50  # of sentences


class EndpointEntry(NamedTuple):
    endpoint: Endpoint
    schema: dict[str, Any]
    example_url: str | None  # of a GET request
    example_options: str | None  # those of curl for a POST request


@register_page(ApiState, "api.html")
def build_api_page(page: Page[ApiState]) -> Context:
    arguments = _select_arguments(page.with_state(OverviewState()))
    entries = [_describe_endpoint(endpoint, arguments) for endpoint in page.endpoints.values()]
    return {"sections": itertools.groupby(entries, lambda entry: entry.endpoint.section)}


def _select_arguments(page: Page[OverviewState]) -> dict[str, Any]:
    """Return example values, by "ENDPOINT.PARAMETER" or by a required parameter's name. An empty store has none."""
    examples = select_examples(page)
    matches = page.run_card_query("grep", request=EVERY_SENTENCE_REQUEST, limit=_EXAMPLE_CANDIDATE_COUNT).result
    if not (word := examples.first_word) or not matches:
        return {}
    sentence = min((match.sentence for match in matches), key=lambda sentence: abs(len(sentence) - 4))
    contexts = page.run_card_query("contexts", word=word, limit=1).result
    documents = page.run_card_query("documents", limit=1).result
    with_gap = replace(sentence, record=b"___\t" + sentence.record.partition(b"\t")[2])
    return {
        "word": word,
        "name": word,
        "prefix": word[:2],
        "request": f"pattern {{ W [form={json.dumps(word, ensure_ascii=False)}]; W < N }}",
        "id": sentence.sentence_id,
        "tree": _format_sentence(sentence),
        "fill.tree": _format_sentence(with_gap),
        "document.id": documents[0].document,
        "document.source": documents[0].source,
        "count.by": "N.form",
        "group-occurrences.by": "form",
        "keywords.source": documents[0].source,
        "keywords.against_source": documents[0].source,
        "changes.source": documents[0].source,
        "text": " ".join(sentence.words),
        "compare.b": (examples.comparison or [word])[-1],
        **dict(zip("abc", examples.analogy, strict=False)),
        **({"tag": contexts[0].tag, "path": contexts[0].path} if contexts else {}),
    }


def _format_sentence(sentence: Sentence) -> str | None:
    """Return the shortest input that gives `sentence`, or None if it has no form as text."""
    if sentence.scheme == "linear":
        return " ".join(sentence.words)
    tree = format_tree(replace(sentence, comments=b"", annotations=b""))
    return tree if isinstance(tree, str) else None


def _describe_endpoint(endpoint: Endpoint, examples: dict[str, Any]) -> EndpointEntry:
    schema = endpoint.model.model_json_schema()
    required = schema.get("required", [])
    arguments = {}
    for name in endpoint.model.model_fields:
        if f"{endpoint.name}.{name}" in examples or name in required or name == "tree":
            arguments[name] = examples.get(f"{endpoint.name}.{name}", examples.get(name))
        elif name == "limit":
            arguments[name] = _EXAMPLE_ROW_COUNT
    if None in arguments.values() or not examples:
        return EndpointEntry(endpoint, schema, None, None)
    if endpoint.http_method == "GET":
        return EndpointEntry(endpoint, schema, format_url(endpoint.path, arguments), None)
    return EndpointEntry(endpoint, schema, None, f"--json {shlex.quote(json.dumps(arguments, ensure_ascii=False))}")
