import json
import subprocess
import sys

import hdstore


def test_the_demo_is_right_and_compiles_nothing():
    script = (
        "import sys; from hdstore.cli.app import run_command_line;"
        "run_command_line(['demo', '--json']); print(*sys.modules, file=sys.stderr)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    steps = json.loads(result.stdout)
    answers = [steps[name]["answers"][0] for name in ("probe", "poster_analogy", "default_analogy")]
    assert [(row["word"], row["uncertain"]) for row in answers] == [
        (word, False) for word in ("cover", "ferns", "herd")
    ]
    assert {"numba", "scipy", "faiss"} & set(result.stderr.split()) == {"faiss"}


def test_the_demo_fits_a_screen_and_can_keep_its_store(cli, tmp_path):
    output = cli("demo", tmp_path / "s").stdout
    assert "mosses : ferns" in output and len(output.splitlines()) <= 40
    assert cli("demo", tmp_path / "s").stdout == output
    with hdstore.open(tmp_path / "s") as store:
        assert f"one of {store.info().sentences} model-written" in output
