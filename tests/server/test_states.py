"""What a page's state keeps through forms, links, errors and changes of the store."""

import json
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest

import hdstore
import hdstore.server
from tests.server.corpus import format_clause, list_links, run_site
from tests.server.crawler import read_total
from tests.server.html_tree import get_text, list_form_pairs, parse_html

REQUEST = "pattern { V -[obj]-> N }"
CLAUSE = format_clause("tame", "dogs", "chase", "cats")


def find_link(response, text):
    return next(link.get("href") for link in parse_html(response.text).iter("a") if get_text(link) == text)


def submit_form(client, response, **changes):
    """Submit the page's main form, with `changes` in place of those inputs."""
    form = parse_html(response.text).find(".//main//form")
    pairs = [pair for pair in list_form_pairs(form) if pair[0] not in changes] + list(changes.items())
    return client.get(f"{form.get('action')}?{urlencode(pairs)}", follow_redirects=True)


def list_input_values(response):
    return dict(list_form_pairs(parse_html(response.text).find(".//main//form")))


def test_no_template_builds_a_url():
    for path in (Path(hdstore.server.__file__).parent / "templates").rglob("*.html"):
        values = re.findall(r'(?:href|action)="([^"]*)"', path.read_text())
        assert [value for value in values if not re.fullmatch(r"\{\{[^{]*(\{.*)?\}\}|/static/.*|#\w+", value)] == []


def test_an_open_group_survives_sorting_and_sampling_but_not_other_keys(client, store):
    group = store.group_occurrences("barn", "meta.genre")[0]
    page = client.get(find_link(client.get("/concordance?word=barn&by=meta.genre"), str(group.count)))
    assert read_total(submit_form(client, page, sort="left").text) == group.count
    assert f"3 lines <small>sampled at random from {group.count} lines" in submit_form(client, page, sample=3).text
    assert "<h2>1 group" in submit_form(client, page, by="form").text


def test_a_group_that_empties_the_result_is_shown_and_named(client, store):
    page = client.get("/concordance?word=barn&by=meta.genre&value=news&where=genre=fiction")
    assert 'id="group"' in page.text and "Without the selected group" in page.text
    assert f">{store.sentences('barn', where={'genre': 'fiction'}).total}</a>" in page.text


def test_a_sample_can_be_drawn_again(client):
    first = client.get("/concordance?word=barn&sample=5")
    second = client.get(find_link(first, "Draw again"))
    samples = [{url for url, _ in list_links(page) if url.startswith("/sentence?")} for page in (first, second)]
    assert samples[0] != samples[1] and list(map(len, samples)) == [5, 5]


def test_the_picker_sets_the_second_subcorpus(client, store):
    page = client.get("/compare?a=barn&where=genre=fiction")
    page = submit_form(client, client.get(find_link(page, "The rest of the store…")), where_b="genre=news")
    expected = store.compare("barn", where={"genre": "fiction"}, where_b={"genre": "news"})
    text = get_text(parse_html(page.text))
    assert f"in genre=fiction: {expected.a.frequency} " in text and f"in genre=news: {expected.b.frequency} " in text


@pytest.mark.parametrize("list_name", ["sources", "documents"])
def test_picking_from_a_list_keeps_the_query(list_name, client, store):
    picker = client.get(find_link(client.get("/concordance?word=barn&sort=left"), "Whole store…"))
    name = "fiction" if list_name == "sources" else store.list_documents(source="texts/fiction")[0].document
    page = client.get(find_link(client.get(find_link(picker, list_name)), name))
    assert read_total(page.text) == store.sentences("barn", source="texts/fiction").total
    assert list_input_values(page)["sort"] == "left"


@pytest.mark.parametrize(
    ("path", "parameters", "name", "message"),
    [
        ("/concordance", {"word": "dog", "sample": "x"}, "sample", "Expected an integer."),
        ("/concordance", {"word": "dog", "sample": "0"}, "sample", "Must be at least 1."),
        ("/concordance", {"word": "dog", "by": "form", "sort": "up"}, "sort", "Expected 'left'"),
        ("/concordance", {"word": "dog", "tag": "VREB"}, "tag", "'VREB'"),
        ("/compare", {"a": "dog", "b": "cta"}, "b", "'cta'"),
        ("/compare", {"a": "dog", "b": "cat", "window": "999"}, "window", "Must be at most"),
        ("/grep", {"request": "pattern { V -> }", "by": "V.form"}, "request", "xpected"),
        ("/grep", {"request": REQUEST, "by": "V.form, Q.form"}, "by", "Q"),
        ("/word", {"word": "dog", "by": "gnere"}, "by", "'gnere'"),
        ("/document", {"id": "absent"}, "id", "'absent'"),
    ],
)
def test_an_error_keeps_the_form_and_is_beside_its_field(path, parameters, name, message, client):
    response = client.get(path, params=parameters)
    assert response.is_client_error and list_input_values(response).items() >= parameters.items()
    (label,) = parse_html(response.text).findall(".//*[@id='field-error']/..")
    assert label.find(".//*[@aria-invalid]").get("name") == name and message in get_text(label)


