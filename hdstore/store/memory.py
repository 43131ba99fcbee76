"""The methods of `Store` that read and compose the memory vectors."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from hdstore.algebra import Binding, BindingChoice, Kind, make_symbols
from hdstore.corpus.lexemes import check_written_tag, find_word
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.parameters import Encoding, Parameter, PathLike, Paths, Strings, list_strings, list_values, publish
from hdstore.query.plain_text import check_path_scheme, check_tag_scheme
from hdstore.readers.options import Pipeline
from hdstore.results.answers import Answers
from hdstore.results.experiment import Measurement
from hdstore.results.listing import Listing
from hdstore.sentence import Sentence, check_path_code
from hdstore.settings import MAX_DIM
from hdstore.store.base import AnswerCount, Sources, StoreBase, Tree, Where, Word
from hdstore.vectors.variant import Roles, Structure, Variant

RoleTag = Annotated[str, Parameter("A tag, as written. That of most words of plain text is _.")]
PathCode = Annotated[str, Parameter("A path code, such as 1100, 0:amod or, in plain text, +1.")]
Words = Annotated[Strings, Parameter("A word, or a list of them for a matrix with a row for each.")]
Dim = Annotated[int | None, Parameter("The length of a vector.", min=1, max=MAX_DIM, default_text="that of the store")]


class MemoryMethods(StoreBase):
    @publish()
    def memory_vector(self, word: Words) -> np.ndarray:
        """Return m(word), the sum of its contexts, as a new int64 array of shape (dim,) or (words, dim)."""
        from hdstore.vectors.memory_vectors import get_memory_vector, load_memory_vectors

        with self._read_corpus() as corpus:
            if isinstance(word, str):
                return get_memory_vector(corpus, find_word(corpus, word).id)
            word_ids = [find_word(corpus, spelling).id for spelling in list_strings("word", word)]
            return load_memory_vectors(corpus, np.array(word_ids, np.int64))

    @publish()
    def build_memory_vectors(
        self,
        words: Words,
        dim: Dim = None,
        roles: Annotated[Roles, Parameter("The symbols that are bound to each context word.")] = "tag+path",
        structure: Annotated[Structure, Parameter("Paths in the tree, or signed distances in word order.")] = "tree",
        binding: BindingChoice = "multiplication",
        *,
        source: Sources = None,
        where: Where = None,
    ) -> np.ndarray:
        """Compute the memory vectors of a variant of the model from the stored tokens, without changing the store.

        The result has the shape (words, dim), or (dim,) for one string. It is int32, or int64 where a word is frequent
        enough to need that, or float32 for convolution. With the defaults, it equals the stored vectors.
        """
        from hdstore.vectors.variant_vectors import build_variant_vectors

        spellings = list_strings("words", words)
        subcorpus = Subcorpus.from_arguments(source, where)
        with self._read_corpus() as corpus:
            word_ids = np.array([find_word(corpus, spelling).id for spelling in spellings], np.int64)
            within = subcorpus.compile(corpus)
            variant = Variant(dim or self.dim, roles, structure, binding)
            with corpus.resources.progress.task("Summing contexts", 1) as advance:
                vectors = build_variant_vectors(corpus, word_ids, variant, within, advance)
            if len(absent := np.flatnonzero(corpus.count_values("word", within)[word_ids] == 0)):
                subject = f"{len(absent):,} of the words, such as {spellings[absent[0]]!r}"
                corpus.report_notice(f"the subcorpus lacks {subject}; their vectors are zero")
        return vectors[0] if isinstance(words, str) else vectors

    @publish(
        command="experiment",
        examples=["words.hd --plot recovery.png", "words.hd questions.txt --structure tree --structure linear --csv"],
    )
    def run_experiment(
        self,
        *questions: Annotated[
            Paths, Parameter("Files of analogy questions.", default_text="only recovery is measured", metavar="FILE...")
        ],
        dim: Annotated[
            int | Iterable[int], Parameter("The lengths of the vectors.", min=1, max=MAX_DIM, metavar="N")
        ] = (100, 300, 1_000, 3_000, 10_000),
        roles: Annotated[Roles | Iterable[Roles], Parameter("The symbols that are bound to each context word.")] = (
            "tag+path",
        ),
        structure: Annotated[
            Structure | Iterable[Structure], Parameter("Paths in the tree, or signed distances in word order.")
        ] = ("tree",),
        binding: Annotated[
            Binding | Iterable[Binding], Parameter("The element-wise product, or circular convolution.")
        ] = ("multiplication",),
        corruption: Annotated[
            float | Iterable[float],
            Parameter("The share of a memory vector's signs that are flipped.", min=0, max=0.5, metavar="SHARE"),
        ] = (0.0,),
        method: Annotated[
            Literal["poster", "vector"], Parameter("An analogy's role is unbound from m(a), or read from the counts.")
        ] = "poster",
        recovery: Annotated[bool, Parameter("Measure the recovery of contexts, as well as any analogies.")] = True,
        sample: Annotated[
            int, Parameter("The maximum number of trials for each range of frequencies, and each file.", min=1)
        ] = 200,
        plot: Annotated[
            PathLike | None, Parameter("A .png or .svg file to draw the result in.", metavar="FILE")
        ] = None,
        source: Sources = None,
        where: Where = None,
        encoding: Encoding = "utf-8",
    ) -> Listing[Measurement]:
        """Measure how often variants of the model recover a stored context, and answer analogies.

        The first five options take one value or several, and every combination is measured. Each row has the measured
        accuracy, that which Gaussian noise predicts, and the limit without noise. The store does not change.
        """
        from hdstore.plotting import check_plot_output
        from hdstore.query.experiment.grid import Grid, measure_grid
        from hdstore.query.experiment.plot import plot_measurements
        from hdstore.readers.test_sets import read_test_set

        grid = Grid(*map(list_values, (dim, roles, structure, binding, corruption)))
        subcorpus = Subcorpus.from_arguments(source, where)
        if plot is not None:
            check_plot_output(plot)
        test_sets = [read_test_set(path, encoding) for path in list_strings("questions", questions)]
        with self._read_corpus() as corpus:
            rows = measure_grid(corpus, subcorpus.compile(corpus), grid, test_sets, method, sample, recovery)
        if plot is not None:
            plot_measurements(self._database, rows, plot)
        return rows

    @publish()
    def environment_vector(self, word: Words, dim: Dim = None) -> np.ndarray:
        """Return e(word), as int8 of -1 and +1. Every word has one, stored or not."""
        symbols = self._make_symbols("word", list(map(self.settings.normalize, list_strings("word", word))), dim)
        return symbols[0] if isinstance(word, str) else symbols

    @publish()
    def tag_vector(
        self, tag: Annotated[Strings, Parameter("A tag as written, or a list of them.")], dim: Dim = None
    ) -> np.ndarray:
        """Return s(tag), as int8 of -1 and +1. The tag of most words of plain text is _."""
        symbols = self._make_symbols("tag", list_strings("tag", tag), dim)
        return symbols[0] if isinstance(tag, str) else symbols

    @publish()
    def path_vector(
        self,
        path: Annotated[Strings, Parameter("A path code, such as 1100, 0:amod or +1, or a list of them.")],
        dim: Dim = None,
    ) -> np.ndarray:
        """Return r(path), as int8 of -1 and +1."""
        codes = list_strings("path", path)
        for code in codes:
            check_path_code(code)
        symbols = self._make_symbols("path", codes, dim)
        return symbols[0] if isinstance(path, str) else symbols

    def _make_symbols(self, kind: Kind, texts: list[str], dim: int | None) -> np.ndarray:
        self._database.resources.check_matrix_size(len(texts), dim or self.dim)
        return make_symbols(self.settings, kind, texts, dim)

    @publish(endpoint="cleanup")
    def cleanup(
        self,
        vector: Annotated[ArrayLike, Parameter("A vector of `dim` numbers. In Python, also a matrix of them.")],
        k: AnswerCount = 10,
    ) -> Any:
        """List the stored words whose environment vectors are nearest to a vector.

        A score is the inner product divided by `dim`. A matrix gives a list with the answers for each row.
        """
        from hdstore.vectors.unbinding import check_vectors, clean_up_vector

        with self._read_corpus() as corpus:
            vectors = check_vectors(vector, self.dim)
            results = [clean_up_vector(corpus, self._get_word_index(), row, k) for row in np.atleast_2d(vectors)]
        return results if vectors.ndim == 2 else results[0]

    @publish(command="probe", endpoint="probe", examples=["words.hd mosses NNS 10", "books.hd night _ -1"])
    def probe(self, word: Word, tag: RoleTag, path: PathCode, k: AnswerCount = 10) -> Answers:
        """Unbind a role from a word's memory vector, and clean up.

        The cleanup of m(word) * s(tag) * r(path) estimates how often each word had that role.
        """
        from hdstore.vectors.unbinding import unbind_roles

        check_path_code(path)
        with self._read_corpus() as corpus:
            word_id = find_word(corpus, word).id
            check_tag_scheme(corpus, tag)
            check_path_scheme(corpus, path)
            check_written_tag(corpus, tag)
            return unbind_roles(corpus, word_id, [(tag, path)], np.ones(1)).clean_up(corpus, self._get_word_index(), k)

    @publish()
    def parse_sentence(self, tree: Tree, parse: Pipeline = None) -> Sentence:
        """Return one `Sentence`. Without `parse`, plain text is read as the store's own text was."""
        return self._parse_sentence(tree, parse)

    @publish(command="encode", endpoint="encode", examples=["words.hd '(S (NP (NNS Owls)) (VP (VBP hunt)))' --json"])
    def encode(self, tree: Tree, *, parse: Pipeline = None) -> np.ndarray:
        """Compute the context vector of each token of a sentence, without storing it.

        The result has the shape (tokens, dim).
        """
        from hdstore.query.composition import encode_contexts

        return encode_contexts(self._parse_sentence(tree, parse), self.settings, self._database.resources)

    @publish(
        command="fill", endpoint="fill", examples=["words.hd '(S (NP (NNS Owls)) (VP (VBP hunt) (NP (NNS ___))))'"]
    )
    def fill(
        self,
        tree: Tree,
        k: AnswerCount = 10,
        *,
        gap: Annotated[
            int | str | None,
            Parameter(
                "The word that marks the gap. Outside the command line, an integer is its position from 0.",
                default_text="the underscores",
            ),
        ] = None,
        parse: Pipeline = None,
    ) -> Answers:
        """Rank the words that fit the gap in a sentence."""
        from hdstore.query.composition import fill_gap

        sentence = self._parse_sentence(tree, parse)
        with self._read_corpus() as corpus:
            return fill_gap(corpus, sentence, gap, k)
