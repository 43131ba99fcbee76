"""Writes vectors in the formats of other tools."""

from __future__ import annotations

import io
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.outputs import COMPRESSORS, open_output_file
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.vocabulary import MIN_COUNT, sort_words
from hdstore.errors import import_optional
from hdstore.progress import Advance
from hdstore.results.similarity import Exported
from hdstore.storage.database import Database

FORMATS = {".txt": "text", ".bin": "binary", ".npz": "npz", ".tsv": "tsv"}
_WHITE_SPACE = re.compile(r"\s")


class _Vectors(NamedTuple):
    words: list[str]
    counts: np.ndarray
    dimensions: int
    dtype: np.dtype
    rows: Iterable[np.ndarray]


class _SequentialWriter(io.RawIOBase):
    """Hides `seek`, which a compressed stream has but supports only forwards."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, data: Any) -> int:
        return self._file.write(data)


def list_frequent_words(corpus: Corpus, min_count: int) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Return the ids, texts and frequencies of the words with at least `min_count` occurrences, most frequent first."""
    counts = corpus.count_values("word")
    ids = sort_words(corpus, np.flatnonzero(counts >= min_count))
    return ids, corpus.get_strings("word").get_texts(ids), counts[ids]


def export_thesaurus(
    database: Database, manager: ThesaurusManager, path: str, format: str | None, min_count: int
) -> Exported:
    with manager.open_thesaurus() as thesaurus:
        ids, words, counts = list_frequent_words(thesaurus.corpus, max(min_count, MIN_COUNT))
    rows = (row for block in slice_blocks(len(ids)) for row in thesaurus.words.get_vectors(ids[block]))
    return _write_files(database, path, format, _Vectors(words, counts, thesaurus.dimensions, np.dtype("f4"), rows))


def export_memory_vectors(database: Database, path: str, format: str | None, min_count: int) -> Exported:
    from hdstore.vectors.memory_vectors import choose_integer_dtype, iter_memory_vectors

    with database.read_snapshot() as snapshot:
        corpus = Corpus(snapshot)
        ids, words, counts = list_frequent_words(corpus, min_count)
        dtype = choose_integer_dtype(counts)
        vectors = _Vectors(words, counts, corpus.settings.dim, dtype, iter_memory_vectors(corpus, ids))
        return _write_files(database, path, format, vectors)


def convert_to_gensim(manager: ThesaurusManager) -> Any:
    models = import_optional("gensim.models", "gensim")
    with manager.open_thesaurus() as thesaurus:
        ids, words, counts = list_frequent_words(thesaurus.corpus, MIN_COUNT)
    keyed_vectors = models.KeyedVectors(thesaurus.dimensions)
    keyed_vectors.add_vectors(words, thesaurus.words.get_vectors(ids))
    for word, count in zip(words, counts.tolist(), strict=True):
        keyed_vectors.set_vecattr(word, "count", count)
    return keyed_vectors


def _write_files(database: Database, name: str, format: str | None, vectors: _Vectors) -> Exported:
    path = Path(os.path.expanduser(name))
    uncompressed = path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path
    format = format or FORMATS.get(uncompressed.suffix.lower(), "text")
    paths = [path]
    renamed = dict[str, str]()
    task = database.resources.progress.task("Writing", len(vectors.words))
    with open_output_file(database, path) as file, task as advance:
        vectors = vectors._replace(rows=_report_rows(vectors.rows, advance))
        if format == "npz":
            _write_npz(file, vectors)
        elif format == "tsv":
            paths.append(path.with_name(f"{uncompressed.stem}.metadata.tsv{path.name.removeprefix(uncompressed.name)}"))
            with open_output_file(database, paths[1]) as metadata:
                rows = zip(["word", *vectors.words], ["count", *vectors.counts.tolist()], strict=True)
                metadata.writelines(f"{word}\t{count}\n".encode() for word, count in rows)
                file.writelines(_format_text_rows(vectors, b"\t"))
        else:
            renamed = _replace_white_space(vectors.words)
            binary_rows = (row.astype("<f4").tobytes() + b"\n" for row in vectors.rows)
            lines = binary_rows if format == "binary" else _format_text_rows(vectors, b" ")
            file.write(b"%d %d\n" % (len(vectors.words), vectors.dimensions))
            for word, line in zip(vectors.words, lines, strict=True):
                file.write(b"%b %b" % (renamed.get(word, word).encode(), line))
    return Exported(paths, len(vectors.words), vectors.dimensions, renamed)


def _report_rows(rows: Iterable[np.ndarray], advance: Advance) -> Iterator[np.ndarray]:
    for row in rows:
        yield row
        advance(1)


def _format_text_rows(vectors: _Vectors, separator: bytes) -> Iterator[bytes]:
    pattern = separator.join([b"%.6g" if vectors.dtype.kind == "f" else b"%d"] * vectors.dimensions) + b"\n"
    return (pattern % tuple(row.tolist()) for row in vectors.rows)


def _write_npz(file: IO[bytes], vectors: _Vectors) -> None:
    """Write one row at a time, since memory vectors can exceed the memory budget."""
    with zipfile.ZipFile(_SequentialWriter(file), "w") as archive:
        for name, array in (("words", np.array(vectors.words, str)), ("counts", vectors.counts)):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        with archive.open("vectors.npy", "w", force_zip64=True) as member:
            shape = len(vectors.words), vectors.dimensions
            header = {"descr": vectors.dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            member.writelines(row.astype(vectors.dtype).tobytes() for row in vectors.rows)


def _replace_white_space(words: list[str]) -> dict[str, str]:
    """Replace white space by underscores, and append a number to a name that is already in use."""
    used_names = set(words)
    renamed = {}
    for word in filter(_WHITE_SPACE.search, words):
        name = _WHITE_SPACE.sub("_", word)
        joined = name
        number = 1
        while name in used_names:
            number += 1
            name = f"{joined}~{number}"
        used_names.add(name)
        renamed[word] = name
    return renamed
