"""`ThesaurusManager` keeps a handle's thesaurus current: it loads it, folds in new words, and rebuilds it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hdstore.arrays import SparseValues
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_lexeme_table
from hdstore.embeddings.builds import (
    BUILD_FILE,
    CONTEXTS_FILE,
    FOLDED_FILE,
    SENTENCES_KIND,
    Build,
    BuildHeader,
    FoldedWords,
)
from hdstore.embeddings.table import EmbeddingTable
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import MAX_FOLDED_COUNT, MIN_COUNT, TablePair, list_frequent_lexemes
from hdstore.errors import BusyError, StoreError
from hdstore.resources import Resources
from hdstore.storage.caches import Cache, CacheDirectory
from hdstore.storage.database import Database
from hdstore.storage.state import Commit

if TYPE_CHECKING:
    from hdstore.embeddings.background import BackgroundJob
    from hdstore.embeddings.context_model import ContextModel, ContextSpace
    from hdstore.embeddings.sentence_index import SentenceIndex

_MAX_INLINE_REBUILD_TOKENS = 30_000  # a query rebuilds an outdated thesaurus of so few tokens, in about a second


class _State(NamedTuple):
    build: Build
    folded: FoldedWords


class ThesaurusManager:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._caches = CacheDirectory(database)
        self._state: _State | None = None  # replaced whole, so readers need no lock
        self._context_model: tuple[str, ContextModel] | None = None  # with the version of its build
        self._checked_header: BuildHeader | None = None  # spares most calls of `add` a read of the stored one
        self._job: BackgroundJob | None = None
        self._sentence_index: SentenceIndex | None = None
        self._job_lock = threading.Lock()

    @contextmanager
    def open_thesaurus(
        self, check: Callable[[Corpus], object] | None = None, min_token_count: int = 0
    ) -> Iterator[Thesaurus]:
        """Yield the thesaurus at the latest commit, after building it if there is no usable one.

        `check` is called before any build, so that a misspelled word fails at once. A corpus of fewer than
        `min_token_count` tokens gets an empty thesaurus.
        """
        with ExitStack() as stack:
            corpus = Corpus(stack.enter_context(self._database.read_snapshot()))
            state = None
            if _count_tokens(corpus) >= min_token_count:
                if check and not self._state:
                    check(corpus)
                if not (state := self._get_query_state(corpus)) and _has_frequent_word(corpus):
                    stack.close()
                    self._cancel_background_refresh()
                    corpus, state = self._update_thesaurus(stack, self._database.resources)
            self._database.build_state.mark_used(BUILD_FILE)
            yield self._make_thesaurus(corpus, state)

    def get_sentence_index(self) -> SentenceIndex:
        from hdstore.embeddings.sentence_index import SentenceIndex

        index = self._sentence_index or SentenceIndex(self._database)
        self._sentence_index = index
        return index

    def refresh(self, full: bool = False) -> None:
        """Bring the files up to date, or with `full` build them again. Raise `StoreError` if that fails."""
        self._cancel_background_refresh()
        self._state = None  # so that the files are read and verified
        self._context_model = None
        self._checked_header = None
        self._refresh_files(self._database.resources, full)

    def refresh_after_edit(self, commit: Commit) -> None:
        """Start a background refresh if `commit`, that of a small write, has outdated an existing thesaurus."""
        if self._checked_header and not self._checked_header.is_outdated(commit):
            return
        with self._report_refresh_errors():
            if self.has_files() and self._is_stored_build_outdated():
                self._start_background_refresh()

    def refresh_after_import(self) -> None:
        """If a thesaurus exists, fold in the new words and sentences, or rebuild it if it is outdated."""
        with self._report_refresh_errors():
            if self.has_files():
                self.refresh()

    def refresh_after_removal(self) -> None:
        """Rebuild an existing thesaurus if it is outdated."""
        with self._report_refresh_errors():
            if self.has_files() and self._is_stored_build_outdated():
                self.refresh()

    @contextmanager
    def replace_purged_files(self) -> Iterator[None]:
        """Wrap a compaction, which deletes a thesaurus that read removed text. Build its replacement."""
        self._cancel_background_refresh()
        had_files = self.has_files()
        yield
        with self._report_refresh_errors():
            if had_files and not self.has_files():
                self.refresh()

    def has_files(self) -> bool:
        return bool(self._caches.list_names(f"{BUILD_FILE}."))

    def read_header(self, corpus: Corpus) -> BuildHeader | None:
        """Describe the usable build, if there is one, without loading it."""
        stored = BuildHeader.from_cache(self._caches.load_header(BUILD_FILE, corpus.snapshot))
        state = self._state
        loaded = state.build.header if state and state.build.generation == corpus.snapshot.generation else None
        headers = [header for header in (stored, loaded) if header and header.is_usable(corpus)]
        return max(headers, key=lambda header: header.commit.number, default=None)

    def close(self) -> None:
        self._cancel_background_refresh()
        self._state = None
        self._context_model = None
        self._sentence_index = None

    @contextmanager
    def _report_refresh_errors(self) -> Iterator[None]:
        try:
            yield
        except StoreError as error:  # the write itself has been committed
            self._database.resources.progress.notice(f"the thesaurus was not refreshed: {error.message}")

    def _is_stored_build_outdated(self) -> bool:
        with self._database.read_snapshot() as snapshot:
            header = BuildHeader.from_cache(self._caches.load_header(BUILD_FILE, snapshot))
        self._checked_header = header
        return bool(header and header.is_outdated(snapshot.commit))

    def _refresh_files(self, resources: Resources, full: bool = False) -> None:
        """Update the thesaurus, and the context model and the sentence index if they exist.

        The lock of the sentence index tells queries not to update it themselves.
        """
        has_context_model = bool(self._caches.list_names(CONTEXTS_FILE))
        with ExitStack() as stack:
            save_cache = None
            if self._caches.list_names(f"{SENTENCES_KIND}-"):
                lock = self._caches.lock_kind(SENTENCES_KIND, resources.timeout, required=True)
                save_cache = stack.enter_context(lock)
            corpus, state = self._update_thesaurus(stack, resources, full, required=True)
            if state and has_context_model:
                self._load_context_space(corpus, state.build)
            if save_cache:
                self.get_sentence_index().update_segments(self._make_thesaurus(corpus, state), save_cache, rebuild=full)

    def _start_background_refresh(self) -> None:
        from hdstore.embeddings.background import BackgroundJob

        if self._job_lock.acquire(blocking=False):  # a forked child may inherit it locked
            try:
                if not (self._job and self._job.is_running()) and self._database.is_writable():
                    self._job = BackgroundJob(self._refresh_files, self._database.resources)
            finally:
                self._job_lock.release()

    def _cancel_background_refresh(self) -> None:
        if self._job:
            self._job.cancel()

    def _get_query_state(self, corpus: Corpus) -> _State | None:
        """Return None if the query must wait for a build."""
        with corpus.snapshot.context.get_lock(BUILD_FILE):
            is_first_use = not (self._state or self._job)
            state = self._load_state(corpus)
            if state and state.build.header.is_outdated(corpus.snapshot.commit):
                if _count_tokens(corpus) <= _MAX_INLINE_REBUILD_TOKENS or (is_first_use and self._is_abandoned()):
                    return None
                self._start_background_refresh()
            return state and self._fold_in(corpus, state)

    def _is_abandoned(self) -> bool:
        """Return whether this process could rebuild the thesaurus, and no other is doing so.

        A writer that exits cancels its refresh, and a short process would never finish one in the background.
        """
        return self._database.is_writable() and not self._caches.is_locked(BUILD_FILE)

    def _load_state(self, corpus: Corpus) -> _State | None:
        """Return the newest usable build: the one in memory, or else the stored one."""
        state = self._state
        snapshot = corpus.snapshot
        if state and state.build.generation == snapshot.generation:
            if state.build.header.commit == snapshot.commit:
                return state
            header = self.read_header(corpus)
            if header and header.timestamp == state.build.header.timestamp:
                return state
        if not (build := Build.from_cache(self._caches.load(BUILD_FILE, snapshot), corpus)):
            return None
        folded = FoldedWords.from_cache(self._caches.load(FOLDED_FILE, snapshot), corpus, build)
        state = _State(build, folded)
        self._state = state
        return state

    def _fold_in(self, corpus: Corpus, state: _State) -> _State:
        """Return `state` brought up to the corpus's commit."""
        build, folded = state
        snapshot = corpus.snapshot
        commit = corpus.snapshot.commit
        if folded.commit == commit:
            return state
        if folded.commit and not snapshot.descends_from(folded.commit):
            folded = FoldedWords.make_empty(build)
        tables = folded.tables
        new_keys = _find_new_keys(corpus, build)
        if not all(map(_has_current_rows, tables, new_keys)):
            from hdstore.embeddings.fold_in import fold_in_keys

            space = self._load_context_space(corpus, build)
            tables = fold_in_keys(space, tables, *(keys.ids for keys in new_keys))
            with suppress(BusyError), self._caches.lock_kind(FOLDED_FILE, 0, required=False) as save_cache:
                save_cache(FOLDED_FILE, FoldedWords(commit, tables).to_cache(corpus, build))
        state = _State(build, FoldedWords(commit, tables))
        self._state = state
        return state

    def _load_context_space(self, corpus: Corpus, build: Build) -> ContextSpace:
        """Take the context model of `build` from memory or from its file, or else fit and save it."""
        from hdstore.embeddings.context_model import FORMAT_VERSION, ContextModel, ContextSpace

        version = build.header.version
        metadata = {"version": version, "format_version": FORMAT_VERSION}

        def find_model() -> ContextModel | None:
            if (loaded := self._context_model) and loaded[0] == version:
                return loaded[1]
            cache = self._caches.load(CONTEXTS_FILE, corpus.snapshot)
            return ContextModel.from_arrays(cache.arrays) if cache and cache.metadata == metadata else None

        if not (model := find_model()):
            with self._caches.lock_kind(CONTEXTS_FILE, corpus.resources.timeout) as save_cache:
                if not (model := find_model()):
                    model = ContextModel.fit(corpus, build.tables.lexemes)
                    cache = Cache(build.header.commit, metadata, model.to_arrays(), build.generation, is_portable=True)
                    save_cache(CONTEXTS_FILE, cache)
        self._context_model = version, model
        return ContextSpace(corpus, build.tables.lexemes, model)

    def _make_thesaurus(self, corpus: Corpus, state: _State | None) -> Thesaurus:
        if not state:
            return Thesaurus(corpus, [TablePair.make_empty()])
        build, folded = state
        has_removed_text = bool(build.header.count_removed_tokens(corpus.snapshot.commit))
        load_space = partial(self._load_context_space, corpus, build)
        return Thesaurus(corpus, [build.tables, folded.tables], build.header.version, has_removed_text, load_space)

    def _update_thesaurus(
        self, stack: ExitStack, resources: Resources, full: bool = False, required: bool = False
    ) -> tuple[Corpus, _State | None]:
        """Under the build lock, open a snapshot on `stack`, and rebuild unless the stored build is current enough."""
        with self._caches.lock_kind(BUILD_FILE, resources.timeout, required) as save_cache:
            corpus = Corpus(stack.enter_context(self._database.read_snapshot()))
            corpus.resources = resources
            commit = corpus.snapshot.commit
            state = None if full else self._load_state(corpus)
            if state and not state.build.header.is_outdated(commit):
                return corpus, self._fold_in(corpus, state)
            if not _has_frequent_word(corpus):
                self._state = None
                for name in (BUILD_FILE, CONTEXTS_FILE, FOLDED_FILE):
                    self._caches.delete(name)
                return corpus, None
            from hdstore.embeddings.training import train_thesaurus

            tables = train_thesaurus(corpus)
            build = Build(BuildHeader.describe(corpus, tables), tables, corpus.snapshot.generation)
            self._caches.delete(FOLDED_FILE)
            save_cache(BUILD_FILE, build.to_cache(corpus))
            state = _State(build, FoldedWords.make_empty(build))
            self._state = state
            return corpus, state


