"""Imports on Dask: workers read files and encode shards with the local code, and this process commits."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import itertools
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

from hdstore.corpus.block_table import StoredBlock, save_blocks
from hdstore.corpus.extents import SourceSpan
from hdstore.corpus.tokens import TokenBatch
from hdstore.errors import ArgumentError, ClusterError, import_optional
from hdstore.ingest.editor import ContentEditor, batch_blocks
from hdstore.ingest.executors import stage_part, stage_remotely
from hdstore.ingest.shards import sum_shard, tokenize_shard
from hdstore.ingest.staged_source import BlockSpool
from hdstore.ingest.staging import Outcome, StagingOptions, Stamps
from hdstore.ingest.survey import FilePart
from hdstore.progress import Advance, ignore_progress
from hdstore.readers.paths import InputFile
from hdstore.readers.pipelines import PipelineIdentity, identify_pipeline, is_loaded_pipeline
from hdstore.resources import Resources
from hdstore.settings import Settings
from hdstore.vectors.path_counts import add_path_counts

_CONNECT_TIMEOUT_SECONDS = 10
_MAX_SHARD_TOKENS = 4_000_000  # at the default dim, whose sums then take about 200 MB
_SHARD_BYTES_PER_TOKEN = 80


@contextlib.contextmanager
def connect_cluster(scheduler: Any, resources: Resources) -> Iterator[ClusterExecutor]:
    """`scheduler` is an address, or a Client, which stays open."""
    distributed = import_optional("distributed", "dask")
    with contextlib.ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            try:
                client = distributed.Client(scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise ClusterError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
            stack.enter_context(client)
        yield ClusterExecutor(client, resources)


class ClusterExecutor:
    def __init__(self, client: Any, resources: Resources) -> None:
        self._client = client
        self._resources = resources
        self._addresses = self._wait_for_workers()
        self._next_addresses = itertools.cycle(self._addresses)
        try:
            versions = client.run(get_version)
        except Exception as error:
            raise ClusterError(f"a worker cannot run hdstore {get_version()} ({error}); install it on all") from None
        for address, version in versions.items():
            _check_version(get_version(), version, f"the worker {address}")

    def identify_pipeline(self, pipeline: Any) -> PipelineIdentity:
        if is_loaded_pipeline(pipeline):
            raise ArgumentError("with a scheduler, parse must be a name or a directory that the workers can load")
        return next(self._map_tasks(identify_pipeline, [pipeline]))

    def parse_parts(
        self, parts: list[FilePart], options: StagingOptions, stamps: Stamps, spool: BlockSpool, advance: Advance
    ) -> Generator[list[Outcome]]:
        """One book would occupy one worker, so its paragraphs are distributed instead."""
        for part in parts:
            yield stage_part(part, options, stamps, spool, advance, self._map_tasks)

    def stage_files(
        self, files: list[InputFile], options: StagingOptions, stamps: Stamps, spool: BlockSpool, advance: Advance
    ) -> Generator[list[Outcome]]:
        yield from stage_remotely(self._map_tasks, [[file] for file in files], options, stamps, spool, advance)

    def add_blocks(
        self, editor: ContentEditor, blocks: Iterable[StoredBlock], token_count: int, advance: Advance
    ) -> None:
        max_size = min(_MAX_SHARD_TOKENS, self._resources.get_budget("cluster_shard") // _SHARD_BYTES_PER_TOKEN)
        size_factor = min(Settings.dim / editor.transaction.settings.dim, 1)
        shards = batch_blocks(blocks, self._resources, min(max_size * size_factor, token_count / len(self._addresses)))
        while self._add_shards(editor, itertools.islice(shards, 2 * len(self._addresses)), advance):
            pass

    def _add_shards(self, editor: ContentEditor, shards: Iterable[list[StoredBlock]], advance: Advance) -> bool:
        """Store the shards' tokens, and then their sums: only the total counts show which words have a stored vector.

        Return False if there were no shards.
        """
        settings = editor.transaction.settings
        tasks = []
        for shard in shards:
            future = self._submit_task(functools.partial(tokenize_shard, settings, [stored.block for stored in shard]))
            tasks.append((future, [stored.span for stored in shard], list[str]()))
            save_blocks(editor.transaction, shard)

        def iter_batches() -> Iterator[tuple[TokenBatch, list[SourceSpan]]]:
            for future, owners, words in tasks:
                batch = self._wait_for_result(future).to_batch()
                words += batch.lexicon.get_strings("word")
                yield batch, owners

        editor.add_foreign_tokens(iter_batches())
        id_lists = [editor.find_stored_ids(words) for *_, words in tasks]
        futures = deque(
            self._submit_task(functools.partial(sum_shard, settings, ids >= 0), future)
            for ids, (future, *_) in zip(id_lists, tasks, strict=True)
        )
        for word_ids, (_, owners, words) in zip(id_lists, tasks, strict=True):
            result = self._wait_for_result(futures.popleft())
            editor.add_sums(word_ids, words, result.jobs, result.read_sums, ignore_progress)
            add_path_counts(editor.transaction, result.path_counts, 1)
            advance(sum(token_count for *_, token_count in owners))
        return bool(tasks)

    def _wait_for_workers(self) -> list[str]:
        try:
            self._client.wait_for_workers(1, timeout=min(self._resources.timeout, 10**6) or 0.001)
        except TimeoutError:
            raise ClusterError("the Dask scheduler has no workers; start some with: dask worker ADDRESS") from None
        return sorted(self._client.nthreads())

    def _map_tasks(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """`map` on the workers, round-robin. Tasks have no side effects, so Dask may rerun those of a lost worker."""
        futures = (self._submit_task(functools.partial(function, item)) for item in items)
        running = deque(itertools.islice(futures, 2 * len(self._addresses)))
        while running:
            result = self._wait_for_result(running.popleft())
            running.extend(itertools.islice(futures, 1))
            yield result

    def _submit_task(self, call: Callable[..., Any], *inputs: Any) -> Any:
        """`inputs` are futures; Dask runs the task where they are. Other arguments are bound in `call`, where Dask does
        not search them for tasks."""
        options = {
            "pure": False,
            "workers": None if inputs else [next(self._next_addresses)],
            "allow_other_workers": not inputs,
        }
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_run_task, get_version(), call, *inputs, **options)

    def _wait_for_result(self, future: Any) -> Any:
        distributed = import_optional("distributed", "dask")
        try:
            while True:
                try:
                    return future.result(timeout=_CONNECT_TIMEOUT_SECONDS)
                except TimeoutError:
                    self._wait_for_workers()
        except (distributed.KilledWorker, distributed.CancelledError, OSError, ImportError) as error:
            raise ClusterError(f"the Dask cluster failed ({error!r}); the unfinished files were not stored") from None


@functools.cache
def get_version() -> str:
    """Return the release and a digest of the code, since two checkouts can share a release number."""
    package = Path(__file__).parent.parent
    digest = xxh3_64()
    for path in sorted(package.rglob("*.py")):
        if "migrations" not in path.relative_to(package).parts:
            digest.update(path.read_text("utf-8").encode())
    return f"{importlib.metadata.version('hdstore')} ({digest.hexdigest()[:8]})"


def _check_version(expected: str, actual: str, worker: str) -> None:
    if expected != actual:
        raise ClusterError(f"{worker} has hdstore version {actual}, but this is {expected}; install one version on all")


def _run_task(expected_version: str, call: Callable[..., Any], *inputs: Any) -> Any:
    _check_version(expected_version, get_version(), "a worker")  # it may have joined after the first check
    return call(*inputs)
