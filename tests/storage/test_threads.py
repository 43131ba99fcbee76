"""Operations that create stores, from several threads. They run in a subprocess, since a failure may be a segfault."""

import pytest

from tests.support.system import run_script

SCRIPT = """
import sys
from concurrent.futures import ThreadPoolExecutor
import hdstore

def create_store(number):
    with hdstore.create(f"{sys.argv[1]}/store{number}", 64) as store:
        store.add("(S (NN owls) (VB hunt))")

def verify_store(number):
    assert shared_store.verify(deep=True).ok

def back_up_store(number):
    shared_store.backup(f"{sys.argv[1]}/backup{number}")

create_store("")
shared_store = hdstore.open(f"{sys.argv[1]}/store")
sys.setswitchinterval(1e-4)
with ThreadPoolExecutor(4) as pool:
    list(pool.map(globals()[sys.argv[2]], range(16)))
"""


@pytest.mark.parametrize("function_name", ["create_store", "verify_store", "back_up_store"])
def test_four_threads_at_once(function_name, tmp_path):
    result = run_script(SCRIPT, tmp_path, function_name)
    assert result.returncode == 0, result.stderr
