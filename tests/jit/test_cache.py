"""The cache of compiled kernels never serves old code, and never causes an error."""

import os
import resource

import pytest

from tests.support.system import run_script

HELPER = """
from hdstore import jit

@jit.kernel
def scale_value(value):
    return {factor} * value
"""
KERNEL = """
from hdstore import jit
from helper_module import scale_value

@jit.kernel
def compute_value(value):
    return scale_value(value) + 1
"""
RUN_KERNEL = """
import kernel_module
from hdstore import jit
print(jit.run_kernel(kernel_module.compute_value, float("inf"), 10))
"""


@pytest.fixture
def run_compiled(tmp_path):
    """Return a function that writes the helper with `factor`, and runs the compiled kernel in a new process."""
    (tmp_path / "kernel_module.py").write_text(KERNEL)
    variables = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run_kernel(factor, setup="", **options):
        (tmp_path / "helper_module.py").write_text(HELPER.format(factor=factor))
        script = f"import sys; sys.path.append({str(tmp_path)!r})\n{setup}\n{RUN_KERNEL}"
        result = run_script(script, env=os.environ | variables, **options)
        assert (result.returncode, result.stderr) == (0, "")
        return int(result.stdout)

    return run_kernel


def get_cache_times(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*.nb?")}


def test_an_entry_is_reused_until_a_helper_in_another_file_changes(run_compiled, tmp_path):
    assert run_compiled(2) == 21
    cache_times = get_cache_times(tmp_path)
    assert run_compiled(2) == 21
    assert cache_times and get_cache_times(tmp_path) == cache_times
    assert run_compiled(3) == 31


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_truncated_entry_is_compiled_again(pattern, run_compiled, tmp_path):
    run_compiled(2)
    (path,) = tmp_path.rglob(pattern)
    size = path.stat().st_size
    os.truncate(path, size // 2)
    assert run_compiled(2) == 21
    assert path.stat().st_size > size // 2


def test_an_unwritable_cache_is_ignored(run_compiled):
    assert run_compiled(2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))) == 21


@pytest.mark.parametrize(
    "setup",
    [
        "sys.modules['hdstore.jit.cache'] = None",  # its import raises ImportError
        "from hdstore.jit import cache; cache._PRIVATE_ATTRIBUTES += ('_cache._renamed',)",
    ],
)
def test_the_public_cache_serves_if_numba_lacks_a_private_name(setup, run_compiled, tmp_path):
    assert run_compiled(2, setup) == 21
    cache_times = get_cache_times(tmp_path)
    assert run_compiled(2, setup) == 21
    assert cache_times and get_cache_times(tmp_path) == cache_times
