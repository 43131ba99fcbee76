"""Changes of use that were planted in `mixed`, beside two aligned skip-gram models."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from scipy.linalg import orthogonal_procrustes

import hdstore
from benchmarks.bench import COMPARISON_COLUMNS, WORKERS, Bench, format_comparison, print_table, run_command, run_python
from hdstore.results.change import Changes

_SENTENCES_PER_DOCUMENT = 50
_TAGS = ("NOUN", "VERB", "ADJ")
_MIN_COUNT = 40  # in each period, of a word that is ranked
_REPLACED_SHARES = (0.2, 0.35, 0.5)
_WORDS_PER_SHARE = 30
_THINNED_WORD_COUNT = 200
_THINNED_SHARE = 0.75
_SEEDS = (1, 2, 3, 4)  # the peer and the marks are measured on the first
_SKIP_GRAM_SCRIPT = """
import sys
from gensim.models import Word2Vec
for path in sys.argv[1:]:
    Word2Vec(corpus_file=path, sg=1, workers={workers}).wv.save(path + ".kv")
"""

Token = list[str]  # the columns of a CoNLL-U row
Document = list[list[Token]]
Labels = dict[str, list[str]]  # the lexemes that are "changed", those that are "unchanged", and some to be "thinned"


def run_benchmark(bench: Bench) -> None:
    directory = get_planted_corpus(bench, _SEEDS[0])
    labels: Labels = json.loads((directory / "labels.json").read_text("utf-8"))
    store_path = get_planted_store(directory)
    precisions = [measure_precision(get_planted_corpus(bench, seed)) for seed in _SEEDS]
    with hdstore.open(store_path) as store:
        find_changes = partial(store.find_changes, k=0, examples=False)
        planted = _get_marks(find_changes({"period": 1}))
        split = _get_marks(find_changes({"half": 1}))
        thinned = _get_marks(find_changes({"half": 1, "thinned": {"$ne": "yes"}}, against={"half": 0}))
    peer_seconds = train_skip_grams(directory)
    rows = [
        [f"Average precision, mean of {len(_SEEDS)} seeds", f"{np.mean(precisions):.2f}"],
        *([f"Seed {seed}", f"{precision:.2f}"] for seed, precision in zip(_SEEDS, precisions, strict=True)),
        [
            f"Seed {_SEEDS[0]}, aligned skip-gram",
            f"{compute_average_precision(rank_by_skip_gram(directory), labels):.2f}",
        ],
    ]
    for name, marks, lexemes in (
        ("changed words", planted, labels["changed"]),
        ("unchanged words", planted, labels["unchanged"]),
        ("words in a random split", split, list(split)),
        ("thinned words in a random split", thinned, labels["thinned"]),
    ):
        is_certain = [marks[lexeme] for lexeme in lexemes if lexeme in marks]
        rows.append([f"Not `uncertain`, of {len(is_certain):,} {name}", f"{np.mean(is_certain):.2%}"])
    print_table("Planted changes in `mixed`", ["Measure", "Value"], rows)
    (seconds,) = bench.measure_medians(lambda: run_command("changes", store_path, "--where", "period=1").seconds)
    comparison = format_comparison("`changes`, thesaurus built", seconds, "two skip-gram models", peer_seconds)
    print_table("Time of `changes`", COMPARISON_COLUMNS, [comparison])


def measure_precision(directory: Path) -> float:
    with hdstore.open(get_planted_store(directory)) as store:
        ranking = list(_get_marks(store.find_changes({"period": 1}, k=0, examples=False)))
    return compute_average_precision(ranking, json.loads((directory / "labels.json").read_text("utf-8")))


def get_planted_store(directory: Path) -> Path:
    path = directory / "store.hd"
    if not path.exists():
        run_command("import", path, directory / "planted.conllu")
    return path


def get_planted_corpus(bench: Bench, seed: int) -> Path:
    """Return a directory with `mixed` as short documents, the lexemes of each period for gensim, and the labels.

    The metadata keys `period` and `half` are two independent random splits. Changes are planted in period 1. The key
    `thinned` marks most of the sentences of some words, so that leaving those out changes only the words' frequency.
    """
    directory = bench.scratch / f"planted-{seed}"
    if (directory / "labels.json").exists():
        return directory
    directory.mkdir(exist_ok=True)
    generator = random.Random(seed)
    documents = list(_iter_documents(bench.get_corpus("mixed")))
    periods = [generator.randrange(2) for _ in documents]
    sentences: tuple[Document, Document] = [], []
    for document, period in zip(documents, periods, strict=True):
        sentences[period].extend(document)
    labels = _plant_changes(*sentences, generator)
    thinned = set(labels["thinned"])
    with open(directory / "planted.conllu", "w", encoding="utf-8") as file:
        for index, (document, period) in enumerate(zip(documents, periods, strict=True)):
            file.write(f"# newdoc id = {index}\n# meta::period = {period}\n# meta::half = {generator.randrange(2)}\n")
            for sentence in document:
                if not thinned.isdisjoint(map(_format_lexeme, sentence)) and generator.random() < _THINNED_SHARE:
                    file.write("# thinned = yes\n")
                file.write("\n".join(map("\t".join, sentence)) + "\n\n")
    for period, part in enumerate(sentences):
        with open(directory / f"{period}.txt", "w", encoding="utf-8") as file:
            file.writelines(" ".join(map(_format_lexeme, sentence)) + "\n" for sentence in part)
    (directory / "labels.json").write_text(json.dumps(labels), "utf-8")
    return directory


def train_skip_grams(directory: Path) -> float:
    """Train a model for each period, and return the seconds of the whole process."""
    return run_python("-c", _SKIP_GRAM_SCRIPT.format(workers=WORKERS), directory / "0.txt", directory / "1.txt").seconds


def rank_by_skip_gram(directory: Path) -> list[str]:
    """Rank lexemes by the cosine distance of their two vectors, after orthogonal Procrustes alignment."""
    models = [KeyedVectors.load(str(directory / f"{period}.txt.kv")) for period in range(2)]
    lexemes = [key for key in models[0].index_to_key if key in models[1]]
    earlier, later = (np.array([model.get_vector(key, norm=True) for key in lexemes]) for model in models)
    cosines = (earlier @ orthogonal_procrustes(earlier, later)[0] * later).sum(axis=1)
    return [lexemes[index] for index in np.argsort(cosines)]


def compute_average_precision(ranking: list[str], labels: Labels) -> float:
    """Only the changed and the unchanged lexemes are ranked."""
    changed = set(labels["changed"])
    ranked = changed.union(labels["unchanged"])
    ranks = np.flatnonzero([lexeme in changed for lexeme in ranking if lexeme in ranked]) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / len(changed))


def _get_marks(changes: Changes) -> dict[str, bool]:
    """Return whether each lexeme is certain, in the order of the ranking."""
    return {f"{row.word}/{row.tag}": not row.uncertain for row in changes}


def _iter_documents(corpus: Path) -> Iterator[Document]:
    for path in sorted(corpus.glob("*.conllu")):
        blocks = path.read_text("utf-8").strip().split("\n\n")
        for start in range(0, len(blocks), _SENTENCES_PER_DOCUMENT):
            yield [
                [columns for line in block.split("\n") if len(columns := line.split("\t", 4)) > 4]
                for block in blocks[start : start + _SENTENCES_PER_DOCUMENT]
            ]


def _format_lexeme(token: Token) -> str:
    return f"{token[2].lower()}/{token[3]}"


def _plant_changes(earlier: Document, later: Document, generator: random.Random) -> Labels:
    """A changed word swaps some later tokens with a donor, so that no frequency changes. Donors get no label."""
    earlier_counts = Counter(_format_lexeme(token) for sentence in earlier for token in sentence)
    tokens = defaultdict[str, list[Token]](list)
    for sentence in later:
        for token in sentence:
            if token[3] in _TAGS and token[2].isalpha():
                tokens[_format_lexeme(token)].append(token)
    pool = sorted(key for key in tokens if min(len(tokens[key]), earlier_counts[key]) >= _MIN_COUNT)
    generator.shuffle(pool)
    changed = [pool.pop() for _ in range(_WORDS_PER_SHARE * len(_REPLACED_SHARES))]
    for lexeme, share in zip(changed, _REPLACED_SHARES * _WORDS_PER_SHARE, strict=True):
        count = round(share * len(tokens[lexeme]))
        donor = next(key for key in pool if tokens[key][0][3] == tokens[lexeme][0][3] and len(tokens[key]) >= count)
        pool.remove(donor)
        for own, other in zip(*(generator.sample(tokens[key], count) for key in (lexeme, donor)), strict=True):
            own[1:3], other[1:3] = other[1:3], own[1:3]
    return {"changed": changed, "unchanged": pool, "thinned": generator.sample(pool, _THINNED_WORD_COUNT)}
