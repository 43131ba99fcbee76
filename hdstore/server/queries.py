"""The endpoints that are not one method of `Store`. They are declared as those methods are."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from hdstore.metadata import format_value, list_elements
from hdstore.parameters import PYTHON_ONLY, Parameter, publish
from hdstore.results import sketch
from hdstore.results.listing import Listing, RowRange
from hdstore.results.similarity import SentenceMatch
from hdstore.results.sources import Document
from hdstore.server.backend import Backend
from hdstore.server.sentences import load_expected_sentence
from hdstore.store import Store
from hdstore.store.base import AnswerCount, ExactLemma, LexemeTag, Limit, Offset, Sources, Where
from hdstore.store.corpus import ContextSize, Headword, SenseCount, SenseNumber, SentenceId

ServedStore = Annotated[Store, Parameter("The store that is served.", interfaces=PYTHON_ONLY)]
ExpectedLine = Annotated[
    int | None, Parameter("The expected line, which detects an id that compaction changed.", serves_links=True)
]
ExpectedDocument = Annotated[
    str | None, Parameter("The sentence's document, in which checksum finds it if id has changed.", serves_links=True)
]
ExpectedChecksum = Annotated[str | None, Parameter("A hash of the sentence's source and tokens.", serves_links=True)]
SpreadKey = Annotated[str | None, Parameter('The metadata key, or "source", over which the spread is measured.')]

_SEPARATOR = re.compile(r"[/\\]")
_SENTENCE_ATTRIBUTES = (
    "sentence_id source document line id text scheme words lemmas tags features tree metadata before after"
)


class MetadataValue(NamedTuple):
    key: str
    value: str
    documents: int
    tokens: int


@publish(endpoint="status")
def get_server_status(backend: Annotated[Backend, Parameter("The server's backend.", interfaces=PYTHON_ONLY)]) -> Any:
    """List the indexes that the server is building, and the progress of its tasks."""
    return backend.get_status()


@publish(endpoint="metadata")
def list_metadata_values(
    store: ServedStore,
    key: Annotated[str | None, Parameter('Only this metadata key, or "source".')] = None,
    limit: Limit = None,
    offset: Offset = 0,
) -> Listing[MetadataValue]:
    """List the size of each part of the store: by each document metadata key, and by top-level source or directory."""
    rows = measure_parts(store.list_documents(), key)
    return Listing.from_all_rows(rows, MetadataValue._fields, RowRange(limit, offset))


@publish(endpoint="completions")
def list_completions(
    store: ServedStore,
    prefix: Annotated[str, Parameter("The start of a word, taken literally.")],
    k: AnswerCount = 8,
    source: Sources = None,
    where: Where = None,
) -> Listing:
    """List the most frequent words that start with a prefix, each in its usual case."""
    return store.complete_word(prefix, source=source, where=where, limit=k)


@publish(endpoint="headword")
def get_headword(
    store: ServedStore,
    word: Headword,
    tag: LexemeTag = None,
    exact: ExactLemma = False,
    by: SpreadKey = None,
    source: Sources = None,
    where: Where = None,
    sense: SenseNumber = None,
    sense_count: SenseCount = None,
) -> sketch.Headword:
    """Describe a word: its frequency, forms, other lexemes, and spread over the corpus."""
    return store.sketch(
        word, 1, tag=tag, exact=exact, by=by, roles=1, source=source, where=where, sense=sense, sense_count=sense_count
    ).headword


@publish(endpoint="spread")
def list_part_frequencies(
    store: ServedStore,
    word: Headword,
    tag: LexemeTag = None,
    exact: ExactLemma = False,
    by: SpreadKey = None,
    source: Sources = None,
    where: Where = None,
    sense: SenseNumber = None,
    sense_count: SenseCount = None,
) -> Listing[sketch.PartFrequency]:
    """List a word's frequency in each part of the corpus."""
    headword = get_headword(store, word, tag, exact, by, source, where, sense, sense_count)
    return Listing(headword.spread.parts, sketch.PartFrequency._fields)


@publish(endpoint="sentence")
def describe_stored_sentence(
    store: ServedStore,
    id: SentenceId,
    line: ExpectedLine = None,
    context: ContextSize = 2,
    document: ExpectedDocument = None,
    checksum: ExpectedChecksum = None,
) -> dict[str, Any]:
    """Return one sentence, with its tokens, tree, metadata and neighbors."""
    sentence = load_expected_sentence(store, id, line, document, checksum, context)
    return {name: getattr(sentence, name) for name in _SENTENCE_ATTRIBUTES.split()}


