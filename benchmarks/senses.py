"""Senses, and the vectors of new words. It needs NLTK's SemCor and Senseval, WordNet and a spaCy pipeline."""

import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.neighbors import kneighbors_graph

import hdstore
from benchmarks import sense_data
from benchmarks.bench import PREVIOUS_COMMIT, TEXT_SUFFIX, Bench, format_duration, print_table, run_script, time_call
from benchmarks.embeddings_wordnet import WordNet
from benchmarks.sense_data import Instance
from hdstore import Sentence, Store
from hdstore.results.concordance import ConcordanceLine
from hdstore.results.senses import Sense

_BERT_MODEL = "google-bert/bert-base-uncased"
_BERT_BATCH_SIZE = 32
_PEER_NEIGHBOR_COUNT = 20
_MAX_PEER_SENSES = 8
_TIMED_COUNT = 1_000
_MONOSEMOUS_COUNT = 150
_NEW_WORD_COUNT = 400
_SENTENCES_PER_NEW_WORD = 6
_NEW_WORD_PREFIX = "qzx"
_NEW_WORD_SCRIPT = f"""
store.reindex()
store.add(data["trees"])
vectors = store.get_vectors(list(data["words"].values()))
result = []
for word, vector in zip(data["words"], vectors):
    nearest = [row.word for row in store.search_words(vector, 10 + len(vectors))]
    result.append(word in [other for other in nearest if not other.startswith("{_NEW_WORD_PREFIX}")][:10])
"""


def score_senses(senses: Sequence[Sense], get_sense: Callable[[ConcordanceLine], str | None]) -> tuple[float, int]:
    """Return the adjusted mutual information of `senses` with the known ones, and the number of known lines."""
    pairs = [(known, row.sense) for row in senses for line in row.lines if (known := get_sense(line))]
    return adjusted_mutual_info_score(*zip(*pairs, strict=True)), len(pairs)


def cluster_vectors(vectors: np.ndarray) -> np.ndarray:
    """Cluster a peer's normalized, centered vectors spectrally. The eigengap gives the number of clusters."""
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    graph = kneighbors_graph(vectors - vectors.mean(axis=0), _PEER_NEIGHBOR_COUNT, metric="cosine").toarray()
    graph += graph.T
    eigenvalues = np.linalg.eigvalsh(graph / np.sqrt(np.outer(graph.sum(axis=0), graph.sum(axis=0))))[::-1]
    count = 2 + int(np.argmax(-np.diff(eigenvalues[1 : _MAX_PEER_SENSES + 1])))
    return SpectralClustering(count, affinity="precomputed", random_state=0).fit_predict(graph)


def make_fasttext_encoder(bench: Bench, store: Store) -> Callable[[Sequence[Instance]], np.ndarray]:
    """Return a function that averages the vectors of each instance's other words, weighted against frequency."""
    vectors = bench.get_peer_vectors(f"mixed{TEXT_SUFFIX}", "fasttext")
    counts = dict(store.words(counts=True))
    half_weight_count = 0.001 * sum(counts.values())

    def average_context(words: list[str], position: int) -> np.ndarray:
        context = [word for word in map(str.lower, words[:position] + words[position + 1 :]) if word in vectors]
        weighted = (vectors[word] / (1 + counts.get(word, 0) / half_weight_count) for word in context)
        return sum(weighted, np.zeros(vectors.vector_size))

    return lambda instances: np.array([average_context(words, position) for words, position, _ in instances])


