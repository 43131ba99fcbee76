"""Changes of use between subcorpora, and trends."""

import itertools
import json
import random

import numpy as np
import pytest

import hdstore
from hdstore import ArgumentError, TooLittleTextError
from hdstore.query.change import permutation, ranking
from hdstore.query.change.rates import Dispersion, compute_count_interval
from tests.support.helpers import TOPICS

YEARS = [year for year in range(1950, 2000) if not 1970 <= year < 1980]


def generate_documents(as_text):
    """ "mouse" moves to another topic in 1980, and "herd" becomes rarer in the same topic."""
    rng = random.Random(0)
    for index, year in enumerate(YEARS * 2):
        is_late = year >= 1980
        subjects = [(topic, rng.choice(topic[0])) for topic in TOPICS * 4]
        subjects += [(TOPICS[is_late], "mouse")] * rng.randint(1, 3)
        subjects += [(TOPICS[0], "herd")] * (rng.randint(0, 1) if is_late else rng.randint(4, 12))
        rng.shuffle(subjects)
        sentences = [
            (rng.choice(topic[1]), noun, rng.choice(topic[2]), rng.choice(topic[3])) for topic, noun in subjects
        ]
        template = (
            "The {} {} {} in a {}."
            if as_text
            else "(S (NP (DT the) (JJ {}) (NN {})) (VP (VBD {}) (PP (IN in) (NP (DT a) (NN {})))) (. .))"
        )
        metadata = {"year": year, "era": "late" if is_late else "early", "half": rng.randrange(2)}
        content = "\n\n".join(itertools.starmap(template.format, sentences))
        yield {"id": index, "text" if as_text else "trees": content, "metadata": metadata}


@pytest.fixture(scope="module", params=["trees", "text"])
def dated_store(request, tmp_path_factory):
    with hdstore.create(tmp_path_factory.mktemp("changes") / "words.hd", dim=64) as store:
        store.upsert_documents(list(generate_documents(request.param == "text")))
        yield store


def add_values(store, values):
    tree = "(S (NP (NNS owls)) (VP (VBP hunt) (NP (NNS mice))))"
    documents = [{"id": index, "trees": [tree] * 5, "metadata": {"when": value}} for index, value in enumerate(values)]
    store.upsert_documents(documents)


def count_lines(store, trend, period):
    options = {"lemma": True, "exact": trend.exact, "tag": trend.tag, "role": "headword"}
    return store.sentences(trend.word, where=period.where, **options).total


@pytest.mark.parametrize(("count", "first_count"), [(4, 2), (5, 3), (9, 2), (10, 5), (12, 9), (13, 6)])
def test_moments_equal_those_of_all_permutations(count, first_count):
    vectors = np.random.default_rng(count).exponential(size=(count, 3))
    gram = permutation.center_gram(vectors @ vectors.T)
    sums = np.array([gram[np.ix_(rows, rows)].sum() for rows in itertools.combinations(range(count), first_count)])
    assert sums.mean() == pytest.approx(0, abs=1e-9)
    assert permutation.compute_variance((gram**2).sum(), count, first_count) == pytest.approx((sums**2).mean())
    moment = permutation.compute_third_moment((gram**3).sum(), np.trace(gram @ gram @ gram), count, first_count)
    assert moment == pytest.approx((sums**3).mean())


