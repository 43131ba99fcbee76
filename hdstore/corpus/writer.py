"""Appends token records to the corpus and removes them, keeping the lexicon, extents and postings consistent."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable

import numpy as np

from hdstore.arrays import sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.extents import SourceSpan, append_extents, remove_extents
from hdstore.corpus.lexicon import LexiconEntry, merge_entries
from hdstore.corpus.lexicon_builder import LexiconBuilder
from hdstore.corpus.lexicon_log import append_entry, load_lexicon
from hdstore.corpus.postings import INDEXED_COLUMNS, MIN_RUN_TOKENS, build_run, count_kept_runs, list_runs
from hdstore.corpus.ranges import TokenRanges
from hdstore.storage.transaction import Transaction


class CorpusWriter:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self.corpus = Corpus(transaction, load_lexicon(transaction))  # replaced after each write

    def make_builder(self) -> LexiconBuilder:
        return LexiconBuilder(self.corpus.lexicon, self._transaction.settings, self._transaction.resources)

    def append_tokens(self, records: np.ndarray, builder: LexiconBuilder, spans: Iterable[SourceSpan]) -> TokenRanges:
        """Store records whose ids come from `builder`, and return their token ids.

        `spans` are the consecutive parts of `records`.
        """
        transaction = self._transaction
        tokens = self.corpus.tokens
        postings = self.corpus.postings
        start = len(tokens)
        arrays = builder.build_arrays()
        self.corpus.lexicon.limit_caches(len(records), transaction.resources)

        def index_records() -> None:
            runs = list_runs(transaction)
            if (kept_count := count_kept_runs(runs, start + len(records), transaction.resources)) is not None:
                run_start = runs[kept_count - 1].stop if kept_count else 0
                columns = [np.append(tokens.read(run_start, start, name), records[name]) for name in INDEXED_COLUMNS]
                run, elements = build_run(run_start, len(postings), columns)
                arrays["postings_checksums"] = postings.compute_appended_checksums(elements)
                transaction.write_file("postings", elements.view(np.uint8))
                transaction.state.manifests["postings"] = [list(item) for item in (*runs[:kept_count], run)]

        def write_records() -> None:
            arrays.update(_count_records(records, functools.partial(builder.get_type_values, "word"), 1))
            arrays["tokens_checksums"] = tokens.compute_appended_checksums(records)
            transaction.write_file("tokens", records.view(np.uint8))

        transaction.resources.run_steps([index_records, write_records], concurrent=len(records) > MIN_RUN_TOKENS)
        append_extents(transaction, start, spans)
        self._append_entry(LexiconEntry(arrays))
        transaction.added_token_count += len(records)
        return TokenRanges([start], [start + len(records)])

    def remove_tokens(self, ranges: TokenRanges) -> None:
        """Remove live tokens. Their records stay in the file, unreferenced, until compaction."""
        corpus = self.corpus
        entry = LexiconEntry({})
        words = corpus.lexicon.get_type_column("word")
        for window in corpus.iter_windows(ranges):
            entry = merge_entries([entry, LexiconEntry(_count_records(corpus.read_records(window), words.take, -1))])
        remove_extents(self._transaction, ranges)
        self._append_entry(entry)
        self._transaction.removed_token_count += ranges.token_count

    def _append_entry(self, entry: LexiconEntry) -> None:
        self.corpus = Corpus(self._transaction, append_entry(self._transaction, self.corpus.lexicon, entry))


def _count_records(
    records: np.ndarray, get_words: Callable[[np.ndarray], np.ndarray], sign: int
) -> dict[str, np.ndarray]:
    """Return the (id, increment) arrays of a lexicon entry."""
    types = sum_by_id(records["type"])
    counts = {
        "type_counts": types,
        "word_counts": sum_by_id(get_words(types.ids), types.values),
        "deprel_counts": sum_by_id(records["deprel"]),
    }
    return {name: np.column_stack([ids, sign * values]) for name, (ids, values) in counts.items()}
