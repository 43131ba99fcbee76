"""The direction, width and short forms of corpus text."""

from __future__ import annotations

import re
import unicodedata

_DIRECTION_SAMPLE_LENGTH = 300


def get_base_name(source: str) -> str:
    return re.split(r"[/\\]", source.rstrip("/\\"))[-1]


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


def _estimate_character_width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW@%":
        return 1
    return 0.38 if character in "fijlrtI.,:;'!|() " else 0.75 if character.isupper() else 0.6
