"""`ContentEditor`: adds and removes sentences in a transaction, keeping the corpus and the vectors in step."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.arrays import batch_by_size
from hdstore.corpus.block_table import BLOCKS, StoredBlock, delete_sentences, save_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DOCUMENTS, DocumentRow
from hdstore.corpus.extents import SourceSpan
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.sources import SOURCES
from hdstore.corpus.tokens import TokenBatch, build_token_records
from hdstore.corpus.writer import CorpusWriter
from hdstore.progress import Advance, ignore_progress
from hdstore.resources import Resources
from hdstore.sentence import TreePath
from hdstore.storage.transaction import Transaction
from hdstore.vectors.bit_planes import PlaneVectors
from hdstore.vectors.encoder import TokenSelection, get_batch_token_count, iter_word_encoders
from hdstore.vectors.path_counts import add_path_counts
from hdstore.vectors.vector_table import MIN_STORED_COUNT, VectorWriter

_MIN_BYTES_PER_TOKEN = 40  # compressed text beyond this counts as further tokens toward a batch's size


class EncodedShard(NamedTuple):
    """Sentences that another store has tokenized and summed."""

    batches: Iterable[tuple[TokenBatch, list[SourceSpan]]]
    words: list[str]  # those that have sums; each sum covers all of the word's tokens in the shard
    plan_jobs: Callable[[np.ndarray], list[np.ndarray]]  # splits indexes into `words`
    read_sums: Callable[[np.ndarray], PlaneVectors]
    path_counts: Mapping[TreePath, int]


def batch_blocks(
    blocks: Iterable[StoredBlock], resources: Resources, max_token_count: float
) -> Iterator[list[StoredBlock]]:
    def get_size(stored: StoredBlock) -> int:
        return max(stored.block.token_count, sum(map(len, stored.block[-4:])) // _MIN_BYTES_PER_TOKEN)

    return batch_by_size(blocks, get_size, min(max_token_count, get_batch_token_count(resources)))


class ContentEditor:
    """The caller saves the rows of sources and names, and those of new documents."""

    def __init__(self, transaction: Transaction) -> None:
        self.transaction = transaction
        self._resources = transaction.resources
        self._corpus_writer = CorpusWriter(transaction)
        self._vector_writer = VectorWriter(transaction)
        self.add_sums = self._vector_writer.add_vectors

    @property
    def corpus(self) -> Corpus:
        """The corpus as changed so far."""
        return self._corpus_writer.corpus

    def add_blocks(self, blocks: Iterable[StoredBlock], advance: Advance = ignore_progress) -> None:
        """Store, tokenize and encode sentences. `advance` receives token counts."""
        for batch in batch_blocks(blocks, self._resources, np.inf):
            save_blocks(self.transaction, batch)
            old_counts = self.corpus.count_values("word")
            builder = self._corpus_writer.make_builder()
            records = build_token_records([stored.block for stored in batch], builder, self._resources)
            ranges = self._corpus_writer.append_tokens(records, builder, [stored.span for stored in batch])
            del batch, records, builder
            self._start_vectors(old_counts, ranges)
            add_path_counts(self.transaction, self.add_contexts(self.corpus, ranges, 1, advance), 1)

    def add_shard(self, shard: EncodedShard, advance: Advance) -> None:
        """Add tokens with sums for some of their words, and sum the rest. `advance` receives fractions of the work."""
        old_counts = self.corpus.count_values("word")
        ranges = self.add_foreign_tokens(shard.batches)
        advance(0.3)
        word_ids = self.find_stored_ids(shard.words)
        jobs = shard.plan_jobs(np.flatnonzero(word_ids >= 0))
        self.add_sums(word_ids, shard.words, jobs, shard.read_sums, _scale_advance(advance, 0.6))
        counts = self.corpus.count_values("word")
        is_unsummed = (counts >= MIN_STORED_COUNT) & (counts > _pad_counts(old_counts, len(counts)))
        is_unsummed[word_ids[word_ids >= 0]] = False
        self.add_contexts(self.corpus, self.corpus.find_tokens("word", np.flatnonzero(is_unsummed), ranges), 1)
        add_path_counts(self.transaction, shard.path_counts, 1)
        advance(0.1)

    def add_foreign_tokens(self, batches: Iterable[tuple[TokenBatch, list[SourceSpan]]]) -> TokenRanges:
        """Append records of other lexicons, whose ids are translated in place, and return their token ids.

        The caller must save their blocks, count their paths, and add their sums for every word with a stored vector.
        """
        old_counts = self.corpus.count_values("word")
        start = len(self.corpus.tokens)
        for (records, lexicon), spans in batches:
            builder = self._corpus_writer.make_builder()
            records["type"] = builder.translate_types(lexicon, records["type"])
            records["deprel"] = builder.translate_ids(lexicon, "labels", records["deprel"])
            records["relation"] = builder.translate_ids(lexicon, "relations", records["relation"])
            builder.check_limits()
            lexicon.limit_caches(len(records), self._resources)
            self._corpus_writer.append_tokens(records, builder, spans)
        ranges = TokenRanges([start], [len(self.corpus.tokens)])
        self._start_vectors(old_counts, ranges)
        return ranges

    def find_stored_ids(self, words: Iterable[str]) -> np.ndarray:
        """Return each word's id if it has a stored vector, and otherwise -1."""
        word_ids = self.corpus.get_strings("word").find_ids(words)
        return np.where(self.corpus.count_values("word")[word_ids] >= MIN_STORED_COUNT, word_ids, -1)

    def remove_contents(self, source_ids: Sequence[int], advance: Advance = ignore_progress) -> None:
        """Remove the sources' blocks, documents and tokens, and subtract their contexts."""
        self._remove_tokens(self.corpus.extents.get_source_ranges(source_ids), advance)
        for table in (BLOCKS, DOCUMENTS):
            self.transaction.delete_by_keys(table, source_ids)

    def remove_documents(self, documents: Sequence[DocumentRow]) -> None:
        """Like `remove_contents`, for distinct documents. This also updates the counts of their sources."""
        transaction = self.transaction
        if not documents:
            return
        with self._resources.progress.task("Subtracting", sum(row.token_count for row in documents)) as advance:
            self._remove_tokens(self.corpus.extents.get_span_ranges(documents), advance)
        transaction.delete_rows(DOCUMENTS, documents)
        for source_id, group in itertools.groupby(sorted(documents), lambda row: row.source_id):
            rows = list(group)
            source = transaction.read_table(SOURCES)[source_id]
            delete_sentences(
                transaction, source, TokenRanges.from_pairs((row.token_offset, row.token_stop) for row in rows)
            )
            reduced = source._replace(
                sentence_count=source.sentence_count - sum(row.sentence_count for row in rows),
                token_count=source.token_count - sum(row.token_count for row in rows),
                is_edited=1,
            )
            transaction.save_rows(SOURCES, [reduced])

    def add_contexts(
        self,
        corpus: Corpus,
        tokens: TokenSelection,
        sign: int,
        advance: Advance = ignore_progress,
        is_selected: np.ndarray | None = None,
    ) -> Counter[TreePath]:
        """Add or subtract the contexts of tokens of `corpus`, for the words that have a stored vector here.

        `is_selected` restricts the words further, by their ids in `corpus`. Return the paths of all the tokens' pairs.
        """
        path_counts: Counter[TreePath] = Counter()
        for encoder in iter_word_encoders(corpus, tokens, negate=sign < 0):
            words = corpus.get_strings("word").get_texts(encoder.group_ids)
            word_ids = encoder.group_ids if corpus is self.corpus else self.find_stored_ids(words)
            is_stored = (word_ids >= 0) & (self.corpus.count_values("word")[word_ids] >= MIN_STORED_COUNT)
            if is_selected is not None:
                is_stored &= is_selected[encoder.group_ids]
            jobs = encoder.plan_jobs(np.flatnonzero(is_stored))
            size = encoder.target_count
            self.add_sums(word_ids, words, jobs, encoder.sum_job, _scale_advance(advance, size))
            advance(0 if jobs else size)
            encoder.count_paths(np.flatnonzero(~is_stored))
            path_counts += encoder.get_path_counts()
            del encoder
        return path_counts

    def _remove_tokens(self, ranges: TokenRanges, advance: Advance) -> None:
        if not len(ranges.starts):
            return
        was_stored = self.corpus.count_values("word") >= MIN_STORED_COUNT
        self._corpus_writer.remove_tokens(ranges)
        is_stored = self.corpus.count_values("word") >= MIN_STORED_COUNT
        self._vector_writer.delete_vectors(np.flatnonzero(was_stored & ~is_stored))
        add_path_counts(self.transaction, self.add_contexts(self.corpus, ranges, -1, advance), -1)

    def _start_vectors(self, old_counts: np.ndarray, new_ranges: TokenRanges) -> None:
        """Create a vector for each word that has reached `MIN_STORED_COUNT`, from its tokens before `new_ranges`."""
        counts = self.corpus.count_values("word")
        old_counts = _pad_counts(old_counts, len(counts))
        word_ids = np.flatnonzero((counts >= MIN_STORED_COUNT) & (old_counts < MIN_STORED_COUNT))
        self._vector_writer.create_vectors(word_ids)
        if len(word_ids := word_ids[old_counts[word_ids] > 0]):
            old_ranges = self.corpus.live_ranges.clip(0, int(new_ranges.starts[0]))
            self.add_contexts(self.corpus, self.corpus.find_tokens("word", word_ids, old_ranges), 1)


def _pad_counts(counts: np.ndarray, size: int) -> np.ndarray:
    return counts if len(counts) == size else np.append(counts, np.zeros(size - len(counts), np.int64))


def _scale_advance(advance: Advance, factor: float) -> Advance:
    return lambda amount: advance(amount * factor)
