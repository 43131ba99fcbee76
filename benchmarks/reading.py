"""The CPU time of reading treebanks, beside the `conllu` package."""

from __future__ import annotations

import time
from collections.abc import Callable
from operator import attrgetter

import conllu

import hdstore
from benchmarks.bench import Bench, format_duration, print_table
from hdstore.readers.members import Member, ReadOptions, iter_members
from hdstore.readers.paths import InputFile, find_input_files


def count_batched_sentences(files: list[InputFile]) -> int:
    """Read as an import does: validated batches, with no object for each sentence."""
    sentence_count = 0
    for file in files:
        with open(file.path, "rb") as raw:
            for member in iter_members(file.name, raw, ReadOptions(), file.explicit):
                sentence_count += sum(map(len, member.iter_batches())) if isinstance(member, Member) else 0
    return sentence_count


def count_read_sentences(files: list[InputFile]) -> int:
    """Use the public reader, and decode each sentence's columns, as the peer does. DEPS has no accessor."""
    get_columns = attrgetter("words", "lemmas", "tags", "xpos", "features", "heads", "relations", "misc", "metadata")
    return sum(1 for _ in map(get_columns, hdstore.read(file.path for file in files)))


def count_peer_sentences(files: list[InputFile]) -> int:
    sentence_count = 0
    for file in files:
        with open(file.path, encoding="utf-8") as text:
            sentence_count += sum(1 for _ in conllu.parse_incr(text))
    return sentence_count


def measure_reader(reader: Callable[[list[InputFile]], int], files: list[InputFile], repeats: int) -> tuple[float, int]:
    """Return the least CPU seconds of `repeats` runs, which excludes loading the kernels, and the sentence count."""
    results = []
    for _ in range(repeats):
        start = time.process_time()
        sentence_count = reader(files)
        results.append((time.process_time() - start, sentence_count))
    return min(results)


def measure_corpus(bench: Bench, name: str) -> list[str]:
    inputs = find_input_files(bench.get_corpus(name))
    files = [file for file in inputs if isinstance(file, InputFile) and file.path.suffix == ".conllu"]
    readers = (count_batched_sentences, max(bench.repeats, 2)), (count_read_sentences, 1), (count_peer_sentences, 1)
    seconds, sentence_counts = zip(
        *(measure_reader(reader, files, repeats) for reader, repeats in readers), strict=True
    )
    if len(set(sentence_counts)) != 1:
        raise SystemExit(f"the readers disagree on the sentence count of {name}: {sentence_counts}")
    megabytes = sum(file.path.stat().st_size for file in files) / 1e6
    return [
        name,
        f"{len(files):,}",
        f"{megabytes:.0f}",
        *map(format_duration, seconds),
        f"{seconds[2] / seconds[1]:.1f}x",
    ]


def run_benchmark(bench: Bench) -> None:
    columns = [
        "Corpus",
        "Files",
        "MB",
        "As an import reads",
        "`hdstore.read`",
        "`conllu.parse_incr`",
        "Ratio of the last two",
    ]
    print_table("Reading, in CPU time", columns, (measure_corpus(bench, name) for name in ("mixed", "amalgum")))
