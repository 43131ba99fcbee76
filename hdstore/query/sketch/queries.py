"""The entry points of `Store.sketch` and `Store.compare`, which choose between relations and path roles."""

from __future__ import annotations

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.errors import ArgumentError, check_count, check_type
from hdstore.query.sketch.headwords import COMBINATION_SEPARATOR, build_scope, find_occurrences
from hdstore.query.sketch.options import TableOptions
from hdstore.query.sketch.relations import build_sketch, compare_sketches, find_compared_occurrences
from hdstore.results.sketch import Comparison, Sketch


def sketch_word(
    corpus: Corpus,
    word: str,
    partner: str | None,
    tag: str | None,
    subcorpus: Subcorpus,
    options: TableOptions,
    *,
    examples: int,
    by: str | None,
    paths: bool,
    moves: int | None,
) -> Sketch:
    check_type("a word", word, str, "a string")
    check_type("partner", partner, str | None, "a string")
    if partner is not None and not partner.strip():
        raise ArgumentError(f"partner must be a word, not {partner!r}")
    check_count("examples", examples, 0, required=True)
    check_count("moves", moves)
    within = subcorpus.compile(corpus)
    if paths or moves:
        from hdstore.query.sketch.paths import build_path_scope, build_path_sketch

        if partner is not None or examples:
            raise ArgumentError("a sketch by path roles has neither a partner nor examples", "path_sketch_option")
        return build_path_sketch(corpus, build_path_scope(corpus, word, tag, within, moves), options, by)
    word = word if partner is None else f"{word}{COMBINATION_SEPARATOR}{partner}"
    return build_sketch(corpus, find_occurrences(corpus, word, tag, build_scope(corpus, within)), options, examples, by)


def compare_words(
    corpus: Corpus,
    a: str,
    b: str | None,
    tag: str | None,
    subcorpora: tuple[Subcorpus, Subcorpus],
    options: TableOptions,
    *,
    paths: bool,
    moves: int | None,
) -> Comparison:
    """The second subcorpus inherits what it omits from the first. Without it and `b`, it is the rest of the store."""
    first, second = subcorpora
    subcorpora = (
        first,
        Subcorpus(first.sources if second.sources is None else second.sources, second.conditions or first.conditions),
    )
    check_count("moves", moves)
    words = [a, a if b is None else b]
    ranges = [subcorpus.compile(corpus) for subcorpus in subcorpora]
    if b is None and second == Subcorpus():
        if ranges[0] is None:
            message = "a comparison needs a second word or a subcorpus"
            raise ArgumentError(message, "nothing_to_compare")
        ranges[1] = corpus.live_ranges.subtract(ranges[0])
    if paths or moves:
        from hdstore.query.sketch.paths import build_path_scope, compare_path_sketches

        scopes = [
            build_path_scope(corpus, word, tag, within, moves) for word, within in zip(words, ranges, strict=True)
        ]
        return compare_path_sketches(corpus, scopes, options)
    sides = find_compared_occurrences(corpus, words, tag, [build_scope(corpus, within) for within in ranges])
    return compare_sketches(corpus, sides, options)
