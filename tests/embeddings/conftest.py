import random
import shutil

import pytest

import hdstore
from hdstore import jit
from tests.embeddings.helpers import format_conllu
from tests.support.helpers import TOPICS, generate_topic_sentences
from tests.support.trees import format_tree, generate_trees


@pytest.fixture(autouse=True)
def compile_kernels(reset_jit_steps, monkeypatch):
    """A build is faster compiled, once numba is loaded. `jit_mode` overrides this."""
    monkeypatch.setattr(jit, "remaining_steps", 0)


@pytest.fixture(scope="package")
def templates(tmp_path_factory):
    """A directory of stores whose thesauri are built."""
    directory = tmp_path_factory.mktemp("templates")
    rng = random.Random(0)
    inflected = []
    for _ in range(600):
        nouns, adjectives, verbs, _ = rng.choice(TOPICS)
        noun = rng.choice(nouns)
        verb = rng.choice(verbs)
        plural = rng.choice(["", "s"])
        adjective = f"{(word := rng.choice(adjectives))} {word} ADJ 2 amod"
        inflected.append(format_conllu(adjective, f"{noun}{plural} {noun} NOUN 3 nsubj", f"{verb} {verb} VERB 0 root"))
    trees = generate_trees(rng, 4000, "dependency", words=[f"w{number}" for number in range(1500)])
    contents = {"topics": generate_topic_sentences(0, 400), "inflected": inflected, "random": map(format_tree, trees)}
    for name, sentences in contents.items():
        with hdstore.create(directory / name, 64) as store:
            store.add(list(sentences), "themes")
            store.reindex()
    return directory


def make_copy_fixture(name):
    @pytest.fixture
    def open_copy(templates, tmp_path):
        with hdstore.open(shutil.copytree(templates / name, tmp_path / f"{name}.hd")) as store:
            yield store

    return open_copy


built_store, inflected_store, random_store = map(make_copy_fixture, ["topics", "inflected", "random"])
