import csv
import io
import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from prompt_toolkit.document import Document

import hdstore
from hdstore.cli.app import load_commands
from hdstore.cli.prompt import StoreCompleter
from tests.support.helpers import BEES_TREE, COMMAND, OWLS_TREE, PROJECT_ROOT, run_command

COMMANDS = list(load_commands())
LISTINGS = [
    "words",
    "tags",
    "paths",
    "sources",
    "contexts dog",
    "sketch dog",
    "compare dog cat",
    "sentences dog",
    "similar dog",
    "probe dog JJ 10",
    "analogy dog furry car",
    "analogy dog furry car --method poster",
    "fill '(NP (JJ furry) (NN __))'",
]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_a_manual_entry(name, cli):
    assert f"hdstore {name}" in cli(name, "--help").stdout.partition("Example")[2]
    assert re.search(rf"^\|[^|]*`{name}[` ]", (PROJECT_ROOT / "docs" / "commands.md").read_text("utf-8"), re.MULTILINE)


@pytest.mark.parametrize("arguments", LISTINGS)
def test_every_listing_has_the_same_rows_in_each_format(arguments, topic_store, cli):
    name, *rest = shlex.split(arguments)
    plain, table, document = (
        cli(name, topic_store.path, *rest, *flags).stdout for flags in ([], ["--csv"], ["--json"])
    )
    records = json.loads(document)
    records = records["answers"] if isinstance(records, dict) else records
    head, *rows = csv.reader(io.StringIO(table.removeprefix("\ufeff")))
    assert (
        [line.split("\t")[0] for line in plain.splitlines()]
        == [row[0] for row in rows]
        == [row[head[0]] for row in records]
    )
    assert rows


def test_init_takes_every_setting(cli, tmp_path):
    (tmp_path / "stop").write_bytes(b"\xef\xbb\xbfThe \r\n\r\nof")
    flags = ["--dim", 72, "--seed", 3, "--keep-case", "--lemmas", "--max-path", 2, "--stop-words", tmp_path / "stop"]
    assert cli("init", tmp_path / "s", *flags).returncode == 0
    assert hdstore.open(tmp_path / "s").settings == hdstore.Settings(72, 3, True, True, 2, ["The", "of"])
    info = json.loads(cli("info", tmp_path / "s", "--json").stdout)
    assert [info[key] for key in ("sources", "sentences", "tokens", "words", "dim")] == [0, 0, 0, 0, 72]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("import new missing.mrg", 1, "missing.mrg: no such file"),
        ("import new - ", 2, "--name"),
        ("import new . --encoding x", 1, "unknown encoding"),
        ("info new", 1, "no store"),
        ("info .", 1, "not an hdstore store"),
        ("init new --dim 65", 1, "multiple of 8"),
        ("init words.hd", 1, "a store already"),
        ("analogy words.hd dog furry", 2, "three words"),
        ("analogy words.hd dog furry tracter", 1, "tractor"),
        ("sketch words.hd dog --tag N", 1, "NN"),
        ("probe words.hd dog JJ 01", 1, "not a path code"),
        ("words words.hd --json --csv", 2, "not both"),
        ("words words.hd --memory lots", 2, "800MB"),
        ("plot words.hd dog -o map.gif", 1, ".png"),
        ("sentences words.hd dog --with furry --partner tame", 2, "--with takes one value"),
        ("words words.hd -n 1 --limit=2", 2, "takes one value"),
        ("words words.hd --min-count 12345678901234567890123", 2, "at most"),
        ("words words.hd --timeout nan", 2, "timeout"),
        ("demo --memory 1MB", 1, "at least 800,000,000"),
        ("remove words.hd theme", 1, "did you mean themes"),
    ],
)
def test_invalid_input_gets_one_clear_message(arguments, status, message, topic_store, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments.split())
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr
    assert not (tmp_path / "new").exists()


def test_a_batch_continues_after_an_unanswerable_question(store, cli, tmp_path):
    store.add([OWLS_TREE, BEES_TREE])
    (tmp_path / "questions").write_text(": hunting\nowls hunt bees\nowls,hunt,wasps\n\nbees : gather :: owls\n")
    result = cli("analogy", store.path, "--batch", tmp_path / "questions", "-k", 1)
    assert [line.split("\t")[3] for line in result.stdout.splitlines()] == ["gather", "hunt"]
    assert "line 3" in result.stderr


def test_a_tree_shows_the_path(store, cli):
    store.add(OWLS_TREE)
    assert cli("sentences", store.path, "hunt", "--with", "mice", "--tree").stdout.splitlines()[:-1] == [
        "added:1: Owls «hunt» «mice»  [100]",
        "  S",
        "  ├─ NP",
        "  │  └─ NNS Owls",
        "* └─ VP",
        "*    ├─ VBP «hunt»",
        "*    └─ NP",
        "*       └─ NNS «mice»",
    ]


