"""The site of the demo's sample."""

from urllib.parse import parse_qs, urlsplit

from tests.server.corpus import run_site
from tests.server.html_tree import get_text, parse_html


def test_the_overview_calls_the_sample_a_toy_and_its_suggestions_work(cli, tmp_path):
    cli("demo", tmp_path / "demo.hd")
    with run_site(tmp_path / "demo.hd") as (site, client):
        store = site.backend.store
        overview = parse_html(client.get("/").text)
        assert "toy" in get_text(overview)
        urls = [urlsplit(link.get("href")) for link in overview.iter("a")]
        words = [parse_qs(url.query)["word"][0] for url in urls if url.path == "/word"]
        assert len(words) > 6 and all(store.similar(word) for word in words)
        (question,) = (get_text(code) for code in overview.iter("code") if "::" in get_text(code))
        assert not store.analogy(*question.replace(":", "").split()[:3])[0].uncertain
        keyword_urls = [url.geturl() for url in urls if url.path == "/keywords" and url.query]
        assert len(keyword_urls) > 1
        for url in keyword_urls:
            assert len(list(parse_html(client.get(url).raise_for_status().text).iter("tr"))) > 2
