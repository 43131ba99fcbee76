"""Builds the tables of a sketch from one profile, and those of a comparison from two."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.arrays import rank_top
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.errors import ArgumentError
from hdstore.query.examples import order_examples, score_examples
from hdstore.query.lines import load_lines
from hdstore.query.plain_text import (
    check_path_scheme,
    check_role_scheme,
    check_tag_scheme,
    has_plain_text,
    is_plain_text,
)
from hdstore.query.sketch.header import describe_headword
from hdstore.query.sketch.headwords import COMBINATION_SEPARATOR, Occurrences, find_occurrences
from hdstore.query.sketch.phrases import find_phrases
from hdstore.query.sketch.profile import Profile, RoleSet, SketchOptions, make_unknown_role_error
from hdstore.query.sketch.relation_roles import RelationRoles
from hdstore.query.sketch.window_roles import Window, WindowRoles, list_windows, parse_window
from hdstore.results.concordance import ConcordanceLine
from hdstore.results.sketch import Collocate, Comparison, ComparisonTable, Contrast, Sketch, SketchTable
from hdstore.sentence import ABSENT, is_path_code

_PENALTY_PER_TOKEN_BETWEEN = 0.1  # a long link is harder to read, and more often a parser's error
_MIN_SCORE_DIFFERENCE = 2.0  # in logDice: four times as typical of one headword as of the other
_WEAK_ROW_PENALTY = 100  # more than the range of logDice
_ALL_ROWS = SketchOptions(None, False, None, None, (), 1, "score", False, None, None)


class _Association(NamedTuple):
    """A collocate's figures with one headword."""

    tag: str = ""
    pair_count: int = 0
    log_dice: float = -math.inf
    is_demoted: bool = False


def sketch_word(
    corpus: Corpus,
    word: str,
    partner: str | None,
    within: TokenRanges | None,
    options: SketchOptions,
    example_count: int,
    spread_key: str | None,
) -> Sketch:
    if partner is not None:
        if not partner.strip():
            raise ArgumentError(f"partner must be a word, not {partner!r}")
        if options.paths or options.moves:
            raise ArgumentError("a sketch by path roles takes no partner", "path_sketch_option")
        word = f"{word}{COMBINATION_SEPARATOR}{partner}"
    (roles,) = _make_role_sets(corpus, [word], [within], options)
    return _build_sketch(corpus, word, roles, options, example_count, spread_key)


def sketch_sense(
    corpus: Corpus,
    word: str,
    occurrences: Occurrences,
    options: SketchOptions,
    example_count: int,
    spread_key: str | None,
) -> Sketch:
    """Sketch some of the occurrences of `word`."""
    if options.paths or options.moves:
        raise ArgumentError("a sketch by path roles takes no sense", "path_sketch_option")
    (roles,) = _make_headword_role_sets(corpus, [occurrences], options)
    return _build_sketch(corpus, word, roles, options, example_count, spread_key)


def _build_sketch(
    corpus: Corpus, word: str, roles: RoleSet, options: SketchOptions, example_count: int, spread_key: str | None
) -> Sketch:
    tables = _build_tables(corpus, roles, options, example_count)
    columns = [name for name in Collocate._fields if example_count or name != "examples"]
    sketch = Sketch(describe_headword(corpus, roles.occurrences, spread_key), tables, columns)
    sketch.choices = [roles.occurrences.describe_choice(word)]
    return sketch


