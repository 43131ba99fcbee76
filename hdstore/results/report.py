"""The result of an import, an `add` or a merge."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hdstore.errors import ParseError
from hdstore.results.sources import Source

AddedKind = Literal["new", "grown", "replaced", "annotated"]  # "annotated" changes no sentence count


class Added(NamedTuple):
    name: str
    how: AddedKind
    sentences: int
    tokens: int


class Removed(NamedTuple):
    """Sentences that the import subtracted: a replaced version, or a file that now duplicates another."""

    name: str
    sentences: int
    tokens: int


class Renamed(NamedTuple):
    """A source whose file has moved."""

    old_name: str
    name: str


class Skipped(NamedTuple):
    name: str
    reason: str


@dataclass
class Report:
    added: list[Added] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    renamed: list[Renamed] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    errors: list[ParseError] = field(default_factory=list)  # the first 10,000 of each file
    broken: int = 0  # trees omitted by skip_bad
    wordless: int = 0  # failed parses, and trees that contain only annotation

    @property
    def sentences(self) -> int:
        return sum(added.sentences for added in self.added)

    @property
    def tokens(self) -> int:
        return sum(added.tokens for added in self.added)

    def has_plain_text(self, sources: Iterable[Source]) -> bool:
        """Return whether any of `sources` that received sentences is plain text."""
        names = {added.name for added in self.added}
        return any(source.scheme == "linear" and source.name in names for source in sources)

    def extend(self, other: Report) -> None:
        """Append the entries and counts of `other`."""
        for name, value in vars(other).items():
            total = getattr(self, name)
            total += value
            setattr(self, name, total)