def test_the_shell_continues_after_errors_and_completes_words(store):
    store.add([OWLS_TREE, BEES_TREE, "(S (RB n't))"])
    result = run_command(
        "shell",
        store.path,
        input="nonsense\nsketch wasps\nwords -x\nanalogy owls hunt bees -k 1\nwords n't\nquit\ninfo\n",
    )
    assert [line.split("\t")[0] for line in result.stdout.splitlines()] == ["gather", "n't"]
    assert result.returncode == 0 and "Traceback" not in result.stderr
    completer = StoreCompleter(store, COMMANDS)
    for typed, expected in (("sk", ["sketch"]), ("sketch O", ["owls"]), ("sketch *", [])):
        assert [found.text for found in completer.get_completions(Document(typed), None)] == expected


def test_a_closed_pipe_ends_quietly(topic_store):
    read_end, write_end = os.pipe()
    os.close(read_end)
    for word in ("dog", "the"):
        result = subprocess.run(
            [*COMMAND, "sentences", topic_store.path, word], stdout=write_end, stderr=subprocess.PIPE
        )
        assert (result.returncode, result.stderr) == (0, b"")
    os.close(write_end)


def test_utf_8_under_any_locale(tmp_path):
    (tmp_path / "a.mrg").write_text("(S (NN 漢))", "utf-8")
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    run_command("import", tmp_path / "s", tmp_path / "a.mrg", env=environment)
    assert run_command("words", tmp_path / "s", env=environment).stdout == "漢\t1\n"


@pytest.mark.parametrize(
    ("arguments", "excluded_modules"),
    [
        ("--help", "numba faiss sqlalchemy"),
        ("info {}", "numba faiss sqlalchemy"),
        ("similar {} dog", "numba scipy sqlalchemy"),
    ],
)
def test_commands_load_only_what_they_need(arguments, excluded_modules, topic_store):
    topic_store.reindex()
    command = [sys.executable, "-X", "importtime", "-m", "hdstore", *arguments.format(topic_store.path).split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded and not loaded & set(excluded_modules.split())


def test_flags_and_repeatable_options_may_be_repeated(topic_store, cli):
    result = cli("sentences", topic_store.path, "dog", "--json", "--json", *["--source", "themes"] * 2)
    assert json.loads(result.stdout) == json.loads(cli("sentences", topic_store.path, "dog", "--json").stdout) != []


@pytest.mark.skipif(os.name != "posix", reason="uses shell redirections")
@pytest.mark.parametrize("redirection", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize(("arguments", "exit_status"), [("shell {}", 0), ("words {}", 0), ("encode {} -", 1)])
def test_closed_standard_streams(redirection, arguments, exit_status, store):
    store.add(OWLS_TREE)
    line = f"{shlex.join(COMMAND)} {arguments.format(shlex.quote(str(store.path)))} </dev/null {redirection}"
    result = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert result.returncode == exit_status and "Traceback" not in result.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="requires /dev/full")
def test_a_full_output_device_is_an_error(store):
    with open("/dev/full", "w") as device:
        result = subprocess.run([*COMMAND, "info", store.path], stdout=device, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "hdstore: error: [Errno 28] No space left on device\n")


def test_the_shell_survives_nul_and_invalid_bytes(store):
    store.add(OWLS_TREE)
    lines = b"\xef\xbb\xbfwords h*\r\nbackup a\0b\nsketch \xff\nwords owls\n"
    result = subprocess.run([*COMMAND, "shell", store.path], input=lines, capture_output=True)
    assert [line.split()[0] for line in result.stdout.splitlines()] == [b"hunt", b"owls"]
    assert b"NUL" in result.stderr and b"Traceback" not in result.stderr


def test_shell_commands_inherit_and_override_the_resource_flags(store, cli, monkeypatch):
    calls = []
    open_store = hdstore.open
    monkeypatch.setattr(hdstore, "open", lambda path, **options: calls.append(options) or open_store(path, **options))
    monkeypatch.setattr(sys, "stdin", io.StringIO("info\ninfo --timeout 2\n"))
    assert cli("shell", store.path, "--workers", 1, "--timeout", 5).returncode == 0
    assert [(options["workers"], options["timeout"]) for options in calls] == [(1, 5), (1, 2)]


@pytest.mark.skipif(os.name != "posix", reason="requires POSIX signals")
def test_sigterm_runs_the_cleanup_of_an_interrupted_command(tmp_path):
    arguments = [*COMMAND, "import", tmp_path / "s", "-", "--name", "feed"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"\n" * 200_000)  # exceeds the pipe's capacity, so it returns once the import reads
        process.stdin.flush()
        assert (tmp_path / "s").exists()
        process.terminate()
        assert (process.wait(60), process.stderr.readline()) == (143, b"hdstore: interrupted\n")
    assert not (tmp_path / "s").exists()
