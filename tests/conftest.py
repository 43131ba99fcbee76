import os
from pathlib import Path
from subprocess import CompletedProcess

import pytest
from hypothesis import HealthCheck, settings

import hdstore
from hdstore import jit
from hdstore.cli.app import run_command_line
from tests.support.helpers import generate_topic_sentences

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

DEFAULT_JIT_STEPS = jit.remaining_steps


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the endurance checks at full length")


def pytest_configure(config):
    config.addinivalue_line("markers", "endurance: has a long form, which --long selects")


@pytest.fixture
def is_long_run(request):
    return request.config.getoption("--long")


@pytest.fixture(autouse=True)
def reset_jit_steps(monkeypatch):
    """Give each test the interpreter budget of a new process, so that test order does not select the JIT mode."""
    monkeypatch.setattr(jit, "remaining_steps", DEFAULT_JIT_STEPS)


@pytest.fixture(autouse=True, scope="session")
def isolate_state_directory(tmp_path_factory):
    """Keep the user's registry of pipeline directories unchanged, also by subprocesses."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(params=["interpreted", "compiled"])
def jit_mode(request, monkeypatch, reset_jit_steps):
    """Run the test once with every kernel interpreted, and once with every kernel compiled."""
    monkeypatch.setattr(jit, "remaining_steps", float("inf") if request.param == "interpreted" else 0)


@pytest.fixture(scope="session")
def corpora():
    directory = Path(os.environ.get("HDSTORE_CORPORA", Path(__file__).parents[2] / "shared" / "corpora"))
    if not directory.is_dir():
        pytest.skip("set HDSTORE_CORPORA to the directory of real treebanks")
    return directory


@pytest.fixture
def store(tmp_path):
    with hdstore.create(tmp_path / "words.hd", dim=512) as store:
        yield store


@pytest.fixture
def topic_store(store):
    store.add(list(generate_topic_sentences(0, 400)), source="themes")
    return store


@pytest.fixture
def cli(capsys):
    """Return a function that runs a CLI command in this process."""

    def run_cli(*arguments):
        capsys.readouterr()
        status = run_command_line(list(map(str, arguments)))
        return CompletedProcess(arguments, status, *capsys.readouterr())

    return run_cli


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory):
    """The directory of an untrained spaCy parser, whose trees are arbitrary but well formed."""
    import spacy
    from spacy.training import Example

    nlp = spacy.blank("en")
    nlp.add_pipe("parser")
    example = Example.from_dict(nlp.make_doc("Owls hunt"), {"heads": [1, 1], "deps": ["nsubj", "ROOT"]})
    nlp.initialize(lambda: [example])
    directory = tmp_path_factory.mktemp("pipeline")
    nlp.to_disk(directory)
    return directory
