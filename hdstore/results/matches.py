"""The results of Grew requests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hdstore.results.concordance import CONTEXT_COLUMNS, TEXT_COLUMNS, StoredSentence, split_around_tokens
from hdstore.results.listing import Listing, declare_columns

DEFAULT_QUERY_TIMEOUT = 30.0  # seconds
MATCH_COLUMNS = (*TEXT_COLUMNS, "sentence_id", "id", "nodes", "forms", "lemmas", "tags", "relations", "metadata")
UNDEFINED_VALUE = "__undefined__"  # Grew's name for the group in which a key is undefined


@declare_columns(*MATCH_COLUMNS, *CONTEXT_COLUMNS)
@dataclass(frozen=True, repr=False)
class Match:
    """`nodes` maps each name of the pattern to its token's index, from 0, or to None for the anchor."""

    sentence: StoredSentence
    nodes: dict[str, int | None]

    @property
    def position(self) -> int | None:
        """The index of the keyword, which is the first of `nodes` that is a token."""
        return next((index for index in self.nodes.values() if index is not None), None)

    @property
    def left(self) -> str:
        return self._split_text()[0]

    @property
    def word(self) -> str:
        return self._split_text()[1]

    @property
    def right(self) -> str:
        return self._split_text()[2]

    @property
    def forms(self) -> dict[str, str | None]:
        return self._select_by_node(self.sentence.words)

    @property
    def lemmas(self) -> dict[str, str | None]:
        return self._select_by_node(self.sentence.lemmas)

    @property
    def tags(self) -> dict[str, str | None]:
        return self._select_by_node(self.sentence.tags)

    @property
    def relations(self) -> dict[str, str | None]:
        """The label of the edge to each node, as written; a constituency tree has none."""
        return self._select_by_node(self.sentence.relations or [None] * len(self.sentence))

    def __getattr__(self, name: str) -> Any:
        """The other columns are the sentence's."""
        if name in MATCH_COLUMNS or name in CONTEXT_COLUMNS:
            return getattr(self.__dict__.get("sentence"), name)
        raise AttributeError(f"a match has no attribute {name!r}")

    def __repr__(self) -> str:
        return f"Match({self.sentence!r}, nodes={self.nodes!r})"

    def _split_text(self) -> tuple[str, str, str]:
        position = self.position
        return (
            ("", "", self.sentence.text) if position is None else split_around_tokens(self.sentence, position, position)
        )

    def _select_by_node(self, values: Sequence[str | None]) -> dict[str, str | None]:
        return {name: None if index is None else values[index] for name, index in self.nodes.items()}


class Group(NamedTuple):
    """`per_million` is relative to `tokens`: those of the subcorpus that have this group's metadata values."""

    values: tuple[str, ...]
    count: int  # type: ignore[assignment]
    per_million: float
    tokens: int


class Groups(Listing[Group]):
    """`keys` are the grouping keys, one for each of a group's `values`."""

    keys: tuple[str, ...] = ()
