"""Every command and page at one and at ten times the size of `mixed`."""

import random
import re
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from gensim.test.utils import datapath

import hdstore
from benchmarks.bench import Bench, Cost, format_duration, print_table, run_command, time_call
from benchmarks.server import fetch_page, start_server

_MAX_RENAMED_COUNT = 20  # occurrences in `mixed`
_HEAPS_EXPONENT = 0.55  # a vocabulary grows as about this power of the text's length
_ROW_PATTERN = re.compile(r"^(\d+\t)([^\t]*)\t([^\t]*)", re.MULTILINE)
_SENTENCE = "1\t{}\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\tbarked\tbark\tVERB\t_\t_\t0\tROOT\t_\t_\n"
_REQUEST = "pattern { V [upos=VERB]; O [upos=NOUN]; V -[dobj]-> O }"
_PAGE_URLS = (
    "/",
    "/word?word=water",
    "/compare?a=strong&b=powerful",
    "/analogy?a=door&b=open&c=book",
    "/concordance?word=water",
    f"/grep?request={quote(_REQUEST)}",
    "/sentence?id={id}",
    "/words",
    "/keywords?where=part=web",
    "/documents",
    "/sources",
)
_REPEATED = ("info", "words --limit 20")  # these two are compared, so each is the median of five runs

Row = tuple[str, list[str]]


def run_benchmark(bench: Bench) -> None:
    synthetic = write_synthetic_corpus(bench)
    small, large = (dict(_measure_commands(bench, corpus)) for corpus in (bench.get_corpus("mixed"), synthetic))
    columns = ["Command", "`mixed`", "Peak memory", "10x, synthetic", "Peak memory"]
    print_table("Size", columns, [[name, *small[name], *large[name]] for name in small])


def write_synthetic_corpus(bench: Bench) -> Path:
    """Write ten copies of `mixed` to one file. Each later copy renames enough rare words to follow Heaps' law."""
    path = bench.scratch / "synthetic.conllu"
    rng = random.Random(0)
    if path.exists():
        return path
    with hdstore.open(bench.get_store("mixed")) as store:
        size = len(store)
        rare_words = [word for word, count in store.words(counts=True) if count <= _MAX_RENAMED_COUNT]
    with open(path, "w", encoding="utf-8") as file:
        for copy in range(10):
            new_count = round(size * ((copy + 1) ** _HEAPS_EXPONENT - copy**_HEAPS_EXPONENT)) if copy else 0
            renamed = set(rng.sample(rare_words, new_count))
            suffix = f"q{'abcdefghij'[copy]}"

            def rename_word(row: re.Match[str], renamed: set[str] = renamed, suffix: str = suffix) -> str:
                return f"{row[1]}{row[2]}{suffix}\t{row[3]}{suffix}" if row[2].lower() in renamed else row[0]

            for part in sorted(bench.get_corpus("mixed").iterdir()):
                file.write(_ROW_PATTERN.sub(rename_word, part.read_text("utf-8")))
    return path


def _format_cost(cost: Cost) -> list[str]:
    return [format_duration(cost.seconds), f"{cost.peak_bytes / 1e9:.2f} GB"]


def _measure_commands(bench: Bench, corpus: Path) -> Iterator[Row]:
    store = bench.clear_path()
    other = bench.clear_path("other.hd")
    extra = bench.get_corpus("ewt")
    yield "`import`", _format_cost(run_command("import", store, corpus))
    with hdstore.open(store) as opened:
        info = opened.info()
        add_times = [time_call(opened.add, sentence) for sentence in list(hdstore.read(extra))[100:200]]
        completion_times = [time_call(opened.words, f"{prefix}*", limit=20) for prefix in ("a", "co", "wat", "z", "un")]
    yield "Tokens, words, disk", [f"{info.tokens / 1e6:.1f}M, {info.words:,}, {info.bytes / 1e9:.1f} GB", ""]
    yield "`add` one sentence (Python)", [format_duration(statistics.median(add_times)), ""]
    yield "Complete a prefix (Python)", [format_duration(statistics.median(completion_times)), ""]

    run_command("import", other, extra, "--metadata", "part=web")
    commands: list[tuple[str, list[object]]] = [
        ("merge", [other]),
        ("reindex", []),
        ("info", []),
        ("words --limit 20", []),
        ("words", []),
        ("analogy", ["door", "open", "book"]),
        ("similar", ["dog"]),
        ("similarity", ["dog", "cat"]),
        ("senses, first", ["bank"]),
        ("senses", ["bank"]),
        ("changes", ["--where", "part=web"]),
        ("search, first", [_SENTENCE.format("dogs")]),
        ("search", [_SENTENCE.format("dogs")]),
        ("sketch", ["water"]),
        ("compare", ["strong", "powerful"]),
        ("sentences", ["water"]),
        ("grep --limit 40", [_REQUEST]),
        ("count", [_REQUEST]),
        ("keywords", ["--where", "part=web"]),
        ("contexts", ["water"]),
        ("tags", []),
        ("paths", []),
        ("sources", []),
        ("documents", []),
        ("set-metadata", [extra, "genre=web"]),
        ("probe", ["dog", "ADJ", "0:amod"]),
        ("fill", [_SENTENCE.format("___")]),
        ("encode", [_SENTENCE.format("dogs")]),
        ("plot", ["dog", "wheat", "-o", bench.scratch / "map.png"]),
        ("evaluate", [datapath("simlex999.txt")]),
        ("export", [bench.scratch / "vectors.bin"]),
    ]
    for label, arguments in commands:
        name, *flags = label.partition(",")[0].split()
        costs = [run_command(name, store, *arguments, *flags) for _ in range(5 if label in _REPEATED else 1)]
        yield re.sub(r"^[^,]*", r"`\g<0>`", label, count=1), _format_cost(sorted(costs)[len(costs) // 2])
    yield from _measure_pages(store)
    shutil.rmtree(store / "index")  # otherwise `remove` would also rebuild the thesaurus
    commands = [("remove", [extra]), ("verify", []), ("backup", [bench.clear_path("copy.hd")]), ("compact", [])]
    for name, arguments in commands:
        yield f"`{name}`", _format_cost(run_command(name, store, *arguments))
    bench.clear_path("copy.hd")
    budget = run_command("import", bench.clear_path(), corpus, "--memory", "800MB")
    yield "`import --memory 800MB`", _format_cost(budget)


def _measure_pages(store: Path) -> Iterator[Row]:
    """Each page is requested once, from one server. The memory is its resident size after that request."""
    with hdstore.open(store) as opened:
        sentence_id = opened.sentences("water", limit=1)[0].sentence_id
    with start_server(store) as (address, process):
        for url in _PAGE_URLS:
            seconds = time_call(fetch_page, address, url.format(id=sentence_id))
            yield f"Page `{url.partition('?')[0]}`", _format_cost(Cost(seconds, process.memory_info().rss))
