"""Appends token records to the corpus and removes them, keeping the lexicon, extents and postings consistent."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from hdstore.arrays import sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexicon import LexiconEntry, merge_entries
from hdstore.corpus.lexicon_builder import LexiconBuilder
from hdstore.corpus.lexicon_log import append_entry, load_lexicon
from hdstore.corpus.postings import INDEXED_COLUMNS, MIN_RUN_TOKENS, build_run, count_kept_runs, list_runs
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.sources import EXTENTS, Extent
from hdstore.storage.transaction import Transaction


class CorpusWriter:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self.corpus = Corpus(transaction, load_lexicon(transaction))  # replaced after each write

    def make_builder(self) -> LexiconBuilder:
        return LexiconBuilder(self.corpus.lexicon, self._transaction.settings, self._transaction.resources)

    def append_tokens(
        self, records: np.ndarray, builder: LexiconBuilder, owners: Iterable[tuple[int, int, int]]
    ) -> TokenRanges:
        """Store records whose ids come from `builder`, and return their token ids.

        `owners` has a (source id, token offset, token count) row for each consecutive part of `records`.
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
        self._save_extents(start, owners)
        self._append_entry(LexiconEntry(arrays))
        transaction.added_token_count += len(records)
        return TokenRanges([start], [start + len(records)])

    def remove_tokens(self, source_ids: Sequence[int]) -> None:
        """Remove all tokens of the sources. Their records stay in the file, unreferenced, until compaction."""
        corpus = self.corpus
        ranges = corpus.extents.get_source_ranges(source_ids)
        entry = LexiconEntry({})
        words = corpus.lexicon.get_type_column("word")
        for window in corpus.iter_windows(ranges):
            entry = merge_entries([entry, LexiconEntry(_count_records(corpus.read_records(window), words.take, -1))])
        self._transaction.delete_rows(EXTENTS, [row for id in source_ids for row in corpus.extents.list_extents(id)])
        self._append_entry(entry)
        self._transaction.removed_token_count += ranges.token_count

    def _append_entry(self, entry: LexiconEntry) -> None:
        self.corpus = Corpus(self._transaction, append_entry(self._transaction, self.corpus.lexicon, entry))

    def _save_extents(self, first_token: int, owners: Iterable[tuple[int, int, int]]) -> None:
        stored = self._transaction.read_table(EXTENTS)
        extents = [stored[max(stored)]] if stored else []
        for source_id, token_offset, token_count in owners:
            last = extents[-1] if extents else Extent(0, 0, -1, 0)
            if last.source_id == source_id and last.first_token + last.token_count == first_token:
                extents[-1] = last._replace(token_count=last.token_count + token_count)
            else:
                extents.append(Extent(first_token, token_count, source_id, token_offset))
            first_token += token_count
        self._transaction.save_rows(EXTENTS, extents)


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
