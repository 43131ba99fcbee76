"""The pages in Chromium. Without one on PATH these tests are skipped, unless the variable CI is set."""

import os
import re
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.corpus import HEBREW_WORDS, UNSAFE_GENRE, UNSAFE_WORDS, run_site
from tests.server.test_crawl import create_store
from tests.server.test_pages import PAGES

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=60_000)

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)


@pytest.fixture
def errors():
    """The console errors of `page`. A test removes those that it expects."""
    messages = []
    yield messages
    assert messages == []


@pytest.fixture
def page(browser, client, errors):
    with browser.new_context(base_url=str(client.base_url)) as context:
        page = context.new_page()
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        page.on("pageerror", errors.append)
        page.on("dialog", errors.append)
        page.on("request", lambda request: None if "//127.0.0.1:" in request.url else errors.append(request.url))
        yield page


def search(page, text):
    page.locator("#search").fill(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def remove_status_error(errors, status):
    """Chromium logs the error status of a document itself."""
    errors.remove(next(message for message in errors if f"status of {status}" in message))


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_every_page_fits_the_window(width, scheme, page):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    for url in PAGES:
        assert page.goto(url).ok and page.evaluate("document.documentElement.scrollWidth") <= width, url
    red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red > 128) == (scheme == "light")


@pytest.mark.parametrize("word", UNSAFE_WORDS)
def test_a_word_stays_text_from_the_search_box_to_its_tree_and_back(word, page):
    page.goto("/")
    search(page, word)
    expect(page.locator("h1 bdi")).to_have_text(word)
    expect(page.locator(".map .headword")).to_have_text(word)
    page.locator("#frequency").click()
    expect(page.locator(".concordance mark")).to_have_text([word] * 6)
    expect(page.locator("[name=word]")).to_have_value(word)
    page.locator(".concordance a").first.click()
    expect(page.locator("aside dd")).to_contain_text(["<i>source", UNSAFE_GENRE])
    expect(page.locator("main").locator("script, img, b, i")).to_have_count(0)
    page.locator(".tree a:has(rect)").click()
    expect(page.locator("h1 bdi")).to_have_text(word)


def test_completion_works_by_keyboard(page):
    page.goto("/")
    page.keyboard.type("/<s")
    expect(page.get_by_role("option")).to_have_text(["<script>6"])
    page.keyboard.press("Escape")
    expect(page.get_by_role("option")).to_have_count(0)
    page.keyboard.type("c")
    expect(page.get_by_role("option")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1 bdi")).to_have_text("<script>")


def test_a_subcorpus_survives_links_reload_and_back(page, store):
    page.goto("/word?word=barn")
    page.get_by_role("link", name="Whole store").click()
    page.get_by_label("fiction").check()
    page.get_by_role("button", name="Apply").click()
    page.locator("#frequency").click()
    heading = page.get_by_role("heading", name=f"{store.sentences('barn', where={'genre': 'fiction'}).total} lines")
    expect(heading).to_be_visible()
    page.reload()
    page.locator(".concordance a").first.click()
    expect(page.locator(".tree")).to_be_visible()
    page.go_back()
    expect(heading).to_be_visible()


def test_a_request_is_corrected_paged_grouped_and_downloaded(page, errors, store):
    request = "pattern { V -[obj]-> N }"
    page.goto("/grep")
    page.locator("textarea").fill("pattern {\n V -[obj]-> ; }")
    page.keyboard.press("Control+Enter")
    expect(page.locator("pre mark")).to_have_text(";")
    remove_status_error(errors, 400)
    page.locator("textarea").fill(request)
    page.get_by_label("Sort by").select_option("right")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("link", name="Next").click()
    expected = [match.forms["N"] for match in store.find_matches(request, sort="right", limit=50, offset=50)]
    expect(page.locator("mark[data-node=N]")).to_have_text(expected)
    page.get_by_label("Group by").fill("N.form")
    page.keyboard.press("Enter")
    group = store.group_matches(request, "N.form")[0]
    page.get_by_role("link", name=str(group.count), exact=True).first.click()
    expect(page.get_by_role("heading", name=f"{group.count} matches")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert len(download.value.path().read_bytes().splitlines()) == group.count + 1
    page.get_by_label("Group by").fill("V.form, N.form")
    page.keyboard.press("Enter")
    expect(page.locator(".groups th").first).to_have_text("V.form")


def test_comparison_and_analogy_forms(page, store):
    page.goto("/compare")
    page.get_by_label("First word").fill("dog")
    page.get_by_label("Second word").fill("car")
    page.get_by_role("button", name="Compare").click()
    words = [page.locator(f"tr.side-{side} .word").first for side in "ab"]
    assert len({word.evaluate("element => getComputedStyle(element).color") for word in words}) == 2
    search(page, "dog : tame :: car")
    page.get_by_label("Method").select_option("exact")
    page.get_by_role("button", name="Answer").click()
    expect(page.locator("#answers h2")).to_contain_text("exact")
    expect(page.locator("h1 mark")).to_have_text(store.analogy("dog", "tame", "car", method="exact")[0].word)
    expect(page.locator(".answer[open] .sentences mark").first).to_be_visible()


def test_word_list_and_keywords_forms(page, store):
    page.goto("/words")
    page.get_by_label("Pattern;").fill("ca*")
    page.keyboard.press("Enter")
    expect(page.locator("td .word")).to_have_text(list(store.words("ca*")))
    page.get_by_role("link", name="Keywords", exact=True).click()
    page.get_by_role("link", name=UNSAFE_GENRE).click()
    expect(page.locator("td .word").first).to_have_text("odd")


def test_the_word_page_loads_its_senses_and_its_trend(page, tmp_path):
    with run_site(create_store(tmp_path / "dated.hd", "lemmas")) as (_, client):
        page.goto(str(client.base_url.join("/word?word=bank")))
        page.locator("#trend .trend a").last.focus()
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="20 lines")).to_be_visible()
        page.go_back()
        page.get_by_role("link", name="The lines of sense 1").click()
        expect(page.get_by_role("link", name="sense: 1")).to_be_visible()
        page.locator("[name=word]").fill("dog")
        page.get_by_role("button", name="Search").click()
        expect(page.locator(".concordance mark").first).to_contain_text("dog")
        expect(page.get_by_role("link", name="sense: 1")).to_have_count(0)
        page.close()  # before the site stops, since the page may still be loading