def _build_tables(corpus: Corpus, roles: RoleSet, options: SketchOptions, example_count: int) -> list[SketchTable]:
    profile = Profile(corpus, roles, options)
    rows_by_key = {key: profile.select_rows(key) for key in roles.select_tables([profile])}
    rows = np.array(list(itertools.chain(*rows_by_key.values())), np.int64)
    pairs, groups = profile.find_row_pairs(rows)
    phrases = find_phrases(corpus, roles.list_phrase_tokens(pairs), groups)
    examples: list[tuple[ConcordanceLine, ...]] = [()] * len(rows)
    if example_count and len(rows):
        head_ids = roles.occurrences.heads[pairs.occurrences]
        examples = _find_examples(corpus, head_ids, pairs.token_ids, groups, example_count)

    counts = profile.collocates.counts[rows].tolist()
    scores = profile.scores[rows].tolist()
    values = zip(profile.get_tags(rows), profile.get_words(rows), counts, scores, phrases, examples, strict=True)
    tables = []
    for key, table_rows in rows_by_key.items():
        name, title = roles.describe_role(profile.role_ids[key])
        total = profile.totals[key]
        collocates = [
            Collocate(name, tag, text, count, score, phrase, total, lines)
            for tag, text, count, score, phrase, lines in itertools.islice(values, len(table_rows))
        ]
        tables.append(SketchTable(name, title, total, collocates))
    return tables


def compare_words(
    corpus: Corpus, a: str, b: str | None, subcorpus_a: Subcorpus, subcorpus_b: Subcorpus, options: SketchOptions
) -> Comparison:
    """`subcorpus_b` inherits what it omits from `subcorpus_a`. Without it and `b`, it is the rest of the store."""
    within_a = subcorpus_a.compile(corpus)
    if b is not None or subcorpus_b != Subcorpus():
        sources = subcorpus_a.sources if subcorpus_b.sources is None else subcorpus_b.sources
        within_b = Subcorpus(sources, subcorpus_b.conditions or subcorpus_a.conditions).compile(corpus)
    elif within_a is None:
        raise ArgumentError("a comparison needs a second word or a subcorpus", "nothing_to_compare")
    else:
        within_b = corpus.live_ranges.subtract(within_a)
    words = [a, a if b is None else b]
    sides = _make_role_sets(corpus, words, [within_a, within_b], options)
    profiles = [Profile(corpus, roles, options) for roles in sides]
    tables = []
    for key in sides[0].select_tables(profiles):
        owner = next(profile for profile in profiles if key in profile.role_ids)
        name, _ = owner.roles.describe_role(owner.role_ids[key])
        if rows := _list_contrasts(name, key, profiles):
            total_a, total_b = (profile.totals.get(key, 0) for profile in profiles)
            tables.append(ComparisonTable(name, key, total_a, total_b, rows))
    headword_a, headword_b = (describe_headword(corpus, roles.occurrences, None) for roles in sides)
    comparison = Comparison(headword_a, headword_b, tables)
    comparison.choices = [roles.occurrences.describe_choice(word) for roles, word in zip(sides, words, strict=True)]
    return comparison


def find_shared_collocates(
    corpus: Corpus, own: Occurrences, others: Iterable[Occurrences], count: int
) -> list[list[Contrast]]:
    """Return, for each of `others`, the `count` collocates that it shares best with `own`.

    A collocate is as good as the lesser of its two logDice scores, and one that either has only once comes last.
    The roles are windows if either word occurs in plain text, and otherwise grammatical relations.
    """
    build_own_profile = functools.cache(functools.partial(_build_full_profile, corpus, own))
    results = []
    for other in others:
        uses_windows = _is_in_plain_text(corpus, own) or _is_in_plain_text(corpus, other)
        profile = _build_full_profile(corpus, other, uses_windows)
        results.append(_list_shared_rows(build_own_profile(uses_windows), profile, count))
    return results


def list_typical_collocates(corpus: Corpus, occurrences: Occurrences, count: int) -> list[Collocate]:
    """Return the `count` rows of the default sketch of `occurrences` with the greatest logDice, one for each word."""
    options = _ALL_ROWS._replace(row_count=count, role_count="auto")
    (roles,) = _make_headword_role_sets(corpus, [occurrences], options)
    rows = [row for table in _build_tables(corpus, roles, options, 0) for row in table.rows if row.count > 1]
    rows.sort(key=lambda row: (-row.log_dice, row.word))
    best_rows: dict[str, Collocate] = {}
    for row in rows:
        best_rows.setdefault(row.word, row)
    return list(best_rows.values())[:count]


