"""`Store`, the one object that users hold, and the functions that create and open it.

Each module of this package declares the methods of one topic; see `parameters.py`. A method only opens a snapshot and
delegates. Modules that are slow to import are imported inside the methods that need them.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np

from hdstore.corpus.lexemes import match_word
from hdstore.errors import ArgumentError, StoreError
from hdstore.maintenance.lifecycle import create_database, delete_if_empty, open_database
from hdstore.parameters import PYTHON_ONLY, Parameter, PathLike, publish
from hdstore.progress import Progress
from hdstore.query.frequencies import list_memory_words
from hdstore.resources import DEFAULT_MEMORY, DEFAULT_TIMEOUT, MAX_WORKERS, ResourceOptions, Resources
from hdstore.settings import Settings
from hdstore.storage.directory import is_vacant, resolve_path
from hdstore.store.change import ChangeMethods
from hdstore.store.corpus import CorpusMethods
from hdstore.store.documents import DocumentMethods
from hdstore.store.embeddings import EmbeddingMethods
from hdstore.store.memory import MemoryMethods
from hdstore.store.senses import SenseMethods
from hdstore.store.writing import WritingMethods

StorePath = Annotated[PathLike, Parameter("The store's directory.")]
Workers = Annotated[
    int | None, Parameter("The thread count.", min=1, max=MAX_WORKERS, default_text="every usable core")
]
Memory = Annotated[
    Any, Parameter("The memory budget: bytes, or a size such as 800MB.", default_text=DEFAULT_MEMORY, metavar="SIZE")
]
LockTimeout = Annotated[float | None, Parameter("The seconds to wait for another writer.", min=0)]
ProgressReceiver = Annotated[
    Progress | None, Parameter("Receives tasks and notices: a subclass of `Progress`.", interfaces=PYTHON_ONLY)
]


class Store(
    WritingMethods, DocumentMethods, EmbeddingMethods, SenseMethods, ChangeMethods, CorpusMethods, MemoryMethods
):
    """An open store. Threads may share it, and it can be pickled. Each call sees one whole commit, the latest."""

    def close(self) -> None:
        """Release every file. Later calls raise `StoreError`."""
        self._thesaurus.close()
        self._database.close()
        self._word_index = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._read_corpus() as corpus:
            return int(np.count_nonzero(corpus.count_values("word")))

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[str]:
        with self._read_corpus() as corpus:
            return iter(list_memory_words(corpus))

    def __contains__(self, word: object) -> bool:
        with self._read_corpus() as corpus:
            return isinstance(word, str) and match_word(corpus, word) is not None

    def __repr__(self) -> str:
        return f"hdstore.open({str(self.path)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same directory, with the same limits and the default progress."""
        self._database.check_current()
        resources = self._database.resources
        return _reopen_store, (self.path, {name: getattr(resources, name) for name in ("workers", "memory", "timeout")})


@publish(command="init", examples=["words.hd --lemmas --max-path 4"])
def create(
    path: StorePath,
    dim: Annotated[int, Parameter("The dimensions: a multiple of 8 from 64 to 1,000,000.")] = Settings.dim,
    *,
    seed: Annotated[int, Parameter("The seed of the random symbols.", min=-math.inf)] = Settings.seed,
    keep_case: Annotated[bool, Parameter("Do not lower-case words.")] = Settings.keep_case,
    lemmas: Annotated[
        bool, Parameter("Build the memory vectors from lemmas, where the input has them.")
    ] = Settings.lemmas,
    max_path: Annotated[
        int | None, Parameter("Omit pairs more than this many moves apart.", min=1)
    ] = Settings.max_path,
    stop_words: Annotated[Iterable[str] | None, Parameter("The words that are never a context.")] = None,
    language: Annotated[
        str | None,
        Parameter(
            "The language, for the words and lemmas of plain text, and for case: tr or az maps I to ı.", metavar="CODE"
        ),
    ] = Settings.language,
    workers: Workers = None,
    memory: Memory = None,
    timeout: LockTimeout = DEFAULT_TIMEOUT,
    progress: ProgressReceiver = None,
) -> Store:
    """Create an empty store in a new or empty directory. Its settings never change."""
    words: Any = () if stop_words is None else stop_words
    settings = Settings(dim, seed, keep_case, lemmas, max_path, words, language)
    resources = Resources.from_arguments(workers, memory, timeout, progress)
    return Store(create_database(resolve_path(path), settings, resources))


@publish()
def open(
    path: StorePath,
    *,
    workers: Workers = None,
    memory: Memory = None,
    timeout: LockTimeout = DEFAULT_TIMEOUT,
    progress: ProgressReceiver = None,
) -> Store:
    """Open a store for reading and writing. A store of an earlier format is upgraded first.

    A `timeout` of None waits indefinitely.
    """
    return Store(open_database(resolve_path(path), Resources.from_arguments(workers, memory, timeout, progress)))


@publish()
@contextmanager
def open_or_create(
    path: StorePath,
    settings: Annotated[
        Mapping[str, Any] | None, Parameter("Keyword arguments of `create`, which an existing store must match.")
    ] = None,
    *,
    workers: Workers = None,
    memory: Memory = None,
    timeout: LockTimeout = DEFAULT_TIMEOUT,
    progress: ProgressReceiver = None,
) -> Iterator[Store]:
    """Open a store or create it, in a `with` statement. A new store is deleted again if it is empty at the end."""
    directory = resolve_path(path)
    settings = dict(settings or {})
    options = ResourceOptions(workers=workers, memory=memory, timeout=timeout, progress=progress)
    had_directory = directory.is_dir()
    store = None
    if is_vacant(directory):
        try:
            store = create(directory, **settings, **options)
        except StoreError:
            if is_vacant(directory):  # otherwise another process has just created it
                raise
    with ExitStack() as stack:
        if store:
            stack.callback(delete_if_empty, store._database, had_directory)
        store = store or stack.enter_context(open(directory, **options))
        requested = replace(store.settings, **settings)
        differences = requested.describe_differences(store.settings)
        if requested.language != store.settings.language and set(store.info().schemes) <= {"linear"}:
            differences = differences or f"language is {store.settings.language}, not {requested.language}"
        if differences:
            raise ArgumentError(f"{directory} exists with other settings: {differences}", "settings_differ")
        yield store


def _reopen_store(path: Path, options: ResourceOptions) -> Store:
    return open(path, **options)
