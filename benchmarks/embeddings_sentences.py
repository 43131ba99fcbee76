"""Sentence vectors: rated similarity, sensitivity to grammatical roles, and search speed."""

import itertools
import math
import os
import random
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from benchmarks.bench import Bench, format_duration, time_call
from benchmarks.embeddings_wordnet import WordNet
from hdstore import Sentence, Store
from hdstore.readers.pipelines import run_pipeline

Row = tuple[str, str]  # a measure and its result
PIPELINE = os.environ.get("HDSTORE_PIPELINE", "en_core_web_sm")
_CASE_COUNT = 200
_QUERY_COUNT = 100
_REFERENCE_COUNT = 200


def parse_texts(store: Store, texts: list[str]) -> list[Sentence]:
    return [store.parse_sentence(doc) for doc in run_pipeline(PIPELINE, texts, split_sentences=False)]


def read_rated_pairs(store: Store, path: Path) -> tuple[list[Sentence], list[float]]:
    """Return the sentences of each pair, one after the other, and the pairs' ratings."""
    texts, ratings = _read_rated_texts(path)
    distinct = list(dict.fromkeys(texts))
    parsed = dict(zip(distinct, parse_texts(store, distinct), strict=True))
    return [parsed[text] for text in texts], ratings


def measure_pretrained_models(paths: list[Path]) -> Iterator[list[str]]:
    """Yield each model's name, and its Spearman correlation on each file of rated pairs."""
    from model2vec import StaticModel
    from sentence_transformers import SentenceTransformer

    for name, load_model in (
        ("sentence-transformers/all-MiniLM-L6-v2", SentenceTransformer),
        ("minishlab/potion-base-8M", StaticModel.from_pretrained),
    ):
        model = load_model(name)
        row = [f"`{name}`"]
        for texts, ratings in map(_read_rated_texts, paths):
            vectors = model.encode(texts)
            cosines = list(map(_compute_cosine, vectors[::2], vectors[1::2]))
            row.append(f"{spearmanr(cosines, ratings).statistic:.3f}")
        yield row


def measure_similarity(
    store: Store, corpus: list[Sentence], skipgram: Any, name: str, sentences: list[Sentence], ratings: list[float]
) -> Iterator[Row]:
    """Compare with frequency-weighted means of skip-gram vectors, and with TF-IDF over lemmas, from the same corpus."""
    counts = dict(store.words(counts=True))
    half_weight_count = 0.001 * sum(counts.values())
    document_counts = Counter(lemma for sentence in corpus for lemma in set(_list_lemmas(sentence)))

    def average_skipgram(sentence: Sentence) -> np.ndarray:
        words = [word for word in map(str.lower, sentence.words) if word in skipgram]
        vectors = (skipgram[word] / (1 + counts.get(word, 0) / half_weight_count) for word in words)
        return sum(vectors, np.full(skipgram.vector_size, 1e-9))

    def compare_tf_idf(first: Sentence, second: Sentence) -> float:
        bags = Counter(_list_lemmas(first)), Counter(_list_lemmas(second))
        weights = {lemma: math.log(len(corpus) / (1 + document_counts[lemma])) for lemma in bags[0] | bags[1]}
        return _compute_cosine(*(np.array([bag[lemma] * weights[lemma] for lemma in weights]) for bag in bags))

    pairs = list(zip(sentences[::2], sentences[1::2], strict=True))
    ours, search, mean, tf_idf = (
        spearmanr(cosines, ratings).statistic
        for cosines in (
            *_score_pairs(store, pairs),
            [_compute_cosine(*map(average_skipgram, pair)) for pair in pairs],
            list(itertools.starmap(compare_tf_idf, pairs)),
        )
    )
    yield f"`{name}`, Spearman", f"{ours:.3f}"
    yield f"`{name}`, by the score of a search", f"{search:.3f}"
    yield f"`{name}`, weighted skip-gram means", f"{mean:.3f} ({ours / mean:.2f}x)"
    yield f"`{name}`, TF-IDF", f"{tf_idf:.3f} ({ours / tf_idf:.2f}x)"


def measure_roles(store: Store, corpus: list[Sentence], wordnet: WordNet) -> Iterator[Row]:
    """Store clauses of the corpus with their reversals, and check which of the two a paraphrase ranks first."""
    frequent = set(store.words(min_count=5))
    cases = list[list[Sentence]]()
    for subject, verb, object_ in random.Random(0).sample(triples := sorted(set(_iter_clauses(corpus))), len(triples)):
        synonyms = [
            [word for word in wordnet.list_synonyms(noun, "n") if word in frequent] for noun in (subject, object_)
        ]
        if subject != object_ and synonyms[side := len(cases) % 2] and len(cases) < _CASE_COUNT:
            swapped = (synonyms[0][0], object_) if side == 0 else (subject, synonyms[1][0])
            clauses = [(subject, object_), (object_, subject), swapped]
            texts = [f"The {first} {verb} the {second}." for first, second in clauses]
            cases.append(parse_texts(store, [*texts, f"The {object_} was {verb} by the {subject}."]))
    for number, case in enumerate(cases):
        store.add(case[:2], "cases", metadata={"case": str(number)})
    for label, column in (("a synonym", 2), ("the passive", 3)):
        correct = 0
        for number, case in enumerate(cases):
            first, second = store.search_sentences(case[column], where={"case": str(number)}, source="cases")
            correct += first.sentence.words == case[0].words and first.score > second.score
        yield f"Ranked above its reversal, given {label}", f"{correct / len(cases):.1%} of {len(cases)}"


