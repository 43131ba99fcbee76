import threading
import time

from hdstore.embeddings import training
from tests.support.helpers import TOPICS, generate_topic_sentences

ANIMALS = set(TOPICS[0][0])


def format_conllu(*tokens):
    """Each token is "form lemma UPOS head relation"."""
    rows = (token.split() for token in tokens)
    return "".join(f"{n}\t{r[0]}\t{r[1]}\t{r[2]}\t_\t_\t{r[3]}\t{r[4]}\t_\t_\n" for n, r in enumerate(rows, 1))


def generate_sentences_with(word, count=6, replaced="dog"):
    trees = (tree for tree in generate_topic_sentences(1, 2000) if f" {replaced})" in tree)
    return [tree.replace(f" {replaced})", f" {word})") for tree in trees][:count]


def find_neighbors(store, word, k=3, **options):
    return {answer.word for answer in store.similar(word, k, **options)}


def forbid_builds(monkeypatch):
    monkeypatch.delattr(training, "train_thesaurus")


def list_refresh_threads():
    return [thread for thread in threading.enumerate() if thread.name == "hdstore-refresh"]


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
