"""Windows as the roles of a sketch: the tokens to the left and to the right of the headword, in its sentence."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_lexeme_table
from hdstore.corpus.links import get_role_table
from hdstore.corpus.relations import get_universal_tag
from hdstore.errors import ArgumentError
from hdstore.query.plain_text import DEFAULT_WINDOW, MAX_WINDOW
from hdstore.query.sketch.headwords import COMBINATION_SEPARATOR, Occurrences
from hdstore.query.sketch.profile import CollocatePairs, Collocates, Profile, RoleSet

_SIDES = ("left", "right")
_ROLE_NAME = re.compile(r"(left|right)(?: ([1-9][0-9]{0,8}))?")
_PAIRS_PER_BATCH = 1 << 18
_FUNCTION_TAGS = frozenset({"AUX", "CCONJ", "SCONJ"})
_MIN_FREQUENT_SHARE = 0.001  # of the tokens; about 100 lemmas of English have it
_MIN_FREQUENT_COUNT = 20
_MIN_LIFT = 5


class Window(NamedTuple):
    side: str  # one of `_SIDES`
    width: int  # in tokens

    @property
    def name(self) -> str:
        """The name has the width, so that it alone selects the pairs of a table."""
        return f"{self.side} {self.width}"

    @property
    def role_id(self) -> int:
        return self.width * len(_SIDES) + _SIDES.index(self.side)

    @classmethod
    def from_role_id(cls, role_id: int) -> Window:
        width, side_index = divmod(role_id, len(_SIDES))
        return cls(_SIDES[side_index], width)


def list_windows(width: int | None = None) -> list[Window]:
    return [Window(side, width or DEFAULT_WINDOW) for side in _SIDES]


def parse_window(corpus: Corpus, role: str, width: int | None = None) -> Window | None:
    """Return the window that `role` names, as in "left 2" or "left", unless a stored relation has that name."""
    match = _ROLE_NAME.fullmatch(role)
    if not match or (width is None and role in get_role_table(corpus).ids):
        return None
    window = Window(match[1], int(match[2] or width or DEFAULT_WINDOW))
    if window.width > MAX_WINDOW:
        raise ArgumentError(f"the width of the role {role!r} must be at most {MAX_WINDOW}")
    return window


class WindowRoles(RoleSet):
    """Windows start at the ends of a phrase, and at the head word of a combination. Punctuation takes a position."""

    word_attribute = "lemma_key"
    tag_attribute = "pos"

    def __init__(self, corpus: Corpus, occurrences: Occurrences, windows: Sequence[Window]) -> None:
        self.occurrences = occurrences
        self._corpus = corpus
        self._windows = list(dict.fromkeys(windows))

    def iter_pairs(self) -> Iterator[CollocatePairs]:
        occurrence_count = len(self.occurrences.members)
        for window in self._windows:
            batch_size = _PAIRS_PER_BATCH // window.width
            for start in range(0, occurrence_count, batch_size):
                yield self._find_pairs(window, np.arange(start, min(start + batch_size, occurrence_count)))

    def get_key(self, role_id: int) -> str:
        return Window.from_role_id(role_id).name

    def describe_role(self, role_id: int) -> tuple[str, str]:
        name = self.get_key(role_id)
        return name, name

    def select_tables(self, profiles: Sequence[Profile[WindowRoles]]) -> list[str]:
        names = [window.name for window in self._windows]
        visible = [name for name in names if any(profile.has_visible_rows(name) for profile in profiles)]
        return visible[: profiles[0].options.get_role_limit(len(names))]

    def find_function_words(self, collocates: Collocates, frequencies: np.ndarray) -> np.ndarray:
        """Plain text has no parts of speech, so these are the frequent words that a window has by little but chance.

        A row's lift is its count divided by the count that its word's frequency predicts. "on" after "depend" has a
        high one, and so remains.
        """
        corpus = self._corpus
        within = self.occurrences.within
        token_count = (corpus.live_ranges if within is None else within).token_count
        shares = frequencies / max(token_count, 1)
        widths = collocates.role_ids // len(_SIDES)
        expected_counts = shares * widths * len(self.occurrences.members)
        is_frequent = (shares >= _MIN_FREQUENT_SHARE) & (frequencies >= _MIN_FREQUENT_COUNT)
        tag_ids, tag_indexes = np.unique(collocates.tag_ids, return_inverse=True)
        tags = corpus.get_strings(self.tag_attribute).get_texts(tag_ids)
        has_function_tag = np.array([get_universal_tag(tag) in _FUNCTION_TAGS for tag in tags], bool)[tag_indexes]
        is_function_word: np.ndarray = is_frequent & (collocates.counts < _MIN_LIFT * expected_counts)
        return is_function_word | has_function_tag

    def _find_pairs(self, window: Window, rows: np.ndarray) -> CollocatePairs:
        corpus = self._corpus
        members = self.occurrences.members[rows]
        is_left = window.side == "left"
        if COMBINATION_SEPARATOR in self.occurrences.word:
            origins = members[:, self.occurrences.head_column]
        else:
            origins = members.min(axis=1) if is_left else members.max(axis=1)
        positions = corpus.get_column("position", origins)
        available_counts = positions if is_left else corpus.get_column("length", origins) - 1 - positions
        indexes, offsets = np.nonzero(np.arange(window.width) < available_counts[:, None])
        token_ids = origins[indexes] + (offsets + 1) * (-1 if is_left else 1)
        type_ids = corpus.get_column("type", token_ids).astype(np.int64)
        is_kept = get_lexeme_table(corpus).is_word(self.word_attribute, type_ids)
        if members.shape[1] > 1:
            is_kept &= (members[indexes] != token_ids[:, None]).all(axis=1)
        return CollocatePairs(rows[indexes], token_ids, type_ids, np.full(len(indexes), window.role_id)).select(is_kept)
