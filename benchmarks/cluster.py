"""The CPU time of an import on Dask: the workers' share, and that of the process that commits."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from distributed import Client

import hdstore
from benchmarks.bench import WORKERS, Bench, print_table

_CLUSTER_SCRIPT = f"""
import sys
from distributed import LocalCluster
with LocalCluster(n_workers={WORKERS}, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


@contextmanager
def _start_cluster() -> Iterator[str]:
    """Run a scheduler and its workers in other processes, on loopback. Yield the address."""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", _CLUSTER_SCRIPT], stdin=pipe, stdout=pipe, text=True) as process:
        assert process.stdout
        yield process.stdout.readline().strip()


def run_benchmark(bench: Bench) -> None:
    corpus = bench.get_corpus("mixed")
    with _start_cluster() as address, Client(address) as client:

        def measure_import(scheduler: Client | None) -> tuple[float, float, str | None]:
            """Return the CPU seconds of this process and of the workers, and the fingerprint."""
            with hdstore.create(bench.clear_path()) as store:
                own_start = time.process_time()
                worker_start = sum(client.run(time.process_time).values())
                store.import_files(corpus, scheduler=scheduler)
                own = time.process_time() - own_start
                workers = sum(client.run(time.process_time).values())
                return own, workers - worker_start, store.verify().fingerprint

        for scheduler in (client, None):  # loads the kernels in every process
            with hdstore.create(bench.clear_path()) as store:
                store.import_files(bench.get_corpus("gum-ud"), scheduler=scheduler)
        (committer, workers, fingerprint), (local, _, local_fingerprint) = map(measure_import, (client, None))
    with hdstore.open(bench.get_store("mixed")) as store:
        millions = store.info().tokens / 1e6
    rows = [
        [name, f"{seconds:.1f}", f"{seconds / millions:.2f}", f"{seconds / local:.0%}"]
        for name, seconds in (("Local import", local), ("Committing process", committer), ("Workers", workers))
    ]
    title = f"Import of `mixed` on Dask (the fingerprints {'agree' if fingerprint == local_fingerprint else 'DIFFER'})"
    print_table(title, ["Process", "CPU seconds", "For a million tokens", "Of a local import"], rows)
