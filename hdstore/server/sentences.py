"""Finds the sentence of a saved link, whose id a compaction may have changed."""

from __future__ import annotations

from contextlib import suppress

from xxhash import xxh32_hexdigest

from hdstore.errors import ArgumentError
from hdstore.metadata import DOCUMENT_ID_KEY
from hdstore.results.concordance import StoredSentence
from hdstore.store import Store

EVERY_SENTENCE_REQUEST = "pattern { }"  # a request without nodes matches each sentence once


def compute_checksum(sentence: StoredSentence) -> str:
    """Return a hash of the source's name and the tokens. Several sources may have one document id."""
    return xxh32_hexdigest(sentence.source.encode() + b"\0" + sentence.record)


def load_expected_sentence(
    store: Store, id: int, line: int | None, document: str | None, checksum: str | None, context: int
) -> StoredSentence:
    """Return the sentence `id` if it has the given values, and otherwise the one of `document` that has `checksum`.

    Of several, that nearest to `line` is taken. Raise `unknown_sentence` if there is none.
    """
    if document is None or checksum is None:
        sentence = store.get_sentence(id, context)
        if line not in (None, sentence.line):
            message = f"the sentence with the id {id} is no longer the one at line {line}"
            raise ArgumentError(message, "unknown_sentence", id=id)
        return sentence
    with suppress(ArgumentError):
        sentence = store.get_sentence(id, context)
        if (sentence.document, sentence.line, compute_checksum(sentence)) == (document, line, checksum):
            return sentence
    where = {DOCUMENT_ID_KEY: {"$exact": document}}
    matches = store.find_matches(EVERY_SENTENCE_REQUEST, where, timeout=None, lazy=True) if store.sources() else []
    candidates = [match.sentence for match in matches if compute_checksum(match.sentence) == checksum]
    if not candidates:
        raise ArgumentError(f"the document {document!r} no longer has this sentence", "unknown_sentence", id=id)
    nearest = min(candidates, key=lambda candidate: abs(candidate.line - (line or 0)))
    return store.get_sentence(nearest.sentence_id, context)