@pytest.mark.parametrize("count", [60, 401])  # the rows of the second are pooled
def test_distance_estimates_that_of_the_means(count):
    rng = np.random.default_rng(0)
    distances = []
    for _ in range(200):
        vectors = rng.normal(size=(count, 8))
        vectors[: count // 4, 0] += 2
        distances.append(permutation.compare_means(vectors, rng.uniform(1, 2, count), count // 4).distance)
    assert np.mean(distances) == pytest.approx(4, rel=0.1)


def test_p_values_are_calibrated_when_one_side_has_far_more_occurrences():
    rng = np.random.default_rng(0)
    counts = np.repeat([1, 8], [10, 30])
    p_values = []
    for _ in range(1000):
        vectors = 3 + 0.5 * rng.normal(size=(40, 16)) + rng.normal(size=(40, 16)) / np.sqrt(counts)[:, None]
        p_values.append(permutation.compare_means(vectors, counts**0.25, 10).p_value)
    assert 0.001 < np.mean(np.array(p_values) < 0.01) < 0.03


def test_few_documents_cannot_be_certain():
    vectors = np.repeat(np.eye(2), 3, axis=0) + np.random.default_rng(0).normal(0, 0.01, (6, 2))
    assert permutation.compare_means(vectors, np.ones(6), 3).p_value == pytest.approx(0.1)


def test_only_the_word_that_changed_is_certain(dated_store):
    changes = dated_store.find_changes({"year": {"$gte": 1980}}, limit=None)
    first = changes[0]
    assert (first.word, first.uncertain, changes.passage_tokens) == ("mouse", False, None)
    assert 0 < first.score < first.distance
    assert set(first.focus_neighbors) <= set(itertools.chain(*TOPICS[1]))
    assert set(first.reference_neighbors) <= {"herd", *itertools.chain(*TOPICS[0])}
    assert (first.focus_example.word, first.focus_example.metadata["era"]) == ("mouse", "late")
    assert first.reference_example.metadata["era"] == "early"
    rows = {row.word: row for row in changes}
    assert rows["herd"].uncertain
    assert rows["herd"].reference_count > 8 * rows["herd"].focus_count
    assert "." not in rows
    assert [row.score for row in changes] == sorted((row.score for row in changes), reverse=True)


def test_counts_equal_their_lines_and_pages_agree(dated_store):
    changes = dated_store.find_changes({"era": "late"}, limit=6)
    for row in changes:
        options = {"lemma": True, "exact": True, "tag": row.tag, "where": {"era": "late"}}
        assert dated_store.sentences(row.word, **options).total == row.focus_count
        assert dated_store.sentences(row.word, outside=True, **options).total == row.reference_count
    page = dated_store.find_changes({"era": "late"}, limit=2, offset=3)
    assert [row[:2] + row[6:] for row in page] == [row[:2] + row[6:] for row in changes[3:5]]
    assert not dated_store.find_changes({"era": "late"}, offset=10_000)


def test_a_small_memory_budget_gives_the_same_ranking(dated_store, monkeypatch):
    expected = dated_store.find_changes({"era": "late"}, k=0, examples=False, limit=None)
    monkeypatch.setitem(hdstore.budget.SHARES, "change_samples", 1e-5)
    assert dated_store.find_changes({"era": "late"}, k=0, examples=False, limit=None) == expected


def test_a_random_split_says_that_all_is_uncertain(dated_store, capsys):
    changes = dated_store.find_changes({"half": 1}, k=0)
    assert changes.certain_count == 0
    assert all(row.uncertain and not row.score for row in changes)
    assert "chance could explain every difference" in capsys.readouterr().err


def test_single_documents_are_cut_into_passages(store, capsys):
    for era in ("early", "late"):
        store.add([item["trees"] for item in generate_documents(False) if item["metadata"]["era"] == era], source=era)
    changes = store.find_changes(source="late", tag="NOUN", limit=1)
    assert (changes[0].word, changes[0].uncertain) == ("mouse", False)
    assert f"passages of {changes.passage_tokens} tokens" in capsys.readouterr().err


def test_shared_text_is_left_out_of_the_larger_side(dated_store, capsys):
    (overlapping,) = dated_store.find_changes({"era": "late"}, against={"year": {"$gt": 0}}, k=0, limit=1)
    assert "the reference is compared without" in capsys.readouterr().err
    (disjoint,) = dated_store.find_changes({"era": "late"}, k=0, limit=1)
    assert overlapping.distance == disjoint.distance
    assert overlapping.reference_count == disjoint.focus_count + disjoint.reference_count


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({}, "no_focus"),
        ({"where": {"year": 1975}}, "empty_subcorpus"),
        ({"where": {"era": "late"}, "against": {"year": {"$gte": 1980}}}, "empty_subcorpus"),
        ({"where": {"era": "late"}, "min_count": 100_000}, "no_shared_words"),
    ],
)
def test_changes_name_the_cause_of_an_error(dated_store, arguments, code):
    with pytest.raises((ArgumentError, TooLittleTextError)) as caught:
        dated_store.find_changes(**arguments)
    assert caught.value.code == code


def test_trend_has_a_gap_and_drifts_when_the_word_changes(dated_store):
    trend = dated_store.get_trend("mouse", step="decade")
    assert (trend.by, trend.step) == ("year", 10)
    assert [row.period for row in trend] == [f"{year}..{year + 9}" for year in range(1950, 2000, 10)]
    assert trend[2][1:9] == (0, 0, None, None, None, None, True, [])
    assert [row.uncertain for row in trend[:4]] == [True, True, True, False]
    assert trend[0].drift is None
    changes = dated_store.find_changes(trend[3].where, against={"year": {"$lt": 1980}}, limit=1)
    assert trend[3].drift == pytest.approx(changes[0].distance, rel=1e-4)
    assert trend[3].neighbors == changes[0].focus_neighbors
    for row in trend[:2] + trend[3:]:
        assert row.low < row.per_million == pytest.approx(1e6 * row.count / row.tokens)
        assert row.per_million < row.high


@pytest.mark.parametrize("word", ["herd", f"{TOPICS[0][1][0]} herd"])
@pytest.mark.parametrize("where", [None, {"year": {"$gte": 1953, "$lt": 1992}}, {"year": [1951, 1999], "half": [0, 1]}])
def test_a_period_selects_exactly_its_lines(dated_store, word, where):
    trend = dated_store.get_trend(word, where=where, k=0)
    assert [count_lines(dated_store, trend, row) for row in trend] == [row.count for row in trend]
    assert sum(row.count for row in trend) == dated_store.sentences(word, where=where).total


@pytest.mark.parametrize(
    ("values", "step", "expected"),
    [
        (["2004-12-31T23:00", "2005-02-01"], None, ["2004-12", "2005-01", "2005-02"]),
        (["2004-02-28", "2004-03-01"], None, ["2004-02-28", "2004-02-29", "2004-03-01"]),
        (["1999-12-31", 2001, "2000-06"], None, ["1999", "2000", "2001"]),
        ([2004, "2004-03-09"], "month", ["2004-01", "2004-02", "2004-03"]),
        (["1999-12-31", "2000-01-01"], "century", ["1900..1999", "2000..2099"]),
        ([-11, "9", "unknown"], 10, ["-20..-11", "-10..-1", "0..9"]),
        ([0.1, 0.3], "0.1", ["0.1", "0.2", "0.3"]),
        ([[1, 3], 2], None, ["1", "2", "3"]),
        ([7], None, ["7"]),
    ],
)
def test_periods_of_numbers_and_dates(store, values, step, expected):
    add_values(store, values)
    trend = store.get_trend("hunt", "when", step, k=0)
    assert [row.period for row in trend] == expected
    assert [count_lines(store, trend, row) for row in trend] == [row.count for row in trend]


def test_bursts_widen_the_interval(store):
    tree = "(S (NP (NNS {})) (VP (VBP hunt)))"
    store.upsert_documents(
        {
            "id": index,
            "trees": [tree.format("owls"), *[tree.format("cats" if index else "bats")] * 20],
            "metadata": {"year": 2000},
        }
        for index in range(20)
    )
    (even,) = store.get_trend("owls", "year", k=0)
    (bursty,) = store.get_trend("bats", "year", k=0)
    assert even.per_million == bursty.per_million
    assert bursty.high - bursty.low > 4 * (even.high - even.low)
    assert compute_count_interval(10, Dispersion(1, 10**6)) == pytest.approx((4.795, 18.39), abs=0.01)  # Poisson's


@pytest.mark.parametrize(
    ("values", "arguments", "message"),
    [
        (["a", "b"], {}, "no metadata key"),
        (["a", "b"], {"by": "when"}, "neither numbers nor ISO dates"),
        ([1, 2], {"by": "year"}, "has the metadata key 'year'"),
        ([1, 2], {"step": "month"}, "needs ISO dates"),
        ([1, 2], {"step": 0}, "step must be a positive number"),
        ([1, 2], {"step": float("nan")}, "step must be a positive number"),
        ([1, 2000], {"step": 1}, "2,000 periods"),
        ([1, 2], {"where": {"when": 3}}, "the subcorpus has no sentences"),
        ([1, 2, "a"], {"where": {"when": "a"}}, "no text of the subcorpus has a number"),
        ([1, 2], {"output": "chart.gif"}, "must end in"),
    ],
)
def test_trend_names_the_cause_of_an_error(store, values, arguments, message):
    add_values(store, values)
    with pytest.raises(ArgumentError, match=message):
        store.get_trend("hunt", **arguments)


def test_trend_needs_enough_occurrences_and_one_default_key(store):
    add_values(store, [1990, 1991])
    store.upsert_documents({"id": "x", "trees": "(S (NNS bats))", "metadata": {"when": 1992, "size": 3}})
    store.set_metadata(document="0", metadata={"size": 4})
    with pytest.raises(TooLittleTextError, match="'bats' has frequency 1; a trend requires at least 5"):
        store.get_trend("bats")
    store.set_metadata(document="0", metadata={"printed": "2001-05"})
    store.set_metadata(document="1", metadata={"printed": "2001-06"})
    with pytest.raises(ArgumentError, match="printed, when"):
        store.get_trend("hunt")


def test_groups_sort_by_key(store):
    add_values(store, [10, "b", 9, 10, "1999-05", None, "a", 2000])
    groups = store.group_matches('pattern { X [form="owls"] }', "meta.when", sort="key")
    assert [group.values[0] for group in groups] == ["9", "10", "1999-05", "2000", "a", "b", "__undefined__"]


def test_commands_write_each_format(dated_store, cli, tmp_path, monkeypatch):
    path = dated_store.path
    rows = json.loads(cli("trend", path, "mouse", "--step", "10", "--json", "-o", tmp_path / "chart.svg").stdout)
    assert rows[0]["where"] == {"year": {"$gte": 1950, "$lt": 1960}}
    assert "1980..1989" in (tmp_path / "chart.svg").read_text()
    assert cli("trend", path, "mouse", "--csv").stdout.splitlines()[0].endswith("drift,uncertain,neighbors")
    assert cli("changes", path, "--where", "era=late", "--csv").stdout.splitlines()[1].startswith("mouse,")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("NO_COLOR", "1")
    chart = cli("trend", path, "herd", "--step", "10").stdout
    assert "no text" in chart.splitlines()[4]
    assert chart.splitlines()[2].count("█") > chart.splitlines()[5].count("█")
    assert cli("changes", path, "--where", "era=late", "-n", "1").stdout.startswith("mouse")


def test_only_the_first_rows_are_described(dated_store, monkeypatch, capsys):
    monkeypatch.setattr(ranking, "_DEFAULT_DESCRIBED_COUNT", 2)
    changes = dated_store.find_changes({"era": "late"})
    assert len(changes) == changes.total > 4 and "only the first 2 rows" in capsys.readouterr().err
    assert [bool(row.focus_example) for row in changes[:4]] == [True, True, False, False]
    (third,) = dated_store.find_changes({"era": "late"}, limit=1, offset=2)
    assert third[:8] == changes[2][:8] and third.focus_example and third.focus_neighbors
