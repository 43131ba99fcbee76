"""Create tests/data/format-0002.tar.gz. Run with hdstore 0.2.0: python -m tests.support.create_0002_store ARCHIVE

The archive has a store of model-written sentences, and expected.json with what that version read from it.
"""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import hdstore
from tests.support.create_0001_stores import FEED_SENTENCE, PHRASES, describe_store, format_documents

DIRECTORY = Path("/tmp/hdstore-format-0002")


def describe_annotated_store(store):
    description = describe_store(store) | {
        "annotations": [[row.text, row.features, row.misc, row.metadata] for row in store.sentences()],
        "aliases": [row.aliases for row in store.sources()],
    }
    return json.loads(json.dumps(description))


def create_archive(path):
    DIRECTORY.mkdir()
    (DIRECTORY / "lake.conllu").write_text(format_documents(range(20)), "utf-8")
    shutil.copy(DIRECTORY / "lake.conllu", DIRECTORY / "copy.conllu")
    (DIRECTORY / "phrases.mrg").write_text("".join(map(PHRASES.format, range(12))), "utf-8")
    with hdstore.create(DIRECTORY / "tiny.hd", 520, seed=5, stop_words=["the"]) as store:
        store.add("(S (NN withdrawn))", "removed")
        store.import_files(sorted(DIRECTORY.glob("*.conllu")), mix=True)
        store.import_files(DIRECTORY / "phrases.mrg", name="phrases", mix=True)
        store.add(FEED_SENTENCE * 3, "feed", mix=True, metadata={"genre": "chat"})
        store.add(FEED_SENTENCE, "feed", mix=True)
        store.set_metadata("phrases", {"year": "2026"})
        store.remove("removed")
        (DIRECTORY / "expected.json").write_text(json.dumps(describe_annotated_store(store)), "utf-8")
    with tarfile.open(path, "w:gz") as archive:
        for name in ("tiny.hd", "expected.json"):
            archive.add(DIRECTORY / name, name)


if __name__ == "__main__":
    create_archive(sys.argv[1])
