"""`Store`, the one object that users hold. Its methods validate their arguments and delegate.

Modules that are slow to import are imported inside the methods that need them.
"""

from __future__ import annotations

import io
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace as replace_fields
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from hdstore.algebra import make_symbol
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import Metadata, normalize_metadata
from hdstore.corpus.sentences import SentenceSequence
from hdstore.corpus.source_lookup import Paths, list_paths
from hdstore.corpus.subcorpus import Subcorpus, Where
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.errors import ArgumentError, DamageError, StoreError, check_choice, check_count, check_type
from hdstore.maintenance.lifecycle import create_database, delete_if_empty, open_database
from hdstore.query import frequencies, similarity, summary, word_vectors
from hdstore.query.contexts import PairScope
from hdstore.query.lookup import find_tag, find_term, find_word, match_term, normalize_word
from hdstore.query.roles import check_path_code
from hdstore.readers.options import ReadOptions
from hdstore.readers.paths import PathLike, find_input_files
from hdstore.resources import ResourceOptions, Resources
from hdstore.results.answers import Answers
from hdstore.results.catalog import Context, Info, PathCount, TagCount
from hdstore.results.concordance import ConcordanceLine, StoredSentence
from hdstore.results.frequencies import Keyword
from hdstore.results.listing import BaseListing, Listing
from hdstore.results.matches import DEFAULT_QUERY_TIMEOUT, Group, Match
from hdstore.results.report import Report
from hdstore.results.similarity import Exported, Score, SentenceMatch
from hdstore.results.sketch import Comparison, Sketch
from hdstore.results.sources import Document, Source
from hdstore.results.verification import Verification
from hdstore.sentence import Sentence
from hdstore.settings import Settings
from hdstore.storage.database import Database
from hdstore.storage.directory import is_vacant, resolve_path

if TYPE_CHECKING:
    from hdstore.query.analogy.methods import AnalogySolver
    from hdstore.vectors.word_index import WordIndex

Result = TypeVar("Result")


