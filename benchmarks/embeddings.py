"""Word and sentence vectors: stability, `similar` against WordNet, search speed, and sentence similarity.

It needs WordNet (see embeddings_wordnet.py), and the spaCy pipeline $HDSTORE_PIPELINE, by default en_core_web_sm.
"""

import random
import statistics
from collections.abc import Iterator

import numpy as np

import hdstore
from benchmarks.bench import PEER_MODELS, WORKERS, Bench, format_duration, print_table, time_call
from benchmarks.embeddings_neighbors import measure_neighbors
from benchmarks.embeddings_sentences import (
    Row,
    measure_pretrained_models,
    measure_roles,
    measure_search,
    measure_similarity,
    read_rated_pairs,
)
from benchmarks.embeddings_wordnet import WordNet

_CORPORA = ("mixed", "amalgum")
_RATED_SETS = ("sick-train", "stsb-dev")


def run_benchmark(bench: Bench) -> None:
    wordnet = WordNet()
    columns = []
    with hdstore.open(bench.get_store(_CORPORA[0])) as store:
        rated_sets = {name: read_rated_pairs(store, bench.test_sets / f"{name}.tsv") for name in _RATED_SETS}
    for name in _CORPORA:
        with hdstore.open(bench.get_store(name), workers=WORKERS) as store:
            store.reindex()
        with hdstore.open(bench.copy_store(bench.get_store(name)), workers=WORKERS) as store:
            corpus = list(store.sentences())
            peers = {model: bench.get_peer_vectors(name, model) for model in PEER_MODELS}
            rows = [*measure_neighbors(store, peers, wordnet), *measure_word_search(bench, store)]
            for set_name, pairs in rated_sets.items():
                rows += measure_similarity(store, corpus, peers["skipgram"], set_name, *pairs)
            rows += measure_search(bench, store, corpus, rated_sets["stsb-dev"][0])
            columns.append(dict([*rows, *measure_roles(store, corpus, wordnet), *measure_stability(store)]))
    table = [[measure, *(column[measure] for column in columns)] for measure in columns[0]]
    print_table("Word and sentence vectors", ["Measure", *(f"`{name}`" for name in _CORPORA)], table)
    paths = [bench.test_sets / f"{name}.tsv" for name in _RATED_SETS]
    print_table("Pretrained sentence models (Spearman)", ["Model", *_RATED_SETS], measure_pretrained_models(paths))


def measure_word_search(bench: Bench, store: hdstore.Store) -> Iterator[Row]:
    """Beside gensim on the same vectors. Half of the queries are words, and half are sums of two words."""
    peer = store.to_gensim()
    rng = np.random.default_rng(0)
    first, second = peer.vectors[rng.integers(len(peer), size=(2, 1000))]
    queries = first + second * (np.arange(1000) % 2)[:, None].astype(np.float32)
    expected = [{word for word, _ in peer.similar_by_vector(query)} for query in queries]
    hits = [
        row.word in words for rows, words in zip(store.search_words(queries), expected, strict=True) for row in rows
    ]
    yield "`search_words`, recall@10", f"{np.mean(hits):.3f}"
    one, peer_one, batch, peer_batch, product = bench.measure_medians(
        lambda: statistics.median(time_call(store.search_words, query) for query in queries[:200]),
        lambda: statistics.median(time_call(peer.similar_by_vector, query) for query in queries[:200]),
        lambda: time_call(store.search_words, queries),
        lambda: time_call(lambda: list(map(peer.similar_by_vector, queries))),
        lambda: time_call(lambda: np.argpartition(queries @ peer.vectors.T, -10)),
    )
    yield "`search_words`, one vector", f"{format_duration(one)} ({peer_one / one:.1f}x gensim)"
    ratios = f"{peer_batch / batch:.1f}x gensim, {product / batch:.1f}x one matrix product"
    yield "`search_words`, 1,000 vectors", f"{format_duration(batch)} ({ratios})"


def measure_stability(store: hdstore.Store) -> Iterator[Row]:
    """Remove sources that hold up to a tenth of the tokens, which rebuilds the thesaurus."""
    before = store.to_gensim()
    sources = list(store.sources())
    names = []
    token_count = store.info().tokens
    removed_count = 0
    for source in random.Random(0).sample(sources, len(sources)):
        if removed_count + source.tokens <= 0.1 * token_count:
            names.append(source.name)
            removed_count += source.tokens
    store.remove(names)
    after = store.to_gensim()
    median = np.median(np.einsum("wd,wd->w", after.vectors, before[after.index_to_key]))
    yield "Median cosine across a rebuild", f"{median:.3f} ({removed_count / token_count:.1%} removed)"
