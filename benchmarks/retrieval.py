"""Sentence search by questions and short queries, beside BM25."""

from collections.abc import Sequence
from statistics import mean

import hdstore
from benchmarks.bench import TEXT_SUFFIX, WORKERS, Bench, print_table
from benchmarks.embeddings_sentences import parse_texts
from benchmarks.retrieval_queries import RESULT_COUNT, Query, Rankings, load_queries, search_store

_CORPORA = ("mixed", "amalgum")
_STOP_LISTS = {"BM25, NLTK's 179 stop words": "en_plus", "BM25, Lucene's 33 stop words": "en"}


def run_benchmark(bench: Bench) -> None:
    for name in _CORPORA:
        with hdstore.open(bench.get_store(name), workers=WORKERS) as store:
            sentences = [sentence.words for sentence in store.sentences()]
            queries = load_queries("test", sentences)
            texts = [query.text for query in queries]
            rankings = {
                "Trees; query as text": search_store(store, texts),
                "Trees; query parsed": search_store(store, parse_texts(store, texts)),
                "Trees; query as a vector": search_store(store, store.encode_sentence(texts)),
            }
        with hdstore.open(bench.get_store(name + TEXT_SUFFIX), workers=WORKERS) as store:
            rankings["Plain text"] = search_store(store, texts)
        rankings |= {label: search_bm25(sentences, texts, stop_list) for label, stop_list in _STOP_LISTS.items()}
        kinds = list(dict.fromkeys(query.kind for query in queries))
        rows = [[label, *format_precisions(queries, ranking, kinds)] for label, ranking in rankings.items()]
        title = f"On-topic share of the top {RESULT_COUNT}: `{name}`, {len(queries)} held-out queries"
        print_table(title, ["Search", "All", *map(str.capitalize, kinds)], rows)


def search_bm25(sentences: Sequence[Sequence[str]], texts: list[str], stop_list: str) -> Rankings:
    """Rank by bm25s with its default parameters and the Snowball stemmer."""
    import bm25s
    import Stemmer

    options = {"stopwords": stop_list, "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    index = bm25s.BM25()
    index.index(bm25s.tokenize(list(map(" ".join, sentences)), **options), show_progress=False)
    rows, _ = index.retrieve(bm25s.tokenize(texts, return_ids=False, **options), k=RESULT_COUNT, show_progress=False)
    return [[sentences[index] for index in row] for row in rows]


def format_precisions(queries: list[Query], rankings: Rankings, kinds: list[str]) -> list[str]:
    """Return the mean precision of all queries, and then that of each kind."""
    precisions = [(query.kind, query.compute_precision(rows)) for query, rows in zip(queries, rankings, strict=True)]
    groups = [kinds, *([kind] for kind in kinds)]
    return [f"{mean(value for kind, value in precisions if kind in group):.1%}" for group in groups]
