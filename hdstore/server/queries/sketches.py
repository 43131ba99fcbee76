"""Word sketches and their comparison."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from hdstore.errors import ArgumentError
from hdstore.results.listing import Listing
from hdstore.results.sketch import Comparison, PartFrequency, Sketch
from hdstore.server.backend import Backend
from hdstore.server.limits import MAX_RANKED_ROWS, MAX_ROWS
from hdstore.server.queries.base import (
    RankCount,
    Sources,
    SubcorpusQuery,
    Tag,
    Where,
    Word,
    check_sources,
    parse_conditions,
)

_MAX_ROLES = MAX_ROWS // MAX_RANKED_ROWS
_MAX_ROWS_WITH_EXAMPLES = 20  # in each role


class _TableQuery(SubcorpusQuery):
    tag: Tag = None
    role: Annotated[tuple[str, ...], Field(max_length=_MAX_ROLES, description="The only roles to return.")] = ()
    roles: Annotated[int | None, Field(ge=1, le=_MAX_ROLES, description="The number of roles.")] = None
    min_count: Annotated[int | None, Field(ge=1)] = None
    sort: Literal["score", "count"] = "score"
    paths: Annotated[bool, Field(description="Use the path roles of the memory vectors.")] = False

    def get_options(self, backend: Backend) -> dict[str, Any]:
        options = self.model_dump(include={"tag", "min_count", "sort", "paths"})
        return options | self.get_subcorpus(backend.store) | {"role": self.role or None, "roles": self.roles or "auto"}


class SketchQuery(_TableQuery):
    """The collocates of a word or phrase, by grammatical role."""

    endpoint = "sketch"
    word: Word
    k: RankCount = 8
    partner: Annotated[Word | None, Field(description="Keep the occurrences that are linked to this word.")] = None
    examples: Annotated[int, Field(ge=0, le=5, description="The number of sentences for each row.")] = 0
    by: Annotated[str | None, Field(description="The metadata key of the spread, or source.")] = None

    def run(self, backend: Backend) -> Sketch:
        if self.examples and self.k > _MAX_ROWS_WITH_EXAMPLES:
            raise ArgumentError(f"with examples, k must be at most {_MAX_ROWS_WITH_EXAMPLES}, not {self.k}")
        options = self.model_dump(include={"partner", "examples", "by"}) | self.get_options(backend)
        return backend.store.sketch(self.word, self.k, **options)


class HeadwordQuery(SubcorpusQuery):
    """A word's frequency, forms, other parts of speech, and spread over the corpus."""

    endpoint = "headword"
    has_rows = False
    word: Word
    tag: Tag = None
    by: Annotated[str | None, Field(description="The metadata key of the spread, or source.")] = None

    def run(self, backend: Backend) -> Any:
        subcorpus = self.get_subcorpus(backend.store)
        return backend.store.sketch(self.word, 1, tag=self.tag, by=self.by, roles=1, **subcorpus).headword


class SpreadQuery(HeadwordQuery):
    """A word's frequency in each part of the corpus."""

    endpoint = "spread"
    has_rows = True

    def run(self, backend: Backend) -> Any:
        return Listing(super().run(backend).spread.parts, PartFrequency._fields)


class CompareQuery(_TableQuery):
    """The shared and the distinctive collocates of two words, or of one word in two subcorpora."""

    endpoint = "compare"
    a: Word
    b: Word | None = None
    k: Annotated[RankCount, Field(le=MAX_RANKED_ROWS // 3)] = 4
    where_b: Where = ()
    source_b: Sources = ()

    def run(self, backend: Backend) -> Comparison:
        subcorpus_b = {
            "where_b": parse_conditions(self.where_b),
            "source_b": check_sources(backend.store, self.source_b),
        }
        options: dict[str, Any] = self.get_options(backend) | subcorpus_b
        return backend.store.compare(self.a, self.b, self.k, **options)
