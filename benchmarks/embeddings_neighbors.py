"""`similar` against WordNet: its related share, its calibration, and neighbors that are due to spelling or names."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import mean
from typing import Any

import hdstore
from benchmarks.embeddings_sentences import Row
from benchmarks.embeddings_wordnet import WordNet
from hdstore.embeddings.ngrams import list_ngrams

Analyses = dict[str, tuple[str, str]]  # each lower-cased word's commonest lemma and tag

_LEMMA_COUNT = 500
_NAME_COUNT = 100
_MIN_LEMMA_FREQUENCY = 50
_MIN_NAME_PART_SHARE = 0.8
_WORDNET_CLASSES = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}


def analyze_words(store: hdstore.Store) -> Analyses:
    counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    with store._read_corpus() as corpus:
        columns = (
            corpus.get_strings(name).get_texts(corpus.lexicon.get_type_column(name))
            for name in ("word", "lemma_key", "tag")
        )
        for word, lemma, tag, count in zip(*columns, corpus.count_values("type").tolist(), strict=True):
            counts[word][lemma, tag] += count
    return {word: row.most_common(1)[0][0] for word, row in counts.items()}


def list_content_lemmas(store: hdstore.Store, analyses: Analyses, wordnet: WordNet, min_count: int) -> dict[str, str]:
    """Return the WordNet class of each word that is a lemma with relatives in WordNet, most frequent first."""
    rows = ((word, *analyses[word]) for word in store.words(min_count=min_count) if word in analyses)
    classes = {word: _WORDNET_CLASSES[tag] for word, lemma, tag in rows if word == lemma and tag in _WORDNET_CLASSES}
    return {word: pos for word, pos in classes.items() if wordnet.find_related(word, pos)}


def sample_test_lemmas(store: hdstore.Store, analyses: Analyses, wordnet: WordNet) -> dict[str, str]:
    """Return the lemmas of the published figures, with their WordNet classes. Nothing is tuned on them."""
    classes = list_content_lemmas(store, analyses, wordnet, _MIN_LEMMA_FREQUENCY)
    return {word: classes[word] for word in random.Random(0).sample(list(classes), _LEMMA_COUNT)}


def measure_neighbors(store: hdstore.Store, peers: dict[str, Any], wordnet: WordNet) -> Iterator[Row]:
    analyses = analyze_words(store)
    related = {
        word: wordnet.find_related(word, pos) for word, pos in sample_test_lemmas(store, analyses, wordnet).items()
    }

    def compute_shares(rankings: dict[str, list[str]]) -> tuple[float, float]:
        """Return the shares of the top 10 that are related, and that are unrelated but share a character n-gram."""
        pairs = [(query, word) for query, words in rankings.items() for word in words[:10]]
        unrelated = [(query, word) for query, word in pairs if word not in related[query]]
        lookalike_count = sum(not set(list_ngrams(query)).isdisjoint(list_ngrams(word)) for query, word in unrelated)
        return 1 - len(unrelated) / len(pairs), lookalike_count / len(pairs)

    answers = {query: store.similar(query) for query in related}
    share, lookalike_share = compute_shares({query: [row.word for row in rows] for query, rows in answers.items()})
    yield "`similar`: top 10 related in WordNet", f"{share:.1%}"
    yield "`similar`: top 10 unrelated, but spelled alike", f"{lookalike_share:.1%}"
    for label, is_uncertain in (("not marked", False), ("marked `uncertain`", True)):
        rows = [(query, row) for query in answers for row in answers[query] if row.uncertain == is_uncertain]
        if rows:
            yield f"Answers {label}: share of all", f"{len(rows) / (10 * len(answers)):.1%}"
            yield f"Answers {label}: mean score", f"{mean(row.score for _, row in rows):.3f}"
            yield f"Answers {label}: related", f"{mean(row.word in related[query] for query, row in rows):.1%}"
    yield "Top 10 of a name that are parts of one name", f"{_measure_name_parts(store, analyses):.1%}"
    for model, vectors in peers.items():
        forms = {query: [word for word, _ in vectors.most_similar(query, topn=60)] for query in related}
        lemmas = {
            query: [lemma for lemma in dict.fromkeys(analyses.get(word, [word])[0] for word in top) if lemma != query]
            for query, top in forms.items()
        }
        peer_share, lookalike_share = compute_shares(lemmas)
        yield f"gensim {model}, collapsed by lemma: related", f"{peer_share:.1%} ({share / peer_share:.2f}x)"
        yield f"gensim {model}, collapsed by lemma: unrelated, but spelled alike", f"{lookalike_share:.1%}"


def _measure_name_parts(store: hdstore.Store, analyses: Analyses) -> float:
    """Return the share of the neighbors of proper nouns that nearly always stand beside one other proper noun."""
    names = [word for word in store.words(min_count=_MIN_LEMMA_FREQUENCY) if analyses.get(word) == (word, "PROPN")]
    neighbors = Counter(row.word for name in random.Random(0).sample(names, _NAME_COUNT) for row in store.similar(name))

    def is_name_part(word: str) -> bool:
        lines = store.sentences(word, lemma=True, tag="PROPN", exact=True, limit=20)
        partners = Counter(
            (side, line.words[line.position + side].lower())
            for line in lines
            for side in (-1, 1)
            if 0 <= line.position + side < len(line.words) and line.tags[line.position + side] == "PROPN"
        )
        return max(partners.values(), default=0) >= _MIN_NAME_PART_SHARE * len(lines)

    return sum(count for word, count in neighbors.items() if is_name_part(word)) / neighbors.total()
