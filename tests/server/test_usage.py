"""The pages of senses, trends, changes and sentence search. `test_crawl` follows their links."""

import itertools
from urllib.parse import urlencode

import pytest

import hdstore
from hdstore.results.change import Period
from hdstore.results.senses import OccurrencePoint
from hdstore.server.charts import lay_out_occurrences, lay_out_trend
from hdstore.server.forms import Form
from hdstore.server.pages.links import link_correction, link_sketch
from hdstore.server.pages.states import ConcordanceState, WordState
from tests.server.corpus import run_site
from tests.server.crawler import read_count, read_total
from tests.server.html_tree import get_text, has_class, parse_html
from tests.server.test_crawl import create_store, format_conllu

SENSE = {"word": "bank", "tag": "NOUN", "where": ("year=2005",), "sense": 2, "sense_count": 3}
SCOPE_CHANGES = [{"word": "dog"}, {"tag": None}, {"exact": True}, {"where": ()}, {"source": ("a",)}, {"sense_count": 4}]


@pytest.fixture(scope="module")
def dated_path(tmp_path_factory):
    return create_store(tmp_path_factory.mktemp("usage") / "dated.hd", "lemmas")


@pytest.fixture(scope="module")
def dated_client(dated_path):
    with run_site(dated_path) as (_, client):
        yield client


def find_element(client, url, path):
    return parse_html(client.get(url).text).find(path)


def list_deferred_urls(client, url):
    return [item.get("data-deferred") for item in find_element(client, url, ".//main").findall(".//*[@data-deferred]")]


def make_period(label, rate, drift=None):
    rates = (None, None, None) if rate is None else (rate, rate / 2, rate * 1.5)
    return Period(label, 1, 0 if rate is None else 10, *rates, drift, False, [], {})


@pytest.mark.parametrize("state_type", [WordState, ConcordanceState])
@pytest.mark.parametrize("changes", SCOPE_CHANGES, ids=str)
def test_a_link_or_a_form_that_changes_the_scope_of_a_sense_removes_it(state_type, changes):
    state = state_type(**SENSE)
    assert (state.update(**changes).sense, state.update(**changes).sense_count) == (None, None)
    edited = state.model_copy(update=changes).parameters | {"sense_scope": state.form_parameters["sense_scope"]}
    assert state_type(**edited).sense is None


@pytest.mark.parametrize("state_type", [WordState, ConcordanceState])
def test_other_links_and_an_unchanged_form_keep_a_sense(state_type):
    state = state_type(**SENSE)
    assert state.update(role="object of", where=state.where) == state_type(**SENSE, role="object of")
    assert state_type.parse_parameters(Form(state).list_hidden_pairs(())).state == state
    assert link_correction(state, "dgo", "dog") == state


def test_the_concordance_of_a_sense_leads_to_the_sketch_of_that_sense():
    assert link_sketch(ConcordanceState(**SENSE)) == WordState(**SENSE)
    assert link_sketch(ConcordanceState(**SENSE, outside=True)).sense is None


def test_the_word_page_queries_neither_senses_nor_a_trend(dated_client, monkeypatch):
    monkeypatch.setattr("hdstore.query.senses.find_senses", None)
    monkeypatch.setattr("hdstore.query.change.trend.compute_trend", None)
    assert list_deferred_urls(dated_client, "/word?word=dogs&where=year=2005") == [
        f"/{path}?word=dog&tag=NOUN&exact=true&where=year%3D2005" for path in ("trend", "senses")
    ]


def test_a_store_without_dates_has_no_trend_card(client):
    assert list_deferred_urls(client, "/word?word=dog") == ["/senses?word=dog&tag=NOUN&exact=true"]


def test_each_sense_has_its_own_marker_and_opens_its_own_lines(dated_client):
    card = find_element(dated_client, "/senses?word=bank&k=2", ".//section[@id='senses']")
    figure = card.find(".//figure")
    shapes = [[path.get("d") for path in group.iter("path")] for group in figure.iter("g")]
    assert list(map(len, shapes)) == [14, 11]
    assert set(shapes[0]).isdisjoint(shapes[1])
    urls = [link.get("href") for link in figure.iter("a") if has_class(link, "cluster")]
    lines = [find_element(dated_client, url, ".//ol") for url in urls]
    verbs = [{verb for verb in ("rob", "flood") if verb in get_text(item)} for item in lines]
    assert verbs == [{"rob"}, {"flood"}]


