"""Senses, and the concordances and sketches that they lead to."""

import csv
import io
import json
import shutil
from collections import Counter

import pandas as pd
import pytest

import hdstore
from hdstore.embeddings import clustering
from tests.embeddings.helpers import generate_sentences_with
from tests.support.helpers import TOPICS, generate_topic_sentences

SENSE_SIZES = {"dog": 70, "car": 45, "judge": 30}  # of "jaguar", by the word that it replaces


@pytest.fixture(scope="module", params=["trees", "text"])
def store(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("senses")
    with hdstore.create(directory / "trees.hd", 64) as trees, hdstore.create(directory / "text.hd", 64) as text:
        trees.add(list(generate_topic_sentences(0, 1200)), "themes", metadata={"kind": "none"})
        for replaced, count in SENSE_SIZES.items():
            trees.add(generate_sentences_with("jaguar", count, replaced), replaced, metadata={"kind": replaced})
        for kind in ("none", *SENSE_SIZES):
            sentences = [sentence.text for sentence in trees.sentences(where={"kind": kind})]
            text.add(sentences, kind, format="text", metadata={"kind": kind})
        yield trees if request.param == "trees" else text


def list_kinds(senses):
    return [Counter(line.metadata["kind"] for line in sense.lines) for sense in senses]


def list_positions(lines):
    return [(line.sentence_id, line.position) for line in lines]


def test_the_senses_are_found_and_described(store):
    senses = store.find_senses("jaguar")
    assert list_kinds(senses) == [{kind: count} for kind, count in SENSE_SIZES.items()]
    assert [(row.sense, row.count) for row in senses] == list(enumerate(SENSE_SIZES.values(), 1))
    assert [row.share for row in senses] == pytest.approx([row.count / senses.headword.frequency for row in senses])
    for row, (nouns, *others) in zip(senses, TOPICS, strict=True):
        assert {answer.word for answer in row.similar[:2]} <= set(nouns)
        assert {collocate.word for collocate in row.collocates[:3]} <= {word for words in others for word in words}
        assert len(row.examples) == 3 and set(list_positions(row.examples)) <= set(list_positions(row.lines))
    assert list(pd.DataFrame(senses.records()).columns) == [
        "sense",
        "count",
        "share",
        "collocates",
        "similar",
        "examples",
    ]


@pytest.mark.parametrize("word", ["dog", "truck", "clerk"])
def test_a_word_with_one_sense_gets_one(store, word):
    (sense,) = store.find_senses(word)
    assert sense.share == 1 and list_positions(sense.lines) == list_positions(store.sentences(word))


@pytest.mark.parametrize("k", [1, 2, 5])
def test_k_sets_the_number_of_senses_and_every_occurrence_has_one(store, k):
    senses = store.find_senses("jaguar", k)
    assert len(senses) == k and [row.count for row in senses] == sorted(
        (len(row.lines) for row in senses), reverse=True
    )
    assert sorted(position for row in senses for position in list_positions(row.lines)) == list_positions(
        store.sentences("jaguar")
    )


def test_a_subcorpus_has_its_own_senses(store):
    assert list_kinds(store.find_senses("jaguar", where={"kind": ["car", "judge"]})) == [{"car": 45}, {"judge": 30}]


@pytest.mark.parametrize("k", [None, 2])
def test_every_figure_leads_to_its_lines(store, k):
    for row in store.find_senses("jaguar", k):
        selection = {"sense": row.sense, "sense_count": k}
        assert list(store.sentences("jaguar", **selection)) == list(row.lines)
        groups = store.group_occurrences("jaguar", "meta.kind", **selection)
        assert {group.values[0]: group.count for group in groups if group.count} == list_kinds([row])[0]
        sketch = store.sketch("jaguar", **selection)
        assert sketch.headword.frequency == row.count and len(sketch) > 3
        for collocate in [*sketch[:4], *row.collocates[:2]]:
            lines = store.sentences("jaguar", role=collocate.role, partner=collocate.word, **selection)
            assert len(lines) == collocate.count and set(list_positions(lines)) <= set(list_positions(row.lines))
        expected = [
            line
            for line in store.sentences("jaguar", partner="the")
            if (line.sentence_id, line.position) in set(list_positions(row.lines))
        ]
        assert list(store.sentences("jaguar", partner="the", **selection)) == expected


def test_occurrences_beyond_the_sample_are_assigned(store, monkeypatch):
    monkeypatch.setattr(clustering, "_MAX_SAMPLE_SIZE", 80)
    monkeypatch.setattr(clustering, "OCCURRENCES_PER_JOB", 50)
    with hdstore.open(store.path) as other:
        assert list_kinds(other.find_senses("jaguar")) == [{kind: count} for kind, count in SENSE_SIZES.items()]


def test_the_same_store_gives_the_same_senses(store, tmp_path):
    expected = store.find_senses("jaguar", 6)
    store.backup(tmp_path / "copy.hd")
    shutil.rmtree(tmp_path / "copy.hd" / "index", ignore_errors=True)
    with hdstore.open(tmp_path / "copy.hd", workers=1) as other:
        assert other.find_senses("jaguar", 6) == expected


def test_the_map_separates_the_senses(store):
    points = store.find_senses("jaguar", points=60).points
    assert len(points) == 60 and not store.find_senses("jaguar").points
    for point in points:
        nearest = min(
            (other for other in points if other is not point),
            key=lambda other: abs(complex(other.x - point.x, other.y - point.y)),
        )
        assert nearest.sense == point.sense and point.line.words[point.line.position] == "jaguar"


def test_identical_contexts_are_one_sense(tmp_path):
    with hdstore.create(tmp_path / "same.hd", 64) as store:
        store.add(["(S (NP (NNS Owls)) (VP (VBP hunt) (NP (NNS mice))))"] * 50 + ["(S (UH Hello))"] * 50)
        for word in ("owls", "hello"):
            assert [row.count for row in store.find_senses(word)] == [50]
            assert sum(row.count for row in store.find_senses(word, 3)) == 50


def test_errors_name_the_cause(store):
    with pytest.raises(
        hdstore.TooLittleTextError, match="frequency 0 in the subcorpus; finding senses requires at least 20"
    ):
        store.find_senses("jaguar", where={"kind": "none"})
    with pytest.raises(
        hdstore.TooLittleTextError, match="frequency 30 in the subcorpus; finding 7 senses requires at least 35"
    ):
        store.find_senses("jaguar", 7, where={"kind": "judge"})
    with pytest.raises(hdstore.ArgumentError, match="no sense 4; its number of senses is 3"):
        store.sentences("jaguar", sense=4)
    with pytest.raises(hdstore.ArgumentError, match="sense_count requires sense"):
        store.sketch("jaguar", sense_count=2)
    for options in ({"partner": "the"}, {"paths": True}):
        with pytest.raises(hdstore.ArgumentError, match="sense"):
            store.sketch("jaguar", sense=1, **options)


def test_the_commands(store, cli):
    document = json.loads(cli("senses", store.path, "jaguar", "--json").stdout)
    assert [row["count"] for row in document["senses"]] == list(SENSE_SIZES.values())
    assert document["headword"]["frequency"] == 145 and len(document["senses"][0]["examples"]) == 3
    rows = list(csv.DictReader(io.StringIO(cli("senses", store.path, "jaguar", "--csv").stdout.removeprefix("\ufeff"))))
    assert rows[1]["similar"].split(", ")[0] in TOPICS[1][0] and "jaguar" in rows[1]["example_3"]
    assert len(cli("sentences", store.path, "jaguar", "--sense", "2", "--limit", "0").stdout.splitlines()) == 45
