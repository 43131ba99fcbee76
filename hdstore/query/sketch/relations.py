"""Sketches and comparisons by grammatical relations."""

from __future__ import annotations

import itertools

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.query.evidence import load_lines
from hdstore.query.sketch.contrasts import Association, list_contrasts
from hdstore.query.sketch.examples import order_examples, score_examples
from hdstore.query.sketch.header import describe_headword
from hdstore.query.sketch.headwords import Occurrences, Scope, find_occurrences
from hdstore.query.sketch.links import Pairs, find_case_markers
from hdstore.query.sketch.options import TableOptions
from hdstore.query.sketch.phrases import find_phrases
from hdstore.query.sketch.profile import Profile
from hdstore.query.sketch.table_order import select_roles
from hdstore.results.concordance import ConcordanceLine
from hdstore.results.sketch import Collocate, Comparison, ComparisonTable, Sketch, SketchTable

_PENALTY_PER_TOKEN_BETWEEN = 0.1  # a long link is harder to read, and more often a parser's error


def build_sketch(
    corpus: Corpus, occurrences: Occurrences, options: TableOptions, example_count: int, spread_key: str | None
) -> Sketch:
    profile = Profile(corpus, occurrences, options)
    rows_by_role = {role: profile.select_rows(role) for role in select_roles([profile])}
    rows = np.array(list(itertools.chain(*rows_by_role.values())), np.int64)
    indexes, groups = profile.collocates.locate_pairs(profile.lexemes, profile.pairs, rows)
    pairs = profile.pairs.select(indexes)
    phrases = find_phrases(corpus, _list_phrase_tokens(corpus, profile, pairs), groups)
    examples: list[tuple[ConcordanceLine, ...]] = [()] * len(rows)
    if example_count and len(rows):
        examples = _find_examples(corpus, occurrences.heads[pairs.occurrences], pairs.token_ids, groups, example_count)
    counts = profile.collocates.counts[rows].tolist()
    scores = profile.scores[rows].tolist()
    values = zip(profile.get_tags(rows), profile.get_words(rows), counts, scores, phrases, examples, strict=True)
    tables = []
    for role, role_rows in rows_by_role.items():
        total = profile.totals[role]
        title = profile.roles.format_title(profile.role_ids[role], occurrences.lemmas, occurrences.head_column)
        collocates = [
            Collocate(role, role, tag, word, count, score, phrase, total, lines)
            for tag, word, count, score, phrase, lines in itertools.islice(values, len(role_rows))
        ]
        tables.append(SketchTable(role, title, total, collocates))
    columns = [name for name in Collocate._fields if example_count or name != "examples"]
    return Sketch(describe_headword(corpus, occurrences, spread_key), tables, columns)


def find_compared_occurrences(
    corpus: Corpus, words: list[str], tag: str | None, scopes: list[Scope]
) -> list[Occurrences]:
    """Without `tag`, prefer the shared part of speech whose lesser frequency is greatest."""
    sides = [find_occurrences(corpus, word, tag, scope) for word, scope in zip(words, scopes, strict=True)]
    if sides[0].tag != sides[1].tag:
        first, second = (
            {item.tag: item.count for item in side.alternatives if item.lemma == side.word}
            | {side.tag or "": len(side.members)}
            for side in sides
        )
        if shared := sorted(first.keys() & second.keys()):
            tag = max(shared, key=lambda name: min(first[name], second[name]))
            return [find_occurrences(corpus, side.word, tag, side.scope) for side in sides]
    return sides


def compare_sketches(corpus: Corpus, sides: list[Occurrences], options: TableOptions) -> Comparison:
    first, second = profiles = [Profile(corpus, occurrences, options) for occurrences in sides]
    tables = []
    for role in select_roles(profiles):
        min_count = max(profile.get_min_visible_count(role) for profile in profiles)
        if rows := list_contrasts(
            role, role, [_list_associations(item, role) for item in profiles], options, min_count
        ):
            tables.append(ComparisonTable(role, first.totals.get(role, 0), second.totals.get(role, 0), rows))
    return Comparison(describe_headword(corpus, sides[0], None), describe_headword(corpus, sides[1], None), tables)


def _list_phrase_tokens(corpus: Corpus, profile: Profile, pairs: Pairs) -> np.ndarray:
    """Return a row of token ids for each pair: the headword's words, the collocate, and the role's preposition."""
    occurrences = profile.occurrences
    roles = profile.roles
    members = occurrences.members[pairs.occurrences]
    prepositions = pairs.token_ids.copy()
    slots, role_ids = np.divmod(pairs.role_ids, len(roles.roles))
    indexes = np.flatnonzero(roles.has_preposition[role_ids])
    own_ids = members[indexes, np.where(slots[indexes], slots[indexes] - 1, occurrences.head_column)]
    objects = np.where(roles.is_from_governor[role_ids[indexes]], pairs.token_ids[indexes], own_ids)
    prepositions[indexes] = find_case_markers(corpus, objects)
    return np.column_stack([members, pairs.token_ids, prepositions])


def _list_associations(profile: Profile, role: str) -> dict[str, Association]:
    rows = profile.get_rows(role)
    columns = (column[rows].tolist() for column in (profile.collocates.counts, profile.scores, profile.is_demoted))
    return dict(zip(profile.get_words(rows), map(Association, profile.get_tags(rows), *columns), strict=True))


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