def test_spaces_around_every_input_are_ignored(client):
    parameters = {"word": "barn", "tag": "NOUN", "by": "form", "sample": "9", "where": "genre=news"}
    padded = {name: f" {text}\t" for name, text in parameters.items()}
    assert client.get("/concordance", params=padded).text == client.get("/concordance", params=parameters).text
    assert read_total(client.get("/words?source=+fiction+").text) == read_total(
        client.get("/words?source=fiction").text
    )


def test_one_table_expands_to_all_its_rows(client, store):
    page = client.get(find_link(client.get("/word?word=grazed&k=1"), "More rows"))
    while "More rows" in page.text:
        page = client.get(find_link(page, "More rows"))
    (table,) = parse_html(page.text).findall(".//*[@class='stack sketch']//table")
    expected = store.sketch("grazed", None, role=store.sketch("grazed", 1).tables[0].role)
    assert len(table.findall("tr")) == len(expected) > 1


def test_the_totals_and_completions_are_those_of_the_subcorpus(client):
    root = parse_html(client.get("/?where=genre=fiction").text)
    assert [get_text(item) for item in root.findall(".//dl[@class='statistics']//dd")][:2] == ["400", "100"]
    url = root.find(".//main").get("data-completions")
    assert client.get(f"{url}&prefix=od").json() == [] != client.get("/api/completions?prefix=od").json()


def test_the_token_table_is_numbered_as_in_conllu(client):
    rows = parse_html(client.get("/sentence?id=0").text).findall(".//details//table/tr")
    assert [(get_text(row[0]), get_text(row[-2])) for row in rows] == [("1", "2"), ("2", "3"), ("3", "0"), ("4", "3")]


def test_every_get_endpoint_has_an_example(client):
    entries = parse_html(client.get("/api").text).findall(".//details[@class='endpoint']")
    missing = [get_text(entry.find(".//code")) for entry in entries if "Try it" not in get_text(entry)]
    assert entries and [text for text in missing if text.startswith("GET")] == []


def test_a_saved_link_finds_its_sentence_after_compaction(tmp_path):
    with hdstore.create(tmp_path / "store.hd", dim=64) as store:
        for source in ("first", "second", "third"):
            trees = [CLAUSE, format_clause(source, "owls", "hunt", "mice")]
            store.upsert_documents({"id": "d", "trees": trees}, source)
        with run_site(store.path) as (_, client):
            urls = [url for url, _ in list_links(client.get("/concordance?word=chase")) if url.startswith("/sentence?")]
            store.remove("first")
            store.compact()
            pages = list(map(client.get, urls))
    assert [page.status_code for page in pages] == [404, 200, 200]
    assert "second owls hunt" in get_text(parse_html(pages[1].text).find(".//*[@class='passage']"))
    assert "third owls hunt" in get_text(parse_html(pages[2].text).find(".//*[@class='passage']"))


@pytest.fixture(scope="module")
def directory_client(tmp_path_factory):
    """The store has so many sources that a word's frequency is by directory."""
    path = tmp_path_factory.mktemp("directories")
    (path / "corpus" / "a").mkdir(parents=True)
    for index in range(16):
        (path / "corpus" / "a" / f"{index}.conllu").write_text(format_clause(f"a{index}", "dogs", "chase", "London"))
    for file in shutil.copytree(path / "corpus" / "a", path / "corpus" / "b").iterdir():
        file.write_text(file.read_text().replace("dogs", "dog").replace("London\tNOUN", "London\tPROPN"))
    with hdstore.create(path / "store.hd", dim=64) as store:
        store.import_files([path / "corpus"])
    with run_site(path / "store.hd") as (_, client):
        yield client


def test_the_csv_of_a_spread_has_the_parts_of_its_card(directory_client):
    card = parse_html(directory_client.get("/word?word=chase").text).find(".//*[@id='spread']")
    assert [get_text(row[0]) for row in card.findall(".//table/tr")] == ["a", "b"]
    assert [line.split(",")[1] for line in directory_client.get(card.find(".//a").get("href")).text.split()[1:]] == [
        "16",
        "16",
    ]


def test_a_short_source_name_is_distinct_and_selects_its_source(directory_client):
    names = [text for url, text in list_links(directory_client.get("/sources")) if url.startswith("/documents?")]
    assert len(set(names)) == 32 and "b/7.conllu" in names
    page = directory_client.get("/word?word=chase&source=b/7.conllu")
    assert read_total(page.text) == 1
    assert {read_total(directory_client.get(url).text) for url, text in list_links(page) if text == "1"} == {1}


def test_a_name_is_shown_in_its_usual_case(directory_client):
    assert "<h1><bdi>London</bdi>" in directory_client.get("/word?word=london&tag=PROPN").text
    assert find_link(directory_client.get("/words"), "London") == "/word?word=london"


def test_each_post_example_runs(client):
    commands = [shlex.split(get_text(item)) for item in parse_html(client.get("/api").text).iter("pre")]
    assert commands
    for _, url, _, body in commands:
        assert client.post(url.removeprefix("HOST"), json=json.loads(body)).is_success, url
