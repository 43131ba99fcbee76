"""Prints every table in docs/benchmarks.md."""

import argparse
import compileall
import importlib
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import hdstore
from benchmarks.bench import Bench

# Each part is a module of this package with a function `run_benchmark(bench)`.
PARTS = (
    "plain_text",
    "importing",
    "editing",
    "documents",
    "reading",
    "analogies",
    "variants",
    "experiments",
    "thesaurus",
    "embeddings",
    "changes",
    "retrieval",
    "senses",
    "relations",
    "patterns",
    "sketches",
    "server",
    "scale",
    "cluster",
)
_SLOWING_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


def describe_machine() -> str:
    cpu_info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    fields = dict(re.findall(r"^(model name|cpu family|flags|Features)\s*: (.*)", cpu_info, re.MULTILINE))
    flags = (fields.get("flags") or fields.get("Features", "")).split()
    instructions = [flag for flag in flags if flag in ("sse4_2", "avx2", "avx512f", "asimd", "sve")]
    processor = f"{fields.get('model name', platform.processor())} (family {fields.get('cpu family', 'unknown')})"
    software = f"{platform.system()}, Python {platform.python_version()}"
    return f"{processor}, {os.cpu_count()} cores, {' '.join(instructions)}; {software}"


def main() -> None:
    if any(name in os.environ for name in _SLOWING_VARIABLES):  # NumPy has read them already
        environment = {name: value for name, value in os.environ.items() if name not in _SLOWING_VARIABLES}
        sys.exit(subprocess.call([sys.executable, *sys.orig_argv[1:]], env=environment))
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the directory of the corpora; test-sets/ must be beside it")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--repeats", type=int, default=3, help="of each timed process; the median is shown")
    parser.add_argument("--scratch", type=Path, help="a directory that keeps stores and peers' vectors between runs")
    options = parser.parse_args()
    compileall.compile_dir(Path(hdstore.__file__).parent, quiet=1)  # as pip does for the peers
    print(describe_machine())
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(options.scratch or temporary).resolve()
        scratch.mkdir(exist_ok=True)
        bench = Bench(options.corpora.resolve(), scratch, options.repeats)
        for part in options.only:
            importlib.import_module(f"benchmarks.{part}").run_benchmark(bench)


if __name__ == "__main__":
    main()
