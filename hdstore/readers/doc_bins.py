"""Reads spaCy's `DocBin` files as CoNLL-U. They are zlib-compressed MessagePack, so nothing is unpickled."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from hdstore.errors import FileError, HdstoreError, import_optional
from hdstore.readers.iterator_streams import open_iterator
from hdstore.readers.pipelines import format_conllu

MAX_DOC_BIN_BYTES = 1 << 29  # decompressed, since it is read whole: about 5 million tokens
_MESSAGE_START = re.compile(rb"[\x80-\x8f]\xa7version")  # a map and its first key
_INPUT_BYTES = 1 << 14  # expands to at most 17 MB


def is_doc_bin(name: str, head: bytes) -> bool:
    """Return whether a stream that starts with `head` is a `DocBin`, or is binary and has the suffix of one."""
    try:
        if head.startswith(b"x") and _MESSAGE_START.match(zlib.decompressobj().decompress(head, 16)):
            return True
    except zlib.error:
        pass
    return name.lower().endswith(".spacy") and not head.isascii() and "\ufffd" in head[:-4].decode(errors="replace")


def open_doc_bin(name: str, stream: IO[bytes]) -> IO[bytes] | None:
    """Return the CoNLL-U of a `DocBin`, with a document for each `Doc`; or None if it has no dependency parse."""
    spacy = import_optional("spacy", "text")
    with _translate_format_errors(name):
        doc_bin = spacy.tokens.DocBin().from_bytes(_read_compressed_bytes(name, stream))
        doc_bin.user_data = []
        doc_bin.span_groups = [b""] * len(doc_bin)
        if spacy.attrs.DEP not in doc_bin.attrs:
            return None
        if not any(tokens[:, doc_bin.attrs.index(spacy.attrs.DEP)].any() for tokens in doc_bin.tokens):
            return None
    return open_iterator(_iter_conllu(name, doc_bin.get_docs(spacy.vocab.Vocab())))


def _read_compressed_bytes(name: str, stream: IO[bytes]) -> bytes:
    """Read `stream`, and check the size that it expands to."""
    decompressor = zlib.decompressobj()
    parts = []
    size = 0
    while not decompressor.eof and (data := stream.read(_INPUT_BYTES)):
        parts.append(data)
        size += len(decompressor.decompress(data))
        if size > MAX_DOC_BIN_BYTES:
            message = f"cannot read {name}: the DocBin exceeds the limit of {MAX_DOC_BIN_BYTES:,} bytes; split it"
            raise FileError(message, "input_limit", path=name)
    return b"".join(parts)


def _iter_conllu(name: str, docs: Iterator[Any]) -> Iterator[bytes]:
    with _translate_format_errors(name):
        for number, doc in enumerate(docs, 1):
            if len(doc) and not doc.has_annotation("DEP"):
                raise FileError(f"cannot read {name}: Doc {number} has no dependency parse", path=name)
            if sentences := list(filter(None, format_conllu(doc.sents))) if len(doc) else []:
                yield ("# newdoc\n" + "\n".join(sentences) + "\n").encode()


@contextmanager
def _translate_format_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (HdstoreError, MemoryError):
        raise
    except Exception as error:  # spaCy does not validate the message, so any error may surface
        raise FileError(f"cannot read {name}: the DocBin is damaged or truncated ({error})", path=name) from None
