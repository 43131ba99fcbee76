"""The query state of each page. Templates see each class under its name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import parse_qsl

from pydantic import Field, model_validator
from xxhash import xxh32_hexdigest

from hdstore.server.state import (
    LIST_SEPARATOR,
    Control,
    Filter,
    PagedState,
    PageState,
    Subcorpus,
    SubcorpusFields,
    Verbatim,
)
from hdstore.server.urls import format_url
from hdstore.store.embeddings import Method

_LINE_ORDERS = {"": "Text order", "left": "Left context", "word": "Keyword", "right": "Right context"}
_SENSE_SCOPE_FIELDS = ("word", "tag", "exact", "where", "source", "outside", "sense_count")
_METHOD_NAMES = get_args(get_args(Method)[0])


SampleSize = Annotated[int | None, Control("Sample", "number", "narrow", "All")]
Tag = Annotated[str | None, Control("Tag", "text", "narrow", "Auto")]
TagChoice = Annotated[str | None, Control("Tag", "select", options={"": "Any"})]
MinCount = Annotated[int | None, Control("Min. count", "number", "narrow", "1")]
ListLemmas = Annotated[bool, Control("Lemmas", "checkbox")]
RowOrder = Literal["score", "count"]


class OverviewState(PageState):
    path = "/"
    title = "Overview"


class SearchState(PageState):
    path = "/search"
    title = "Search"

    q: str | None = None


class ApiState(PageState):
    path = "/api"
    title = "API"
    uses_subcorpus = False


class SenseFilterState(PageState):
    """A sense's number is valid only for its word, subcorpus and `sense_count`, so a change to those removes it."""

    sense: Annotated[int | None, Filter("sense")] = None
    sense_count: int | None = None
    sense_scope: str | None = None  # in a submitted form, a hash of the fields that `sense` is valid for

    @model_validator(mode="before")
    @classmethod
    def normalize_sense(cls, values: dict[str, Any]) -> dict[str, Any]:
        if (scope := values.pop("sense_scope", None)) and scope != _hash_sense_scope(values):
            values.pop("sense", None)
        if values.get("sense") is None:
            values.pop("sense_count", None)
        return values

    def update(self, **changes: Any) -> Self:
        return super().update(**changes if "sense" in changes else changes | self._get_scope_parameters())

    @property
    def form_parameters(self) -> dict[str, Any]:
        return super().form_parameters | self._get_scope_parameters()

    def _get_scope_parameters(self) -> dict[str, str]:
        return {} if self.sense is None else {"sense_scope": _hash_sense_scope(self.__dict__)}


class HeadwordState(PageState):
    submit_label = "Show"

    word: Annotated[str | None, Control("Word", "word", "wide", is_required=True)] = None
    tag: Tag = None
    exact: Annotated[bool, Control("As a lemma", "checkbox")] = False


class SensesState(HeadwordState):
    path = "/senses"
    title = "Senses"

    k: Annotated[int | None, Control("Senses", "number", "narrow", "Auto")] = None


class TrendState(HeadwordState):
    path = "/trend"
    title = "Trend"

    by: Annotated[str | None, Control("Key with dates", placeholder="Auto")] = None
    step: Annotated[str | None, Control("Period length", placeholder="Auto, 5, month")] = None


class WordState(SenseFilterState, HeadwordState):
    path = "/word"
    title = "Word"

    partner: Annotated[str | None, Filter("partner")] = None
    role: Annotated[str | None, Filter("table")] = None
    window: int | None = None
    sort: RowOrder = "score"
    k: int = 8
    roles: int | None = None
    min_count: int | None = None
    by: Annotated[str | None, Control("Frequency by", placeholder="A key, or source")] = None


class ComparisonState(PageState):
    path = "/compare"
    title = "Compare"
    submit_label = "Compare"
    subcorpus_fields = (
        SubcorpusFields("First subcorpus", "where", "source"),
        SubcorpusFields("Second subcorpus", "where_b", "source_b"),
    )

    a: Annotated[str | None, Control("First word", "word", "wide", is_required=True)] = None
    b: Annotated[str | None, Control("Second word", "word", "wide", "The same word")] = None
    tag: Tag = None
    window: Annotated[int | None, Control("Window", "number", "narrow", "Auto")] = None
    exact: Annotated[bool, Control("As lemmas", "checkbox")] = False
    role: Annotated[str | None, Filter("table")] = None
    sort: RowOrder = "score"
    k: int = 4
    roles: int | None = None
    min_count: int | None = None
    where_b: tuple[str, ...] = ()
    source_b: Annotated[tuple[str, ...], Verbatim()] = ()

    @property
    def compares_with_rest(self) -> bool:
        """Whether side B is the text outside the first subcorpus."""
        return not self.b and not self.get_subcorpus(1)

    @property
    def subcorpus_b(self) -> Subcorpus:
        """As in `Store.compare`, side B inherits the conditions or the sources that it omits."""
        return Subcorpus(self.where_b or self.where, self.source_b or self.source)

    def describe_unset_subcorpus(self, side: int = 0) -> str:
        if side and self.subcorpus:
            return "The same as the first" if self.b else "The rest of the store"
        return super().describe_unset_subcorpus(side)


