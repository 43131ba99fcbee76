"""Marked text: a sentence split at its keyword and its other marked tokens, for the terminal and the site."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hdstore.results.concordance import ConcordanceLine, StoredSentence
from hdstore.results.matches import Match
from hdstore.sentence import Sentence


class Segment(NamedTuple):
    """A part of a sentence's text: a token, or the text between tokens."""

    text: str
    position: int | None = None
    mark: str | None = None  # the label of a marked token, which may be empty


class MarkedSentence(NamedTuple):
    sentence: StoredSentence
    marks: dict[int, str]  # a label, possibly empty, for each marked token position
    keyword_positions: range  # the tokens that a concordance aligns

    def split_at_keyword(self) -> tuple[list[Segment], list[Segment], list[Segment]]:
        """Return the segments before, of and after the keyword."""
        segments = split_text(self.sentence, self.marks)
        spans = self.sentence.spans
        keyword_spans = {spans[position] for position in self.keyword_positions}
        indexes = [
            index
            for index, segment in enumerate(segments)
            if segment.position is not None and spans[segment.position] in keyword_spans
        ]
        if not indexes:
            return [], [], segments
        return segments[: indexes[0]], segments[indexes[0] : indexes[-1] + 1], segments[indexes[-1] + 1 :]


def mark_row(row: Match | StoredSentence) -> MarkedSentence:
    """Mark the nodes of a match, or the keyword and partner of a concordance line."""
    if isinstance(row, Match):
        marks: dict[int, str] = {}
        for name, position in row.nodes.items():
            if position is not None:
                marks[position] = _join_labels(marks.get(position), name)
        keyword_positions = range(0) if row.position is None else range(row.position, row.position + 1)
        return MarkedSentence(row.sentence, marks, keyword_positions)
    if not isinstance(row, ConcordanceLine):
        return MarkedSentence(row, {}, range(0))
    keyword_positions = range(row.position, row.position + row.token_count)
    positions = [*keyword_positions, *([] if row.partner_position is None else [row.partner_position])]
    return MarkedSentence(row, dict.fromkeys(positions, ""), keyword_positions)


def split_text(sentence: Sentence, marks: Mapping[int, str], every_token: bool = False) -> list[Segment]:
    """Split the text at the tokens that have `marks`, or at every token.

    The words of a multiword token share one segment, which has all their labels and the first marked position.
    """
    text = sentence.text
    spans = sentence.spans
    positions = range(len(spans)) if every_token else marks
    segments: list[Segment] = []
    offset = 0
    for position in sorted(positions, key=lambda position: (spans[position], position not in marks, position)):
        start, stop = spans[position]
        if start >= offset:
            segments += [Segment(text[offset:start]), Segment(text[start:stop], position, marks.get(position))]
            offset = stop
        elif position in marks:
            segments[-1] = segments[-1]._replace(mark=_join_labels(segments[-1].mark, marks[position]))
    return [segment for segment in [*segments, Segment(text[offset:])] if segment.text]


def _join_labels(first: str | None, second: str) -> str:
    return ",".join(filter(None, [first, second]))
