"""Where the two costly steps of an import run: reading files, and encoding blocks."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any, Protocol

from hdstore.corpus.block_table import StoredBlock
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.staged_source import BlockSpool
from hdstore.ingest.staging import Outcome, StagingOptions, Stamps, stage_file
from hdstore.progress import Advance
from hdstore.readers.parser_pool import ParserPool
from hdstore.readers.paths import InputFile
from hdstore.readers.raw_text import describe_pipeline
from hdstore.resources import Resources

_FILES_PER_ROUND = 256  # bounds the raw text that is parsed ahead of the commits


class Executor(Protocol):
    def describe_pipeline(self, name: str) -> str:
        """Return the name and version of a spaCy pipeline, as installed where it will run."""

    def stage_files(
        self, files: list[InputFile], options: StagingOptions, stamps: Stamps, spool: BlockSpool, advance: Advance
    ) -> Generator[list[Outcome]]:
        """Yield the outcomes of each file, in order."""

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


class ThreadExecutor:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def describe_pipeline(self, name: str) -> str:
        return describe_pipeline(name)

    def stage_files(
        self, files: list[InputFile], options: StagingOptions, stamps: Stamps, spool: BlockSpool, advance: Advance
    ) -> Generator[list[Outcome]]:
        stage = partial(stage_file, options=options, stamps=stamps, spool=spool, advance=advance)
        if not options.parser:
            yield from self._resources.map(stage, files)
            return
        # The parser pool closes first, so that an interrupt does not wait for a thread to finish its book.
        with self._resources.open_pool() as threads, closing(ParserPool(self._resources)) as parsers:
            for start in range(0, len(files), _FILES_PER_ROUND):
                stage_text = partial(stage, map_function=parsers.map)
                yield from threads.map(stage_text, files[start : start + _FILES_PER_ROUND])

    def add_blocks(
        self, editor: ContentEditor, blocks: Iterable[StoredBlock], token_count: int, advance: Advance
    ) -> None:
        editor.add_blocks(blocks, advance)