@publish(endpoint="tokens")
def list_sentence_tokens(
    store: ServedStore,
    id: SentenceId,
    line: ExpectedLine = None,
    context: ContextSize = 2,
    conllu: Annotated[
        bool, Parameter("Number the tokens from 1 in the column id, and give a root the head 0.")
    ] = False,
    document: ExpectedDocument = None,
    checksum: ExpectedChecksum = None,
) -> Listing[dict[str, Any]]:
    """List the tokens of one sentence. Without conllu, position and head count from 0."""
    sentence = load_expected_sentence(store, id, line, document, checksum, context)
    heads = sentence.heads if sentence.scheme == "dependency" else None
    columns: dict[str, Any] = {
        "id" if conllu else "position": range(int(conllu), len(sentence) + conllu),
        "form": sentence.words,
        "lemma": sentence.lemmas,
        "tag": sentence.tags,
        "xpos": sentence.xpos,
        "features": sentence.features,
        "head": heads if conllu else [head - 1 if head else None for head in heads or ()],
        "relation": sentence.relations,
    }
    defined = {name: values for name, values in columns.items() if any(item not in (None, {}) for item in values or ())}
    return Listing((dict(zip(defined, row, strict=True)) for row in zip(*defined.values(), strict=True)), [*defined])


@publish(endpoint="similar-sentences")
def list_similar_sentences(
    store: ServedStore, id: SentenceId, k: AnswerCount = 10, source: Sources = None, where: Where = None
) -> Listing[SentenceMatch]:
    """List the other stored sentences nearest in meaning to a stored one."""
    rows = store.search_sentences(store.get_sentence(id), k + 1, where, source=source)
    return Listing([row for row in rows if row.sentence.sentence_id != id][:k], rows.columns)


@publish(endpoint="matching-sentences")
def list_matching_sentences(
    store: ServedStore,
    text: Annotated[str, Parameter("A question, some words or a sentence. It needs no parser.")],
    k: AnswerCount = 10,
    source: Sources = None,
    where: Where = None,
) -> Listing[SentenceMatch]:
    """List the stored sentences that best match a text, as /api/search-sentences does for a POST request."""
    matches: Listing[SentenceMatch] = store.search_sentences(text, k, where, source=source)
    return matches


@publish(endpoint="model-vector")
def get_model_vector(
    store: ServedStore,
    name: Annotated[str, Parameter("The word, tag or path code.")],
    kind: Annotated[Literal["memory", "environment", "tag", "path"], Parameter("The kind of vector.")] = "memory",
) -> np.ndarray:
    """Return a vector of the model: m(word), e(word), s(tag) or r(path)."""
    return getattr(store, f"{kind}_vector")(name)


def measure_parts(
    documents: Sequence[Document], key: str | None = None, max_value_count: float = math.inf
) -> list[MetadataValue]:
    """Return the parts, by key and then largest first. A key with over `max_value_count` values is omitted.

    The key "source" has the parts that `source` can select. A document is in the part of each element of a list.
    """
    directories = _map_top_directories({document.source for document in documents})
    sizes_by_key = defaultdict[str, defaultdict[str, list[int]]](lambda: defaultdict(list))  # tokens of each document
    for document in documents:
        for name, value in (document.metadata | {"source": directories[document.source]}).items():
            if key in (None, name) and len(sizes_by_value := sizes_by_key[name]) <= max_value_count:
                for text in (value,) if isinstance(value, str) else map(format_value, list_elements(value)):
                    sizes_by_value[text].append(document.tokens)
    rows = [
        MetadataValue(name, text, len(sizes), sum(sizes))
        for name, sizes_by_value in sizes_by_key.items()
        if len(sizes_by_value) <= max_value_count
        for text, sizes in sizes_by_value.items()
    ]
    return sorted(rows, key=lambda row: (row.key, -row.tokens))


def _map_top_directories(sources: set[str]) -> dict[str, str]:
    """Return each source's name up to the first separator below the directory that all of them share."""
    prefix = os.path.commonprefix(list(sources))
    root_length = max(prefix.rfind("/"), prefix.rfind("\\")) + 1
    separators = {source: _SEPARATOR.search(source, root_length + 1) for source in sources}
    return {source: source[: match.start() if match else None] for source, match in separators.items()}
