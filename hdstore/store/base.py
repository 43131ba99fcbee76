"""What the methods of `Store` share: the open database, and the parameters that several of them take."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from hdstore.build_state import BuildState
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.errors import ArgumentError
from hdstore.metadata import Conditions
from hdstore.parameters import Parameter, Paths
from hdstore.readers.options import ReadOptions
from hdstore.sentence import Sentence
from hdstore.settings import Settings
from hdstore.storage.database import Database

if TYPE_CHECKING:
    from hdstore.query.sketch.headwords import Occurrences
    from hdstore.vectors.word_index import WordIndex

Word = Annotated[str, Parameter("A word.")]
Tree = Annotated[
    Any,
    Parameter(
        "One sentence: a bracketed tree, CoNLL-U rows, or plain text. In Python, anything that `add` takes.",
        reads_stdin=True,
    ),
]
Mix = Annotated[bool, Parameter("Allow plain text, constituency trees and dependency trees in one store.")]
AnswerCount = Annotated[int, Parameter("The number of answers.", min=1, flags=("-k",))]
MinCount = Annotated[int, Parameter("The minimum frequency.", min=0)]
Limit = Annotated[
    int | None, Parameter("The maximum number of rows.", min=1, none_is_unlimited=True, flags=("--limit", "-n"))
]
Offset = Annotated[int, Parameter("The number of rows to skip.", min=0)]
Sources = Annotated[Paths | None, Parameter("Only these sources, files, directories or globs.", metavar="SOURCE")]
Where = Annotated[
    Conditions | None,
    Parameter("Only text with this metadata: a value, alternatives, or a range. The conditions of all keys must hold."),
]
LexemeTag = Annotated[
    str | None, Parameter("The part of speech, as written or as a universal tag.", default_text="the most frequent")
]
ExactLemma = Annotated[bool, Parameter("Take the word as a lemma, even if it is more often a form of another.")]


class StoreBase:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._word_index: WordIndex | None = None
        self._thesaurus = ThesaurusManager(database)

    @property
    def path(self) -> Path:
        """The store's directory."""
        return self._database.path

    @property
    def settings(self) -> Settings:
        """The settings that the store was created with."""
        return self._database.settings

    @property
    def dim(self) -> int:
        """The length of the memory vectors."""
        return self.settings.dim

    def get_build_state(self) -> BuildState:
        """Return the record of this handle's running index builds. It serves the server, and is not a stable API."""
        return self._database.build_state

    def get_commit_cache(self) -> dict[str, Any]:
        """Return a dictionary that lasts until the next commit. It serves the server, and is not a stable API."""
        with self._read_corpus() as corpus:
            return corpus.memoize("commit_cache", dict[str, Any])

    @contextmanager
    def _read_corpus(self) -> Iterator[Corpus]:
        with self._database.read_snapshot() as snapshot:
            yield Corpus(snapshot)

    @contextmanager
    def _read_sense(
        self, word: str, tag: str | None, exact: bool, subcorpus: Subcorpus, sense: int | None, sense_count: int | None
    ) -> Iterator[tuple[Corpus, "Occurrences | None"]]:
        """Like `_read_corpus`. With `sense`, also yield the occurrences of that sense of `word`."""
        if sense is not None:
            from hdstore.query.senses import open_for_sense
            from hdstore.query.usage import UsageQuery

            with open_for_sense(self._thesaurus, UsageQuery(word, tag, exact, subcorpus), sense, sense_count) as result:
                yield result
        elif sense_count is not None:
            raise ArgumentError("sense_count requires sense")
        else:
            with self._read_corpus() as corpus:
                yield corpus, None

    def _get_word_index(self) -> "WordIndex":
        from hdstore.vectors.word_index import WordIndex

        index = self._word_index or WordIndex(self._database)
        self._word_index = index
        return index

    def _parse_sentence(self, tree: Any, parse: Any, mix: bool = False) -> Sentence:
        """With `mix`, a store of trees that has no pipeline reads plain text as a linear sentence."""
        from hdstore.ingest.text_reading import explain_missing_pipeline
        from hdstore.readers.objects import read_one_sentence

        self._database.check_current()
        with explain_missing_pipeline(self._database):
            return read_one_sentence(tree, lambda: self._get_text_options(parse, mix, is_query=True))

    def _get_text_options(
        self, parse: Any, mix: bool = False, is_query: bool = False, strip_html: bool = False
    ) -> ReadOptions:
        """Return the options with which the store reads a string of plain text."""
        from hdstore.ingest.text_reading import resolve_text_options

        return resolve_text_options(
            self._database, ReadOptions("text", parse=parse, strip_html=strip_html), mix, is_query
        )