def _count_tokens(corpus: Corpus) -> int:
    return corpus.snapshot.commit.added - corpus.snapshot.commit.removed


def _has_frequent_word(corpus: Corpus) -> bool:
    """Return whether any word or lexeme has `MIN_COUNT` tokens."""
    return bool(corpus.count_values("word").max(initial=0) >= MIN_COUNT or len(list_frequent_lexemes(corpus)))


def _find_new_keys(corpus: Corpus, build: Build) -> list[SparseValues]:
    """Return the frequent words and the frequent lexemes that `build` lacks, with the counts that folding in reads."""
    if not build.header.count_new_tokens(corpus.snapshot.commit):
        return [SparseValues(np.zeros(0, np.int64), np.zeros(0, np.int64)) for _ in build.tables]
    word_counts = corpus.count_values("word")
    frequencies = [SparseValues(np.arange(len(word_counts)), word_counts), get_lexeme_table(corpus).counts]
    new_keys = []
    for table, (ids, counts) in zip(build.tables, frequencies, strict=True):
        indexes = np.flatnonzero(counts >= MIN_COUNT)
        indexes = indexes[table.find_rows(ids[indexes]) < 0]
        new_keys.append(SparseValues(ids[indexes], np.minimum(counts[indexes], MAX_FOLDED_COUNT)))
    return new_keys


def _has_current_rows(table: EmbeddingTable, counts: SparseValues) -> bool:
    return len(table) == len(counts.ids) and np.array_equal(counts.get_values(table.ids), table.counts)