def test_right_to_left_text_runs_from_the_right(page):
    page.goto("/concordance?" + urlencode({"word": HEBREW_WORDS[1]}))
    before, keyword, after = (page.locator(name).bounding_box()["x"] for name in (".before", "mark", ".after"))
    assert before > keyword > after
    page.locator(".concordance a").click()
    expect(page.locator(".token")).to_have_text(HEBREW_WORDS)
    positions = [token.bounding_box()["x"] for token in page.locator(".token").all()]
    assert positions == sorted(positions, reverse=True)


def test_a_wide_tree_can_fit_the_window(page):
    page.set_viewport_size({"width": 240, "height": 600})
    page.goto("/sentence?id=0")
    assert page.locator(".tree svg").bounding_box()["width"] > 240
    page.get_by_label("Fit to width").check()
    assert page.locator(".tree svg").bounding_box()["width"] < 240


def test_a_comparison_of_right_to_left_words_starts_at_the_right(page):
    page.goto("/compare?" + urlencode({"a": HEBREW_WORDS[1], "b": HEBREW_WORDS[3]}))
    assert page.locator("h1 .side-a").bounding_box()["x"] > page.locator("h1 .side-b").bounding_box()["x"]


def test_a_phrase_tree_marks_the_route_between_the_nodes(page):
    page.goto("/grep?" + urlencode({"request": 'pattern { V [form="hunt"]; V -[obj]-> N }'}))
    page.locator(".concordance a").click()
    expect(page.locator(".tree .relation")).to_have_text(["S", "NP", "VP", "NP"])
    expect(page.locator(".tree path.marked")).to_have_count(3)


def test_an_unknown_word_offers_a_correction(page, errors):
    page.goto("/word?word=hrose")
    remove_status_error(errors, 404)
    page.get_by_role("link", name="horse", exact=True).click()
    expect(page.locator("h1 bdi")).to_have_text("horse")


def test_a_page_shows_the_progress_of_a_build_and_then_reloads(page, errors, paused_build):
    client, resumed = paused_build
    page.goto(str(client.base_url.join("/word?word=dog")))
    expect(page.locator("#similar progress")).to_have_attribute("value", "0.25")
    expect(page.locator(".sketch")).to_be_visible()
    resumed.set()
    expect(page.locator(".map")).to_be_visible()
    expect(page.locator("#senses")).to_be_visible()
    page.close()  # before the site stops, since the page may still be loading
    errors[:] = [message for message in errors if "status of 503" not in message]  # the card of senses retries


def test_the_token_form_opens_the_requested_page(page, errors, store_path):
    with run_site(store_path, token="secret") as (_, client):
        page.goto(str(client.base_url.join("/word?word=dog")))
        remove_status_error(errors, 401)
        page.get_by_label("Token").fill("secret")
        page.keyboard.press("Enter")
        expect(page.locator("h1 bdi")).to_have_text("dog")
        assert "secret" not in page.url
        page.close()  # before the site stops, since the page may still be loading