class AnalogyState(PageState):
    path = "/analogy"
    title = "Analogy"
    submit_label = "Answer"
    uses_subcorpus = False

    a: Annotated[str | None, Control("A", "word", "wide", is_required=True)] = None
    b: Annotated[str | None, Control("is to B", "word", "wide", is_required=True)] = None
    c: Annotated[str | None, Control("as C is to what?", "word", "wide", is_required=True)] = None
    method: Annotated[Method, Control("Method", "select", options={name: name for name in _METHOD_NAMES})] = "auto"
    k: int = 6


class WordListState(PagedState):
    path = "/words"
    title = "Word list"
    submit_label = "List"

    pattern: Annotated[str | None, Control("Pattern; * and ? are wildcards", "text", "wide", "un*able")] = None
    tag: TagChoice = None
    min_count: MinCount = None
    lemma: ListLemmas = False


class ContrastState(PagedState):
    """A list of the words in which the subcorpus differs from a reference."""

    submit_label = "List"
    subcorpus_fields = (*PageState.subcorpus_fields, SubcorpusFields("Reference", "against", "against_source"))

    tag: TagChoice = None
    against: tuple[str, ...] = ()
    against_source: Annotated[tuple[str, ...], Verbatim()] = ()

    def describe_unset_subcorpus(self, side: int = 0) -> str:
        return "The rest of the store" if side else "Select"


class KeywordsState(ContrastState):
    path = "/keywords"
    title = "Keywords"

    smoothing: Annotated[
        float | None,
        Control("Favor", "select", options={"": "Auto", "1": "Rare words", "100": "Medium", "1000": "Common words"}),
    ] = None
    min_count: MinCount = None
    lemma: ListLemmas = False


class ChangesState(ContrastState):
    path = "/changes"
    title = "Changes"

    min_count: Annotated[int | None, Control("Min. count", "number", "narrow", "10")] = None
    limit: Annotated[int, Field(ge=1)] = 20


class LinesState(PagedState):
    """The lines of a search, its groups by the keys `by`, or the lines of the one group that has `value`."""

    value: Annotated[tuple[str, ...], Verbatim()] = ()
    value_keys: tuple[str, ...] = ()  # in a submitted form, the keys that `value` belongs to
    seed: int = 0
    sample_first: bool = False  # the group was opened from the groups of a sample

    @classmethod
    def accepts_blank(cls, name: str) -> bool:
        return name == "value"

    @model_validator(mode="before")
    @classmethod
    def normalize_group(cls, values: dict[str, Any]) -> dict[str, Any]:
        """`by` has one key for each value of an open group, and is otherwise the text of its input.

        A form in which that text was edited closes the group.
        """
        text = LIST_SEPARATOR.join(values.get("by", ()))
        if keys := values.pop("value_keys", None):
            values |= {"by": keys} if LIST_SEPARATOR.join(keys) == text else {"value": ()}
        if not values.get("value"):
            values["by"] = (text,) if text else ()
        if not (values.get("value") and values.get("sample")):
            values.pop("sample_first", None)
        return values

    def describe_field(self, name: str) -> str:
        return "the selected group" if name == "value" else super().describe_field(name)

    def open_group(self, keys: Sequence[str], values: Sequence[str]) -> Self:
        return self.update(by=keys, value=values, sample_first=True)

    @property
    def is_grouped(self) -> bool:
        return "by" in self.parameters and not self.value

    @property
    def form_parameters(self) -> dict[str, Any]:
        parameters = super().form_parameters
        return parameters | {"value_keys": parameters.get("by") if self.value else None}


