"""Imports files: reads them concurrently, and commits them in groups."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

from hdstore.corpus.sources import SOURCE_NAMES, check_source_name
from hdstore.errors import ArgumentError, DamageError, FileError, HdstoreError, SourceError
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.executors import Executor
from hdstore.ingest.plan import ImportPlan
from hdstore.ingest.staged_source import BlockSpool, StagedSource
from hdstore.ingest.staging import UNCHANGED, Outcome, StagingOptions
from hdstore.jit import expect_steps
from hdstore.readers.paths import InputFile
from hdstore.readers.selection import NOT_A_CORPUS_REASON, RAW_TEXT_REASON
from hdstore.results.report import Report, Skipped
from hdstore.storage.database import Database
from hdstore.storage.disk import get_file_size
from hdstore.storage.failures import translate_errors
from hdstore.vectors.encoder import get_batch_token_count

_MAX_CAUSES = 3
_STEPS_PER_BYTE = 4  # of parsing
_UNINFORMATIVE_REASONS = ("hidden", NOT_A_CORPUS_REASON)


class FileImport:
    def __init__(
        self, database: Database, executor: Executor, options: StagingOptions, replace: bool, mix: bool
    ) -> None:
        self._database = database
        self._executor = executor
        self._options = options
        self._replace = replace
        self._mix = mix
        self._report = Report()
        self._digests: dict[str, str] = {}  # by name, of the files seen so far

    def run(self, inputs: list[InputFile | Skipped]) -> Report:
        database = self._database
        report = self._report
        options = self._options
        files = [file for file in inputs if isinstance(file, InputFile)]
        report.skipped += [file for file in inputs if isinstance(file, Skipped)]
        if options.name is not None:
            check_source_name(options.name)
            if len(files) != 1:
                raise ArgumentError(f"name={options.name!r} requires exactly 1 input file; paths matched {len(files)}")
        database.check_writable()
        if pipeline := options.read_options.parse:
            options = replace(options, parser=self._executor.describe_pipeline(pipeline))
        with database.read_snapshot() as snapshot:
            rows = snapshot.read_table(SOURCE_NAMES).values()
            stamps = {row.name: None if self._replace else row.stamp for row in rows}
        sizes = [get_file_size(file.path) for file in files]
        expect_steps(
            _STEPS_PER_BYTE * sum(size for file, size in zip(files, sizes, strict=True) if file.name not in stamps)
        )
        try:
            with (
                translate_errors(database.directory),
                closing(BlockSpool(database.directory, database.resources)) as spool,
                database.resources.progress.task("Reading", sum(sizes)) as advance,
                closing(self._executor.stage_files(files, options, stamps, spool, advance)) as outcomes,
            ):
                self._commit_outcomes(itertools.chain.from_iterable(outcomes))
        except HdstoreError as error:
            if report.added:
                error.add_note(f"{len(report.added):,} earlier file(s) were stored; importing again skips them")
            raise
        return report

    def _commit_outcomes(self, outcomes: Iterable[Outcome]) -> None:
        group: list[StagedSource] = []
        token_count = 0
        found_corpus = False
        for outcome in outcomes:
            if isinstance(outcome, HdstoreError):
                self._commit_group(group)
                raise outcome
            if isinstance(outcome, Skipped):
                found_corpus |= outcome.reason == UNCHANGED
                self._report.skipped.append(outcome)
                continue
            if token_count + outcome.token_count > get_batch_token_count(self._database.resources):
                self._commit_group(group)
                group = []
                token_count = 0
            group.append(outcome)
            token_count += outcome.token_count
            found_corpus |= outcome.token_count > 0
        self._commit_group(group)
        if not found_corpus:
            raise _make_no_corpus_error(self._report)

    def _commit_group(self, group: list[StagedSource]) -> None:
        """Store the files up to the first that the rules refuse."""
        if not group:
            return
        refusal = None
        with self._database.acquire_writer() as writer, writer.begin_transaction() as transaction:
            editor = ContentEditor(transaction)
            plan = ImportPlan(editor, self._executor.add_blocks, self._replace, self._mix, self._options.metadata)
            try:
                for staged in filter(self._is_first_occurrence, group):
                    plan.add_file(staged)
                    plan.report.extend(staged.report)
            except (SourceError, DamageError) as error:
                if not plan.is_consistent:
                    raise
                refusal = error
            plan.flush()
        self._report.extend(plan.report)
        if refusal:
            raise refusal

    def _is_first_occurrence(self, staged: StagedSource) -> bool:
        if staged.name not in self._digests:
            self._digests[staged.name] = staged.digest.to_hex()
            return True
        if self._digests[staged.name] != staged.digest.to_hex():
            raise SourceError(f"{staged.name} occurs twice in the input, with different sentences", name=staged.name)
        return False


def _make_no_corpus_error(report: Report) -> FileError:
    """Name the first causes, with the uninformative ones last."""
    skipped = sorted(report.skipped, key=lambda entry: entry.reason in _UNINFORMATIVE_REASONS)
    causes = [*map(str, report.errors[:1]), *(f"{name}: {reason}" for name, reason in skipped)]
    details = causes[:_MAX_CAUSES] + ([f"{len(causes) - _MAX_CAUSES:,} more"] if len(causes) > _MAX_CAUSES else [])
    message = "found no sentences to store among the inputs" + (f" ({'; '.join(details)})" if details else "")
    if any(entry.reason == RAW_TEXT_REASON for entry in skipped):
        return FileError(message, "needs_pipeline", skipped_count=len(skipped))
    return FileError(message, "no_corpus", skipped_count=len(skipped))
