import functools
import os
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from hdstore.server import backend
from hdstore.server.limits import MAX_BODY_BYTES, MAX_URL_BYTES
from hdstore.store import Store
from tests.server.corpus import run_site
from tests.support.helpers import COMMAND


@pytest.mark.parametrize("path", ["/", "/api/info", "/static/site.js", "/missing"])
def test_a_foreign_host_header_is_refused(path, client):
    for host in ("example.invalid", "localhost.example.invalid:80", "localhost:x", ""):
        response = client.get(path, headers={"host": host})
        assert response.status_code == 400 and "site.hd" not in response.text
    for host in ("localhost", "LOCALHOST:9", "[::1]:9", "[::1]"):
        response = client.get(path, headers={"host": host})
        assert response.status_code != 400 and "default-src 'none'" in response.headers["content-security-policy"]


def test_an_address_other_than_loopback_requires_a_generated_token(store_path):
    with run_site(store_path, host="0.0.0.0") as (site, client):
        token = httpx.URL(site.url).params["token"]
        assert len(token) >= 32
        for path in ("/", "/word?word=dog", "/api/info", "/api/openapi.json", "/api/info?token=é", "/?token=x"):
            response = client.get(path, headers={"authorization": "Bearer x"})
            assert response.status_code == 401 and "site.hd" not in response.text
        assert client.get("/static/%2e%2e/app.py").status_code == 404
        assert client.get("/api/info", headers={"authorization": f"Bearer {token}", "host": "corpus"}).is_success
        assert client.get("/api/words", params={"token": token}).is_success
        response = client.get("/word", params={"word": "a/b", "token": token})
        assert response.headers["location"] == "/word?word=a%2Fb" and "HttpOnly" in response.headers["set-cookie"]
        assert client.get(response.headers["location"]).is_success


def test_a_source_is_never_resolved_in_the_file_system(copied_path, tmp_path, cli):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "a.mrg").write_text("(S (NP (NNS Bees)) (VP (VBP hum)))")
    (tmp_path / "link").symlink_to(tmp_path / "corpus")
    assert cli("import", copied_path, tmp_path / "corpus", "--mix").returncode == 0
    with run_site(copied_path) as (_, client):
        assert len(client.get("/api/words", params={"source": tmp_path / "corpus"}).json()) == 2
        for name in ("source", "against_source"):
            response = client.get("/api/keywords", params={"where": "genre=news", name: tmp_path / "link"})
            assert response.json()["error"]["code"] == "unknown_source"
        response = client.post("/api/fill", json={"tree": str(tmp_path / "corpus" / "a.mrg")})
        assert response.json()["error"]["code"] == "needs_pipeline"


