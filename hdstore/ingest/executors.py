"""Where the two costly steps of an import run: reading files, and encoding blocks."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any, Protocol

from hdstore.arrays import batch_by_size
from hdstore.corpus.block_table import StoredBlock
from hdstore.errors import ClusterError
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.staged_source import BlockSpool, StagedSource
from hdstore.ingest.staging import Outcome, StagingOptions, Stamps, stage_file
from hdstore.ingest.survey import FilePart, get_parsing_window
from hdstore.progress import Advance, ignore_progress
from hdstore.readers.parser_pool import ParserPool
from hdstore.readers.paths import InputFile
from hdstore.readers.pipelines import PipelineIdentity, identify_pipeline, is_loaded_pipeline
from hdstore.resources import Resources
from hdstore.storage.disk import get_file_size

# Tokenizing holds the GIL, so threads would only slow it. Much text is read in processes, a group of files at a time.
_MIN_POOLED_TEXT_BYTES = 6 << 20
_MAX_POOLED_FILE_BYTES = 32 << 20  # a worker holds a file's blocks in memory
_TEXT_BYTES_PER_TASK = 1 << 19


class Executor(Protocol):
    def identify_pipeline(self, pipeline: Any) -> PipelineIdentity:
        """Identify a spaCy pipeline, as installed where it will run."""

    def parse_parts(
        self, parts: list[FilePart], options: StagingOptions, stamps: Stamps, spool: BlockSpool, advance: Advance
    ) -> Generator[list[Outcome]]:
        """Yield the outcomes of each part, in order. `advance` receives the counts of parsed characters."""

    def stage_files(
        self, files: list[InputFile], options: StagingOptions, stamps: Stamps, spool: BlockSpool, advance: Advance
    ) -> Generator[list[Outcome]]:
        """Yield the outcomes of each file, in order, for options without a parser. `advance` receives byte counts."""

    def add_blocks(
        self, editor: ContentEditor, blocks: Iterable[StoredBlock], token_count: int, advance: Advance
    ) -> None:
        """Equivalent to `editor.add_blocks`."""


def open_executor(scheduler: Any, resources: Resources) -> AbstractContextManager[Executor]:
    """`scheduler` is None for local threads, or a Dask address or Client."""
    if not scheduler:
        return nullcontext(ThreadExecutor(resources))
    from hdstore.ingest.cluster import connect_cluster

    return connect_cluster(scheduler, resources)


def stage_part(
    part: FilePart,
    options: StagingOptions,
    stamps: Stamps,
    spool: BlockSpool,
    advance: Advance,
    map_function: Callable[..., Iterable[Any]],
) -> list[Outcome]:
    """Stage a part, and report each parsing task's character count when its result arrives."""

    def map_with_progress(function: Callable[..., Any], tasks: Iterable[Any]) -> Iterator[Any]:
        submitted_tasks, finished_tasks = itertools.tee(tasks)
        for result in map_function(function, submitted_tasks):
            advance(sum(len(paragraph.text) for paragraph in next(finished_tasks)))
            yield result

    return stage_file(part.file, options, stamps, spool, ignore_progress, map_with_progress, part.member_names)


def stage_remotely(
    map_function: Callable[..., Iterable[Any]],
    groups: list[list[InputFile]],
    options: StagingOptions,
    stamps: Stamps,
    spool: BlockSpool,
    advance: Advance,
) -> Iterator[list[Outcome]]:
    """Stage each group of files in another process, and yield each file's outcomes with their blocks in `spool`."""

    def select_stamps(group: list[InputFile]) -> Stamps:
        prefixes = tuple(options.name or file.name for file in group)
        return {name: stamp for name, stamp in stamps.items() if name.startswith(prefixes)}

    tasks = ((group, options, select_stamps(group)) for group in groups)
    for group, outcome_lists in zip(groups, map_function(_stage_on_worker, tasks), strict=True):
        for file, outcomes in zip(group, outcome_lists, strict=True):
            advance(get_file_size(file.path))
            for staged in outcomes:
                if isinstance(staged, StagedSource):
                    staged.blocks = list(map(spool.add_block, staged.iter_blocks()))
            yield outcomes


def _stage_on_worker(task: tuple[list[InputFile], StagingOptions, Stamps]) -> list[list[Outcome]]:
    files, options, stamps = task
    return [
        stage_file(file, options, stamps)
        if file.path.exists()
        else [ClusterError(f"a worker cannot see {file.path}; files must have the same path on every worker")]
        for file in files
    ]


class ThreadExecutor:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def identify_pipeline(self, pipeline: Any) -> PipelineIdentity:
        return identify_pipeline(pipeline)

    def parse_parts(
        self, parts: list[FilePart], options: StagingOptions, stamps: Stamps, spool: BlockSpool, advance: Advance
    ) -> Generator[list[Outcome]]:
        """A part starts only if the unfinished ones leave workers idle, so that an interrupt loses little work."""
        window = get_parsing_window(self._resources)
        pending: deque[tuple[Future[list[Outcome]], int]] = deque()
        pending_count = 0
        # The parser pool closes first, so that an interrupt does not wait for a thread to finish its book.
        with (
            self._resources.open_pool() as threads,
            closing(ParserPool(self._resources, is_loaded_pipeline(options.read_options.parse))) as parsers,
        ):
            for part in parts:
                future = threads.submit(stage_part, part, options, stamps, spool, advance, parsers.map)
                pending.append((future, part.character_count))
                pending_count += part.character_count
                while pending and (pending_count >= window or pending[0][0].done()):
                    future, character_count = pending.popleft()
                    pending_count -= character_count
                    yield future.result()
            while pending:
                yield pending.popleft()[0].result()

    def stage_files(
        self, files: list[InputFile], options: StagingOptions, stamps: Stamps, spool: BlockSpool, advance: Advance
    ) -> Generator[list[Outcome]]:
        stage = partial(stage_file, options=options, stamps=stamps, spool=spool, advance=advance)
        if not options.read_options.reads_text:
            yield from self._resources.map(stage, files)
            return
        sizes = {file: get_file_size(file.path) for file in files}
        is_local = sum(size for file, size in sizes.items() if file.name not in stamps) < _MIN_POOLED_TEXT_BYTES
        with closing(ParserPool(self._resources, is_local, starts_at_once=True)) as pool:
            for is_pooled, run in itertools.groupby(files, lambda file: sizes[file] <= _MAX_POOLED_FILE_BYTES):
                if is_local or not is_pooled:
                    yield from map(stage, run)
                    continue
                groups = list(batch_by_size(run, sizes.__getitem__, _TEXT_BYTES_PER_TASK))
                yield from stage_remotely(pool.map, groups, options, stamps, spool, advance)

    def add_blocks(
        self, editor: ContentEditor, blocks: Iterable[StoredBlock], token_count: int, advance: Advance
    ) -> None:
        editor.add_blocks(blocks, advance)
