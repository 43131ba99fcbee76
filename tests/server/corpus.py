"""A small corpus with metadata, both tree schemes, right-to-left text and words that need escaping."""

import html
import random
import re
import threading
from contextlib import contextmanager

import httpx

import hdstore
from hdstore.server.site import open_site
from tests.support.helpers import OWLS_TREE, TOPICS

UNSAFE_WORDS = ["<script>", "</text><img/src=x>", '"onfocus="x', "a/b", "%", "#", "..", "a&b=c", "=1+1", "*", "{{7}}"]
UNSAFE_GENRE = '<b>"odd"&=</b>'
HEBREW_WORDS = ["הילד", "אכל", "תפוח", "ירוק"]


def format_clause(adjective, subject, verb, noun):
    rows = [
        (adjective, adjective, "ADJ", 2, "amod"),
        (subject, subject.removesuffix("s"), "NOUN", 3, "nsubj"),
        (verb, verb, "VERB", 0, "root"),
        (noun, noun, "NOUN", 3, "obj"),
    ]
    return "".join(
        f"{index}\t{form}\t{lemma}\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n"
        for index, (form, lemma, tag, head, relation) in enumerate(rows, 1)
    )


def generate_clauses(seed, count, topics):
    rng = random.Random(seed)
    for _ in range(count):
        nouns, adjectives, verbs, locations = rng.choice(topics)
        subject = rng.choice(nouns) + rng.choice(["", "s"])
        yield format_clause(rng.choice(adjectives), subject, rng.choice(verbs), rng.choice(locations))


def create_store(path):
    with hdstore.create(path, dim=512) as store:
        store.add(list(generate_clauses(0, 200, TOPICS)), "texts/news", metadata={"genre": "news"})
        store.add(list(generate_clauses(1, 100, TOPICS[:1])), "texts/fiction", metadata={"genre": "fiction"})
        unsafe = [format_clause("odd", word, "grazed", noun) for word in UNSAFE_WORDS for noun in ["barn", "field"] * 3]
        store.add(unsafe, "<i>source", metadata={"genre": UNSAFE_GENRE})
        store.add([format_clause(*HEBREW_WORDS)], "hebrew")
        store.add([OWLS_TREE], "phrases", mix=True)
    return path


def list_links(response):
    """Return (URL, text) for each link."""
    pairs = re.findall(r'<a [^>]*?href="(/[^"]*)"[^>]*>([^<]*)', response.text)
    return [(html.unescape(url), html.unescape(text)) for url, text in pairs]


@contextmanager
def run_site(path, host="127.0.0.1", token=None, query_timeout=120):
    """Yield the site, and an HTTP client that connects to it through loopback."""
    with open_site(path, {}, host, 0, token, query_timeout) as site:
        thread = threading.Thread(target=site.serve)
        thread.start()
        base_url = f"http://127.0.0.1:{httpx.URL(site.url).port}"
        try:
            with httpx.Client(base_url=base_url, timeout=180, trust_env=False) as client:
                yield site, client
        finally:
            site.stop()
            thread.join()