def make_bert_encoder() -> Callable[[Sequence[Instance]], np.ndarray]:
    """Return a function that gives the mean of the last four layers at each target's first word piece."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(_BERT_MODEL)
    model = AutoModel.from_pretrained(_BERT_MODEL, output_hidden_states=True).eval()

    def encode_instances(instances: Sequence[Instance]) -> np.ndarray:
        vectors = np.empty((len(instances), model.config.hidden_size), np.float32)
        order = sorted(range(len(instances)), key=lambda index: len(instances[index][0]))  # so that padding is short
        for start in range(0, len(order), _BERT_BATCH_SIZE):
            batch = order[start : start + _BERT_BATCH_SIZE]
            texts = [instances[index][0] for index in batch]
            inputs = tokenizer(texts, is_split_into_words=True, padding=True, return_tensors="pt")
            with torch.inference_mode():
                states = torch.stack(model(**inputs).hidden_states[-4:]).mean(dim=0).numpy()
            for row, index in enumerate(batch):
                vectors[index] = states[row, inputs.word_ids(row).index(instances[index][1])]
        return vectors

    return encode_instances


def measure_senseval(bench: Bench, encode_by_bert: Callable[[Sequence[Instance]], np.ndarray]) -> Iterator[list[str]]:
    def format_row(label: str, results: Sequence[tuple[float, int]]) -> list[str]:
        scores, counts = zip(*results, strict=True)
        return [label, *(f"{score:.2f}" for score in scores), f"{statistics.mean(scores):.3f}", f"{sum(counts):,}"]

    instances = {lemma: list(sense_data.iter_senseval_instances(lemma)) for lemma in sense_data.SENSEVAL_WORDS}
    for name in ("mixed", f"mixed{TEXT_SUFFIX}"):
        with hdstore.open(sense_data.get_senseval_store(bench, name)) as store:
            for label, uses_count in (("default", False), ("true number of senses", True)):
                results = []
                for lemma, items in instances.items():
                    count = len({sense for _, _, sense in items}) if uses_count else None
                    senses = store.find_senses(lemma, count, where={"target": lemma})
                    results.append(score_senses(senses, partial(sense_data.find_senseval_sense, items)))
                yield format_row(f"`{name}`, {label}", results)
    with hdstore.open(bench.get_store("mixed")) as store:
        peers = {"FastText contexts": make_fasttext_encoder(bench, store), "BERT-base": encode_by_bert}
    for label, encode in peers.items():
        clusterings = [([item[2] for item in items], cluster_vectors(encode(items))) for items in instances.values()]
        yield format_row(label, [(adjusted_mutual_info_score(*pair), len(pair[0])) for pair in clusterings])


def measure_semcor(store: Store) -> str:
    words = sense_data.read_semcor()
    source = next(source.name for source in store.sources() if "brown" in source.name)
    known = [
        word
        for word in words
        if word.lemma.isalpha() and store.words(word.lemma, lemma=True, tag=word.tag, min_count=50)
    ]
    scores = [
        score_senses(store.find_senses(word.lemma, tag=word.tag, exact=True, source=source), word.find_sense)[0]
        for word in known
    ]
    return f"{statistics.mean(scores):.3f} for {len(scores)} words"


def measure_monosemy(store: Store, wordnet: WordNet) -> str:
    """Return the share of frequent nouns with one sense in WordNet that get one sense."""
    nouns = [word for word in store.words(lemma=True, tag="NOUN", min_count=60) if wordnet.count_senses(word) == 1]
    sample = random.Random(0).sample(nouns, min(len(nouns), _MONOSEMOUS_COUNT))
    counts = [len(store.find_senses(word, tag="NOUN", exact=True, examples=0)) for word in sample]
    return f"{counts.count(1) / len(counts):.0%} of {len(counts)}"


def measure_speed(bench: Bench, encode_by_bert: Callable[[Sequence[Instance]], np.ndarray]) -> Iterator[list[str]]:
    """Each word is asked once, so no result is cached. BERT's time has no clustering."""
    with hdstore.open(bench.get_store("mixed")) as store:
        store.find_senses("water")
        rows = [row for row in store.words(lemma=True, tag="NOUN", counts=True) if row.count >= _TIMED_COUNT][-7:]
        seconds = statistics.median(time_call(store.find_senses, row.word, tag="NOUN", exact=True) for row in rows)
        lines = store.sentences(rows[-1].word, lemma=True, tag="NOUN", limit=_TIMED_COUNT)
        peer_seconds = time_call(encode_by_bert, [(line.words, line.position, "") for line in lines])
        yield ["`find_senses` for 1,000 occurrences, store open", format_duration(seconds)]
        yield ["BERT-base's vectors for them", f"{format_duration(peer_seconds)} ({peer_seconds / seconds:.0f}x)"]
        for word in ("year", "say", "be"):
            count = store.sketch(word, 1).headword.frequency
            yield [f"`find_senses` for {count:,} occurrences", format_duration(time_call(store.find_senses, word))]