class Store:
    """An open store. Threads may share it, and it can be pickled. Each call sees one whole commit, the latest.

    Corpus queries take a subcorpus: `source` is a name, file, directory or glob, or a list of them, and `where` maps
    metadata keys to a value or a list of alternatives.
    """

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
        return iter(self.words())

    def __contains__(self, word: object) -> bool:
        with self._read_corpus() as corpus:
            return isinstance(word, str) and match_term(corpus, "word", word) is not None

    def __repr__(self) -> str:
        return f"hdstore.open({str(self.path)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same directory, with the same limits and the default progress."""
        self._database.check_current()
        resources = self._database.resources
        return _reopen_store, (self.path, {name: getattr(resources, name) for name in ("workers", "memory", "timeout")})

    # Writing

    def import_files(
        self,
        paths: Paths,
        skip_bad: bool = False,
        *,
        replace: bool = False,
        format: str | None = None,
        encoding: str = "utf-8",
        name: str | None = None,
        parse: str | None = None,
        sentence_per_line: bool = False,
        text_field: str | None = None,
        metadata: Metadata | None = None,
        mix: bool = False,
        scheduler: Any = None,
    ) -> Report:
        """Store files, directories and archives. Each file becomes visible whole or not at all.

        `parse` names a spaCy pipeline for raw text. `metadata` is assigned to every document. `scheduler` is a Dask
        address or `Client`.
        """
        from hdstore.ingest.executors import open_executor
        from hdstore.ingest.files import FileImport
        from hdstore.ingest.staging import StagingOptions

        pipeline = os.fspath(parse) if isinstance(parse, os.PathLike) else parse
        read_options = ReadOptions(format, encoding, skip_bad, pipeline, sentence_per_line, text_field)
        options = StagingOptions(read_options, name, None, normalize_metadata(metadata))
        paths = list_paths("paths", paths)
        inputs = find_input_files(paths)
        with open_executor(scheduler, self._database.resources) as executor:
            try:
                report = FileImport(self._database, executor, options, replace, mix).run(inputs)
            except DamageError:
                from hdstore.maintenance.rebuild import repair_for_replacement

                if not replace:
                    raise
                repair_for_replacement(self._database, paths if name is None else [name])
                report = FileImport(self._database, executor, options, replace, mix).run(inputs)
        return self._finish_write(report)

    def import_stream(
        self,
        stream: IO[bytes],
        name: str,
        *,
        skip_bad: bool = False,
        format: str | None = None,
        encoding: str = "utf-8",
        parse: str | None = None,
        sentence_per_line: bool = False,
        text_field: str | None = None,
        metadata: Metadata | None = None,
        mix: bool = False,
    ) -> Report:
        """Append a binary stream to the feed `name`, committing as the sentences arrive."""
        from hdstore.ingest.feeds import Feed
        from hdstore.ingest.streams import import_stream

        if isinstance(stream, io.TextIOBase) or not hasattr(stream, "read"):
            raise ArgumentError(f"stream must be a binary file object, not {type(stream).__name__}")
        pipeline = os.fspath(parse) if isinstance(parse, os.PathLike) else parse
        options = ReadOptions(format, encoding, skip_bad, pipeline, sentence_per_line, text_field)
        feed = Feed(self._database, name, mix, normalize_metadata(metadata))
        return self._finish_write(import_stream(self._database, feed, name, stream, options))

    def add(
        self,
        trees: Any,
        source: str = "added",
        *,
        format: str | None = None,
        skip_bad: bool = False,
        mix: bool = False,
        metadata: Metadata | None = None,
    ) -> Report:
        """Append strings, `Sentence`s, NLTK trees or spaCy Docs and Spans to the feed `source`, in one durable commit.

        With `metadata`, the sentences form a document that has it.
        """
        from hdstore.ingest.feeds import Feed
        from hdstore.readers.error_log import ErrorLog
        from hdstore.readers.objects import read_objects

        feed = Feed(self._database, source, mix, normalize_metadata(metadata))
        error_log = ErrorLog(skip_bad)
        feed.append(read_objects(trees, source, format, error_log))
        if feed.last_commit:
            self._thesaurus.refresh_after_write(feed.last_commit)
        return replace_fields(error_log.report, added=feed.added)

    def remove(self, *sources: Paths) -> Listing[Source]:
        """Subtract sources, each given by a name, by any path to its file, or by a directory.

        A row's `sentences` is 0 if they stay under another name.
        """
        from hdstore.maintenance.rebuild import remove_sources

        removal = remove_sources(self._database, list_paths("sources", sources))
        return self._finish_write(Listing(removal.rows, Source._fields))

    def merge(self, *others: Paths | Store, prefix: str = "", mix: bool = False) -> Report:
        """Add other stores with the same settings to this one, in one commit. They are left unchanged."""
        from hdstore.ingest.merge import merge_stores

        check_type("prefix", prefix, str | None, "a string")
        with ExitStack() as stack:
            databases = [
                stack.enter_context(closing(open_database(directory, self._database.resources, may_upgrade=False)))
                for directory in dict.fromkeys(map(resolve_path, _list_store_paths(others)))
            ]
            report = merge_stores(self._database, databases, prefix or "", mix)
        return self._finish_write(report)

    def set_metadata(self, source: Paths | Mapping[str, Metadata], metadata: Metadata | None = None) -> int:
        """Assign metadata to a source or a document id, and return the number of documents affected.

        A value of None removes its key. To assign in bulk, pass one mapping from sources or ids to their metadata.
        """
        from hdstore.ingest.metadata import assign_metadata

        if isinstance(source, Mapping) == (metadata is not None):
            raise ArgumentError("pass either a source and its metadata, or one mapping from sources to metadata")
        pairs = source.items() if isinstance(source, Mapping) else [(source, metadata)]
        assignments = [
            (name, normalize_metadata(values)) for key, values in pairs for name in list_paths("source", key)
        ]
        return assign_metadata(self._database, assignments)

    # Maintenance

    def info(self) -> Info:
        """Return the store's size and settings."""
        with self._read_corpus() as corpus:
            thesaurus = word_vectors.describe_thesaurus(self._thesaurus, corpus)
            return summary.describe_store(self._database, corpus)._replace(thesaurus=thesaurus)

    def sources(self, *names: Paths) -> Listing[Source]:
        """List every source in the order of import, or the names that `remove` would take for `names`."""
        with self._read_corpus() as corpus:
            return summary.describe_sources(corpus, list_paths("names", names) if names else None)

    def list_documents(
        self, where: Where | None = None, *, source: Paths | None = None, limit: int | None = None, offset: int = 0
    ) -> Listing[Document]:
        """List documents with their metadata."""
        check_count("limit", limit)
        check_count("offset", offset, 0, required=True)
        with self._read_corpus() as corpus:
            return summary.describe_documents(corpus, Subcorpus.from_arguments(source, where), limit, offset)

    def reindex(self, full: bool = False) -> None:
        """Bring the indexes and the thesaurus up to date on disk; with `full`, build them again."""
        self._database.check_writable()
        self._get_word_index().save_segments(rebuild=full)
        self._thesaurus.refresh(full)

    def verify(self, deep: bool = False, repair: bool = False) -> Verification:
        """Check the catalog and every checksum.

        `deep` also derives everything again from the sentences and compares; `repair` then rebuilds what is wrong.
        """
        from hdstore.maintenance.verification import verify_store

        return verify_store(self._database, deep, repair)

    def compact(self) -> None:
        """Release freed space. Afterwards no file of the store contains removed text."""
        from hdstore.maintenance.compaction import compact_store

        compact_store(self._database)

    def backup(self, destination: PathLike) -> None:
        """Copy one commit to a new or empty directory. Writers are not blocked."""
        from hdstore.maintenance.compaction import back_up_store

        back_up_store(self._database, resolve_path(destination))

    # Memory vectors and their algebra

    def memory_vector(self, word: str) -> np.ndarray:
        """Return m(word), the sum of its contexts, as a new int64 array of shape (dim,)."""
        from hdstore.vectors.memory_vectors import get_memory_vector

        with self._read_corpus() as corpus:
            return get_memory_vector(corpus, find_word(corpus, word).id)

    def environment_vector(self, word: str) -> np.ndarray:
        """Return e(word), as int8 of -1 and +1. Every word has one, stored or not."""
        return make_symbol(self.settings, "word", normalize_word(self.settings, word))

    def tag_vector(self, tag: str) -> np.ndarray:
        """Return s(tag), as int8 of -1 and +1."""
        check_type("tag", tag, str, "a string")
        return make_symbol(self.settings, "tag", tag)

    def path_vector(self, path: str) -> np.ndarray:
        """Return r(path) for a code such as "1100" or "0:amod", as int8 of -1 and +1."""
        check_path_code(path)
        return make_symbol(self.settings, "path", path)

    def cleanup(self, vector: ArrayLike, k: int = 10) -> Answers:
        """Return the stored words whose environment vectors are nearest; a score is the inner product over `dim`."""
        from hdstore.vectors.unbinding import check_vector, clean_up_vector

        check_count("k", k, required=True)
        with self._read_corpus() as corpus:
            return clean_up_vector(corpus, self._get_word_index(), check_vector(vector, self.dim), k)

    def probe(self, word: str, tag: str, path: str, k: int = 10) -> Answers:
        """Clean up m(word) * s(tag) * r(path), which estimates how often each word had that role."""
        from hdstore.vectors.unbinding import unbind_roles

        check_count("k", k, required=True)
        check_path_code(path)
        with self._read_corpus() as corpus:
            word_id = find_word(corpus, word).id
            find_tag(corpus, tag)
            return unbind_roles(corpus, word_id, [(tag, path)], np.ones(1)).clean_up(corpus, self._get_word_index(), k)

    def parse_sentence(self, tree: Any, parse: str | None = None) -> Sentence:
        """Return one `Sentence` for anything that `add` takes.

        Plain text is parsed by the spaCy pipeline `parse`, or else by the installed one that the store records.
        """
        from hdstore.query.composition import parse_sentence

        with self._read_corpus() as corpus:
            parsers = [source.parser for source in corpus.catalog.list_sources() if source.parser]
        return parse_sentence(tree, parse, parsers)

    def encode(self, tree: Any, *, parse: str | None = None) -> np.ndarray:
        """Return the context vector of each token of one sentence, in shape (tokens, dim). Nothing is stored."""
        from hdstore.query.composition import encode_contexts

        return encode_contexts(self.parse_sentence(tree, parse), self.settings, self._database.resources)

    def fill(self, tree: Any, k: int = 10, *, gap: str | int | None = None, parse: str | None = None) -> Answers:
        """Rank the words that fit the gap in a sentence.

        The gap is the token written as underscores, or else the word or the position (from 0) given as `gap`.
        """
        from hdstore.query.composition import fill_gap

        check_count("k", k, required=True)
        sentence = self.parse_sentence(tree, parse)
        with self._read_corpus() as corpus:
            return fill_gap(corpus, sentence, gap, k)

    # Analogies

    def analogy(
        self, a: str, b: str, c: str, k: int = 10, method: str = "auto", rank: str | None = None, *, why: bool = False
    ) -> Answers:
        """Answer a : b :: c : ? with the best `k` words.

        method: `auto` combines all evidence; its scores are probabilities, and weak answers are `uncertain`.
            `exact` counts path roles, `vector` and `poster` estimate those counts, and `offset` uses the thesaurus.
        rank: the order of the method `exact`, `salience` (the default) or `count`. With `auto`, it selects `exact`.
        why: add the evidence for each answer, with sentences.
        """
        return self._make_analogy_solver().answer_question((a, b, c), k, method, rank, why)

    def _make_analogy_solver(self) -> AnalogySolver:
        from hdstore.query.analogy.methods import AnalogySolver

        return AnalogySolver(self._database, self._thesaurus, self._get_word_index)

    # The thesaurus and sentence vectors

    def __getitem__(self, words: str | Iterable[str]) -> np.ndarray:
        """Return `get_vector` of a word, or `get_vectors` of a list."""
        return self.get_vector(words) if isinstance(words, str) else self.get_vectors(words)

    def get_vector(self, word: str) -> np.ndarray:
        """Return the word's thesaurus vector: float32, of unit length."""
        return word_vectors.get_word_vectors(self._thesaurus, [word])[0]

    def get_vectors(self, words: Iterable[str], *, lemma: bool = False) -> np.ndarray:
        """Return the words' thesaurus vectors, in shape (words, dimensions).

        With `lemma`, return the vectors of lemmas, which are the ones that `similar` ranks.
        """
        look_up = word_vectors.get_lemma_vectors if lemma else word_vectors.get_word_vectors
        return look_up(self._thesaurus, word_vectors.list_words("words", words))

    def search_words(self, vector: ArrayLike, k: int = 10) -> Any:
        """Return the words nearest to a thesaurus vector as `Answers`, or a list of those for the rows of a matrix."""
        check_count("k", k, required=True)
        return word_vectors.search_words(self._thesaurus, vector, k)

    def similar(
        self,
        word: str | Iterable[str],
        k: int = 10,
        *,
        negative: str | Iterable[str] = (),
        forms: bool = False,
        tag: str | None = None,
        min_count: int = 1,
        max_count: int | None = None,
        why: bool = False,
        guess: bool = False,
    ) -> Answers:
        """Return the lemmas of the same part of speech that are most alike in use; a score is a cosine.

        Several words are summed, and `negative` ones subtracted. `forms` lists word forms of any part of speech.
        `tag` keeps the answers whose most frequent tag it is. `why` adds the contexts shared with the first word.
        `guess` estimates an unseen or rare word from its spelling, and marks the result `guessed`.
        """
        check_count("k", k, required=True)
        check_count("min_count", min_count, 0, required=True)
        check_count("max_count", max_count)
        words = word_vectors.list_words("word", word), word_vectors.list_words("negative", negative)
        query = similarity.SimilarityQuery(*words, k, forms, tag, min_count, max_count, why, guess)
        return similarity.find_similar_words(self._thesaurus, query)

    def similarity(self, a: str, b: str) -> float:
        """Return the cosine of two words' thesaurus vectors."""
        return float(np.dot(*word_vectors.get_word_vectors(self._thesaurus, [a, b])))

    def encode_sentence(self, tree: Any, *, parse: str | None = None) -> np.ndarray:
        """Return a sentence's vector: float32, of unit length. `tree` is anything that `parse_sentence` takes."""
        from hdstore.query.sentence_search import encode_sentence

        return encode_sentence(self._thesaurus, self.parse_sentence(tree, parse))

    def search_sentences(
        self,
        tree: Any,
        k: int = 10,
        where: Where | None = None,
        *,
        source: Paths | None = None,
        parse: str | None = None,
    ) -> Listing[SentenceMatch]:
        """Return the stored sentences nearest in meaning to a sentence, or to a NumPy sentence vector."""
        from hdstore.query.sentence_search import search_sentences

        check_count("k", k, required=True)
        query = tree if isinstance(tree, np.ndarray) else self.parse_sentence(tree, parse)
        return search_sentences(self._thesaurus, query, k, Subcorpus.from_arguments(source, where))

    def evaluate(
        self, *files: Paths, method: str = "auto", min_count: int = 1, encoding: str = "utf-8"
    ) -> Listing[Score]:
        """Score the thesaurus on files of rated word pairs, and an analogy `method` on files of questions.

        Items with a word that occurs under `min_count` times are left out. The thesaurus needs 5 occurrences.
        """
        from hdstore.query.evaluation import evaluate_test_sets
        from hdstore.readers.test_sets import read_test_set

        test_sets = [read_test_set(path, encoding) for path in list_paths("files", files)]
        return evaluate_test_sets(self._make_analogy_solver(), test_sets, method, min_count)

    def export(
        self, path: PathLike, format: str | None = None, *, vectors: str = "thesaurus", min_count: int = 1
    ) -> Exported:
        """Write `thesaurus` or `memory` vectors as word2vec `text` or `binary`, `npz`, or a `tsv` pair.

        Without a format, the suffixes .bin, .npz and .tsv select theirs, and any other selects text. A further suffix
        .gz, .bz2 or .xz compresses the file.
        """
        from hdstore.embeddings.export import FORMATS, export_memory_vectors, export_thesaurus

        check_type("path", path, str | os.PathLike, "a string or a path")
        check_choice("format", format or "text", list(FORMATS.values()))
        check_choice("vectors", vectors, ["thesaurus", "memory"])
        check_count("min_count", min_count, required=True)
        if vectors == "memory":
            return export_memory_vectors(self._database, os.fsdecode(path), format, min_count)
        return export_thesaurus(self._database, self._thesaurus, os.fsdecode(path), format, min_count)

    def to_gensim(self) -> Any:
        """Return the thesaurus as gensim's `KeyedVectors`, most frequent word first."""
        from hdstore.embeddings.export import convert_to_gensim

        return convert_to_gensim(self._thesaurus)

    def plot(self, *words: str | list[str], output: PathLike | None = None, k: int = 8) -> Any:
        """Return a matplotlib figure of the words and `k` neighbours of each; `output` is a PNG or SVG file."""
        check_count("k", k, 0, required=True)
        check_type("output", output, str | os.PathLike | None, "a string or a path")
        spellings = word_vectors.list_words("words", words)
        path = None if output is None else os.fsdecode(output)
        return similarity.plot_neighbors(self._database, self._thesaurus, spellings, path, k)

    # Sketches

    def sketch(
        self,
        word: str,
        k: int | None = 8,
        *,
        tag: str | None = None,
        partner: str | None = None,
        role: str | Collection[str] | None = None,
        roles: int | Literal["auto"] | None = "auto",
        min_count: int | None = None,
        sort: str = "score",
        examples: int = 0,
        source: Paths | None = None,
        where: Where | None = None,
        by: str | None = None,
        paths: bool = False,
        moves: int | None = None,
    ) -> Sketch:
        """Return `k` collocates in each grammatical role of a lemma or a phrase, with `.headword` and `.tables`.

        tag: the part of speech; by default the most frequent.
        partner: keep the occurrences that are linked to this word.
        role: the names of the only roles to return.
        roles: the number of roles; "auto" gives those of a dictionary entry. None gives all, as it does for `k`.
        min_count: by default 2 if that leaves enough rows, and 1 otherwise.
        sort: "score" or "count".
        examples: the number of example sentences for each row.
        by: the metadata key, or "source", over which `.headword.spread` is measured.
        paths: use word forms and the path roles of the memory vectors. `moves`, the longest path, implies it.
        """
        from hdstore.query.sketch.options import TableOptions
        from hdstore.query.sketch.queries import sketch_word

        options = TableOptions.from_arguments(k, roles, role, min_count, sort)
        subcorpus = Subcorpus.from_arguments(source, where)
        with self._read_corpus() as corpus:
            return sketch_word(
                corpus, word, partner, tag, subcorpus, options, examples=examples, by=by, paths=paths, moves=moves
            )

    def compare(
        self,
        a: str,
        b: str | None = None,
        k: int | None = 4,
        *,
        tag: str | None = None,
        role: str | Collection[str] | None = None,
        roles: int | Literal["auto"] | None = "auto",
        min_count: int | None = None,
        sort: str = "score",
        source: Paths | None = None,
        where: Where | None = None,
        source_b: Paths | None = None,
        where_b: Where | None = None,
        paths: bool = False,
        moves: int | None = None,
    ) -> Comparison:
        """Return, role by role, `k` collocates that two headwords share and `k` that are typical of each alone.

        `source_b` and `where_b` replace `source` and `where` for `b`, which defaults to `a`. With none of the three,
        `a` in the subcorpus is compared with `a` in the rest of the store. The other parameters are those of `sketch`.
        """
        from hdstore.query.sketch.options import TableOptions
        from hdstore.query.sketch.queries import compare_words

        options = TableOptions.from_arguments(k, roles, role, min_count, sort)
        subcorpora = Subcorpus.from_arguments(source, where), Subcorpus.from_arguments(source_b, where_b)
        with self._read_corpus() as corpus:
            return compare_words(corpus, a, b, tag, subcorpora, options, paths=paths, moves=moves)

    # Concordances, patterns and frequency lists

    @overload
    def sentences(
        self, *, source: Paths | None = None, where: Where | None = None, limit: int | None = None, offset: int = 0
    ) -> SentenceSequence: ...

    @overload
    def sentences(self, word: str, **options: Any) -> BaseListing[ConcordanceLine]: ...

    def sentences(  # type: ignore[misc]
        self,
        word: str | None = None,
        *,
        lemma: bool = False,
        exact: bool = False,
        partner: str | None = None,
        role: str | None = None,
        partner_tag: str | None = None,
        tag: str | None = None,
        form: str | None = None,
        source: Paths | None = None,
        where: Where | None = None,
        outside: bool = False,
        limit: int | None = None,
        offset: int = 0,
        group: Mapping[str, str] | None = None,
        sort: str | None = None,
        best: bool = False,
        sample: int | None = None,
        seed: int = 0,
        context: int = 0,
        timeout: float | None = None,
        lazy: bool = False,
    ) -> SentenceSequence | BaseListing[ConcordanceLine]:
        """Without a word, return every sentence. With a word or a phrase, return its concordance.

        In `word`, * and ? are wildcards; with `exact`, it is one token, literally. `partner`, `role` and `partner_tag`
        give a line for each pair. `form` keeps one of the forms that a sketch of `word` lists. `outside` searches the
        rest of the store instead of the subcorpus. `best` puts the best dictionary examples first. For the other
        arguments, see `find_matches`.
        """
        from hdstore.query.concordance import WordQuery, build_concordance
        from hdstore.query.ordering import PageOptions

        options = PageOptions(limit, offset, sort, sample, seed, context, lazy, best)
        subcorpus = Subcorpus.from_arguments(source, where, outside)
        with self._read_corpus() as corpus:
            if word is None:
                has_filter = (partner, role, partner_tag, tag, form, group) != (None,) * 6 or outside
                if has_filter or options.needs_all_rows or context:
                    names = "partner, role, tag, form, outside, group, sort, best, sample and context"
                    raise ArgumentError(f"{names} need a word")
                within = subcorpus.compile(corpus) if where else None
                return SentenceSequence(corpus, subcorpus.find_source_ids(corpus), within, limit, offset)
            query = WordQuery(word, lemma, exact, tag, partner, role, partner_tag, form)
            return build_concordance(self._database, corpus, query, subcorpus.compile(corpus), group, options, timeout)

    def get_sentence(self, sentence_id: int, context: int = 0) -> StoredSentence:
        """Return the sentence with a result's `sentence_id`; `before` and `after` have up to `context` neighbours."""
        from hdstore.query.neighbours import get_sentence

        with self._read_corpus() as corpus:
            return get_sentence(corpus, sentence_id, context)

    def group_occurrences(
        self,
        word: str,
        by: str | Iterable[str],
        *,
        lemma: bool = False,
        exact: bool = False,
        partner: str | None = None,
        role: str | None = None,
        partner_tag: str | None = None,
        tag: str | None = None,
        form: str | None = None,
        source: Paths | None = None,
        where: Where | None = None,
        outside: bool = False,
        timeout: float | None = None,
    ) -> Listing[Group]:
        """Count the lines of `sentences` by keys: `meta.KEY`, or a feature of the first token, such as `form`."""
        from hdstore.query.concordance import WordQuery, group_occurrences

        query = WordQuery(word, lemma, exact, tag, partner, role, partner_tag, form)
        with self._read_corpus() as corpus:
            within = Subcorpus.from_arguments(source, where, outside).compile(corpus)
            return group_occurrences(corpus, query, within, by, timeout)

    def find_matches(
        self,
        request: str,
        where: Where | None = None,
        limit: int | None = None,
        offset: int = 0,
        *,
        source: Paths | None = None,
        group: Mapping[str, str] | None = None,
        sort: str | None = None,
        sample: int | None = None,
        seed: int = 0,
        context: int = 0,
        timeout: float | None = DEFAULT_QUERY_TIMEOUT,
        lazy: bool = False,
    ) -> BaseListing[Match]:
        """Return the matches of a Grew request in text order, each with `sentence` and `nodes` (token indexes by name).

        group: grouping keys with their values, to select one row of `group_matches`.
        sort: "left", "word" or "right" of the keyword.
        sample: the size of a random sample, which `seed` determines.
        context: the number of neighbouring sentences on each side, as `before` and `after`.
        timeout: seconds for the search; None is unlimited.
        lazy: read the sentences of a long result page by page from the open store. Otherwise the result is a list,
            unless that would exceed the memory budget.
        """
        from hdstore.query.ordering import PageOptions
        from hdstore.query.pattern.grouping import split_group
        from hdstore.query.pattern.search import Search

        options = PageOptions(limit, offset, sort, sample, seed, context, lazy)
        by, values = split_group(group)
        with self._read_corpus() as corpus:
            search = Search(corpus, request, Subcorpus.from_arguments(source, where), timeout, by)
            return search.find_matches(self._database, options, values)

    def count_matches(
        self,
        request: str,
        where: Where | None = None,
        *,
        source: Paths | None = None,
        timeout: float | None = DEFAULT_QUERY_TIMEOUT,
    ) -> int:
        """Return the number of matches of a Grew request."""
        from hdstore.query.pattern.search import Search

        with self._read_corpus() as corpus:
            return Search(corpus, request, Subcorpus.from_arguments(source, where), timeout).count_matches()

    def group_matches(
        self,
        request: str,
        by: str | Iterable[str] = (),
        where: Where | None = None,
        *,
        source: Paths | None = None,
        limit: int | None = None,
        offset: int = 0,
        timeout: float | None = DEFAULT_QUERY_TIMEOUT,
    ) -> Listing[Group]:
        """Count the matches of a Grew request by grouping keys such as "V.lemma" or "meta.genre", largest first."""
        from hdstore.query.pattern.search import Search

        _check_list_limits(0, limit, offset)
        with self._read_corpus() as corpus:
            search = Search(corpus, request, Subcorpus.from_arguments(source, where), timeout, by)
            return search.group_matches(limit, offset)

    def find_keywords(
        self,
        where: Where | None = None,
        *,
        source: Paths | None = None,
        against: Where | None = None,
        against_source: Paths | None = None,
        lemma: bool = False,
        tag: str | None = None,
        smoothing: float = 1.0,
        min_count: int = 1,
        limit: int | None = None,
        offset: int = 0,
    ) -> Listing[Keyword]:
        """Rank a subcorpus's words by (focus per million + smoothing) / (reference per million + smoothing).

        `against` and `against_source` select the reference, which is otherwise the rest of the store.
        """
        from hdstore.query.keywords import compile_subcorpora, list_keywords

        _check_list_limits(min_count, limit, offset)
        focus = Subcorpus.from_arguments(source, where)
        reference = Subcorpus.from_arguments(against_source, against)
        with self._read_corpus() as corpus:
            subcorpora = compile_subcorpora(corpus, focus, reference)
            attribute = "lemma_key" if lemma else "word"
            return list_keywords(corpus, subcorpora, attribute, tag, smoothing, min_count, limit, offset)

    def words(
        self,
        pattern: str | None = None,
        *,
        lemma: bool = False,
        tag: str | None = None,
        source: Paths | None = None,
        where: Where | None = None,
        min_count: int = 1,
        limit: int | None = None,
        offset: int = 0,
        counts: bool = False,
    ) -> Listing:
        """List the words, most frequent first: strings, or with `counts` (word, count) rows that have `per_million`.

        In a pattern, * is any text and ? is one character.
        """
        _check_list_limits(min_count, limit, offset)
        pattern = pattern and normalize_word(self.settings, pattern)
        attribute = "lemma_key" if lemma else "word"
        with self._read_corpus() as corpus:
            within = Subcorpus.from_arguments(source, where).compile(corpus)
            rows = frequencies.list_words(corpus, attribute, pattern, tag, within, min_count, limit, offset)
        return rows if counts else Listing([row.word for row in rows], ["word"], rows.total)

    def tags(
        self,
        pattern: str | None = None,
        *,
        source: Paths | None = None,
        where: Where | None = None,
        min_count: int = 1,
        limit: int | None = None,
    ) -> Listing[TagCount]:
        """List (tag, count) rows, most frequent first."""
        _check_list_limits(min_count, limit)
        with self._read_corpus() as corpus:
            within = Subcorpus.from_arguments(source, where).compile(corpus)
            return frequencies.list_tags(corpus, pattern, within, min_count, limit)

    def paths(
        self,
        pattern: str | None = None,
        *,
        source: Paths | None = None,
        where: Where | None = None,
        min_count: int = 1,
        limit: int | None = None,
    ) -> Listing[PathCount]:
        """List (path, count) rows: each path code and the number of pairs that have it, most frequent first."""
        _check_list_limits(min_count, limit)
        with self._read_corpus() as corpus:
            within = Subcorpus.from_arguments(source, where).compile(corpus)
            return frequencies.list_paths(corpus, pattern, within, min_count, limit)

    def contexts(
        self,
        word: str,
        pattern: str | None = None,
        *,
        tag: str | None = None,
        path: str | None = None,
        lemma: bool = False,
        source: Paths | None = None,
        where: Where | None = None,
        min_count: int = 1,
        limit: int | None = None,
    ) -> Listing[Context]:
        """List the (word, tag, path, count) rows that sum to a word's memory vector, most frequent first.

        `pattern`, `tag` and `path` are patterns for the first three columns. With `lemma`, both words are lemmas.
        """
        _check_list_limits(min_count, limit)
        patterns = (pattern and normalize_word(self.settings, pattern), tag, path)
        subcorpus = Subcorpus.from_arguments(source, where)
        with self._read_corpus() as corpus:
            scope = PairScope(
                find_term(corpus, "lemma_key" if lemma else "word", word), within=subcorpus.compile(corpus)
            )
            return frequencies.list_contexts(corpus, scope, patterns, min_count, limit)

    # Internals

    @contextmanager
    def _read_corpus(self) -> Iterator[Corpus]:
        with self._database.read_snapshot() as snapshot:
            yield Corpus(snapshot)

    def _get_word_index(self) -> WordIndex:
        from hdstore.vectors.word_index import WordIndex

        index = self._word_index = self._word_index or WordIndex(self._database)
        return index

    def _finish_write(self, result: Result) -> Result:
        """Run what follows a bulk change of the sentences."""
        self._thesaurus.refresh_after_write(None)
        return result


