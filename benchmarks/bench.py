"""What the benchmarks share: timing, tables, and the corpora, stores and peers that several of them use."""

import compileall
import io
import json
import lzma
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import textwrap
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import hdstore

WORKERS = 2
TEXT_SUFFIX = "-text"  # after a corpus's name, it stands for that corpus as plain text
BASELINE_COMMIT = "53a42f3"  # version 0.1.0
PREVIOUS_COMMIT = "b3f8cb1"  # version 0.2.0
COMPARISON_COLUMNS = ["Work", "hdstore", "Beside", "Its time", "Ratio"]
PEER_MODELS = {
    "word2vec": "Word2Vec(**options)",
    "skipgram": "Word2Vec(sg=1, vector_size=300, window=2, epochs=15, sample=1e-4, **options)",
    "fasttext": "FastText(sg=1, **options)",
}
_SENTENCES_PER_PARAGRAPH = 5
_QUOTED_TEXT = re.compile(r'" ([^"]*) "')
_UNWRITTEN_SPACE = re.compile(r" (?=[.,;:!?%)\]”]|(?:n['’]t|['’](?:s|m|d|re|ve|ll))\b|- \w)|(?<=[(\[“$]) |(?<=\w -) ")
_TRAINING_SCRIPT = """
import pathlib, sys
from gensim.models import FastText, Word2Vec
from gensim.utils import simple_preprocess
token_path = pathlib.Path(sys.argv[1])
if token_path.is_dir():  # of plain text
    paragraphs = (part for path in sorted(token_path.iterdir()) for part in path.read_text("utf-8").split("\\n\\n"))
    token_path = token_path.with_suffix(".tokens")
    with open(token_path, "w", encoding="utf-8") as file:
        file.writelines(" ".join(simple_preprocess(part, min_len=1, max_len=50)) + "\\n" for part in paragraphs)
options = dict(corpus_file=str(token_path), workers={workers})
model = {model}
if sys.argv[2:]:
    model.wv.save_word2vec_format(sys.argv[2], binary=True)
"""
# A child inherits its parent's peak memory, so a small process runs between the two.
_MEASURING_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
result = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(result.returncode)
"""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def time_call(function: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def run_python(*arguments: object, **environment: str) -> Cost:
    """Measure a whole Python process."""
    command = [sys.executable, "-c", _MEASURING_SCRIPT, sys.executable, *map(str, arguments)]
    output = subprocess.check_output(command, stdin=subprocess.DEVNULL, env=os.environ | environment)
    seconds, peak = output.split()
    return Cost(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024))


def run_command(*arguments: object, **environment: str) -> Cost:
    """Measure a whole hdstore command."""
    return run_python("-m", "hdstore", *arguments, **environment)


def run_script(script: str, source: Path, store: Path, data: Any) -> Any:
    """Run `script` with the hdstore in the directory `source`, and return the JSON value that it assigns to `result`.

    The script can read `store`, which is open, and `data`, which must be a JSON value.
    """
    prologue = "import json, sys, time, hdstore\nstore, data = hdstore.open(sys.argv[1]), json.load(sys.stdin)\n"
    command = [sys.executable, "-P", "-c", f"{prologue}{script}\nprint(json.dumps(result))", str(store)]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return json.loads(subprocess.check_output(command, input=json.dumps(data).encode(), env=environment))


def list_import_options(corpus: str) -> list[str]:
    return ["--language", "en"] if corpus.endswith(TEXT_SUFFIX) else []


def format_prose(sentences: Sequence[Sequence[str]]) -> str:
    """Return tokenized sentences as wrapped paragraphs, with punctuation and clitics joined to their words."""
    paragraphs = []
    for start in range(0, len(sentences), _SENTENCES_PER_PARAGRAPH):
        text = " ".join(word for words in sentences[start : start + _SENTENCES_PER_PARAGRAPH] for word in words)
        text = _UNWRITTEN_SPACE.sub("", _QUOTED_TEXT.sub(r'"\1"', text))
        paragraphs.append(textwrap.fill(text, 80, break_long_words=False, break_on_hyphens=False))
    return "\n\n".join(paragraphs) + "\n"


def format_duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def format_comparison(work: str, seconds: float, peer: str, peer_seconds: float) -> list[str]:
    """Return a row for `COMPARISON_COLUMNS`."""
    return [work, format_duration(seconds), peer, format_duration(peer_seconds), f"{peer_seconds / seconds:.1f}x"]


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


@dataclass
class Bench:
    """Each `get_` method builds its result in `scratch` once, and then reuses it."""

    corpora: Path
    scratch: Path
    repeats: int
    training_seconds: dict[tuple[str, str], float] = field(default_factory=dict)  # by corpus and model

    @property
    def test_sets(self) -> Path:
        return self.corpora.parent / "test-sets"

    def measure_medians(self, *contenders: Callable[[], float], repeats: int | None = None) -> list[float]:
        """The contenders alternate, so that a drift in the machine's speed affects all of them."""
        rounds = [[contender() for contender in contenders] for _ in range(repeats or self.repeats)]
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    def clear_path(self, name: str = "trial.hd") -> Path:
        """Return a path in `scratch` at which nothing exists."""
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        os.sync()
        return self.scratch / name

    def copy_store(self, store: Path) -> Path:
        copy = shutil.copytree(store, self.clear_path("copy.hd"))
        os.sync()
        return copy

    def get_corpus(self, name: str) -> Path:
        """Return a corpus's directory, unpacked."""
        if name.endswith(TEXT_SUFFIX):
            return self._get_text_corpus(name)
        source = self.corpora / name
        directory = self.scratch / name
        packed = sorted(source.glob("*.xz")) if source.is_dir() else [self.corpora / f"{name}.tar.xz"]
        if packed and not directory.exists():
            directory.mkdir()
            for path in packed:
                if path.name.endswith(".tar.xz"):
                    with tarfile.open(path) as archive:
                        archive.extractall(directory, filter="data")
                else:
                    (directory / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
        return directory if packed else source

    def _get_text_corpus(self, name: str) -> Path:
        directory = self.scratch / name
        if not directory.exists():
            treebank = self.get_corpus(name.removesuffix(TEXT_SUFFIX))
            directory.mkdir()
            for path in treebank.rglob("*.conllu"):
                text = format_prose([sentence.words for sentence in hdstore.read(path)])
                (directory / path.with_suffix(".txt").name).write_text(text, "utf-8")
        return directory

    def get_store(self, name: str) -> Path:
        """Return a store of a corpus, with default settings. Copy it before changing its sentences."""
        path = self.scratch / f"{name}.hd"
        if not path.exists():
            run_command("import", path, self.get_corpus(name), "--skip-bad", *list_import_options(name))
        return path

    def get_token_file(self, name: str) -> Path:
        """Return the same tokens for gensim: lower-cased, one sentence to a line."""
        path = self.scratch / f"{name}.txt"
        if not path.exists():
            with hdstore.open(self.get_store(name)) as store, open(path, "w", encoding="utf-8") as file:
                file.writelines(" ".join(sentence.words).lower() + "\n" for sentence in store.sentences())
        return path

    def train_peer(self, name: str, model: str, *output: Path) -> float:
        """Train one of `PEER_MODELS` on a corpus, and return the seconds that the whole process took."""
        script = _TRAINING_SCRIPT.format(workers=WORKERS, model=PEER_MODELS[model])
        input_path = self.get_corpus(name) if name.endswith(TEXT_SUFFIX) else self.get_token_file(name)
        seconds = run_python("-c", script, input_path, *output).seconds
        self.training_seconds[name, model] = seconds
        return seconds

    def get_peer_vectors(self, name: str, model: str) -> Any:
        """Return the `KeyedVectors` of one of `PEER_MODELS`, trained on a corpus."""
        from gensim.models import KeyedVectors

        path = self.scratch / f"{name}-{model}.bin"
        if not path.exists():
            self.train_peer(name, model, path)
        return KeyedVectors.load_word2vec_format(path, binary=True)

    def get_training_seconds(self, name: str, model: str) -> float:
        path = self.scratch / f"{name}-{model}.bin"
        return self.training_seconds.get((name, model)) or self.train_peer(name, model, path)

    def get_baseline_source(self, commit: str = BASELINE_COMMIT) -> Path:
        """Return an earlier version, extracted from the repository's history."""
        directory = self.scratch / f"source-{commit}"
        if not directory.exists():
            data = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[1])
            with tarfile.open(fileobj=io.BytesIO(data)) as archive:
                archive.extractall(directory, filter="data")
            compileall.compile_dir(directory / "hdstore", quiet=1)
        return directory

    def run_baseline_command(self, *arguments: object, commit: str = BASELINE_COMMIT) -> Cost:
        return run_python("-P", "-m", "hdstore", *arguments, PYTHONPATH=str(self.get_baseline_source(commit)))

    def get_baseline_store(self, name: str, commit: str = BASELINE_COMMIT) -> Path:
        """Return a store of a corpus in an earlier version. Opening it with the current version would upgrade it."""
        path = self.scratch / f"{name}-{commit}.hd"
        if not path.exists():
            self.run_baseline_command("import", path, self.get_corpus(name), "--skip-bad", commit=commit)
        return path

    def run_baseline(self, script: str, name: str, data: Any = None) -> Any:
        """Call `run_script` in version 0.1.0, on its store of the corpus `name`."""
        return run_script(script, self.get_baseline_source(), self.get_baseline_store(name), data)