def format_renamed(sentence: Sentence, word: str, name: str) -> str:
    """Return CoNLL-U in which `name` replaces the form `word` and its lemma."""
    columns = (
        sentence.words,
        sentence.lemmas,
        sentence.tags,
        sentence.xpos,
        sentence.heads or (),
        sentence.relations or (),
    )
    rows = []
    for number, (form, lemma, tag, xpos, head, relation) in enumerate(zip(*columns, strict=True), 1):
        form, lemma = (name, name) if form.lower() == word else (form, lemma)
        rows.append("\t".join(map(str, [number, form, lemma or "_", tag, xpos or "_", "_", head, relation, "_", "_"])))
    return "\n".join(rows) + "\n"


def write_corpus_without(corpus: Path, sentences: Sequence[ConcordanceLine], directory: Path) -> None:
    """Copy the CoNLL-U files of `corpus` to `directory`, without `sentences`."""
    locations = {(Path(sentence.source).name, sentence.line) for sentence in sentences}
    directory.mkdir(exist_ok=True)
    for path in corpus.glob("*.conllu"):
        with open(directory / path.name, "w", encoding="utf-8") as file:
            start = 1
            for block in path.read_text("utf-8").split("\n\n"):
                stop = start + block.count("\n") + 2
                if not any((path.name, line) in locations for line in range(start, stop)):
                    file.write(block + "\n\n")
                start = stop


def measure_new_words(bench: Bench) -> Iterator[list[str]]:
    """Add six sentences of a word under a new spelling, and look for the word among the new one's ten nearest.

    The sentences are first left out of the corpus, or their rare contexts would reveal the word.
    """
    with hdstore.open(bench.get_store("mixed")) as store:
        counts = {word: count for word, count in store.words(counts=True, min_count=20) if word.isalpha()}
        words = random.Random(0).sample(list(counts), _NEW_WORD_COUNT)
        lines = [
            (word, line) for word in words for line in store.sentences(word, exact=True, sample=_SENTENCES_PER_NEW_WORD)
        ]
    names = {word: f"{_NEW_WORD_PREFIX}{number}" for number, word in enumerate(words)}
    trees = [format_renamed(line, word, names[word]) for word, line in lines]
    name = "mixed-reduced"
    write_corpus_without(bench.get_corpus("mixed"), [line for _, line in lines], bench.scratch / name)
    data = {"words": names, "trees": trees}
    is_frequent = np.array([counts[word] >= 100 for word in words])
    versions = {
        "hdstore": (Path(hdstore.__file__).parents[1], bench.get_store(name)),
        "0.2.0": (bench.get_baseline_source(PREVIOUS_COMMIT), bench.get_baseline_store(name, PREVIOUS_COMMIT)),
    }
    for label, (source, path) in versions.items():
        hits = np.array(run_script(_NEW_WORD_SCRIPT, source, bench.copy_store(path), data))
        yield [label, f"{hits.mean():.1%}", f"{hits[is_frequent].mean():.1%}"]


def run_benchmark(bench: Bench) -> None:
    encode_by_bert = make_bert_encoder()
    columns = ["Senses", *sense_data.SENSEVAL_WORDS, "Mean", "Instances"]
    print_table("Senseval: adjusted mutual information", columns, measure_senseval(bench, encode_by_bert))
    rows = []
    for name in ("mixed", "amalgum"):
        with hdstore.open(bench.get_store(name)) as store:
            rows.append([f"Nouns with one sense that get one, `{name}`", measure_monosemy(store, WordNet())])
            if name == "mixed":
                rows.append(["SemCor: adjusted mutual information", measure_semcor(store)])
    print_table("Senses", ["Measure", "Result"], [*rows, *measure_speed(bench, encode_by_bert)])
    columns = ["Version", "All words", "Those seen 100 times"]
    print_table("A new word's own vector is among its ten nearest", columns, measure_new_words(bench))
