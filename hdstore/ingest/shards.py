"""The two tasks that a cluster worker runs on a shard of sentences. Neither needs a store."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from hdstore.corpus.blocks import Block
from hdstore.corpus.lexicon import Arrays, Lexicon, LexiconEntry
from hdstore.corpus.tokens import TokenBatch, build_token_batch
from hdstore.resources import Resources
from hdstore.sentence import TreePath
from hdstore.settings import Settings
from hdstore.vectors.bit_planes import PlaneVectors
from hdstore.vectors.encoder import ContextEncoder
from hdstore.vectors.tree_table import TreeTable


class ShardTokens(NamedTuple):
    records: np.ndarray
    lexicon_arrays: Arrays

    def to_batch(self) -> TokenBatch:
        return TokenBatch(self.records.copy(), Lexicon([LexiconEntry(self.lexicon_arrays)]))


class ShardSums(NamedTuple):
    jobs: list[np.ndarray]  # of the shard's own word ids
    sums: dict[int, PlaneVectors]  # by each job's first word id
    path_counts: Counter[TreePath]

    def read_sums(self, job: np.ndarray) -> PlaneVectors:
        return self.sums[job[0]]


def tokenize_shard(settings: Settings, blocks: list[Block]) -> ShardTokens:
    batch = build_token_batch(blocks, Lexicon(), settings, Resources(workers=1))
    return ShardTokens(batch.records, batch.lexicon.entries[0].arrays)


def sum_shard(settings: Settings, is_summed: np.ndarray, tokens: ShardTokens) -> ShardSums:
    """`is_summed` has a bool for each of the shard's word ids."""
    table = TreeTable(tokens.to_batch())
    targets = np.arange(len(table), dtype=np.int32)
    encoder = ContextEncoder(table, targets, table.get_column("word"), settings, Resources(workers=1))
    jobs = []
    sums = {}
    for job in encoder.plan_jobs(np.flatnonzero(is_summed[encoder.group_ids])):
        vectors = encoder.sum_job(job)
        jobs.append(encoder.group_ids[job])
        sums[int(jobs[-1][0])] = vectors._replace(data=vectors.data.copy())
    encoder.count_paths(np.flatnonzero(~is_summed[encoder.group_ids]))
    return ShardSums(jobs, sums, encoder.get_path_counts())
