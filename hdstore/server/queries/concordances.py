"""Concordances, Grew requests and single sentences."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from hdstore.errors import ArgumentError
from hdstore.results.concordance import StoredSentence
from hdstore.results.listing import BaseListing, Listing
from hdstore.results.views import expand_groups, flatten_lines
from hdstore.server.backend import Backend
from hdstore.server.limits import MAX_ROWS
from hdstore.server.queries.base import PagedQuery, Query, RankCount, SubcorpusQuery, Tag, Word
from hdstore.server.queries.embeddings import encode_sentence, search_sentences

Context = Annotated[int, Field(ge=0, le=10, description="The number of neighbouring sentences on each side.")]
SentenceId = Annotated[int, Field(ge=0, description="The sentence_id of a result.")]


class _WordSearch(SubcorpusQuery):
    word: Annotated[Word, Field(description="A word or a phrase; * and ? are wildcards.")]
    lemma: Annotated[bool, Field(description="Match lemmas instead of forms.")] = False
    exact: Annotated[bool, Field(description="Match one token literally.")] = False
    tag: Tag = None
    role: Word | None = None
    partner: Word | None = None
    partner_tag: Tag = None
    form: Annotated[Word | None, Field(description="One of the forms that the word's sketch lists.")] = None
    outside: Annotated[bool, Field(description="Search the rest of the store instead of the subcorpus.")] = False


class _PatternSearch(SubcorpusQuery):
    request: Annotated[str, Field(description="A Grew request.")]


class _GroupQuery(PagedQuery):
    by: Annotated[tuple[str, ...], Field(description="A grouping key; repeat the parameter for several.")] = ()

    def get_csv_rows(self, result: BaseListing) -> BaseListing:
        return expand_groups(result, self.by)


class _LineQuery(PagedQuery):
    by: Annotated[tuple[str, ...], Field(description="The grouping keys of value.")] = ()
    value: Annotated[tuple[str, ...], Field(description="One for each key of by; they select one group.")] = ()
    sort: Literal["left", "word", "right"] | None = None
    sample: Annotated[int | None, Field(ge=1, description="The size of a random sample.")] = None
    seed: Annotated[int, Field(ge=0)] = 0
    context: Context = 0

    def get_csv_rows(self, result: BaseListing) -> BaseListing:
        return flatten_lines(result)

    def get_options(self) -> dict[str, Any]:
        if len(self.by) != len(self.value):
            raise ArgumentError(f"by has {len(self.by)} keys, but value has {len(self.value)} values")
        if self.limit * (1 + 2 * self.context) > MAX_ROWS:
            raise ArgumentError(f"limit={self.limit} with context={self.context} exceeds {MAX_ROWS:,} sentences")
        return {"group": dict(zip(self.by, self.value, strict=True)) or None}


class ConcordanceQuery(_LineQuery, _WordSearch):
    """The concordance of a word or a phrase. With role or partner, the lines behind a row of a sketch."""

    endpoint = "sentences"
    best: Annotated[bool, Field(description="Put the best dictionary examples first.")] = False

    def run(self, backend: Backend) -> Listing:
        options = self.model_dump(exclude={"by", "value"}) | self.get_options() | self.get_subcorpus(backend.store)
        return _load_rows(backend.store.sentences(**options, timeout=backend.timeout))


class OccurrenceGroupsQuery(_GroupQuery, _WordSearch):
    """The lines of a concordance, counted by keys such as form, upos or meta.genre."""

    endpoint = "group-occurrences"

    def run(self, backend: Backend) -> Listing:
        options = self.model_dump(exclude={"limit", "offset"}) | self.get_subcorpus(backend.store)
        return self.select_page(backend.store.group_occurrences(**options, timeout=backend.timeout))


class MatchesQuery(_LineQuery, _PatternSearch):
    """The matches of a Grew request."""

    endpoint = "grep"

    def run(self, backend: Backend) -> Listing:
        options = self.model_dump(exclude={"by", "value"}) | self.get_options() | self.get_subcorpus(backend.store)
        return _load_rows(backend.store.find_matches(**options, timeout=backend.timeout))


class MatchGroupsQuery(_GroupQuery, _PatternSearch):
    """The matches of a Grew request, counted in total or by keys such as V.lemma or meta.genre."""

    endpoint = "count"

    def run(self, backend: Backend) -> Listing:
        options = self.model_dump() | self.get_subcorpus(backend.store)
        return backend.store.group_matches(**options, timeout=backend.timeout)


class SentenceQuery(Query):
    """One sentence, with its tokens, tree, metadata and neighbours."""

    endpoint = "sentence"
    has_rows = False
    id: SentenceId
    line: Annotated[int | None, Field(description="The expected line; it detects ids changed by compaction.")] = None
    context: Context = 2

    def load_sentence(self, backend: Backend) -> StoredSentence:
        sentence = backend.store.get_sentence(self.id, self.context)
        if self.line not in (None, sentence.line):
            message = f"the sentence with the id {self.id} is no longer the one at line {self.line}"
            raise ArgumentError(message, "unknown_sentence", id=self.id)
        return sentence

    def run(self, backend: Backend) -> dict[str, Any]:
        sentence = self.load_sentence(backend)
        names = "sentence_id source line id text scheme words lemmas tags features tree metadata before after"
        return {name: getattr(sentence, name) for name in names.split()}


class TokensQuery(SentenceQuery):
    """The tokens of one sentence. position and head count from 0."""

    endpoint = "tokens"
    has_rows = True

    def run(self, backend: Backend) -> Any:
        sentence = self.load_sentence(backend)
        columns: dict[str, Any] = {
            "position": range(len(sentence)),
            "form": sentence.words,
            "lemma": sentence.lemmas,
            "tag": sentence.tags,
            "xpos": sentence.xpos,
            "features": sentence.features,
            "head": [head - 1 if head else None for head in sentence.heads or ()],
            "relation": sentence.relations,
        }
        defined = {
            name: values for name, values in columns.items() if any(value not in (None, {}) for value in values or ())
        }
        return Listing(
            (dict(zip(defined, row, strict=True)) for row in zip(*defined.values(), strict=True)), [*defined]
        )


class SimilarSentencesQuery(SubcorpusQuery):
    """The other stored sentences nearest in meaning to a stored one."""

    endpoint = "similar-sentences"
    id: SentenceId
    k: RankCount = 10

    def run(self, backend: Backend) -> Listing:
        vector = encode_sentence(backend, backend.store.get_sentence(self.id))
        rows = search_sentences(backend, vector, self.k + 1, self.get_subcorpus(backend.store))
        return Listing([row for row in rows if row.sentence.sentence_id != self.id][: self.k], rows.columns)


def _load_rows(rows: BaseListing) -> Listing:
    """Evaluate any lazy rows and total now, so that their errors precede the response."""
    return Listing(rows, rows.columns, rows.total)