def _build_full_profile(corpus: Corpus, occurrences: Occurrences, uses_windows: bool) -> Profile:
    roles = WindowRoles(corpus, occurrences, list_windows()) if uses_windows else RelationRoles(corpus, occurrences)
    return Profile(corpus, roles, _ALL_ROWS)


def _make_role_sets(
    corpus: Corpus, words: list[str], subcorpora: list[TokenRanges | None], options: SketchOptions
) -> list[RoleSet]:
    """Return the roles of the one headword of a sketch, or of the two of a comparison."""
    for within in subcorpora:
        check_tag_scheme(corpus, options.tag, within)
    if options.paths or options.moves:
        from hdstore.query.sketch.path_roles import PathRoles

        if options.window is not None:
            raise ArgumentError("window is mutually exclusive with paths and moves")
        for name in options.role_names:
            if is_path_code(name):
                check_path_scheme(corpus, name, subcorpora[0])
            else:
                check_role_scheme(corpus, name, subcorpora[0])
        return [PathRoles(corpus, word, within, options) for word, within in zip(words, subcorpora, strict=True)]
    sides = [find_occurrences(corpus, words[0], options.tag, options.exact, subcorpora[0])]
    if len(words) > 1:
        is_same_word = words[0] == words[1]
        word = sides[0].exact_word if is_same_word else words[1]
        sides.append(find_occurrences(corpus, word, options.tag, options.exact or is_same_word, subcorpora[1]))
        spans_schemes = has_plain_text(corpus) and None in (sides[0].tag, sides[1].tag)
        if sides[0].tag != sides[1].tag and not spans_schemes and (tag := _find_shared_tag(*sides)):
            sides = [find_occurrences(corpus, side.exact_word, tag, True, side.within) for side in sides]
    return _make_headword_role_sets(corpus, sides, options)


def _make_headword_role_sets(corpus: Corpus, sides: list[Occurrences], options: SketchOptions) -> list[RoleSet]:
    if windows := _select_windows(corpus, sides, options):
        return [WindowRoles(corpus, occurrences, windows) for occurrences in sides]
    for occurrences in sides:
        if options.role_names:
            check_role_scheme(corpus, options.role_names[0], occurrences.within)
    return [RelationRoles(corpus, occurrences, options.role_names) for occurrences in sides]


def _select_windows(corpus: Corpus, sides: list[Occurrences], options: SketchOptions) -> list[Window]:
    """Return the requested windows, or the default ones if a headword is in plain text. Relations get no windows."""
    if distance := next((name for name in options.role_names if is_path_code(name) and name[0] in "+-"), None):
        raise ArgumentError(f"the role {distance!r} is a path code, which requires paths; a window is 'right 1'")
    if not options.role_names:
        uses_windows = options.window is not None or any(_is_in_plain_text(corpus, side) for side in sides)
        return list_windows(options.window) if uses_windows else []
    windows = {name: parse_window(corpus, name, options.window) for name in options.role_names}
    other_names = [name for name, window in windows.items() if window is None]
    if options.window is None and len(other_names) == len(windows):
        return []
    if other_names:
        raise make_unknown_role_error(other_names[0], [window.name for window in list_windows(options.window)])
    return [window for window in windows.values() if window]


def _is_in_plain_text(corpus: Corpus, occurrences: Occurrences) -> bool:
    """A headword without occurrences counts as plain text if the store has some, so that its result is no error."""
    if not has_plain_text(corpus):
        return False
    return not len(occurrences.heads) or bool(is_plain_text(corpus, corpus.get_column("type", occurrences.heads)).any())


def _find_shared_tag(a: Occurrences, b: Occurrences) -> str | None:
    """Return the part of speech of both lemmas whose lesser frequency is greatest."""
    counts_a, counts_b = (
        {item.tag: item.count for item in side.alternatives if item.lemma == side.exact_word}
        | {side.tag or ABSENT: len(side.members)}
        for side in (a, b)
    )
    shared_tags = sorted(counts_a.keys() & counts_b.keys())
    return max(shared_tags, key=lambda tag: min(counts_a[tag], counts_b[tag]), default=None)


