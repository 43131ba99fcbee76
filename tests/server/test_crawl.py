"""Crawls the site of each kind of store. A page is found by the links to it, so a new one needs no entry here."""

import random
import re

import pytest

import hdstore
from hdstore.server.pages.states import list_state_types
from hdstore.server.state import PagedState
from tests.server.corpus import run_site
from tests.server.crawler import Crawler

# Each word is "form/lemma". "wound" is a form of two verbs and of a noun.
SUBJECTS = ["dogs/dog", "dog/dog", "cats/cat", "cat/cat"]
VERBS = ["wound/wind", "wounded/wound", "wind/wind"]
OBJECTS = ["wound/wound", "a&b=c/a&b=c", "clock/clock"]
DOCUMENTS = [
    ("a/train.conllu", {"genre": "news", "year": 1999}),
    ("b/train.conllu", {"genre": "fiction", "year": 2005}),
    ("b/test.conllu", {"genre": '<b>"odd"&=', "year": 2005}),
]
SENTENCES_PER_DOCUMENT = 10
# "bank" has two senses, and the 20 occurrences that finding them needs are in the year 2005.
BANK_CLAUSES = [["rivers/river", "flood/flood", "bank/bank"], ["clerks/clerk", "rob/rob", "bank/bank"]]
BANK_COUNTS = [(4, 1), (2, 8), (5, 5)]  # of each clause in each document
REQUEST = "pattern { V [form=wounded]; V < O }"
# The queries that only typing gives.
START_URLS = [
    "/",
    "/word?word=wounded&partner=dog&by=year&k=1",
    "/word?word=dog&source=b/test.conllu&by=source",
    "/compare?a=dog&where=genre=news&where_b=genre=fiction&where_b=year=2005",
    "/compare?a=dog&b=cat&source_b=b&window=1",
    "/compare?a=wounded&where=genre=news",
    "/analogy?a=dog&b=dogs&c=cat&k=2",
    "/analogy?a=dog&b=dogs&c=cat&k=2&method=offset",
    "/analogy?a=dog&b=wounded&c=cat&k=2&method=exact",
    "/concordance?word=wound&by=lemma,meta.genre&sort=left&where=year=2005",
    "/concordance?word=dogs+*&by=form&sample=4",
    "/concordance?word=dog&lemma=true&sample=6&limit=4&partner=clock",
    f"/grep?request={REQUEST}&by=O.form,length(V,O)&sample=5&sort=right",
    f"/grep?request={REQUEST}&limit=3",
    "/senses?word=bank&k=2&where=year=2005",
    "/word?word=bank&sense=2&sense_count=2&by=year",
    "/word?word=flood+bank",
    "/concordance?word=bank&sense=1&sense_count=2&by=meta.genre",
    "/trend?word=bank",
    "/trend?word=bank&by=year&step=10&where=year>=2003",
    "/changes?where=genre=news&min_count=2&limit=2",
    "/changes?where=year=2005&against=genre=news&against_source=a&min_count=4&limit=1",
    "/sentences?text=Who+robs+the+bank%3F&k=1&source=b",
    "/words?pattern=*o*&min_count=2&lemma=true&limit=2",
    "/keywords?where=genre=news&against=genre=fiction&against_source=b&smoothing=100&min_count=2&lemma=true&limit=2",
]
TAGGED_START_URLS = [
    "/changes?source=a&tag=NOUN&min_count=5&limit=1",
    "/words?tag=VERB",
    "/keywords?source=a&tag=NOUN",
    "/concordance?word=wounded&partner_tag=NOUN",
]
UNLINKED_FIELDS = {
    "value_keys",
    "sense_scope",
    *PagedState.model_fields,
}  # a form's own fields, and those that all pages share


def format_conllu(words):
    columns = zip(words, ["NOUN", "VERB", "NOUN"], [2, 0, 2], ["nsubj", "root", "obj"], strict=True)
    return "".join(
        "\t".join([str(index), *word.split("/"), tag, "_", "_", str(head), relation, "_", "_\n"])
        for index, (word, tag, head, relation) in enumerate(columns, 1)
    )


def format_brackets(words):
    return "(S (NP (NN {})) (VP (VBD {}) (NP (NN {}))))".format(*(word.partition("/")[0] for word in words))


def format_text(words):
    return re.sub(r"/\S+|[&=]", "", " ".join(words))


STORE_KINDS = {
    "lemmas": (format_conllu, {}, {}),
    "lemmas as words": (format_conllu, {"lemmas": True}, {}),
    "no lemmas": (format_brackets, {}, {}),
    "plain text": (format_text, {}, {"format": "text"}),
}


def create_store(path, kind):
    format_sentence, settings, options = STORE_KINDS[kind]
    rng = random.Random(0)
    with hdstore.create(path, dim=256, **settings) as store:
        for (source, metadata), bank_counts in zip(DOCUMENTS, BANK_COUNTS, strict=True):
            words = [list(map(rng.choice, (SUBJECTS, VERBS, OBJECTS))) for _ in range(SENTENCES_PER_DOCUMENT)]
            words += [clause for clause, count in zip(BANK_CLAUSES, bank_counts, strict=True) for _ in range(count)]
            store.add(list(map(format_sentence, words)), source, metadata=metadata, **options)
        store.reindex()
        store.search_sentences(store.get_sentence(0))
        store.find_senses("bank")
    return path


@pytest.mark.parametrize("kind", STORE_KINDS)
def test_every_link_form_and_download_matches_its_page(kind, tmp_path):
    with run_site(create_store(tmp_path / "crawl.hd", kind)) as (_, client):
        crawler = Crawler(client)
        crawler.crawl_site(START_URLS + (TAGGED_START_URLS if kind != "plain text" else []))
    assert crawler.form_count and crawler.download_count
    reached = {feature[:2] for feature in crawler.features}
    assert [item for item in list_state_types() if (item.path, None) not in reached] == []
    if kind == "lemmas":
        fields = {
            (item.path, name) for item in list_state_types() for name in item.model_fields.keys() - UNLINKED_FIELDS
        }
        assert fields - reached == set(), "no link sets these fields; add a query to START_URLS"
