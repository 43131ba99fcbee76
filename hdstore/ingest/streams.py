"""Imports a byte stream into a feed, committing as the sentences arrive."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any

from hdstore.corpus.sources import SOURCE_NAMES, SOURCES
from hdstore.errors import HdstoreError
from hdstore.ingest.feeds import Feed
from hdstore.ingest.text_reading import report_html
from hdstore.readers.members import ReadOptions, iter_members
from hdstore.readers.pipelines import describe_pipeline
from hdstore.results.report import Report, Skipped
from hdstore.sentence import SentenceBatch
from hdstore.storage.database import Database

_IDLE_SECONDS = 0.2  # a stream commits once it has been idle this long,
_MAX_COMMIT_INTERVAL_SECONDS = 5.0  # and at least this often
_QUEUE_SIZE = 4


def import_stream(database: Database, feed: Feed, name: str, stream: IO[bytes], options: ReadOptions) -> Report:
    """If reading fails or is interrupted, the earlier sentences are stored, and a note on the error counts them."""
    report = Report()
    parser = None

    def iter_batches() -> Iterator[SentenceBatch]:
        nonlocal parser
        for member in iter_members(name, stream, options, live=True):
            if isinstance(member, Skipped):
                report.skipped.append(member)
            else:
                if options.parse and member.format == "text":
                    parser = describe_pipeline(options.parse)
                yield from member.iter_batches()
                report.extend(member.error_log.report)
                if member.error_log.html_line:
                    report_html(database, member.name, member.error_log.html_line)

    initial_count = _count_sentences(database, name)
    try:
        with database.resources.progress.task("Reading the pipe", None) as advance:
            for group in _group_by_arrival(iter_batches(), database.resources.get_budget("stream_group")):
                feed.append(group, lambda: parser)
                advance(sum(map(len, group)))
    except (HdstoreError, KeyboardInterrupt) as error:
        with suppress(HdstoreError):  # the count comes from the store, since an interrupt can follow a commit
            stored_count = _count_sentences(database, name) - initial_count
            error.add_note(f"{stored_count} sentence(s) from the pipe were stored in {name!r}")
        raise
    report.added = feed.added
    return report


def _count_sentences(database: Database, name: str) -> int:
    with database.read_snapshot() as snapshot:
        entry = snapshot.read_table(SOURCE_NAMES).get(name)
        return snapshot.read_table(SOURCES)[entry.source_id].sentence_count if entry else 0


def _group_by_arrival(items: Iterable[SentenceBatch], max_bytes: int) -> Iterator[list[SentenceBatch]]:
    """The reader may block indefinitely, so it runs on a daemon thread that is never joined."""
    arrivals: queue.Queue[Any] = queue.Queue(_QUEUE_SIZE)

    def read_items() -> None:
        try:
            for item in items:
                arrivals.put(item)
            arrivals.put(None)
        except BaseException as error:
            arrivals.put(error)

    threading.Thread(target=read_items, daemon=True).start()
    arrival = arrivals.get()
    while isinstance(arrival, SentenceBatch):
        group = []
        byte_count = 0
        deadline = time.monotonic() + _MAX_COMMIT_INTERVAL_SECONDS
        with suppress(queue.Empty):
            while isinstance(arrival, SentenceBatch) and byte_count < max_bytes and time.monotonic() < deadline:
                group.append(arrival)
                batch = arrival
                arrival = False
                byte_count += sum(sum(map(len, texts)) for texts in (batch.records, batch.annotations, batch.comments))
                arrival = arrivals.get(timeout=_IDLE_SECONDS)
        yield group
        if arrival is False:
            arrival = arrivals.get()
    if arrival:
        raise arrival
