"""Grew requests beside hand-written loops over udapi nodes, and the cost of concordances and word lists."""

import gc
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import hdstore
from benchmarks.bench import (
    COMPARISON_COLUMNS,
    Bench,
    format_comparison,
    format_duration,
    print_table,
    run_command,
    time_call,
)
from hdstore.query.pattern import parser

_PAGE_ROWS = 40
_REPEATS = 15  # of a call that takes milliseconds


def _count_rare_lemma(nodes: Sequence[Any]) -> int:
    return sum(1 for node in nodes if node.lemma == "harness" for child in node.children if child.deprel == "dobj")


def _count_noun_objects(nodes: Sequence[Any]) -> int:
    return sum(1 for node in nodes if node.deprel == "dobj" and node.upos == "NOUN" and node.parent.upos == "VERB")


def _count_objects_without_subject(nodes: Sequence[Any]) -> int:
    verbs = (node.parent for node in nodes if node.deprel == "dobj" and node.parent.upos == "VERB")
    return sum(1 for verb in verbs if not any(child.deprel == "nsubj" for child in verb.children))


def _count_adjectives(nodes: Sequence[Any]) -> int:
    matches = re.compile("un.*able").fullmatch
    return sum(1 for node in nodes if node.deprel == "amod" and matches(node.lemma))


def _count_transitive_clauses(nodes: Sequence[Any]) -> int:
    objects = (node for node in nodes if node.deprel == "dobj" and node.upos == "NOUN" and node.parent.upos == "VERB")
    return sum(
        1 for node in objects for child in node.parent.children if child.deprel == "nsubj" and child.upos == "NOUN"
    )


REQUESTS: dict[str, tuple[str, Callable[[Sequence[Any]], int]]] = {
    "a rare lemma": ('pattern { V [lemma="harness"]; V -[dobj]-> O }', _count_rare_lemma),
    "verb and object": ("pattern { V [upos=VERB]; O [upos=NOUN]; V -[dobj]-> O }", _count_noun_objects),
    "without a subject": (
        "pattern { V [upos=VERB]; V -[dobj]-> O } without { V -[nsubj]-> S }",
        _count_objects_without_subject,
    ),
    "a regular expression": ("pattern { A [lemma=/un.*able/]; N -[amod]-> A }", _count_adjectives),
    "subject, verb and object": (
        "pattern { V [upos=VERB]; S [upos=NOUN]; O [upos=NOUN]; V -[nsubj]-> S; V -[dobj]-> O }",
        _count_transitive_clauses,
    ),
}


def run_benchmark(bench: Bench) -> None:
    path = bench.get_store("mixed")
    with hdstore.open(path) as store:
        _compare_counts(bench, store)
        _compare_first_pages(bench, store)
    _measure_commands(bench, path)


def _time_request(method: Callable[..., object], request: str, **options: Any) -> float:
    """The time includes parsing the request."""
    parser.parse_text.cache_clear()
    return time_call(method, request, **options)


def _load_nodes(directory: Path, nodes: list[Any]) -> None:
    from udapi import Document

    for path in sorted(directory.glob("*.conllu")):
        nodes += Document(str(path)).nodes


def _compare_counts(bench: Bench, store: hdstore.Store) -> None:
    nodes: list[Any] = []
    gc.disable()  # the collector would rescan udapi's millions of objects, and slow both sides
    try:
        loading_seconds = time_call(_load_nodes, bench.get_corpus("mixed"), nodes)
        open_rows = []
        cold_rows = []
        for name, (request, count_by_loop) in REQUESTS.items():
            if (count := store.count_matches(request)) != (loop_count := count_by_loop(nodes)):
                raise SystemExit(f"{request}: hdstore counts {count}, and the udapi loop {loop_count}")
            (seconds,) = bench.measure_medians(partial(_time_request, store.count_matches, request), repeats=_REPEATS)
            (loop_seconds,) = bench.measure_medians(partial(time_call, count_by_loop, nodes))
            (cold_seconds,) = bench.measure_medians(partial(_time_command, "count", store.path, request))
            work = f"{name}, {count:,} matches"
            open_rows.append(format_comparison(work, seconds, "a loop over loaded udapi nodes", loop_seconds))
            cold_rows.append(
                format_comparison(work, cold_seconds, "udapi from the files", loading_seconds + loop_seconds)
            )
    finally:
        nodes.clear()
        gc.enable()
        gc.collect()
    print_table("Counting in mixed, with the store open", COMPARISON_COLUMNS, open_rows)
    print_table("Counting in mixed, from the command line", COMPARISON_COLUMNS, cold_rows)


def _compare_first_pages(bench: Bench, store: hdstore.Store) -> None:
    """The small store has the first tenth of the sentences, so both stores load the same matches."""
    with hdstore.create(bench.clear_path(), 64) as tenth:
        tenth.add(store.sentences(limit=store.info().sentences // 10))
        rows = []
        for name in ("verb and object", "without a subject", "subject, verb and object"):
            calls = (
                partial(_time_request, item.find_matches, REQUESTS[name][0], limit=_PAGE_ROWS)
                for item in (store, tenth)
            )
            whole, part = bench.measure_medians(*calls, repeats=_REPEATS)
            rows.append([name, format_duration(whole), format_duration(part), f"{whole / part:.2f}"])
    print_table(f"The first {_PAGE_ROWS} matches", ["Request", "mixed", "A tenth of it", "Ratio of times"], rows)


def _time_command(*arguments: object) -> float:
    return run_command(*arguments).seconds


def _measure_commands(bench: Bench, path: Path) -> None:
    commands = [["info"], ["words", "--limit", "20"], ["words", "wat*", "--limit", "20"]]
    times = bench.measure_medians(*(partial(_time_command, name, path, *rest) for name, *rest in commands))
    rows = [
        [f"`{' '.join(command)}`", format_duration(seconds), f"{seconds / times[0]:.2f}"]
        for command, seconds in zip(commands, times, strict=True)
    ]
    print_table("Word lists in mixed", ["Command", "Time", "Relative to `info`"], rows)
    costs = {
        "hdstore": run_command("sentences", path, "the"),
        "0.1.0": bench.run_baseline_command("sentences", bench.get_baseline_store("mixed"), "the"),
    }
    rows = [[name, format_duration(seconds), f"{peak / 1e6:,.0f} MB"] for name, (seconds, peak) in costs.items()]
    print_table("`sentences the` in mixed, to a file", ["Version", "Time", "Peak memory"], rows)
