"""Occurrences with known senses: SemCor and pseudo-words for tuning, and Senseval for reporting."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import nltk

import hdstore
from benchmarks.bench import Bench
from benchmarks.embeddings_sentences import PIPELINE
from hdstore import Store
from hdstore.readers.pipelines import run_pipeline
from hdstore.results.concordance import ConcordanceLine

_SENSEVAL_SOURCE = "senseval"
SENSEVAL_WORDS = ("line", "interest", "serve", "hard")
_SENSEVAL_INSTANCE_COUNT = 700
_SEMCOR_TAGS = {"NN": "NOUN", "VB": "VERB", "JJ": "ADJ"}
_MIN_SEMCOR_COUNT = 80
_MAX_SEMCOR_COUNT = 600
_MAX_DOMINANT_SHARE = 0.75
_KEY_LENGTH = 20  # letters on each side of a word

Key = tuple[str, str, str]
Instance = tuple[list[str], int, str]  # the words, the target's position and its sense


class LabelledWord(NamedTuple):
    lemma: str
    tag: str
    senses: dict[Key, str]  # by the result of `make_key`

    def find_sense(self, line: ConcordanceLine) -> str | None:
        return self.senses.get(make_line_key(line))


def make_key(words: Sequence[str], position: int) -> Key:
    """Identify an occurrence by the letters around it, so that two tokenizations of a sentence agree."""
    parts = words[:position], words[position : position + 1], words[position + 1 :]
    before, word, after = (re.sub("[^a-z]", "", "".join(part).lower()) for part in parts)
    return before[-_KEY_LENGTH:], word, after[:_KEY_LENGTH]


def make_line_key(line: ConcordanceLine) -> Key:
    return make_key(line.words, line.position)


def read_semcor() -> list[LabelledWord]:
    """Return the frequent lemmas without one dominant sense. Their sentences are in the Brown part of `mixed`."""
    senses = defaultdict[tuple[str, str], dict[Key, str]](dict)
    for path in sorted(Path(nltk.data.find("corpora/semcor")).glob("brown[12]/tagfiles/*.xml")):
        for sentence in ElementTree.parse(path).iter("s"):
            words = [token.text or "" for token in sentence]
            for position, token in enumerate(sentence):
                tag = _SEMCOR_TAGS.get(token.get("pos", "")[:2])
                if tag and token.get("wnsn", "0") != "0" and not token.get("pn"):
                    senses[token.attrib["lemma"], tag][make_key(words, position)] = token.attrib["wnsn"]
    return [
        LabelledWord(lemma, tag, labels)
        for (lemma, tag), labels in sorted(senses.items())
        if _MIN_SEMCOR_COUNT <= len(labels) <= _MAX_SEMCOR_COUNT
        and max(Counter(labels.values()).values()) <= _MAX_DOMINANT_SHARE * len(labels)
    ]


def iter_senseval_instances(lemma: str) -> Iterator[Instance]:
    """Yield a seeded sample of the instances of `lemma`."""
    instances = list(nltk.corpus.senseval.instances(f"{lemma}.pos"))
    for instance in random.Random(0).sample(instances, _SENSEVAL_INSTANCE_COUNT):
        words = [token if isinstance(token, str) else token[0] for token in instance.context]
        yield words, instance.position, instance.senses[0]


def find_senseval_sense(instances: Sequence[Instance], line: ConcordanceLine) -> str | None:
    """Return the sense of `line` if it is the target of its instance, which may have several sentences."""
    words, position, sense = instances[int(str(line.document).rpartition("-")[2])]
    before, word, after = make_key(words, position)
    own_before, own_word, own_after = make_line_key(line)
    return sense if word == own_word and before.endswith(own_before) and after.startswith(own_after) else None


def get_senseval_store(bench: Bench, name: str) -> Path:
    """Return a store of `mixed` or its plain text, with the Senseval instances as a further source."""
    path = bench.scratch / f"{name}-senseval.hd"
    if not path.exists():
        with hdstore.open(bench.copy_store(bench.get_store(name))) as store:
            for lemma in SENSEVAL_WORDS:
                texts = [" ".join(words) for words, _, _ in iter_senseval_instances(lemma)]
                _add_texts(store, lemma, texts)
            store.reindex(full=True)
        store.path.rename(path)
    return path


def _add_texts(store: Store, lemma: str, texts: list[str]) -> None:
    field, values = ("text", texts) if store.settings.language else ("trees", run_pipeline(PIPELINE, texts))
    records = [
        {"id": f"{lemma}-{index}", field: value, "metadata": {"target": lemma}} for index, value in enumerate(values)
    ]
    store.upsert_documents(records, _SENSEVAL_SOURCE)
