"""`Profile`: all collocates of one headword, from which a sketch or a comparison selects its rows."""

from __future__ import annotations

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.query.sketch.collocates import count_collocates, score_collocates
from hdstore.query.sketch.headwords import Occurrences
from hdstore.query.sketch.lexemes import get_lexeme_table
from hdstore.query.sketch.links import find_pairs
from hdstore.query.sketch.options import TableOptions
from hdstore.query.sketch.roles import Role, get_role_table

_DEMOTED_TAGS = frozenset({"PRON", "DET", "NUM", "SYM", "X", "PUNCT"})
_MAX_DEMOTED_ROW_COUNT = 2  # in a table that hides other words
_REPEATED_ROWS_PER_TABLE, _REPEATED_ROWS_PER_SKETCH = 4, 24  # either is enough to hide the rows with a count of 1


class Profile:
    """A row is an index into `collocates`, `scores` and `is_demoted`. Tables are keyed by role name."""

    def __init__(self, corpus: Corpus, occurrences: Occurrences, options: TableOptions) -> None:
        self.occurrences = occurrences
        self.options = options
        self.frequency = len(occurrences.members)
        self.lexemes = get_lexeme_table(corpus)
        self.roles = get_role_table(corpus)
        requested_ids = [id for id in map(self.find_role_id, options.role_names) if id is not None]
        self.pairs = find_pairs(corpus, occurrences, requested_ids or None)
        self.collocates = count_collocates(self.lexemes, self.pairs)
        self.scores = score_collocates(corpus, occurrences, self.collocates)
        self.is_demoted = self.lexemes.has_tag(_DEMOTED_TAGS, self.collocates.tag_indexes)
        role_ids, starts = np.unique(self.collocates.role_ids, return_index=True)
        names = [self.roles.format_name(id, occurrences.lemmas) for id in role_ids.tolist()]
        self.role_ids = dict(zip(names, role_ids.tolist(), strict=True))
        self._rows = dict(zip(names, np.split(np.arange(len(self.scores)), starts[1:]), strict=False))
        counts = self.collocates.counts
        word_counts = np.where(self.is_demoted, 0, self.collocates.counts)

        def reduce_by_role(function: np.ufunc, values: np.ndarray) -> dict[str, int]:
            return dict(zip(names, function.reduceat(values, starts, dtype=np.int64).tolist(), strict=True))

        self.totals = reduce_by_role(np.add, counts)
        self._word_totals = reduce_by_role(np.add, word_counts)
        self._max_counts = reduce_by_role(np.maximum, counts)
        self._repeated_counts = reduce_by_role(np.add, word_counts > 1)
        self._max_word_counts = reduce_by_role(np.maximum, word_counts)
        self._has_many_repeated = sum(self._repeated_counts.values()) >= _REPEATED_ROWS_PER_SKETCH

    def find_role_id(self, text: str) -> int | None:
        return self.roles.find_role_id(text, self.occurrences.lemmas, self.occurrences.head_column)

    def get_role(self, role: str) -> Role:
        return self.roles.get_role(self.role_ids[role])

    def get_rows(self, role: str) -> np.ndarray:
        return self._rows.get(role, np.zeros(0, np.int64))

    def get_min_count(self, role: str) -> int:
        """Return `min_count` if it is given, and otherwise 2 if enough collocates occur more than once."""
        if self.options.min_count is not None:
            return self.options.min_count
        has_enough = self._repeated_counts.get(role, 0) >= _REPEATED_ROWS_PER_TABLE
        has_enough |= self._has_many_repeated and not self.options.role_names
        return 2 if has_enough else 1

    def get_min_visible_count(self, role: str) -> int:
        """A request for all rows also gets those that are hidden by default."""
        return self.options.min_count or 1 if self.options.row_count is None else self.get_min_count(role)

    def measure_share(self, role: str) -> float:
        """Return a role's pairs per occurrence of the headword; 0 if it has no visible row that is not demoted."""
        has_visible_word = self._max_word_counts.get(role, 0) >= max(self.get_min_count(role), 1)
        return self._word_totals[role] / self.frequency if has_visible_word else 0

    def has_visible_rows(self, role: str) -> bool:
        return self._max_counts.get(role, 0) >= max(self.get_min_visible_count(role), 1)

    def select_rows(self, role: str) -> list[int]:
        """Return the rows of a table: words, then pronouns and numbers. Ties are in alphabetical order.

        The logDice of a single pair is unreliable, so such rows follow the others unless `min_count` is given.
        """
        rows = self.get_rows(role)
        row_count = self.options.row_count
        is_visible = self.collocates.counts[rows] >= self.get_min_visible_count(role)
        hides_words = self.options.min_count is None and (~is_visible & ~self.is_demoted[rows]).any()
        words, others = (rows[is_visible & (self.is_demoted[rows] == flag)] for flag in (False, True))
        other_count = _MAX_DEMOTED_ROW_COUNT if hides_words else row_count
        return (self._sort_rows(words, row_count) + self._sort_rows(others, other_count))[:row_count]

    def get_words(self, rows: np.ndarray) -> list[str]:
        return self.lexemes.spellings.get_texts(self.collocates.lemma_ids[rows])

    def get_tags(self, rows: np.ndarray) -> list[str]:
        return [self.lexemes.tags[index] for index in self.collocates.tag_indexes[rows].tolist()]

    def _sort_rows(self, rows: np.ndarray, row_count: int | None) -> list[int]:
        tiers = (self.collocates.counts[rows] == 1) & (self.options.min_count is None)
        keys = -(self.collocates.counts if self.options.sort == "count" else self.scores)[rows].astype(float)
        if row_count is not None and len(rows) > row_count:
            last = np.lexsort((keys, tiers))[row_count - 1]
            is_kept = (tiers < tiers[last]) | ((tiers == tiers[last]) & (keys <= keys[last]))
            rows = rows[is_kept]
            tiers = tiers[is_kept]
            keys = keys[is_kept]
        columns = tiers.tolist(), keys.tolist(), (-self.scores[rows]).tolist(), self.get_words(rows), rows.tolist()
        return [item[-1] for item in sorted(zip(*columns, strict=True))[:row_count]]
