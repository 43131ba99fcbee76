import httpx
import pytest

from hdstore.errors import StoreError
from hdstore.server import api


def test_a_download_is_whole_whatever_its_size(client, store, monkeypatch):
    monkeypatch.setattr(api, "MAX_RESPONSE_BYTES", 1000)
    response = client.get("/api/sentences.csv?word=*%3F")
    assert len(response.text.splitlines()) - 1 == store.info().tokens > 1000
    assert response.headers["transfer-encoding"] == "chunked"


def test_a_download_equals_that_of_the_command_line(client, store_path, cli):
    expected = cli("sentences", store_path, "dog", "--csv").stdout
    assert client.get("/api/sentences.csv?word=dog").text.lstrip("\ufeff") == expected.lstrip("\ufeff")


def test_a_failure_midway_does_not_look_like_a_whole_file(client, monkeypatch):
    def fail_after_header(rows):
        yield b"word\n"
        raise StoreError("the store has changed", "stale_result")

    monkeypatch.setattr(api, "iter_csv", fail_after_header)
    with pytest.raises(httpx.RemoteProtocolError):
        client.get("/api/words.csv")


def test_a_browser_gets_the_error_of_a_download_as_a_page(client):
    response = client.get("/api/sketch.csv?word=dgo", headers={"accept": "text/html"})
    assert response.status_code == 404 and "does not occur" in response.text


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("sketch.csv?word=dog&tag=NOUN&exact=true&where=genre=news", "sketch-dog-NOUN-genre=news.csv"),
        ("sentences.csv?word=do*&where=genre!=news&best=true", "sentences-do_any-genre_not_news-best.csv"),
        ("compare.csv?a=dog&source=texts/news&source_b=texts/fiction", "compare-dog-news-source_b=fiction.csv"),
        ("sentences.csv?word=%22onfocus%3D%22x", "sentences-onfocus=_x.csv"),
        ("sentences.csv?word=אכל", "sentences-_.csv"),
    ],
)
def test_a_download_is_named_by_its_query(url, expected, client):
    assert client.get(f"/api/{url}").headers["content-disposition"].startswith(f'attachment; filename="{expected}"; ')
