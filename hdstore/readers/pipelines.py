"""Loads and runs spaCy pipelines, and converts their output to CoNLL-U.

A pipeline is given as its name or directory, or as a loaded `Language` object.
"""

from __future__ import annotations

import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from xxhash import xxh3_64

from hdstore.errors import ArgumentError, import_optional
from hdstore.readers.paths import check_path
from hdstore.readers.rule_matching import cache_rule_matches

_DOCS_PER_BATCH = 32
_FIELD_ESCAPES = str.maketrans("\t\n\r", "   ")
_lock = threading.Lock()  # a pipeline is not thread-safe


class PipelineIdentity(NamedTuple):
    description: str  # the name and version, which a source records
    digest: str  # of the weights; it distinguishes retrained pipelines, which often keep their name and version


def is_loaded_pipeline(pipeline: Any) -> bool:
    return hasattr(pipeline, "pipe_names") and hasattr(pipeline, "make_doc")


def normalize_pipeline(pipeline: Any) -> Any:
    """Validate the argument `parse`. Return a name or directory as a string, and a loaded pipeline unchanged."""
    if is_loaded_pipeline(pipeline):
        _check_has_parser(pipeline, format_description(pipeline.meta))
        return pipeline
    if not isinstance(pipeline, str | os.PathLike):
        raise ArgumentError(f"parse must be a name, a path or a loaded spaCy pipeline, not {type(pipeline).__name__}")
    return check_path(pipeline)


def format_description(metadata: Mapping[str, Any]) -> str:
    """Return the name and version in a pipeline's `meta.json`."""
    return f"{metadata['lang']}_{metadata['name']} {metadata['version']}"


def describe_pipeline(pipeline: Any) -> str:
    """Return the pipeline's name and version."""
    with _lock:
        return format_description(_get_language(pipeline).meta)


def identify_pipeline(pipeline: Any) -> PipelineIdentity:
    digest = xxh3_64()
    with _lock:
        language = _get_language(pipeline)
        for layer in _iter_layers(component for name, component in language.pipeline if name != "ner"):
            for name in filter(layer.has_param, layer.param_names):
                digest.update(layer.get_param(name).tobytes())
        return PipelineIdentity(format_description(language.meta), digest.hexdigest())


def run_pipeline(pipeline: Any, texts: Iterable[str], split_sentences: bool = True) -> list[Any]:
    """Return a parsed `Doc` for each text. Without `split_sentences`, the parser must make one tree of each."""
    with _lock:
        language = _get_language(pipeline)
        docs = [language.make_doc(text) for text in texts]
        if not split_sentences:
            for token in itertools.chain.from_iterable(docs):
                token.is_sent_start = token.i == 0
        with _use_numpy_blas(language):
            return list(language.pipe(docs, batch_size=_DOCS_PER_BATCH))


def _get_language(pipeline: Any) -> Any:
    return _load_pipeline(pipeline) if isinstance(pipeline, str) else pipeline


@functools.lru_cache(maxsize=2)
def _load_pipeline(name: str) -> Any:
    spacy = import_optional("spacy", "text")
    try:
        language = spacy.load(name, exclude=["ner"])
    except Exception as error:  # loading runs the pipeline's own code, and parses its configuration and weights
        reason = " ".join(str(error).split()) or type(error).__name__
        code = "pipeline_error"
        if "[E050]" in reason or "[E941]" in reason:
            code = "pipeline_not_found"
            reason = "it is neither an installed package nor a directory"
        raise ArgumentError(f"cannot load the spaCy pipeline {name!r}: {reason}", code, pipeline=name) from error
    _check_has_parser(language, name)
    cache_rule_matches(language)
    return language


def _check_has_parser(language: Any, name: str) -> None:
    if not any("token.dep" in language.get_pipe_meta(pipe).assigns for pipe in language.pipe_names):
        raise ArgumentError(f"the spaCy pipeline {name!r} has no dependency parser", "pipeline_error", pipeline=name)


def _iter_layers(components: Iterable[Any]) -> Iterator[Any]:
    """Yield each node of the components' thinc models."""
    for component in components:
        if hasattr(model := getattr(component, "model", None), "walk"):
            yield from model.walk()  # type: ignore[union-attr]


@contextmanager
def _use_numpy_blas(language: Any) -> Iterator[None]:
    """Multiply matrices with NumPy's BLAS, which is faster than thinc's BLIS. Other backends are left as they are.

    The matrices are small, so more than one BLAS thread would only spin.
    """
    ops_class = import_optional("thinc.backends", "text").NumpyOps
    layers = _iter_layers(component for _, component in language.pipeline)
    original_ops = [(layer, layer.ops) for layer in layers if type(layer.ops) is ops_class]
    ops = ops_class(use_blis=False)
    try:
        for layer, _ in original_ops:
            layer.ops = ops
        with _get_thread_controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        for layer, layer_ops in original_ops:
            layer.ops = layer_ops


@functools.cache
def _get_thread_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def format_conllu(spans: Iterable[Any]) -> list[str]:
    """Format each spaCy `Span` as a sentence, without its whitespace tokens.

    A word attaches to its nearest remaining ancestor. `Token` objects are slow, so the attributes are read as arrays.
    """
    trees = []
    field_caches: dict[Any, Callable[[int], str]] = {}  # by vocabulary
    for doc, doc_spans in itertools.groupby(spans, lambda span: span.doc):
        if doc.vocab not in field_caches:
            field_caches[doc.vocab] = functools.cache(functools.partial(_format_field, doc.vocab.strings))
        format_field = field_caches[doc.vocab]
        keys = doc.to_array(["ORTH", "LEMMA", "POS", "TAG", "MORPH", "DEP"]).tolist()
        offsets, has_spaces = doc.to_array(["HEAD", "SPACY"]).view("int64").T.tolist()
        is_spaces = [format_field(row[0]).isspace() for row in keys]
        for span in doc_spans:
            indexes = [index for index in range(span.start, span.end) if not is_spaces[index]]
            word_ids = {index: word_id for word_id, index in enumerate(indexes, 1)}
            rows = []
            for index, word_id in word_ids.items():
                head = word_ids.get(index + offsets[index]) if offsets[index] else 0
                if head is None:
                    head = next((word_ids[token.i] for token in doc[index].ancestors if token.i in word_ids), 0)
                form, lemma, upos, xpos, features, label = map(format_field, keys[index])
                has_space = has_spaces[index] or index + 1 == len(keys) or is_spaces[index + 1]
                misc = "_" if has_space else "SpaceAfter=No"
                rows.append(f"{word_id}\t{form}\t{lemma}\t{upos}\t{xpos}\t{features}\t{head}\t{label}\t_\t{misc}\n")
            trees.append("".join(rows))
    return trees


def _format_field(strings: Any, key: int) -> str:
    return strings[key].translate(_FIELD_ESCAPES) or "_"