def create(
    path: PathLike,
    dim: int = Settings.dim,
    *,
    seed: int = Settings.seed,
    keep_case: bool = Settings.keep_case,
    lemmas: bool = Settings.lemmas,
    max_path: int | None = Settings.max_path,
    stop_words: Collection[str] | None = None,
    language: str | None = Settings.language,
    **options: Unpack[ResourceOptions],
) -> Store:
    """Create a store in a new or empty directory. Its settings never change."""
    settings = Settings(dim, seed, keep_case, lemmas, max_path, () if stop_words is None else stop_words, language)
    return Store(create_database(resolve_path(path), settings, Resources.from_options(options)))


init = create  # the command's name


def open(path: PathLike, **options: Unpack[ResourceOptions]) -> Store:
    """Open a store for reading and writing. A store of an earlier format is upgraded first.

    `workers` is the thread count, `memory` a budget such as "4GB", `timeout` the seconds to wait for another writer
    (None waits indefinitely), and `progress` a `Progress`.
    """
    return Store(open_database(resolve_path(path), Resources.from_options(options)))


@contextmanager
def open_or_create(
    path: PathLike, settings: Mapping[str, Any] | None = None, **options: Unpack[ResourceOptions]
) -> Iterator[Store]:
    """Open a store, or create it with `settings`, keyword arguments of `create`, which an existing store must match.

    A store that this call creates is deleted again if it is still empty at the end.
    """
    directory = resolve_path(path)
    settings = dict(settings or {})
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
        if differences := replace_fields(store.settings, **settings).describe_differences(store.settings):
            raise ArgumentError(f"{directory} exists with other settings: {differences}", "settings_differ")
        yield store


def _reopen_store(path: Path, options: ResourceOptions) -> Store:
    return open(path, **options)


def _list_store_paths(stores: Any) -> list[str]:
    if isinstance(stores, Store):
        stores._database.check_current()
        return [str(stores.path)]
    if isinstance(stores, str | bytes | os.PathLike) or not hasattr(stores, "__iter__"):
        return list_paths("others", stores)
    return [path for store in stores for path in _list_store_paths(store)]


def _check_list_limits(min_count: int, limit: int | None, offset: int = 0) -> None:
    check_count("offset", offset, 0, required=True)
    check_count("min_count", min_count, 0, required=True)
    check_count("limit", limit)
