"""Sketches and comparisons by the path roles of the memory vectors."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.contexts import PairScope, count_contexts, decode_role, find_scope_tokens
from hdstore.query.evidence import find_path_examples
from hdstore.query.lookup import Term, find_tag, find_word
from hdstore.query.roles import is_path_code, name_dependency_path, name_role
from hdstore.query.sketch.collocates import compute_log_dice
from hdstore.query.sketch.contrasts import Association, list_contrasts, make_contrast
from hdstore.query.sketch.header import describe_headword
from hdstore.query.sketch.headwords import Occurrences, build_scope
from hdstore.query.sketch.options import TableOptions, make_unknown_role_error
from hdstore.results.sketch import Comparison, ComparisonTable, Contrast, Headword, PathCollocate, Sketch, SketchTable

_MAX_PATH_LENGTHS = {"dependency": 2, "constituency": 5}  # phrase nodes add about 3 moves to the same link
_ROLE_NAME_SAMPLE_COUNT = 9
_STRENGTH_ROW_COUNT = 10
_SKETCH_ROLE_COUNT = 12
_COMPARISON_ROLE_COUNT = 8

PathTable = dict[str, Association]  # by collocate, in descending order of logDice
PathProfile = dict[int, PathTable]  # by role


def build_path_scope(
    corpus: Corpus, word: str, tag: str | None, within: TokenRanges | None, max_path_length: int | None
) -> PairScope:
    tag_id = None if tag is None else find_tag(corpus, tag)
    return PairScope(find_word(corpus, word), tag_id, None, within, max_path_length or _get_max_path_length(corpus))


def build_path_sketch(corpus: Corpus, scope: PairScope, options: TableOptions, spread_key: str | None) -> Sketch:
    profile = _build_profile(corpus, scope)
    roles = sorted(profile, key=lambda role: _get_sort_key(corpus, role, _compute_strength(profile[role])))
    roles = _filter_roles(corpus, roles, [profile], options)[: options.get_role_limit(_SKETCH_ROLE_COUNT)]
    tables = []
    for role, (name, code) in _name_roles(corpus, scope, roles).items():
        rows = [
            PathCollocate(name, code, item.tag, word, item.pair_count, item.log_dice)
            for word, item in profile[role].items()
            if item.pair_count >= (options.min_count or 1)
        ]
        if options.sort == "count":
            rows.sort(key=lambda row: -row.count)
        tables.append(SketchTable(name, name, _count_pairs(profile[role]), rows[: options.row_count]))
    return Sketch(_describe_word(corpus, scope, spread_key), tables, PathCollocate._fields)


def compare_path_sketches(corpus: Corpus, scopes: list[PairScope], options: TableOptions) -> Comparison:
    first, second = profiles = [_build_profile(corpus, scope) for scope in scopes]

    def get_comparison_key(role: int) -> tuple[bool, tuple[float, str, str]]:
        strengths = [_compute_strength(profile.get(role, {})) for profile in profiles]
        return role not in first or role not in second, _get_sort_key(corpus, role, sum(strengths) + 2 * min(strengths))

    roles = sorted(first.keys() | second.keys(), key=get_comparison_key)
    roles = _filter_roles(corpus, roles, profiles, options)[: options.get_role_limit(_COMPARISON_ROLE_COUNT)]
    names = _name_roles(corpus, scopes[0], [role for role in roles if role in first])
    names |= _name_roles(corpus, scopes[1], [role for role in roles if role not in first])
    tables = []
    for role in roles:
        a = first.get(role, {})
        b = second.get(role, {})
        rows = list_contrasts(*names[role], [a, b], options, options.min_count or 1)
        tables.append(ComparisonTable(names[role][0], _count_pairs(a), _count_pairs(b), rows))
    return Comparison(_describe_word(corpus, scopes[0], None), _describe_word(corpus, scopes[1], None), tables)


def find_shared_contexts(corpus: Corpus, word: Term, others: list[Term], count: int) -> list[list[Contrast]]:
    """For each of `others`, return the `count` contexts whose lesser logDice, with it and with `word`, is greatest."""
    scope = PairScope(word, max_path_length=_get_max_path_length(corpus))
    first = _build_profile(corpus, scope)
    results = []
    for other in others:
        second = _build_profile(corpus, replace(scope, word=other))
        shared = [
            (-min(a.log_dice, b.log_dice), text, _get_sort_key(corpus, role, 0), role, a, b)
            for role in first.keys() & second.keys()
            for text, a in first[role].items()
            if (b := second[role].get(text))
        ]
        results.append([(role, text, a, b) for _, text, _, role, a, b in heapq.nsmallest(count, shared)])
    names = _name_roles(corpus, scope, sorted({row[0] for rows in results for row in rows}))
    return [[make_contrast(*names[role], "both", text, a, b) for role, text, a, b in rows] for rows in results]


def _get_max_path_length(corpus: Corpus) -> int:
    return max(_MAX_PATH_LENGTHS[scheme] for scheme in corpus.catalog.schemes)


def _describe_word(corpus: Corpus, scope: PairScope, spread_key: str | None) -> Headword:
    tag = None if scope.tag_id is None else corpus.get_strings("tag")[scope.tag_id]
    members = find_scope_tokens(corpus, scope)[:, None]
    text = scope.word.text
    occurrences = Occurrences(text, [text], tag, members, 0, [], build_scope(corpus, scope.within))
    return describe_headword(corpus, occurrences, spread_key)


def _build_profile(corpus: Corpus, scope: PairScope) -> PathProfile:
    """Collocates without a letter or a digit are omitted."""
    contexts = count_contexts(corpus, scope)
    frequencies = corpus.count_values(scope.word.attribute, scope.within)
    words = corpus.get_strings(scope.word.attribute).get_texts(contexts.words)
    scores = compute_log_dice(contexts.counts, frequencies[scope.word.id], frequencies[contexts.words])
    tags = {role: decode_role(corpus, role).tag for role in np.unique(contexts.roles).tolist()}
    profile: PathProfile = {}
    rows = zip((-scores).tolist(), words, contexts.roles.tolist(), contexts.counts.tolist(), strict=True)
    for negated_score, word, role, count in sorted(rows):
        if any(map(str.isalnum, word)):
            profile.setdefault(role, {})[word] = Association(tags[role], count, -negated_score)
    return profile


def _count_pairs(table: PathTable) -> int:
    return sum(item.pair_count for item in table.values())


def _compute_strength(table: PathTable) -> float:
    """Sum 2 ** logDice over the top rows, with a weight of 0.25 for a count of 1."""
    top_rows = itertools.islice(table.values(), _STRENGTH_ROW_COUNT)
    return sum(2**item.log_dice * (1 if item.pair_count > 1 else 0.25) for item in top_rows)


def _get_sort_key(corpus: Corpus, role: int, strength: float) -> tuple[float, str, str]:
    tag, path, _ = decode_role(corpus, role)
    return -strength / path.moves**2, path.code, tag


def _filter_roles(
    corpus: Corpus, roles: list[int], profiles: Sequence[PathProfile], options: TableOptions
) -> list[int]:
    """Keep the roles that have a row of `min_count` and, if names are given, such a path code or dependency name."""
    if options.role_names:
        paths = {role: decode_role(corpus, role).path for role in roles}
        aliases = {role: {path.code, name_dependency_path(path)} for role, path in paths.items()}
        for name in options.role_names:
            if not is_path_code(name) and not any(name in names for names in aliases.values()):
                raise make_unknown_role_error(name, list(dict.fromkeys(path.code for path in paths.values())))
        roles = [role for role in roles if aliases[role].intersection(options.role_names)]
    min_count = options.min_count or 1
    return [
        role
        for role in roles
        if any(item.pair_count >= min_count for profile in profiles for item in profile.get(role, {}).values())
    ]


def _name_roles(corpus: Corpus, scope: PairScope, roles: list[int]) -> dict[int, tuple[str, str]]:
    """Return each role's name and path code. Phrase labels vary, so the name is the most frequent in a sample."""
    paths = [decode_role(corpus, role).path for role in roles]
    if corpus.catalog.schemes == {"dependency"}:
        names = list(map(name_dependency_path, paths))
    else:
        samples = find_path_examples(corpus, scope, [(role, None) for role in roles], _ROLE_NAME_SAMPLE_COUNT)
        names = [
            Counter(name_role(line, line.position, line.partner_position or 0) for line in lines).most_common(1)[0][0]
            for lines in samples
        ]
    return {role: (name, path.code) for role, name, path in zip(roles, names, paths, strict=True)}