def test_a_period_of_the_chart_opens_its_lines(dated_client):
    chart = find_element(dated_client, "/trend?word=bank", ".//svg[@class='trend']")
    totals = [read_total(dated_client.get(link.get("href")).text) for link in chart.iter("a")]
    assert totals == list(map(read_count, chart.iter("a"))) == [5, 20]
    assert chart.findall(".//line[@class='rate']") == []  # the years between have no text


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("/senses?word=bank&where=genre=news", "has frequency 5 in the subcorpus; finding senses requires at least 20"),
        ("/trend?word=river&where=genre=fiction", "has frequency 2 in the subcorpus; a trend requires at least"),
        ("/trend?word=bank&where=year>2010", "The subcorpus has no sentences"),
        ("/changes?where=genre=news&min_count=99", "No word has 99 occurrences in each subcorpus"),
    ],
)
def test_too_little_text_is_an_empty_result_with_its_cause(url, cause, dated_client):
    response = dated_client.get(url)
    assert (response.status_code, read_total(response.text)) == (200, 0)
    assert cause in response.text


def test_an_unordered_key_is_an_error_beside_its_field(dated_client):
    assert find_element(dated_client, "/trend?word=bank&by=genre", ".//*[@aria-invalid]").get("name") == "by"


def test_the_link_to_the_next_page_keeps_a_false_argument(dated_client):
    response = dated_client.get("/api/changes?where=genre=news&min_count=2&limit=1&examples=false")
    assert "examples=false" in response.links["next"]["url"]


@pytest.mark.parametrize("parameters", [{"word": "dog", "where": "genre=fiction"}, {"word": "tame dog"}], ids=str)
def test_similar_words_are_those_of_the_phrase_or_the_subcorpus(parameters, client):
    card = find_element(client, f"/word?{urlencode(parameters)}", ".//section[@id='similar']")
    expected = client.get("/api/similar", params=parameters | {"k": 12, "tag": "NOUN"}).json()["answers"]
    assert [get_text(item.find("a")) for item in card.iter("li")] == [row["word"] for row in expected] != []
    assert len(card.findall("svg/a")) == len(expected) + 1


def test_a_question_searches_the_sentences_of_a_treebank(dated_client):
    response = dated_client.get("/search", params={"q": "which clerks rob it?"}, follow_redirects=True)
    assert response.url.path == "/sentences"
    assert get_text(parse_html(response.text).find(".//li/a")) == "clerks rob bank"
    rows = dated_client.post("/api/search-sentences", json={"tree": "which clerks rob it?", "k": 1}).json()
    assert "clerks rob bank" in str(rows)


def test_a_commit_renews_what_pages_share(tmp_path):
    clause = format_conllu(["dogs/dog", "wind/wind", "clock/clock"])
    with hdstore.create(tmp_path / "growing.hd", dim=64) as store:
        store.add([clause], "a/train", metadata={"year": 1999})
        with run_site(store.path) as (_, client):
            assert "By year" not in client.get("/").text
            assert "a/train" not in get_text(find_element(client, "/sources", ".//main"))
            assert len(list_deferred_urls(client, "/word?word=dog")) == 1
            store.add([clause], "b/train", metadata={"year": 2005})
            assert "By year" in client.get("/").text
            assert "a/train" in get_text(find_element(client, "/sources", ".//main"))
            assert len(list_deferred_urls(client, "/word?word=dog")) == 2


def test_the_labels_of_senses_at_one_position_do_not_overlap():
    figure = lay_out_occurrences([OccurrencePoint(sense, 0.0, 0.0, None) for sense in range(1, 21)])
    labels = [cluster.label for cluster in figure.clusters]
    assert all(0 < x < 100 and 0 < y < figure.height for x, y in labels)
    assert all(abs(a.x - b.x) >= 8 or abs(a.y - b.y) >= 24 for a, b in itertools.combinations(labels, 2))


def test_heights_in_a_trend_are_proportional_to_rates_and_drifts():
    chart = lay_out_trend(
        [make_period("1", 100), make_period("2", None), make_period("3", 200, 0.4), make_period("4", 0, 0.1)]
    )
    ticks = dict(chart.ticks)
    assert [column.rate and column.rate.y for column in chart.columns] == [ticks[100], None, ticks[200], ticks[0]]
    assert chart.columns[2].rate == (ticks[200], ticks[100], ticks[300])
    heights = [chart.drift_baseline - column.drift_top for column in chart.columns[2:]]
    assert heights[0] == 4 * heights[1]


@pytest.mark.parametrize("period_count", [1, 2, 7, 12, 31, 400])
def test_a_trend_labels_as_many_periods_as_fit(period_count):
    columns = lay_out_trend([make_period("1990..1999", 5)] * period_count).columns
    assert 1 <= sum(column.is_labeled for column in columns) <= 8
    assert 1 <= sum(column.is_labeled and column.is_labeled_on_phone for column in columns) <= 3
