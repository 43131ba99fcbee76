"""A word's senses: which occurrences each has, and its collocates, nearest words and examples."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from xxhash import xxh3_64_intdigest

from hdstore.arrays import sample_evenly
from hdstore.corpus.corpus import Corpus
from hdstore.embeddings.clustering import SenseAssignment, assign_senses
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.occurrences import Part
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import ArgumentError
from hdstore.query.concordance import list_member_lines, load_member_lines
from hdstore.query.examples import rank_examples
from hdstore.query.paging import draw_sample
from hdstore.query.pattern.limits import make_memory_error
from hdstore.query.sketch.header import describe_headword
from hdstore.query.sketch.headwords import Occurrences
from hdstore.query.sketch.tables import list_typical_collocates
from hdstore.query.usage import UsageQuery, estimate_vectors, list_nearest_words, open_for_occurrences
from hdstore.results.concordance import ConcordanceLine
from hdstore.results.senses import OccurrencePoint, OccurrenceVectors, Sense, Senses
from hdstore.storage.database import Database

MIN_OCCURRENCE_COUNT = 20
_MIN_OCCURRENCES_PER_SENSE = 5  # when their number is given
_COLLOCATE_COUNT = 8
_SIMILAR_COUNT = 6
_TYPICAL_SHARE = 0.3  # of a sense's occurrences; the examples are the most readable of these
_MAX_EXAMPLE_CANDIDATES = 500
_MAX_CACHED_ASSIGNMENTS = 8


def find_senses(
    database: Database,
    manager: ThesaurusManager,
    query: UsageQuery,
    sense_count: int | None,
    example_count: int,
    point_count: int,
) -> Senses:
    with _open_for_senses(manager, query, sense_count) as (thesaurus, occurrences, assignment):
        corpus = thesaurus.corpus
        members = occurrences.members
        groups = [np.flatnonzero(assignment.labels == label) for label in range(assignment.labels.max() + 1)]
        vectors = estimate_vectors(thesaurus, [members[indexes] for indexes in groups])
        rows = []
        for number, (indexes, vector) in enumerate(zip(groups, vectors, strict=True), 1):
            own = occurrences._replace(members=members[indexes])
            row = Sense(
                sense=number,
                count=len(indexes),
                share=len(indexes) / len(members),
                collocates=list_typical_collocates(corpus, own, _COLLOCATE_COUNT),
                similar=list_nearest_words(thesaurus, own, vector, _SIMILAR_COUNT),
                examples=_choose_examples(corpus, own, assignment.typicalities[indexes], example_count),
                lines=list_member_lines(database, corpus, own.members, lazy=True),
            )
            rows.append(row)
        if sense_count is not None and len(rows) < sense_count:
            corpus.report_notice(f"the contexts of {query.word!r} distinguish only {len(rows)} of {sense_count} senses")
        sample = sample_evenly(np.arange(len(members)), point_count)
        columns = (assignment.labels[sample] + 1).tolist(), *assignment.coordinates[sample].T.tolist()
        points = map(OccurrencePoint, *columns, load_member_lines(corpus, members[sample]))
        senses = Senses(describe_headword(corpus, occurrences, None), rows, points)
    senses.choices = [occurrences.describe_choice(query.word)]
    return senses


@contextmanager
def open_for_sense(
    manager: ThesaurusManager, query: UsageQuery, sense: int, sense_count: int | None
) -> Iterator[tuple[Corpus, Occurrences]]:
    """Yield the corpus, and the occurrences of one row of `find_senses`."""
    with _open_for_senses(manager, query, sense_count) as (thesaurus, occurrences, assignment):
        if sense > (count := int(assignment.labels.max()) + 1):
            raise ArgumentError(
                f"{query.word!r} has no sense {sense}; its number of senses is {count}", "unknown_sense"
            )
        yield thesaurus.corpus, occurrences._replace(members=occurrences.members[assignment.labels == sense - 1])


def encode_occurrences(
    database: Database, manager: ThesaurusManager, query: UsageQuery, sample: int | None, seed: int
) -> OccurrenceVectors:
    with open_for_occurrences(manager, query, 1, "a vector") as (thesaurus, occurrences):
        corpus = thesaurus.corpus
        members, sampled_from = draw_sample(occurrences.members, sample, seed)
        if len(members) * len(Part) * thesaurus.dimensions * 4 > corpus.resources.get_budget("occurrence_vectors"):
            raise make_memory_error(f"without sample, the vectors of {len(members):,} occurrences")
        lines = list_member_lines(database, corpus, members, lazy=False)
        lines.choices = [occurrences.describe_choice(query.word)]
        lines.sampled_from = sampled_from
        return OccurrenceVectors(lines, thesaurus.context_space.encode(members))


@contextmanager
def _open_for_senses(
    manager: ThesaurusManager, query: UsageQuery, sense_count: int | None
) -> Iterator[tuple[Thesaurus, Occurrences, SenseAssignment]]:
    """The latest assignments are kept until the next commit, since a sense's pages each need the same one."""
    min_count = max(MIN_OCCURRENCE_COUNT, _MIN_OCCURRENCES_PER_SENSE * (sense_count or 0))
    purpose = "finding senses" if sense_count is None else f"finding {sense_count} senses"
    with open_for_occurrences(manager, query, min_count, purpose) as (thesaurus, occurrences):
        assignments = thesaurus.corpus.memoize("sense_assignments", dict[tuple, SenseAssignment])
        key = thesaurus.version, sense_count, xxh3_64_intdigest(occurrences.members.tobytes())
        if not (assignment := assignments.get(key)):
            assignment = assign_senses(thesaurus.context_space, occurrences.members, sense_count)
            if len(assignments) >= _MAX_CACHED_ASSIGNMENTS:
                assignments.clear()
            assignments[key] = assignment
        yield thesaurus, occurrences, assignment


def _choose_examples(
    corpus: Corpus, occurrences: Occurrences, typicalities: np.ndarray, count: int
) -> list[ConcordanceLine]:
    if not count:
        return []
    candidate_count = max(min(int(_TYPICAL_SHARE * len(typicalities)), _MAX_EXAMPLE_CANDIDATES), 2 * count)
    candidates = np.argsort(-typicalities, kind="stable")[:candidate_count]
    best = candidates[rank_examples(corpus, occurrences.heads[candidates], count)]
    return load_member_lines(corpus, occurrences.members[best])
