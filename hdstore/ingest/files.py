"""Imports files: reads them concurrently, and commits them in groups."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

from hdstore.corpus.sources import SourceCatalog, check_source_name
from hdstore.errors import ArgumentError, DamageError, FileError, HdstoreError, SourceError
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.executors import Executor
from hdstore.ingest.plan import ImportPlan
from hdstore.ingest.reparsing import check_plain_sources, list_stamps
from hdstore.ingest.staged_source import BlockSpool, StagedSource
from hdstore.ingest.staging import UNCHANGED, Outcome, StagingOptions, Stamps
from hdstore.ingest.survey import FilePart, check_name_pattern, get_parsing_window, iter_file_parts, survey_file
from hdstore.ingest.text_reading import report_html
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
        self._pending: list[StagedSource] = []  # read, but not committed
        self._pending_token_count = 0
        self._found_corpus = False
        self._replaces_plain_text = False
        self._has_reported_html = False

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
        if options.name_pattern:
            for file in files:
                check_name_pattern(file, options)
        if pipeline := options.read_options.parse:
            options = replace(options, parser=self._executor.identify_pipeline(pipeline))
        with database.read_snapshot() as snapshot:
            stamps = list_stamps(snapshot, options.parser and options.parser.description, self._replace)
        sizes = [get_file_size(file.path) for file in files]
        expect_steps(
            _STEPS_PER_BYTE * sum(size for file, size in zip(files, sizes, strict=True) if file.name not in stamps)
        )
        progress = database.resources.progress
        try:
            with (
                translate_errors(database.directory),
                closing(BlockSpool(database.directory, database.resources)) as spool,
            ):
                if options.parser:
                    self._parse_files(self._plan_parts(files, options, stamps), options, stamps, spool)
                else:
                    with (
                        progress.task("Reading", sum(sizes)) as advance,
                        closing(self._executor.stage_files(files, options, stamps, spool, advance)) as outcomes,
                    ):
                        self._add_outcomes(itertools.chain.from_iterable(outcomes))
                        self._commit_pending()
        except (HdstoreError, KeyboardInterrupt) as error:
            if report.added:
                error.add_note(f"{len(report.added):,} earlier file(s) were stored; importing again skips them")
            raise
        if not self._found_corpus:
            raise _make_no_corpus_error(report)
        return report

    def _plan_parts(self, files: list[InputFile], options: StagingOptions, stamps: Stamps) -> list[FilePart]:
        """Measure the text, and raise before any is parsed if the store would refuse it."""
        resources = self._database.resources
        surveys = []
        with resources.progress.task("Measuring the text", len(files)) as advance:
            for file in files:
                surveys.append(survey_file(file, options, stamps))
                advance(1)
        with self._database.read_snapshot() as snapshot:
            self._replaces_plain_text = check_plain_sources(SourceCatalog(snapshot), surveys, self._replace, self._mix)
        return [part for survey in surveys for part in iter_file_parts(survey, get_parsing_window(resources))]

    def _parse_files(self, parts: list[FilePart], options: StagingOptions, stamps: Stamps, spool: BlockSpool) -> None:
        """Commit the finished parts before each long wait, and at an interrupt."""
        resources = self._database.resources
        counts = [part.character_count for part in parts]
        pending_count = 0
        try:
            with (
                resources.progress.task("Parsing", sum(counts)) as advance,
                closing(self._executor.parse_parts(parts, options, stamps, spool, advance)) as outcome_lists,
            ):
                for outcomes, (count, next_count) in zip(outcome_lists, itertools.pairwise([*counts, 0]), strict=True):
                    self._add_outcomes(outcomes)
                    pending_count += count
                    if pending_count + next_count >= get_parsing_window(resources):
                        self._commit_pending()
                        pending_count = 0
        finally:
            self._commit_pending()

    def _add_outcomes(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            if isinstance(outcome, HdstoreError):
                self._commit_pending()
                raise outcome
            if isinstance(outcome, Skipped):
                self._found_corpus |= outcome.reason == UNCHANGED
                self._report.skipped.append(outcome)
                continue
            if self._pending_token_count + outcome.token_count > get_batch_token_count(self._database.resources):
                self._commit_pending()
            self._pending.append(outcome)
            self._pending_token_count += outcome.token_count
            self._found_corpus |= outcome.token_count > 0
            if outcome.html_line and not self._has_reported_html:
                self._has_reported_html = True
                report_html(self._database, outcome.name, outcome.html_line)

    def _commit_pending(self) -> None:
        """Store the pending files, up to the first that the rules refuse."""
        group = self._pending
        self._pending = []
        self._pending_token_count = 0
        if not group:
            return
        refusal = None
        with self._database.acquire_writer() as writer, writer.begin_transaction() as transaction:
            editor = ContentEditor(transaction)
            plan = ImportPlan(editor, self._executor.add_blocks, self._replace, self._mix, self._replaces_plain_text)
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
