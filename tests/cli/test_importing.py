import json

import pytest

import hdstore
from tests.cli.test_hints import run_suggested_command
from tests.support.helpers import BEES_TREE, OWLS_TREE


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "owls.mrg").write_text(OWLS_TREE)


def test_import_creates_a_store_with_settings_and_metadata(cli, tmp_path):
    (tmp_path / "stop").write_text("für\n", "utf-8")
    flags = "--dim 72 --seed 3 --keep-case --lemmas --max-path 2 --stop-words stop --language tr --encoding latin-1"
    assert cli("import", "s", "corpus", *flags.split(), "--metadata", "genre=news").returncode == 0
    with hdstore.open("s") as store:
        assert store.settings == hdstore.Settings(72, 3, True, True, 2, ["für"], "tr")
        assert [document.metadata for document in store.list_documents()] == [{"genre": "news"}]
    assert cli("import", "s", "corpus").returncode == cli("import", "s", "corpus", "--dim", 72).returncode == 0
    refusal = cli("import", "s", "corpus", "--seed", 0)
    assert refusal.returncode == 1 and "other settings" in refusal.stderr


@pytest.mark.parametrize(
    ("text", "flags", "phrases"),
    [
        ("", [], []),
        ("(S (NP (NN owl))\n", [], ["line 1", "--skip-bad"]),
        ("(S (NP (NN owl))\n", ["--skip-bad"], ["line 1"]),
    ],
)
@pytest.mark.parametrize("path", ["texts", "texts/input.txt"])
def test_an_import_that_stores_nothing_fails_and_leaves_no_store(path, text, flags, phrases, cli, tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "input.txt").write_text(text)
    result = cli("import", "s", path, *flags)
    assert result.returncode == 1 and not (tmp_path / "s").exists()
    assert result.stderr and all(phrase in result.stderr for phrase in phrases)


def test_the_command_suggested_for_an_undecodable_file_imports_it_alone(cli, tmp_path):
    (tmp_path / "corpus" / "a café.mrg").write_text("(S (NN café))", "latin-1")
    message = cli("import", "s", "corpus", "--metadata", "genre=menu", "--dim", 64).stderr
    assert run_suggested_command(cli, message).returncode == 0
    with hdstore.open("s") as store:
        assert (store.words(), store.dim, store.list_documents()[0].metadata) == (["café"], 64, {"genre": "menu"})


def test_the_summary_shows_renamed_and_replaced_sources(cli, tmp_path):
    cli("import", "s", "corpus")
    (tmp_path / "corpus").rename("moved")
    assert "corpus/owls.mrg -> " in cli("import", "s", "moved").stdout.replace("\\", "/")
    for text, flags in ((BEES_TREE, []), (OWLS_TREE, ["--json"])):
        (tmp_path / "moved" / "owls.mrg").write_text(text)
        assert "pass --replace" in cli("import", "s", "moved").stderr
        output = cli("import", "s", "moved", "--replace", *flags).stdout
        assert json.loads(output)["removed"][0]["sentences"] == 1 if flags else "Removed 1 source: 1 sentence" in output


def test_aliases_are_listed_and_outlive_a_removal(cli, tmp_path):
    (tmp_path / "corpus" / "same.mrg").write_text(OWLS_TREE)
    cli("import", "s", "corpus")
    [row] = cli("sources", "s").stdout.splitlines()
    assert "owls.mrg" in row and "same.mrg" in row
    summary = cli("remove", "s", "corpus/owls.mrg").stdout
    assert "remain under another name" in summary and "same.mrg" in summary
    assert "remain" not in cli("remove", "s", "corpus").stdout
