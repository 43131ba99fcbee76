"""Checks a store's checksums and, in a deep check, derives everything again in memory and compares it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

import numpy as np

from hdstore.corpus.block_table import iter_blocks, make_sentence_damage_error
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.extents import EXTENTS
from hdstore.corpus.lexicon import COUNTED_ATTRIBUTES, Lexicon
from hdstore.corpus.lexicon_log import read_entry
from hdstore.corpus.postings import INDEXED_COLUMNS, build_run, list_runs
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES
from hdstore.corpus.tokens import build_token_batch
from hdstore.errors import DamageError
from hdstore.ingest.editor import batch_blocks
from hdstore.maintenance.rebuild import find_damaged_sources, repair_store
from hdstore.results.verification import Verification
from hdstore.sentence import TreePath
from hdstore.storage.database import Database
from hdstore.storage.failures import translate_errors
from hdstore.storage.state import COMMITS
from hdstore.storage.tables import Table
from hdstore.vectors.encoder import iter_word_encoders
from hdstore.vectors.memory_vectors import compute_fingerprint, iter_summed_groups
from hdstore.vectors.path_counts import PATHS, read_path_counts
from hdstore.vectors.vector_table import (
    CHECKSUM,
    GAPS,
    MIN_STORED_COUNT,
    VECTORS,
    compute_vector_checksums,
    get_row_bytes,
    read_pointers,
)

_TOKENS_PER_COMPARISON = 2_000_000


def verify_store(database: Database, deep: bool, repair: bool) -> Verification:
    result = _run_checks(database, deep or repair)
    if repair and not result.ok and not result.damaged_sources:
        with database.acquire_writer() as writer:
            repair_store(database, writer)
        result = _run_checks(database, False)
        result.repaired = True
    return result


def _run_checks(database: Database, deep: bool) -> Verification:
    result = Verification()

    def check_sentences(corpus: Corpus) -> None:
        if source_ids := find_damaged_sources(corpus.snapshot):
            result.damaged_sources = list(map(corpus.catalog.get_name, source_ids))
            raise make_sentence_damage_error(corpus.snapshot, source_ids)

    def check_vectors(corpus: Corpus) -> None:
        result.fingerprint = compute_fingerprint(corpus)

    checks: list[Callable[[Corpus], None]] = [
        check_sentences,
        _check_catalog,
        _check_arrays,
        _check_space,
        check_vectors,
    ]
    deep_checks = [_compare_tokens, _compare_indexes, _compare_vectors, _compare_paths] if deep else []
    with (
        database.read_snapshot() as snapshot,
        database.resources.progress.task("Verifying", len(checks + deep_checks)) as advance,
    ):
        for check in checks + deep_checks:
            try:
                if check in checks or not result.problems:
                    with translate_errors(database.directory):
                        check(Corpus(snapshot))
            except DamageError as error:
                if error.message not in (known.message for known in result.errors):
                    result.errors.append(error)
            advance(1)
    return result


def _require_condition(corpus: Corpus, condition: object, cause: str) -> None:
    if not condition:
        raise corpus.snapshot.make_damage_error(cause)


def _check_catalog(corpus: Corpus) -> None:
    """Read every row from the catalog itself, not from the handle's memory."""
    snapshot = corpus.snapshot
    snapshot.check_integrity()
    snapshot.select_rows(COMMITS)
    cached_tables: list[Table] = [SOURCES, SOURCE_NAMES, EXTENTS, PATHS]
    for table in cached_tables:
        _require_condition(
            corpus,
            set(snapshot.select_rows(table)) == set(snapshot.read_table(table).values()),
            f"the table {table.name} has changed",
        )
    lexicon = Lexicon([read_entry(snapshot, id) for id, _ in snapshot.state.manifests.get("lexicon", [])])
    totals = {int(lexicon.get_counts(name).sum()) for name in COUNTED_ATTRIBUTES} | {corpus.live_ranges.token_count}
    _require_condition(corpus, totals == {corpus.catalog.token_count}, "the catalog's token counts disagree")


def _check_arrays(corpus: Corpus) -> None:
    corpus.tokens.verify_all()
    corpus.postings.verify_all()


def _check_space(corpus: Corpus) -> None:
    """Vectors and gaps must tile the vector file, and exactly the frequent words must have a vector."""
    snapshot = corpus.snapshot
    pointers = corpus.snapshot.select_rows(VECTORS)
    snapshot.get_file("vectors")
    expected_ids = np.flatnonzero(corpus.count_values("word") >= MIN_STORED_COUNT).tolist()
    _require_condition(
        corpus, sorted(row.word_id for row in pointers) == expected_ids, "the stored vectors do not match the words"
    )
    spans = [(row.row, row.width) for row in pointers if row.width]
    spans = sorted(spans + [(gap.row, gap.width) for gap in snapshot.select_rows(GAPS)])
    row_count = snapshot.state.file_sizes["vectors"] // get_row_bytes(corpus.settings)
    is_tiled = [start for start, _ in spans] + [row_count] == [0] + [start + width for start, width in spans]
    _require_condition(corpus, is_tiled, "the record of free space in the vector file is damaged")


def _compare_tokens(corpus: Corpus) -> None:
    blocks = (stored for source in corpus.catalog.list_sources() for stored in iter_blocks(corpus.snapshot, source))
    for batch in batch_blocks(blocks, corpus.resources, _TOKENS_PER_COMPARISON):
        expected = build_token_batch(
            [stored.block for stored in batch], corpus.lexicon, corpus.settings, corpus.resources
        )
        token_ids = corpus.extents.list_token_ids([stored.span for stored in batch])
        is_equal = np.array_equal(expected.records, corpus.tokens.take(token_ids))
        _require_condition(corpus, is_equal, "the token columns do not match the sentences")


def _compare_indexes(corpus: Corpus) -> None:
    for name in COUNTED_ATTRIBUTES:
        is_equal = np.array_equal(corpus.count_values(name), corpus.count_values(name, corpus.live_ranges))
        _require_condition(corpus, is_equal, f"the {name} counts do not match the token columns")
    for run in list_runs(corpus.snapshot):
        columns = [corpus.tokens.read(run.start, run.stop, name) for name in INDEXED_COLUMNS]
        expected_run, elements = build_run(run.start, run.offset, columns)
        is_equal = expected_run == run and np.array_equal(
            elements, corpus.postings.read(run.offset, run.offset + len(elements))
        )
        _require_condition(corpus, is_equal, "the postings do not match the token columns")


def _compare_vectors(corpus: Corpus) -> None:
    for word_ids, vectors in iter_summed_groups(
        corpus, np.flatnonzero(corpus.count_values("word") >= MIN_STORED_COUNT)
    ):
        checksums = compute_vector_checksums(corpus.settings, corpus.get_strings("word").get_texts(word_ids), vectors)
        is_equal = checksums == read_pointers(corpus.snapshot, word_ids)[:, CHECKSUM].tolist()
        _require_condition(corpus, is_equal, "the vectors do not match the sentences")


def _compare_paths(corpus: Corpus) -> None:
    counts: Counter[TreePath] = Counter()
    for encoder in iter_word_encoders(corpus, corpus.live_ranges, paths_only=True):
        encoder.count_paths(np.arange(len(encoder.group_ids)))
        counts += encoder.get_path_counts()
        del encoder
    _require_condition(
        corpus, counts == read_path_counts(corpus.snapshot), "the path counts do not match the sentences"
    )