def measure_search(bench: Bench, store: Store, corpus: list[Sentence], queries: list[Sentence]) -> Iterator[Row]:
    """The queries are sentences that the corpus lacks. The scan is NumPy's, over a float32 matrix in memory."""
    from hdstore.embeddings.sentence_encoder import SentenceEncoder
    from hdstore.embeddings.sentence_index import find_sentence_ids, split_sentences

    for path in store.path.glob("index/sentences-*"):
        path.unlink()
    yield "First search, which builds the index", format_duration(time_call(store.search_sentences, queries[0]))
    index_bytes = sum(path.stat().st_size for path in store.path.glob("index/sentences-*"))
    yield "Index bytes a sentence", f"{index_bytes / len(corpus):.0f}"
    with store._thesaurus.open_thesaurus() as thesaurus:
        jobs = split_sentences(
            thesaurus.corpus, find_sentence_ids(thesaurus.corpus, range(len(thesaurus.corpus.tokens)))
        )
        matrix = np.concatenate([encoded.vectors for encoded in map(SentenceEncoder(thesaurus).encode_stored, jobs)])

    def scan_exactly(vector: np.ndarray) -> np.ndarray:
        return np.partition(matrix @ vector, -10)[-10:]

    def time_queries(function: Any, arguments: list[Any]) -> float:
        return statistics.median(time_call(function, argument) for argument in arguments)

    queries = random.Random(0).sample(queries, _QUERY_COUNT)
    vectors = list(map(store.encode_sentence, queries))
    hits = [
        row.score >= least - 1e-5
        for vector in vectors
        for least in [scan_exactly(vector).min()]
        for row in store.search_sentences(vector)
    ]
    yield "`search_sentences`, recall@10", f"{np.mean(hits):.3f}"
    hits = [
        row.score >= least - 1e-5
        for query in queries
        for least in [store.search_sentences(query, _REFERENCE_COUNT)[9].score]
        for row in store.search_sentences(query)
    ]
    yield f"The same for a sentence, beside a search with k={_REFERENCE_COUNT}", f"{np.mean(hits):.3f}"
    scan, by_vector, by_sentence = bench.measure_medians(
        lambda: time_queries(scan_exactly, vectors),
        lambda: time_queries(store.search_sentences, vectors),
        lambda: time_queries(store.search_sentences, queries),
    )
    yield "Exact float32 scan, scores only", format_duration(scan)
    yield "`search_sentences` of a vector", f"{format_duration(by_vector)} ({scan / by_vector:.1f}x)"
    yield "`search_sentences` of a parsed sentence", f"{format_duration(by_sentence)} ({scan / by_sentence:.1f}x)"


def _read_rated_texts(path: Path) -> tuple[list[str], list[float]]:
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]]
    return [text for row in rows for text in row[:2]], [float(row[2]) for row in rows]


def _score_pairs(store: Store, pairs: list[tuple[Sentence, Sentence]]) -> tuple[list[float], list[float]]:
    """Return each pair's cosine, and the score that its second sentence has in a search for its first."""
    from hdstore.query.sentence_query import SentenceQuery
    from hdstore.query.sentence_search import encode_query

    cosines = []
    scores = []
    with store._thesaurus.open_thesaurus() as thesaurus:
        for first, second in pairs:
            query = SentenceQuery(encode_query(thesaurus, first))
            encoded = encode_query(thesaurus, second)
            cosines.append(encoded.compute_cosines(query.vector)[0])
            scores.append(query.compute_scores(encoded)[0])
    return cosines, scores


def _iter_clauses(corpus: list[Sentence]) -> Iterator[tuple[str, str, str]]:
    """Yield the subject lemma, the form and the object lemma of verbs that end in -ed and have two noun arguments."""
    for sentence in corpus[::3]:
        parents, labels, _ = sentence.tree
        lemmas = _list_lemmas(sentence)
        nouns = {
            (parents[index], labels[index]): lemmas[index] for index, tag in enumerate(sentence.tags) if tag == "NOUN"
        }
        for (verb, label), object_ in nouns.items():
            if label in ("obj", "dobj") and (verb, "nsubj") in nouns and sentence.words[verb].endswith("ed"):
                yield nouns[verb, "nsubj"], sentence.words[verb].lower(), object_


def _list_lemmas(sentence: Sentence) -> list[str]:
    return [(lemma or word).lower() for lemma, word in zip(sentence.lemmas, sentence.words, strict=True)]


def _compute_cosine(first: np.ndarray, second: np.ndarray) -> float:
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second)))