class ConcordanceState(SenseFilterState, LinesState):
    path = "/concordance"
    title = "Concordance"

    word: Annotated[str | None, Control("Word or phrase; * and ? are wildcards", "word", "wide", is_required=True)] = (
        None
    )
    tag: Annotated[str | None, Control("Tag", "text", "narrow", "Any")] = None
    sort: Annotated[
        Literal["left", "word", "right", "best"] | None,
        Control("Sort by", "select", options=_LINE_ORDERS | {"best": "Best examples"}),
    ] = None
    by: Annotated[tuple[str, ...], Control("Group by", placeholder="form, meta.genre")] = ()
    sample: SampleSize = None
    lemma: Annotated[bool, Control("Lemma", "checkbox")] = False
    exact: Annotated[bool, Control("Exact", "checkbox")] = False
    role: Annotated[str | None, Filter("role")] = None
    partner: Annotated[str | None, Filter("partner")] = None
    partner_tag: Annotated[str | None, Filter("partner's tag")] = None
    form: Annotated[str | None, Filter("form")] = None
    outside: bool = False

    @model_validator(mode="before")
    @classmethod
    def normalize_search(cls, values: dict[str, Any]) -> dict[str, Any]:
        """`outside` needs a subcorpus. A combination such as "risk + take" has lines only as a headword."""
        if not (values.get("where") or values.get("source")):
            values.pop("outside", None)
        if " + " in (values.get("word") or "") and "role" not in values:
            values["role"] = "headword"
        return values

    @property
    def linked_subcorpus(self) -> Subcorpus:
        """Other pages have no `outside`, and the subcorpus itself has none of these lines."""
        return Subcorpus() if self.outside else self.subcorpus

    @property
    def has_wildcards(self) -> bool:
        return not self.exact and any(character in (self.word or "") for character in "*?")

    def search_again(self, **fields: Any) -> Self:
        """Return another concordance of the same text."""
        return self.link(type(self), self.subcorpus, outside=self.outside, **fields)


class MatchesState(LinesState):
    path = "/grep"
    title = "Patterns"

    request: Annotated[
        str | None,
        Control("Grew request; Ctrl+Enter runs it", "textarea", "full", 'pattern { A [form="of"]; A < B }', True),
    ] = None
    by: Annotated[tuple[str, ...], Control("Group by", "text", "wide", "A.lemma, meta.genre")] = ()
    sort: Annotated[Literal["left", "word", "right"] | None, Control("Sort by", "select", options=_LINE_ORDERS)] = None
    sample: SampleSize = None


class SentenceSearchState(PageState):
    path = "/sentences"
    title = "Sentences"

    text: Annotated[str | None, Control("A question, some words or a sentence", "text", "wide", is_required=True)] = (
        None
    )
    k: int = 20


class SentenceState(PageState):
    """`document`, `line` and `checksum` identify the sentence, even after compaction has changed its `id`."""

    path = "/sentence"
    title = "Sentence"

    document: Annotated[str | None, Verbatim()] = None
    line: int | None = None
    checksum: str | None = None
    id: int | None = None
    mark: tuple[str, ...] = ()  # a token position, optionally followed by a colon and a label


class DocumentState(PagedState):
    path = "/document"
    title = "Document"
    submit_label = "Open"
    uses_subcorpus = False

    id: Annotated[str | None, Control("Document id", is_required=True), Verbatim()] = None
    origin: Annotated[str | None, Verbatim()] = None  # the document's source; `source` is part of the subcorpus


class PickerState(PagedState):
    """With `target`, the page selects a subcorpus for the page at that URL."""

    target: str | None = None
    side: Annotated[int, Field(ge=0)] = 0  # an index of the target's `subcorpus_fields`

    @property
    def target_state(self) -> PageState:
        """An unknown path gives the overview, so no form or link leads to another site."""
        path, _, query = (self.target or "").partition("?")
        return find_state_type(path).parse_parameters(parse_qsl(query, keep_blank_values=True)).state

    @property
    def target_side(self) -> int:
        return min(self.side, len(self.target_state.subcorpus_fields) - 1)

    def select_subcorpus(self, subcorpus: Subcorpus) -> PageState:
        """Return the target in `subcorpus`."""
        return self.target_state.replace_subcorpus(subcorpus, self.target_side)


class SubcorpusState(PickerState):
    path = "/subcorpus"
    title = "Subcorpus"
    uses_subcorpus = False


class SourcesState(PickerState):
    path = "/sources"
    title = "Sources"
    uses_subcorpus = False


class DocumentsState(PickerState):
    path = "/documents"
    title = "Documents"
    submit_label = "Filter"


def _hash_sense_scope(values: Mapping[str, Any]) -> str:
    """`values` are a state's fields, or their texts in a URL."""
    return xxh32_hexdigest(format_url("", {name: values.get(name) for name in _SENSE_SCOPE_FIELDS}).encode())


def list_state_types() -> list[type[PageState]]:
    """Return the classes of this module that are the state of a page."""
    classes = (item for item in globals().values() if isinstance(item, type) and issubclass(item, PageState))
    return [item for item in classes if hasattr(item, "path")]


def find_state_type(path: str) -> type[PageState]:
    """Return the state of the page at `path`, or else that of the overview."""
    return next((item for item in list_state_types() if item.path == path), OverviewState)
