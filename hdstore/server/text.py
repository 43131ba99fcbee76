"""Direction, width and marked spans of corpus text."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from hdstore.results.concordance import ConcordanceLine, StoredSentence
from hdstore.results.matches import Match
from hdstore.sentence import Sentence

_DIRECTION_SAMPLE_LENGTH = 300


class Segment(NamedTuple):
    """A part of a sentence's text: a token, or the text between tokens."""

    text: str
    position: int | None = None
    mark: str | None = None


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
        start, stop = (indexes[0], indexes[-1] + 1) if indexes else (0, 0)
        return segments[:start], segments[start:stop], segments[stop:]


def mark_row(row: Match | StoredSentence) -> MarkedSentence:
    """Mark the nodes of a match, or the keyword and partner of a concordance line."""
    if isinstance(row, Match):
        marks = {position: name for name, position in row.nodes.items() if position is not None}
        keyword_positions = range(0) if row.position is None else range(row.position, row.position + 1)
        return MarkedSentence(row.sentence, marks, keyword_positions)
    if not isinstance(row, ConcordanceLine):
        return MarkedSentence(row, {}, range(0))
    keyword_positions = range(row.position, row.position + row.token_count)
    positions = [*keyword_positions, *([] if row.partner_position is None else [row.partner_position])]
    return MarkedSentence(row, dict.fromkeys(positions, ""), keyword_positions)


def get_base_name(source: str) -> str:
    return re.split(r"[/\\]", source.rstrip("/\\"))[-1]


def shorten_source_names(sources: list[str]) -> list[str]:
    """Return the base names, without the words at their start that all of them share."""
    names = list(map(get_base_name, sources))
    prefix = os.path.commonprefix([name[:-1] for name in names]) if len(names) > 1 else ""
    return [name[max(prefix.rfind("_"), prefix.rfind("-")) + 1 :] for name in names]


def get_direction(text: str) -> str:
    """Return "rtl" or "ltr" by the majority of letters; `dir=auto` would follow a leading name in Latin script."""
    if text.isascii():
        return "ltr"
    classes = list(map(unicodedata.bidirectional, text[:_DIRECTION_SAMPLE_LENGTH]))
    return "rtl" if classes.count("R") + classes.count("AL") > classes.count("L") else "ltr"


def estimate_width(text: str, font_size: float) -> float:
    """Return an estimate of the rendered width in pixels, which is high for most fonts."""
    return font_size * sum(map(_estimate_character_width, text))


def shorten_text(text: str, max_length: int = 30) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def split_text(sentence: Sentence, marks: Mapping[int, str], every_token: bool = False) -> list[Segment]:
    """Split the text at the tokens that have `marks`, or at every token.

    The words of a multiword token share one segment, which has the position of the first marked word, if any.
    """
    text = sentence.text
    spans = sentence.spans
    segments = []
    offset = 0
    positions = range(len(spans)) if every_token else marks
    for position in sorted(positions, key=lambda position: (spans[position], position not in marks)):
        start, stop = spans[position]
        if start >= offset:
            segments += [Segment(text[offset:start]), Segment(text[start:stop], position, marks.get(position))]
            offset = stop
    return [segment for segment in [*segments, Segment(text[offset:])] if segment.text]


def _estimate_character_width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW@%":
        return 1
    return 0.38 if character in "fijlrtI.,:;'!|() " else 0.75 if character.isupper() else 0.6
