"""Loads spaCy pipelines, and converts their output to CoNLL-U."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Iterable
from typing import Any

from hdstore.errors import ArgumentError, import_optional

_FIELD_ESCAPES = str.maketrans("\t\n\r", "   ")
_lock = threading.Lock()  # a pipeline is not thread-safe


@functools.lru_cache(maxsize=2)
def _load_pipeline(name: str) -> Any:
    spacy = import_optional("spacy", "text")
    try:
        pipeline = spacy.load(name, exclude=["ner"])
    except Exception as error:  # loading runs the pipeline's own code, and parses its configuration and weights
        reason = " ".join(str(error).split()) or type(error).__name__
        code = "pipeline_error"
        if "[E050]" in reason or "[E941]" in reason:
            code = "pipeline_not_found"
        raise ArgumentError(f"cannot load the spaCy pipeline {name!r}: {reason}", code, pipeline=name) from error
    if not any("token.dep" in pipeline.get_pipe_meta(pipe).assigns for pipe in pipeline.pipe_names):
        raise ArgumentError(f"the spaCy pipeline {name!r} has no dependency parser", "pipeline_error", pipeline=name)
    return pipeline


def get_pipeline_metadata(name: str) -> dict[str, Any]:
    with _lock:
        return dict(_load_pipeline(name).meta)


def run_pipeline(name: str, texts: Iterable[str], split_sentences: bool = True) -> list[Any]:
    """Return a parsed `Doc` for each text. Without `split_sentences`, the parser must make one tree of each."""
    with _lock:
        pipeline = _load_pipeline(name)
        docs = [pipeline.make_doc(text) for text in texts]
        if not split_sentences:
            for token in itertools.chain.from_iterable(docs):
                token.is_sent_start = token.i == 0
        return list(pipeline.pipe(docs))


def format_conllu(span: Any) -> str:
    """Format a spaCy `Span` without its whitespace tokens. A word attaches to its nearest remaining ancestor."""
    doc = span.doc
    tokens = [token for token in span if not token.is_space]
    word_ids = {token.i: word_id for word_id, token in enumerate(tokens, 1)}
    rows = []
    for token in tokens:
        head = next((word_ids[ancestor.i] for ancestor in token.ancestors if ancestor.i in word_ids), 0)
        has_space = token.whitespace_ or token.i + 1 == len(doc) or doc[token.i + 1].is_space
        fields = word_ids[token.i], token.text, token.lemma_, token.pos_, token.tag_, token.morph, head, token.dep_
        values = [str(field).translate(_FIELD_ESCAPES) or "_" for field in fields]
        rows.append("\t".join([*values, "_", "_" if has_space else "SpaceAfter=No"]) + "\n")
    return "".join(rows)
