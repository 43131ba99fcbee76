"""Create tests/data/format-0001-settings.tar.gz. Run with hdstore 0.1.0: python create_0001_stores.py ARCHIVE

The archive has a model-written corpus, one store for each entry of SETTINGS, and expected.json with what 0.1.0 read
from each store.
"""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

import hdstore

DIRECTORY = Path("/tmp/hdstore-format-0001")
SETTINGS = {
    "default": {},
    "seed": {"seed": 7},
    "keep_case": {"keep_case": True},
    "lemmas": {"lemmas": True},
    "max_path": {"max_path": 2},
    "stop_words": {"stop_words": ["Le", "the"]},
}
FRENCH_DOCUMENT = """\
# newdoc id = lac-{0}
# meta::genre = fiction
# sent_id = lac-{0}-1
# text = Les hiboux chassent au lac.
1 Les le DET _ Number=Plur 2 det _ _
2 hiboux hibou NOUN _ Gender=Masc|Number=Plur 3 nsubj _ _
3 chassent chasser VERB _ Tense=Pres 0 root _ _
4-5 au _ _ _ _ _ _ _ _
4 à à ADP _ _ 6 case _ _
5 le le DET _ Number=Sing 6 det _ _
6 lac lac NOUN _ Gender=Masc 3 obl _ SpaceAfter=No
7 . . PUNCT _ _ 3 punct _ _

# sent_id = lac-{0}-2
# text = Le hibou{0} dort
1 Le le DET _ Number=Sing 2 det _ _
2 hibou{0} hibou NOUN _ Number=Sing 3 nsubj _ _
3 dort dormir VERB _ Tense=Pres 0 root _ _

"""
FEED_SENTENCE = "1\tOwls\towl\tNOUN\tNNS\t_\t2\tnsubj\t_\t_\n2\thunt\thunt\tVERB\tVBP\t_\t0\troot\t_\t_\n\n"
PHRASES = "(S (NP-SBJ (DT The) (NNS owls)) (VP (VBP hunt) (NP (DT the) (NN mouse{}))))\n"


def format_documents(numbers):
    lines = "".join(map(FRENCH_DOCUMENT.format, numbers)).splitlines(keepends=True)
    return "".join(line if line.startswith("#") else line.replace(" ", "\t") for line in lines)


def populate_store(store):
    store.add("(S (NN withdrawn))", "removed")
    store.import_files(DIRECTORY / "corpus/named.conllu", name="named", mix=True)
    store.add(FEED_SENTENCE * 3, "feed", mix=True)
    store.import_files([DIRECTORY / "corpus/moved.conllu", DIRECTORY / "corpus/phrases.mrg"], mix=True)
    store.add(FEED_SENTENCE * 3, "feed", mix=True)
    store.remove("removed")
    store.reindex()


def describe_store(store):
    return {
        "fingerprint": store.verify(deep=True).fingerprint,
        "settings": {name: value for name, value in store.settings.as_dict().items() if name in ("dim", *SETTINGS)},
        "sources": [[row.name, row.kind, row.scheme, row.sentences, row.tokens, row.digest] for row in store.sources()],
        "sentences": [[row.record.decode(), row.source, row.line, row.id] for row in store.sentences()],
        "words": list(map(tuple, store.words(counts=True))),
        "tags": list(map(tuple, store.tags())),
        "paths": list(map(tuple, store.paths())),
    }


def create_archive(path):
    (DIRECTORY / "corpus").mkdir(parents=True)
    (DIRECTORY / "corpus/named.conllu").write_text(format_documents(range(40)), "utf-8")
    (DIRECTORY / "corpus/moved.conllu").write_text(format_documents(range(40, 43)), "utf-8")
    (DIRECTORY / "corpus/phrases.mrg").write_text("".join(map(PHRASES.format, range(12))), "utf-8")
    expected = {}
    for name, settings in SETTINGS.items():
        with hdstore.create(DIRECTORY / name, 64, **settings) as store:
            populate_store(store)
            expected[name] = describe_store(store)
    with hdstore.create(DIRECTORY / "empty", 64) as store:
        expected["empty"] = describe_store(store)
    shutil.copytree(DIRECTORY / "default", DIRECTORY / "killed")
    if not os.fork():  # leave the last commit in the write-ahead log
        store = hdstore.open(DIRECTORY / "killed")
        store.add(FEED_SENTENCE, "last", mix=True)
        os._exit(0)
    os.wait()
    with hdstore.open(shutil.copytree(DIRECTORY / "killed", DIRECTORY / "copy")) as store:
        expected["killed"] = describe_store(store)
    (DIRECTORY / "expected.json").write_text(json.dumps(expected), "utf-8")
    with tarfile.open(path, "w:gz") as archive:
        for name in ["corpus", "expected.json", *expected]:
            archive.add(DIRECTORY / name, name)
    shutil.rmtree(DIRECTORY)


if __name__ == "__main__":
    create_archive(sys.argv[1])
