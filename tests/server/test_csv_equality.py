import pytest

from tests.server.corpus import OWLS_TREE

REQUEST = "pattern { X [] }"


@pytest.mark.parametrize(
    ("command", "endpoint", "arguments", "parameters"),
    [
        ("documents", "documents", [], {}),
        ("sources", "sources", [], {}),
        ("words", "words", [], {}),
        ("tags", "tags", [], {}),
        ("contexts", "contexts", ["owls"], {"word": "owls"}),
        ("sentences", "sentences", ["owls"], {"word": "owls"}),
        ("sentences", "group-occurrences", ["owls *", "--by", "form"], {"word": "owls *", "by": "form"}),
        ("grep", "grep", [REQUEST], {"request": REQUEST}),
        ("count", "count", [REQUEST, "--by", "X.form, X.upos"], {"request": REQUEST, "by": "X.form, X.upos"}),
        ("keywords", "keywords", ["--where", "genre=news"], {"where": "genre=news"}),
        ("sketch", "sketch", ["owls", "--examples", 1], {"word": "owls", "examples": 1}),
        ("search", "search-sentences", [OWLS_TREE], {"tree": OWLS_TREE}),
    ],
)
def test_the_command_and_the_api_write_the_same_csv(client, cli, store_path, command, endpoint, arguments, parameters):
    paging = {} if command in ("sketch", "search") else {"limit": 20}
    written = cli(command, store_path, *arguments, "--csv", *(["--limit", 20] if paging else []))
    if command == "search":
        response = client.post(f"/api/{endpoint}.csv", json=parameters)
    else:
        response = client.get(f"/api/{endpoint}.csv", params=parameters | paging)
    assert written.stdout.count("\n") > 1
    assert written.stdout.encode() == response.content
