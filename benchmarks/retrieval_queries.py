"""The retrieval benchmark's queries, and the rule by which a sentence is on a query's topic."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import hdstore

RESULT_COUNT = 10
Rankings = list[list[Sequence[str]]]  # for each query, the words of each result
_QUERIES_PATH = Path(__file__).parent / "data" / "retrieval-queries.tsv"


class Query(NamedTuple):
    kind: str
    text: str
    topics: list[re.Pattern[str]]  # a relevant sentence has a lower-cased word that matches each

    def compute_precision(self, results: list[Sequence[str]]) -> float:
        """Return the relevant share of `RESULT_COUNT` results."""
        lowered = [[word.lower() for word in words] for words in results]
        return sum(all(any(map(topic.match, words)) for topic in self.topics) for words in lowered) / RESULT_COUNT


def load_queries(half: str, sentences: Sequence[Sequence[str]]) -> list[Query]:
    """Return the queries of the half "tune" or "test" to which at least `RESULT_COUNT` of `sentences` are relevant."""
    postings = defaultdict(list)
    for index, words in enumerate(sentences):
        for word in words:
            postings[word.lower()].append(index)
    queries = []
    lines = [line for line in _QUERIES_PATH.read_text("utf-8").splitlines() if line.startswith(f"{half}\t")]
    for line in lines:
        _, kind, text, word_lists = line.split("\t")
        topics = [re.compile("|".join(map(fnmatch.translate, words.split()))) for words in word_lists.split("&")]
        matches = [{index for word in filter(topic.match, postings) for index in postings[word]} for topic in topics]
        if len(set.intersection(*matches)) >= RESULT_COUNT:
            queries.append(Query(kind, text, topics))
    return queries


def search_store(store: hdstore.Store, queries: Any) -> Rankings:
    return [[row.sentence.words for row in rows] for rows in store.search_sentences(queries, RESULT_COUNT)]
