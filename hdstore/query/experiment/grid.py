"""Measures each combination of the settings of an experiment."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from hdstore.algebra import Binding
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.errors import ArgumentError, HdstoreError
from hdstore.query.experiment.retrieval import Retrieval
from hdstore.query.experiment.trials import Trial, TrialSampler
from hdstore.readers.test_sets import TestSet
from hdstore.results.experiment import Measurement
from hdstore.results.listing import Listing
from hdstore.vectors.variant import Roles, Structure, Variant

_GroupKey = tuple[Literal["recovery", "analogy"], str]  # a measurement's `measure` and `group`


@dataclass(frozen=True)
class Grid:
    """The values of each setting."""

    dims: list[int]
    roles: list[Roles]
    structures: list[Structure]
    bindings: list[Binding]
    corruptions: list[float]


def measure_grid(
    corpus: Corpus,
    within: TokenRanges | None,
    grid: Grid,
    test_sets: list[TestSet],
    method: str,
    sample_size: int,
    measures_recovery: bool,
) -> Listing[Measurement]:
    """Return the rows of recovery and then those of analogies, each by variant, corruption, `dim` and group."""
    if not (measures_recovery or test_sets):
        raise ArgumentError("an experiment without recovery needs a file of questions")
    for test_set in test_sets:
        if test_set.pairs:
            raise ArgumentError(f"{test_set.name} has rated word pairs, but an experiment takes analogy questions")
    if len(grid.structures) > 1 and corpus.catalog.is_linear:
        corpus.report_notice("the store has only plain text, in which the structures tree and linear are the same")
    sampler = TrialSampler(corpus, within, sample_size)
    candidates = corpus.get_strings("word").get_texts(sampler.candidate_ids)
    bands = sampler.sample_bands() if measures_recovery else {}
    questions = {test_set.name: sampler.sample_questions(test_set) for test_set in test_sets}
    choices = list(itertools.product(grid.roles, grid.structures, grid.bindings))
    total = len(choices) * len(grid.corruptions) * sum(grid.dims)
    rows = list[Measurement]()
    with threadpool_limits(1, "blas"), corpus.resources.progress.task("Running trials", total) as advance:
        for choice in choices:
            variant = Variant(corpus.settings.dim, *choice)  # trials do not depend on `dim`
            groups = dict[_GroupKey, list[Trial]]()
            for label, word_ids in bands.items():
                groups["recovery", label] = list(sampler.iter_recovery_trials(word_ids, variant))
            for name, sample in questions.items():
                groups["analogy", name] = [sampler.make_analogy_trial(item, variant, method) for item in sample]
            for corruption, dim in itertools.product(grid.corruptions, grid.dims):
                retrieval = Retrieval(corpus, within, candidates, variant._replace(dim=dim), corruption)
                rows += _measure_groups(retrieval, groups)
                advance(dim)
    if not rows:
        scope = "store" if within is None else "subcorpus"
        cause = f"no word of the {scope} has a context" if measures_recovery else f"the {scope} covers no question"
        raise HdstoreError(f"there is nothing to measure: {cause}")
    return Listing(sorted(rows, key=lambda row: row.measure == "analogy"), Measurement._fields)


def _measure_groups(retrieval: Retrieval, groups: dict[_GroupKey, list[Trial]]) -> Iterator[Measurement]:
    """A group without trials has no row."""
    variant = retrieval.variant
    settings = variant.roles, variant.structure, variant.binding, variant.dim, float(retrieval.corruption)
    outcomes = retrieval.run_trials([trial for trials in groups.values() for trial in trials])
    for (measure, group), trials in groups.items():
        if trials:
            means = np.mean(list(itertools.islice(outcomes, len(trials))), axis=0)
            yield Measurement(measure, group, *settings, len(trials), *means.tolist())
