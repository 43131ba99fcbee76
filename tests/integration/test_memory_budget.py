"""Extreme input keeps to the memory budget, or is refused by a stated limit."""

import gzip

import pytest

from tests.support.system import requires_linux, run_script

pytestmark = [requires_linux, pytest.mark.endurance]

MEMORY_BUDGET = 800_000_000
RUN_CLI_AND_PRINT_PEAK = """
import atexit, runpy, sys

def print_peak():
    print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line), file=sys.stderr)

atexit.register(print_peak)
sys.stdout = open("/dev/null", "w")
runpy.run_module("hdstore", run_name="__main__")
"""


@pytest.fixture(autouse=True)
def skip_short_run(is_long_run):
    if not is_long_run:
        pytest.skip("runs with --long")


def assert_within_budget(*arguments, may_refuse=True):
    result = run_script(RUN_CLI_AND_PRINT_PEAK, *arguments, "--memory", "800MB")
    peak_bytes = 1024 * int(result.stderr.split()[-1])
    print(f"{arguments[0]}: exit status {result.returncode}, peak {peak_bytes / 1e6:,.0f} MB")
    assert result.returncode == 0 or (may_refuse and "limit" in result.stderr), result.stderr
    assert peak_bytes <= MEMORY_BUDGET


@pytest.mark.parametrize("distinct_count", [1500, 130 * 1500], ids=["repeated", "distinct"])
def test_importing_very_long_words(distinct_count, tmp_path):
    with gzip.open(tmp_path / "words.mrg.gz", "wt", compresslevel=1) as file:
        for start in range(0, 130 * 1500, 1500):
            leaves = (f"(NN {index % distinct_count:x>9000})" for index in range(start, start + 1500))
            file.write(f"(S {''.join(leaves)})\n")
    assert_within_budget("import", tmp_path / "store", tmp_path / "words.mrg.gz")


def test_importing_deeply_forked_sentences(tmp_path):
    with open(tmp_path / "forks.mrg", "w") as file:
        for depths in [(315, 315), (99, 990), (990, 99), (19, 4900), (4900, 19)]:
            file.write("(S " + "".join("(X (NN a) " * depth + ")" * depth for depth in depths) + ")\n")
    assert_within_budget("import", tmp_path / "store", tmp_path / "forks.mrg")


def test_a_long_concordance_is_streamed(store):
    store.add(["(S " + "(DT the) (JJ extraordinary) (NN circumstances)" * 10 + ")"] * 40_000)
    assert_within_budget("sentences", store.path, "the", may_refuse=False)
