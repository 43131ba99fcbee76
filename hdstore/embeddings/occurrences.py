"""Occurrence vectors: the poster's context vectors, with thesaurus vectors as their fillers.

An occurrence is a token or a phrase; `members` has the token ids of some, in the shape (occurrences, words). Its vector
has three parts, each as long as a thesaurus vector:

    topic       = sum over the words around it of  weight * thesaurus(word) / distance
    substitutes = sum over its neighbors of  weight * mean thesaurus vector of the other words that fill its slot
    neighbors   = sum over its neighbors of  weight * thesaurus(neighbor) * r(role)

A distance is the lesser of those in the tree and in the text. A neighbor is a linked or an adjacent token, and its
role is a grammatical relation or a signed distance. The occurrence's own lemma is left out, so it may be a new word.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property

import numpy as np

from hdstore.arrays import expand_ranges, factorize_ids, slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS, get_lexeme_table
from hdstore.corpus.links import Links, find_links, get_role_table
from hdstore.embeddings.encoder import Terms, bundle_terms
from hdstore.embeddings.hashing import hash_texts, make_symbols
from hdstore.embeddings.slots import SlotTable, make_slot_keys
from hdstore.embeddings.table import EmbeddingTable
from hdstore.embeddings.vocabulary import compute_idf_weights

_TOPIC_RADIUS = 25  # in tokens, within the sentence
_ANCESTOR_COUNT = 2  # a distance in the tree is known if a common ancestor is this near to both tokens
_WEIGHT_OFFSET = 1.5  # added to the inverse frequency of a context word
_SLOT_OFFSETS = (-1, 1)
_NEIGHBOR_OFFSETS = (*_SLOT_OFFSETS, -2, 2)
OCCURRENCES_PER_JOB = 4096
_JOB_BYTES = 150 * 10**6


class Part(IntEnum):
    TOPIC = 0
    SUBSTITUTES = 1
    NEIGHBORS = 2


PART_LENGTHS = {Part.TOPIC: 1.0, Part.SUBSTITUTES: 0.7, Part.NEIGHBORS: 0.7}  # the norm of an occurrence's weights


class NeighborFinder:
    """Finds the neighbors and the slots of tokens. `table` has the lexemes of a build."""

    def __init__(self, corpus: Corpus, table: EmbeddingTable) -> None:
        self.corpus = corpus
        self.table = table
        self.rows_by_type: np.ndarray = table.memoize(
            corpus, "rows_by_type", lambda: table.find_rows(get_lexeme_table(corpus).ids).astype(np.int32)
        )
        relation_names = [role.name for role in get_role_table(corpus).roles]
        self.role_names = relation_names + [f"{offset:+}" for offset in _NEIGHBOR_OFFSETS]
        self.role_distances = np.abs(np.array([1] * len(relation_names) + list(_NEIGHBOR_OFFSETS), np.float32))
        self._first_offset_role = len(relation_names)
        self._role_hashes = hash_texts(self.role_names, 0)

    def find_neighbors(self, token_ids: np.ndarray, offsets: tuple[int, ...]) -> Links:
        """Return the links of the tokens, and the tokens at `offsets` from them. Role ids index `role_names`."""
        records = self.corpus.tokens.take(token_ids)
        parts = list(find_links(self.corpus, token_ids))
        for offset in offsets:
            positions = records["position"] + np.int32(offset)
            origins = np.flatnonzero((positions >= 0) & (positions < records["length"]))
            role_id = self._first_offset_role + _NEIGHBOR_OFFSETS.index(offset)
            parts.append(Links(origins, token_ids[origins] + offset, np.full(len(origins), role_id)))
        return Links(*map(np.concatenate, zip(*parts, strict=True)))

    def get_slot_keys(self, links: Links) -> np.ndarray:
        """Return the slot that the origin of each link fills."""
        return make_slot_keys(self.get_rows(links.targets), self._role_hashes.take(links.role_ids))

    def get_rows(self, token_ids: np.ndarray) -> np.ndarray:
        """Return the row of each token's lexeme in `table`, or -1."""
        return self.rows_by_type.take(self.corpus.get_column("type", token_ids))

    def observe_slots(self, token_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a batch for `SlotTable.from_observations`."""
        links = self.find_neighbors(token_ids, _SLOT_OFFSETS)
        return self.get_slot_keys(links), self.get_rows(token_ids).take(links.origins)


class OccurrenceEncoder:
    """Valid while the snapshot of `corpus` is open. Threads may share it."""

    def __init__(self, corpus: Corpus, table: EmbeddingTable, slots: SlotTable) -> None:
        self.finder = NeighborFinder(corpus, table)
        self.corpus = corpus
        self.table = table
        self.resources = corpus.resources.limit_workers("occurrence_jobs", _JOB_BYTES)
        self._slots = slots
        self._row_lemmas = table.ids >> TAG_BITS
        self._row_weights = (compute_idf_weights(table.counts, int(table.counts.sum())) + _WEIGHT_OFFSET).astype("f4")

    def encode(self, members: np.ndarray) -> np.ndarray:
        """Return float32 vectors in the shape (occurrences, parts * dimensions)."""
        return self.sum_groups(members, np.arange(len(members)), len(members))

    def sum_groups(
        self, members: np.ndarray, groups: np.ndarray, group_count: int, parts: tuple[Part, ...] = tuple(Part)
    ) -> np.ndarray:
        """Return the sum of the vectors of each group, in the shape (group_count, parts * dimensions).

        `groups` has the group of each occurrence. It should ascend, so that a job adds to few rows.
        """
        sums = np.zeros((group_count, len(parts), self.table.dimensions), np.float32)

        def sum_job(job: slice) -> tuple[np.ndarray, np.ndarray]:
            job_groups, indexes = factorize_ids(groups[job])
            vectors = []
            for part, terms in zip(parts, self.iter_terms(members[job], parts), strict=True):
                rows, filler_indexes = factorize_ids(terms.filler_indexes)
                terms = terms._replace(rows=indexes.take(terms.rows), filler_indexes=filler_indexes)
                vectors.append(bundle_terms(terms, len(job_groups), self.table.get_vectors(rows), self.get_roles(part)))
            return job_groups, np.stack(vectors, axis=1)

        for job_groups, vectors in self.resources.map(sum_job, slice_blocks(len(groups), OCCURRENCES_PER_JOB)):
            sums[job_groups] += vectors
        return sums.reshape(group_count, len(parts) * self.table.dimensions)

    def iter_terms(self, members: np.ndarray, parts: tuple[Part, ...]) -> Iterator[Terms]:
        """Yield the terms of each part. They index `members`, the rows of `table` and `get_roles(part)`."""
        job = _Job(self.finder, members)
        for part in parts:
            if part == Part.TOPIC:
                terms = self._list_topic_terms(job)
            elif part == Part.SUBSTITUTES:
                terms = self._list_substitute_terms(job)
            else:
                terms = self._list_neighbor_terms(job)
            yield terms._replace(weights=PART_LENGTHS[part] * _normalize_weights(terms.rows, terms.weights))

    def get_roles(self, part: Part) -> np.ndarray | None:
        """Return the symbols that the fillers of `part` are bound to, if any."""
        return self._role_symbols if part == Part.NEIGHBORS else None

    @cached_property
    def _role_symbols(self) -> np.ndarray:
        return make_symbols("path", self.finder.role_names, self.table.dimensions, self.corpus.settings.seed)

    def _list_topic_terms(self, job: _Job) -> Terms:
        corpus = self.corpus
        # The sentences are read once, since each scattered read of a large store faults its pages in again.
        sentence_ids, first_indexes = np.unique(job.token_ids - job.records["position"], return_index=True)
        token_ids = expand_ranges(sentence_ids, job.records["length"][first_indexes].astype(np.int64))
        records = corpus.tokens.take(token_ids)
        governors = np.ascontiguousarray(records["governor"])
        own_indexes = np.searchsorted(token_ids, job.token_ids)
        before = np.minimum(job.records["position"], _TOPIC_RADIUS).astype(np.int64)
        counts = before + np.minimum(job.records["length"] - job.records["position"], _TOPIC_RADIUS + 1)
        origins = np.repeat(np.arange(len(counts)), counts)
        indexes = expand_ranges(own_indexes - before, counts)
        types = np.ascontiguousarray(records["type"]).take(indexes)
        rows = self.finder.rows_by_type.take(types)
        is_kept = (rows >= 0) & get_lexeme_table(corpus).is_word("lemma_key", types)
        is_kept &= self._row_lemmas.take(rows) != job.lemma_ids.take(origins)
        if job.is_phrase:  # a single token is excluded by its lemma
            is_kept &= job.is_outside(origins, token_ids.take(indexes))
        kept = np.flatnonzero(is_kept)
        origins, indexes, rows = (values.take(kept) for values in (origins, indexes, rows))
        offsets = (indexes - own_indexes.take(origins)).astype(np.int16)
        distances = np.abs(offsets).astype(np.int8)
        if not corpus.catalog.is_linear:
            own_ancestors = [values.take(origins) for values in _list_ancestor_offsets(governors, own_indexes)]
            for steps, ancestors in enumerate(_list_ancestor_offsets(governors, indexes)):
                for own_steps, own in enumerate(own_ancestors):
                    if steps + own_steps:
                        penalties = (own != ancestors + offsets) * np.int8(_TOPIC_RADIUS)
                        np.minimum(distances, penalties + np.int8(steps + own_steps), out=distances)
        return _make_unbound_terms(job.owners.take(origins), rows, self._row_weights.take(rows) / distances)

    def _list_substitute_terms(self, job: _Job) -> Terms:
        links = job.find_neighbors(_SLOT_OFFSETS)
        indexes, rows, weights = self._slots.find_fillers(self.finder.get_slot_keys(links))
        is_other = self._row_lemmas.take(rows) != job.lemma_ids.take(links.origins).take(indexes)
        indexes, rows, weights = (values[is_other] for values in (indexes, rows, weights))
        slot_weights = self._row_weights.take(self.finder.get_rows(links.targets))
        weights = _normalize_weights(indexes, weights) * slot_weights.take(indexes)
        return _make_unbound_terms(job.owners.take(links.origins).take(indexes), rows, weights)

    def _list_neighbor_terms(self, job: _Job) -> Terms:
        links = job.find_neighbors(_NEIGHBOR_OFFSETS)
        rows = self.finder.get_rows(links.targets)
        weights = self._row_weights.take(rows) / self.finder.role_distances.take(links.role_ids)
        terms = Terms(job.owners.take(links.origins), rows, links.role_ids, weights)
        return Terms(*(values[rows >= 0] for values in terms))


class _Job:
    """Some occurrences, and their member tokens."""

    def __init__(self, finder: NeighborFinder, members: np.ndarray) -> None:
        self._finder = finder
        self._members = members
        self.is_phrase = members.shape[1] > 1
        self.token_ids = members.ravel()
        self.owners = np.repeat(np.arange(len(members), dtype=np.int32), members.shape[1])  # of each of `token_ids`
        self.records = finder.corpus.tokens.take(self.token_ids)
        self.lemma_ids = finder.corpus.lexicon.get_type_column("lemma_key").take(self.records["type"])

    def is_outside(self, origins: np.ndarray, token_ids: np.ndarray) -> np.ndarray:
        """Return whether each token is outside the occurrence of its origin, an index into `self.token_ids`."""
        return (self._members[self.owners.take(origins)] != token_ids[:, None]).all(axis=1)

    def find_neighbors(self, offsets: tuple[int, ...]) -> Links:
        links = self._finder.find_neighbors(self.token_ids, offsets)
        return links.select(np.flatnonzero(self.is_outside(links.origins, links.targets)))


def _list_ancestor_offsets(governors: np.ndarray, indexes: np.ndarray) -> list[np.ndarray]:
    """Return the int16 offsets from the tokens to themselves, their governors, and so on. A root governs itself."""
    offsets = [np.zeros(len(indexes), np.int16)]
    for _ in range(_ANCESTOR_COUNT):
        offsets.append(offsets[-1] + governors.take(indexes + offsets[-1]))
    return offsets


def _make_unbound_terms(rows: np.ndarray, filler_indexes: np.ndarray, weights: np.ndarray) -> Terms:
    return Terms(rows, filler_indexes, np.zeros(len(rows), np.int32), weights)


def _normalize_weights(groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Scale the positive `weights` of each group to a norm of 1."""
    return weights / np.sqrt(np.bincount(groups, np.square(weights))).astype(np.float32).take(groups)