def test_an_oversized_request_is_refused(client):
    assert client.get("/api/words", params={"pattern": "a" * MAX_URL_BYTES}).status_code == 414
    assert client.post("/api/fill", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    assert client.post("/api/fill", content=iter([b"{}"])).status_code == 411
    assert client.post("/api/encode", json={"tree": "(S " + "(NN a)" * 201 + ")"}).status_code == 400


def test_a_blocked_query_times_out_and_does_not_block_others(store_path, monkeypatch):
    started = threading.Event()
    released = threading.Event()

    @functools.wraps(Store.find_keywords)
    def block_query(*arguments, **options):
        started.set()
        released.wait(60)

    monkeypatch.setattr(Store, "find_keywords", block_query)
    with run_site(store_path, query_timeout=2) as (_, client), ThreadPoolExecutor() as pool:
        blocked = pool.submit(client.get, "/api/keywords?where=genre=news")
        assert started.wait(60) and client.get("/api/words").is_success
        assert blocked.result().status_code == 504 and blocked.result().json()["error"]["code"] == "query_timeout"
        released.set()


@pytest.fixture
def endless_query(monkeypatch):
    """Make the keywords read the store until they are cancelled. Return the events of their start and their end."""
    started = threading.Event()
    stopped = threading.Event()

    @functools.wraps(Store.find_keywords)
    def read_repeatedly(store, *arguments, **options):
        started.set()
        deadline = time.monotonic() + 120
        try:
            while time.monotonic() < deadline:
                store.sentences("dog", limit=1)
        finally:
            stopped.set()

    monkeypatch.setattr(Store, "find_keywords", read_repeatedly)
    return started, stopped


@pytest.mark.parametrize("path", ["/keywords", "/api/keywords", "/api/keywords.csv"])
def test_a_disconnect_stops_the_query(path, store_path, endless_query):
    started, stopped = endless_query
    with run_site(store_path) as (_, client):
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
            connection.sendall(f"GET {path}?where=genre=news HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            assert started.wait(60)
        assert stopped.wait(60)


def test_the_status_needs_no_worker_thread(store_path, endless_query, monkeypatch):
    monkeypatch.setattr(backend, "QUERY_THREADS", 1)
    with run_site(store_path) as (_, client), socket.create_connection(("127.0.0.1", client.base_url.port)) as other:
        other.sendall(b"GET /api/keywords?where=genre=news HTTP/1.1\r\nHost: localhost\r\n\r\n")
        started, stopped = endless_query
        assert started.wait(60) and client.get("/api/status").is_success and not stopped.is_set()


def test_a_timeout_stops_the_query_and_keeps_the_form(store_path, endless_query):
    with run_site(store_path, query_timeout=1) as (_, client):
        response = client.get("/keywords?where=genre=news&min_count=7")
        assert response.status_code == 504 and 'name="min_count" value="7"' in response.text
        assert endless_query[1].wait(60)


def test_an_exploding_request_releases_its_thread(store_path):
    clauses = "; ".join(f"{name}$ []" for name in "ABCDEFGHIJKLMNOPQRST")
    with run_site(store_path, query_timeout=0.5) as (site, client):
        site.backend.store.count_matches("pattern { A [] }")  # loads the parser
        response = client.get("/api/count", params={"request": f"pattern {{ {clauses} }}"})
        assert response.status_code == 504  # and leaving the block waits for the thread


def test_an_unexpected_exception_reveals_no_details(store_path, monkeypatch):
    monkeypatch.setattr(Store, "info", functools.wraps(Store.info)(lambda store: {}["private"]))
    with run_site(store_path) as (_, client):
        response = client.get("/api/info")
    assert response.json()["error"]["code"] == "internal_error" and "private" not in response.text


def test_other_queries_work_while_an_index_is_building(paused_build):
    client, resumed = paused_build
    response = client.get("/api/similar?word=dog")
    assert response.status_code == 503 and response.headers["retry-after"]
    assert response.json()["error"]["tasks"][0]["fraction"] == 0.25
    assert client.get("/api/sketch?word=dog").is_success
    resumed.set()
    while client.get("/api/status").json()["building"]:
        time.sleep(0.05)
    assert client.get("/api/similar?word=dog").json()["answers"]


def test_a_busy_port_is_a_clear_error(store_path, cli):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = cli("serve", store_path, "--port", listener.getsockname()[1])
    assert result.returncode == 1 and "already in use" in result.stderr and "--port" in result.stderr


@pytest.mark.parametrize("arguments", [["--token", "a b"], ["--token", ""], ["--query-timeout", "0"]])
def test_an_invalid_option_is_refused(arguments, store_path, cli):
    result = cli("serve", store_path, "--port", 0, *arguments)
    assert result.returncode and ("must consist" in result.stderr or "positive" in result.stderr)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_prints_its_address_and_stops_on_a_signal(signal_number, store_path):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | {"HDSTORE_TOKEN": "secret"}}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job ignores SIGINT
    with subprocess.Popen([*COMMAND, "serve", store_path, "--port", "0"], text=True, **options) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:") and url.endswith("/?token=secret")
            assert httpx.get(url, follow_redirects=True, timeout=60, trust_env=False).is_success
        finally:
            process.send_signal(signal_number)
        assert process.wait(60) == 128 + signal_number and "Traceback" not in process.stderr.read()
