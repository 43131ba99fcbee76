import numpy as np

from hdstore.query.analogy import neighborhood
from hdstore.query.analogy.vocabulary import load_vocabulary


def test_a_passage_counts_each_lemma_once_and_skips_removed_text(store, monkeypatch):
    monkeypatch.setattr(neighborhood, "MIN_LARGE_CORPUS_TOKENS", 0)
    monkeypatch.setattr(neighborhood, "_PASSAGE_RADIUS", 3)
    texts = {
        "first": "far far far tide tide tide",
        "second": "moon tide sea far far far sea tide sky moon",
        "last": "sun",
    }
    for source, text in texts.items():
        store.add([f"(NP (NN {word}))" for word in text.split()], source=source)
    store.remove("last")
    with store._read_corpus() as corpus:
        vocabulary = load_vocabulary(corpus, "word")
        lemmas = corpus.get_strings("lemma_key")
        token_ids = corpus.find_tokens("lemma_key", np.array([lemmas.find_id("moon")]))
        ids, counts = neighborhood._count_passages(corpus, vocabulary, token_ids)
        assert dict(zip(lemmas.get_texts(ids), counts.tolist(), strict=True)) == {
            "tide": 2,
            "moon": 2,
            "sea": 2,
            "sky": 1,
        }
