"""The paths of the memory vectors as the roles of a sketch. A table is a path code with the collocates' tag."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_lexeme_table, resolve_spelling
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.contexts import PairScope, decode_path_role, find_pair_term, find_scope_tokens, iter_pair_batches
from hdstore.query.sketch.headwords import Occurrences
from hdstore.query.sketch.profile import CollocatePairs, Profile, RoleSet, SketchOptions, make_unknown_role_error
from hdstore.sentence import TreePath, is_path_code

_MAX_MOVES = {"dependency": 2, "constituency": 5, "linear": 2}  # phrase nodes add about 3 moves to the same link
_STRENGTH_ROW_COUNT = 10
_SINGLE_PAIR_WEIGHT = 0.25
_SKETCH_TABLE_COUNT = 12
_COMPARISON_TABLE_COUNT = 8


class PathRoles(RoleSet):
    """The headword and the collocates are forms or, under the setting `lemmas`, lemmas."""

    tag_attribute = "tag"

    def __init__(self, corpus: Corpus, word: str, within: TokenRanges | None, options: SketchOptions) -> None:
        term, choices = find_pair_term(corpus, word, corpus.settings.lemmas, options.exact, options.tag, within)
        max_moves = options.moves or max(_MAX_MOVES[scheme] for scheme in corpus.catalog.schemes)
        self._corpus = corpus
        self._scope = PairScope(term, options.tag, None, within, max_moves)
        self._role_ids: dict[tuple[TreePath, str], int] = {}  # equal roles of the two schemes share an id
        self._roles: list[tuple[TreePath, str]] = []
        self.word_attribute = term.attribute
        self.occurrences = Occurrences.from_tokens(
            term.text, options.tag, find_scope_tokens(corpus, self._scope), within
        )
        if choices:
            exact = resolve_spelling(corpus, term.text, options.tag, within=within).lexeme.lemma != term.text
            self.occurrences = self.occurrences._replace(exact=exact, alternatives=choices[0].alternatives)

    def iter_pairs(self) -> Iterator[CollocatePairs]:
        lexemes = get_lexeme_table(self._corpus)
        for batch in iter_pair_batches(self._corpus, self._scope):
            roles, role_indexes = np.unique(batch.get_roles(), return_inverse=True)
            role_ids = np.array(list(map(self._assign_role_id, roles.tolist())), np.int64)[role_indexes]
            rows = batch.get_token_ids(np.arange(len(role_ids)))
            type_ids = batch.table.records["type"][batch.partners].astype(np.int64)
            pairs = CollocatePairs(np.searchsorted(self.occurrences.heads, rows[:, 0]), rows[:, 1], type_ids, role_ids)
            yield pairs.select(lexemes.is_word(self.word_attribute, type_ids))

    def get_key(self, role_id: int) -> str:
        path, tag = self._roles[role_id]
        return f"{path.code} {tag}"

    def describe_role(self, role_id: int) -> tuple[str, str]:
        return self._roles[role_id][0].code, self.get_key(role_id)

    def select_tables(self, profiles: Sequence[Profile[PathRoles]]) -> list[str]:
        """Put short paths with strong collocates first; in a comparison, those that both headwords have."""
        options = profiles[0].options
        paths = {
            key: profile.roles._roles[role_id][0] for profile in profiles for key, role_id in profile.role_ids.items()
        }
        for name in options.role_names:
            if not is_path_code(name) and not any(name == path.relation for path in paths.values()):
                raise make_unknown_role_error(
                    name, sorted({path.code for path in paths.values()}, key=lambda code: (len(code), code))
                )

        def get_sort_key(key: str) -> tuple[bool, float, str]:
            strengths = [_measure_strength(profile, key) for profile in profiles]
            return not all(strengths), -(sum(strengths) + 2 * min(strengths)) / paths[key].moves ** 2, key

        keys = [
            key
            for key, path in paths.items()
            if (not options.role_names or path.code in options.role_names or path.relation in options.role_names)
            and any(profile.has_visible_rows(key) for profile in profiles)
        ]
        default_count = _SKETCH_TABLE_COUNT if len(profiles) == 1 else _COMPARISON_TABLE_COUNT
        return sorted(keys, key=get_sort_key)[: options.get_role_limit(default_count)]

    def _assign_role_id(self, role: int) -> int:
        tag, path, _ = decode_path_role(self._corpus, role)
        if (path, tag) not in self._role_ids:
            self._role_ids[path, tag] = len(self._roles)
            self._roles.append((path, tag))
        return self._role_ids[path, tag]


def _measure_strength(profile: Profile[PathRoles], key: str) -> float:
    """Sum 2 ** logDice over a table's top rows, with less weight for a count of 1."""
    rows = profile.get_rows(key)
    counts = profile.collocates.counts[rows]
    top = np.lexsort((-counts, -profile.scores[rows]))[:_STRENGTH_ROW_COUNT]
    return float((2 ** profile.scores[rows[top]] * np.where(counts[top] > 1, 1, _SINGLE_PAIR_WEIGHT)).sum())