def _list_contrasts(name: str, key: str, profiles: Sequence[Profile]) -> list[Contrast]:
    """Return up to `row_count` rows for each side of one table. A row must be visible with either headword."""
    options = profiles[0].options
    min_count = max(profile.get_min_visible_count(key) for profile in profiles)
    tables = [_map_associations(profile, profile.get_rows(key)) for profile in profiles]
    sides: dict[str, list[tuple[bool, float, str, _Association, _Association]]] = {"both": [], "a": [], "b": []}
    for word in {word for table in tables for word, item in table.items() if item.pair_count >= min_count}:
        a, b = (table.get(word, _Association()) for table in tables)
        side = "a" if a.log_dice > b.log_dice else "b"
        if abs(a.log_dice - b.log_dice) < _MIN_SCORE_DIFFERENCE:
            side = "both"
        values = [item.pair_count if options.sort == "count" else item.log_dice for item in (a, b)]
        value = min(values) if side == "both" else values[side == "b"]
        sides[side].append((a.is_demoted or b.is_demoted, -value, word, a, b))
    return [
        _make_contrast(name, side, word, a, b)
        for side, rows in sides.items()
        for _, _, word, a, b in sorted(rows)[: options.row_count]
    ]


def _list_shared_rows(a: Profile, b: Profile, count: int) -> list[Contrast]:
    keys_a, keys_b = (profile.collocates.role_ids << 32 | profile.collocates.word_ids for profile in (a, b))
    _, rows_a, rows_b = np.intersect1d(keys_a, keys_b, assume_unique=True, return_indices=True)
    is_weak = (np.minimum(a.collocates.counts[rows_a], b.collocates.counts[rows_b]) == 1) | a.is_demoted[rows_a]
    scores = np.minimum(a.scores[rows_a], b.scores[rows_b]) - _WEAK_ROW_PENALTY * is_weak
    contrasts = []
    for index in rank_top(scores, count, lambda indexes: a.get_words(rows_a[indexes])).tolist():
        ((word, item_a),) = _map_associations(a, rows_a[[index]]).items()
        item_b = _map_associations(b, rows_b[[index]])[word]
        name = a.roles.get_key(int(a.collocates.role_ids[rows_a[index]]))
        contrasts.append(_make_contrast(name, "both", word, item_a, item_b))
    return contrasts


def _map_associations(profile: Profile, rows: np.ndarray) -> dict[str, _Association]:
    columns = (column[rows].tolist() for column in (profile.collocates.counts, profile.scores, profile.is_demoted))
    return dict(zip(profile.get_words(rows), map(_Association, profile.get_tags(rows), *columns), strict=True))


def _make_contrast(role: str, side: str, word: str, a: _Association, b: _Association) -> Contrast:
    tag = b.tag if b.pair_count > a.pair_count else a.tag
    log_dice_a, log_dice_b = (item.log_dice if item.pair_count else None for item in (a, b))
    return Contrast(role, tag, side, word, a.pair_count, b.pair_count, log_dice_a, log_dice_b)


def _find_examples(
    corpus: Corpus, token_ids: np.ndarray, partner_ids: np.ndarray, groups: np.ndarray, count: int
) -> list[tuple[ConcordanceLine, ...]]:
    """Return up to `count` distinct sentences for each group of pairs."""
    penalties, hashes = score_examples(corpus, token_ids)
    penalties += _PENALTY_PER_TOKEN_BETWEEN * np.abs(token_ids - partner_ids)
    selections = []
    for indexes in np.split(np.lexsort((partner_ids, token_ids, groups)), np.cumsum(np.bincount(groups))[:-1]):
        distinct, _ = order_examples(corpus, token_ids[indexes], penalties[indexes], hashes[indexes], count)
        selections.append(indexes[distinct[:count]])
    selected = np.concatenate(selections)
    lines = iter(load_lines(corpus, token_ids[selected], partner_ids[selected]))
    return [tuple(itertools.islice(lines, len(indexes))) for indexes in selections]
