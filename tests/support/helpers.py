"""Constants and helper functions shared by the tests."""

import random
import subprocess
import sys
from pathlib import Path

from tests.support.trees import generate_trees, write_trees

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
PROJECT_ROOT = Path(__file__).parents[2]
OWLS_TREE = "(S (NP (NNS Owls)) (VP (VBP hunt) (NP (NNS mice))))"
BEES_TREE = "(S (NP (NNS Bees)) (VP (VBP gather) (NP (NN pollen))))"
OWLS_CONLLU = "1\tOwls\towl\tNOUN\tNNS\t_\t2\tnsubj\t_\t_\n2\thunt\thunt\tVERB\tVBP\t_\t0\troot\t_\t_\n\n"
COMMAND = [sys.executable, "-m", "hdstore"]


def write_treebank(path, seed, count=20, scheme="constituency", **options):
    """Write `count` random trees to `path`, and return them."""
    trees = generate_trees(random.Random(seed), count, scheme, **options)
    write_trees(path, trees)
    return trees


def get_fingerprint(store):
    result = store.verify()
    assert result.ok, result.problems
    return result.fingerprint


def run_command(*arguments, **options):
    """Run the CLI in a subprocess."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **{"timeout": 300} | options)


def flip_bits(path, offset, bits=0x10):
    with open(path, "r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ bits]))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def generate_topic_sentences(seed, count):
    """Yield trees whose word classes share contexts, as thesaurus input."""
    rng = random.Random(seed)
    for _ in range(count):
        nouns, adjectives, verbs, locations = rng.choice(TOPICS)
        subject = f"(NP (DT the) (JJ {rng.choice(adjectives)}) (NN {rng.choice(nouns)}))"
        yield f"(S {subject} (VP (VBD {rng.choice(verbs)}) (PP (IN in) (NP (DT a) (NN {rng.choice(locations)})))))"


TOPICS = [
    [words.split() for words in topic.split(",")]
    for topic in (
        "dog cat horse goat,furry tame hungry,slept grazed barked,barn field kennel",
        "car truck wagon tractor,rusty fast diesel,parked stalled skidded,garage tunnel street",
        "judge lawyer clerk juror,stern honest learned,ruled argued testified,court trial hearing",
    )
]
