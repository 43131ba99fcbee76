"""Agreement between the relations of bracketed trees and those of the same sentences in UD, and derivation speed.

python -m benchmarks.relations BRACKETED_DIRECTORY CONLLU_DIRECTORY
"""

from __future__ import annotations

import argparse
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import hdstore
from benchmarks.bench import Bench, print_table
from hdstore.corpus.relations import LabelledHeads, TreeBatch, derive_dependencies, derive_relations, names
from hdstore.corpus.relations.morphology import get_tag_morphology, parse_morphology
from hdstore.sentence import ABSENT, RECORD_FIELD_COUNT, Sentence

Triple = tuple[str, int, int]  # the forward relation, the governor and the dependent, as 0-based token indexes
REPORTED_RELATIONS = (
    *(names.SUBJECT, names.OBJECT, names.ADJECTIVE_MODIFIER, names.ADVERB_MODIFIER, names.NOUN_MODIFIER),
    *(names.PREDICATE, names.POSSESSOR, names.PARTICLE, names.CONJUNCT, names.PREPOSITION_PREFIX),
)


class Agreement(NamedTuple):
    precision: float
    recall: float
    f1: float
    reference_count: int


def build_tree_batch(sentences: Sequence[Sentence]) -> TreeBatch:
    """Intern sentences of one scheme."""
    fields = b"\t".join(sentence.record for sentence in sentences).decode().replace("\n", "\t").split("\t")
    forms, lemmas, upos, xpos, labels, numbers = (fields[n::RECORD_FIELD_COUNT] for n in range(RECORD_FIELD_COUNT))
    words = [form if lemma == "_" else lemma for lemma, form in zip(lemmas, forms, strict=True)]
    word_ids, word_texts = _intern_texts(words + forms)
    feats = [
        row.partition("\t")[0] or ABSENT
        for sentence in sentences
        for row in (sentence.annotations.decode() or "\n" * (len(sentence) - 1)).split("\n")
    ]
    morphology = [
        get_tag_morphology(tag) | get_tag_morphology(fine_tag) | parse_morphology(text)
        for tag, fine_tag, text in zip(upos, xpos, feats, strict=True)
    ]
    return TreeBatch(
        sentences[0].scheme,
        np.cumsum([0, *map(len, sentences)], dtype=np.int64),
        *_intern_texts(fallback if tag == "_" else tag for tag, fallback in zip(upos, xpos, strict=True)),
        word_ids[: len(words)],
        word_texts,
        *_intern_texts(labels),
        np.array(list(map(int, numbers)), np.int32),
        word_ids[len(words) :],
        np.array(morphology, np.uint16),
    )


def _intern_texts(texts: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    ids: dict[str, int] = {}
    return np.array([ids.setdefault(text, len(ids)) for text in texts], np.int32), list(ids)


def derive_links(batch: TreeBatch) -> LabelledHeads:
    return derive_relations(batch, derive_dependencies(batch))


def iter_triples(sentences: Sequence[Sentence]) -> Iterator[set[Triple]]:
    """Yield the links of each sentence, with reversed relations turned forward."""
    batch = build_tree_batch(sentences)
    links = derive_links(batch)
    for start, end in zip(batch.starts[:-1], batch.starts[1:], strict=True):
        triples = set()
        for token, (head, label) in enumerate(zip(links.heads[start:end], links.labels[start:end], strict=True)):
            relation, is_reversed = names.orient_relation(links.label_texts[label])
            triples.add((relation, token, int(head) - 1) if is_reversed else (relation, int(head) - 1, token))
        yield triples


def align_sentences(bracketed_path: Path, conllu_path: Path) -> list[tuple[Sentence, Sentence]]:
    """Pair the sentences of one document that have the same tokens, apart from the spelling of punctuation."""

    def get_key(sentence: Sentence) -> tuple[str, ...]:
        words = ("" if word.startswith("-") and word.endswith("B-") else word for word in sentence.words)
        return tuple("".join(filter(str.isalnum, word)) for word in words)

    references = {get_key(sentence): sentence for sentence in hdstore.read(conllu_path)}
    pairs = ((sentence, references.get(get_key(sentence))) for sentence in hdstore.read(bracketed_path))
    return [(sentence, reference) for sentence, reference in pairs if reference is not None]


def read_pairs(bracketed_directory: Path, conllu_directory: Path, held_out: bool) -> list[tuple[Sentence, Sentence]]:
    """The rules were tuned on the documents whose name has an even CRC-32; `held_out` selects the others."""
    paths = [path for path in sorted(bracketed_directory.iterdir()) if zlib.crc32(path.stem.encode()) % 2 == held_out]
    return [pair for path in paths for pair in align_sentences(path, conllu_directory / f"{path.stem}.conllu")]


def measure_agreement(pairs: Sequence[tuple[Sentence, Sentence]]) -> dict[str, Agreement]:
    """Score the links of each pair's first sentence against its second. Relation and both tokens must be equal."""
    predicted = Counter[str]()
    expected = Counter[str]()
    correct = Counter[str]()
    for triples, reference in zip(*map(iter_triples, zip(*pairs, strict=True)), strict=True):
        for counts, members in (predicted, triples), (expected, reference), (correct, triples & reference):
            counts.update(names.PREPOSITION_PREFIX if names.get_preposition(name) else name for name, _, _ in members)
    return {
        name: Agreement(
            correct[name] / max(predicted[name], 1),
            correct[name] / expected[name],
            2 * correct[name] / (predicted[name] + expected[name]),
            expected[name],
        )
        for name in expected
    }


def measure_cpu_seconds(batches: Sequence[TreeBatch], repeat_count: int = 5) -> float:
    """Return the least CPU time of both derivations over `batches`, which excludes compilation."""
    seconds = []
    for _ in range(repeat_count):
        start = time.process_time()
        for batch in batches:
            derive_links(batch)
        seconds.append(time.process_time() - start)
    return min(seconds)


def print_agreement(pairs: Sequence[tuple[Sentence, Sentence]]) -> None:
    agreement = measure_agreement(pairs)
    print_table(
        f"Relations from bracketed trees, against gold UD trees of the same {len(pairs):,} sentences",
        ["Relation", "Precision", "Recall", "F1", "Links"],
        (
            [f"`{name}`", *(f"{value:.3f}" for value in agreement[name][:3]), f"{agreement[name].reference_count:,}"]
            for name in REPORTED_RELATIONS
        ),
    )


def run_benchmark(bench: Bench) -> None:
    conllu_directory = next(bench.get_corpus("gum-ud").rglob("*.conllu")).parent
    print_agreement(read_pairs(bench.get_corpus("gum"), conllu_directory, held_out=True))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.relations", description=__doc__)
    parser.add_argument("bracketed_directory", type=Path)
    parser.add_argument("conllu_directory", type=Path)
    parser.add_argument("--tuning", action="store_true", help="score the tuning documents, not the held-out ones")
    options = parser.parse_args()
    pairs = read_pairs(options.bracketed_directory, options.conllu_directory, held_out=not options.tuning)
    print_agreement(pairs)
    print()
    for sentences in zip(*pairs, strict=True):
        batch = build_tree_batch(sentences)
        print(f"{batch.scheme}: {len(batch.tags) / measure_cpu_seconds([batch], 20):,.0f} tokens per CPU second")


if __name__ == "__main__":
    main()
