"""The methods of `Store` that use the thesaurus: analogies, similar words and sentence search."""

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from hdstore.corpus.subcorpus import Subcorpus
from hdstore.errors import ArgumentError
from hdstore.parameters import Encoding, Parameter, PathLike, Paths, Strings, list_strings, publish
from hdstore.query import similarity, word_vectors
from hdstore.query.word_vectors import VectorOptions
from hdstore.readers.options import Pipeline
from hdstore.results.answers import Answers
from hdstore.results.listing import Listing
from hdstore.results.similarity import Exported, Score
from hdstore.store.base import AnswerCount, ExactLemma, MinCount, Sources, StoreBase, Tree, Where

if TYPE_CHECKING:
    from hdstore.query.analogy.methods import AnalogySolver

Method = Annotated[
    Literal["auto", "vector", "poster", "exact", "offset"],
    Parameter(
        "auto combines all evidence, and its scores are probabilities; exact counts path roles; vector and poster "
        "estimate those counts from the memory vectors; offset uses the thesaurus."
    ),
]
Phrase = Annotated[str, Parameter('A word, or a phrase such as "New York".')]
VectorTag = Annotated[
    str | None, Parameter("Take the lexeme with this part of speech.", default_text="the word form is taken")
]
Guess = Annotated[bool, Parameter("Estimate a rare or unseen word from its few occurrences and its spelling.")]
Why = Annotated[bool, Parameter("Add the evidence for each answer.")]


class EmbeddingMethods(StoreBase):
    @publish(
        command="analogy", endpoint="analogy", examples=["words.hd shoes socks mosses --why", "words.hd man king woman"]
    )
    def analogy(
        self,
        a: Annotated[str, Parameter("The first word of the known pair.")],
        b: Annotated[str, Parameter("The second word of the known pair.")],
        c: Annotated[str, Parameter("The word whose partner is sought.")],
        k: AnswerCount = 10,
        method: Method = "auto",
        rank: Annotated[
            Literal["salience", "count"] | None,
            Parameter("The order of the method exact, which it selects.", default_text="salience"),
        ] = None,
        *,
        why: Why = False,
    ) -> Answers:
        """A is to B as C is to what? Weak answers are marked uncertain."""
        return self._make_analogy_solver().answer_question((a, b, c), k, method, rank, why)

    def __getitem__(self, words: str | Iterable[str]) -> np.ndarray:
        """Return `get_vector` of a word, or `get_vectors` of a list."""
        return self.get_vector(words) if isinstance(words, str) else self.get_vectors(words)

    @publish()
    def get_vector(
        self, word: Phrase, *, tag: VectorTag = None, source: Sources = None, where: Where = None, guess: Guess = False
    ) -> np.ndarray:
        """Return the thesaurus vector of a word or a phrase: float32, of unit length.

        That of a phrase, or of a word in a subcorpus, is estimated from its occurrences.
        """
        options = VectorOptions(tag, False, Subcorpus.from_arguments(source, where), guess)
        return word_vectors.load_vectors(self._thesaurus, [word], options.resolve_tagged)[0]

    @publish(endpoint="vectors")
    def get_vectors(
        self,
        words: Annotated[Strings, Parameter("The words.")],
        *,
        lemma: Annotated[bool, Parameter("Return the lexemes' vectors, which `similar` ranks.")] = False,
        tag: Annotated[str | None, Parameter("With `lemma`, the part of speech of the words that have it.")] = None,
        exact: ExactLemma = False,
    ) -> np.ndarray:
        """Return the thesaurus vectors of words, in the shape (words, dimensions)."""
        spellings = list_strings("words", words)
        if lemma:
            return word_vectors.load_vectors(
                self._thesaurus, spellings, partial(word_vectors.resolve_lexeme, tag=tag, exact=exact)
            )
        if tag is not None or exact:
            raise ArgumentError("tag and exact require lemma")
        return word_vectors.load_vectors(self._thesaurus, spellings)

    @publish(endpoint="search-words")
    def search_words(
        self, vector: Annotated[ArrayLike, Parameter("A thesaurus vector, or a matrix of them.")], k: AnswerCount = 10
    ) -> Any:
        """List the words nearest to a thesaurus vector.

        A matrix gives a list with the answers for each row.
        """
        return word_vectors.search_words(self._thesaurus, vector, k)

    @publish(
        command="similar",
        endpoint="similar",
        examples=["words.hd dog --why", "words.hd 'New York'", "words.hd bank --where genre=fiction"],
    )
    def similar(
        self,
        word: Annotated[
            Strings, Parameter("A word or a phrase, or several whose vectors are summed.", metavar="WORD...")
        ],
        k: AnswerCount = 10,
        *,
        negative: Annotated[Strings, Parameter("Words whose vectors are subtracted.", metavar="WORD")] = (),
        forms: Annotated[bool, Parameter("List word forms of any part of speech, not lemmas.")] = False,
        tag: Annotated[
            str | None, Parameter("The part of speech of the answers, and of the word if it has it.")
        ] = None,
        exact: ExactLemma = False,
        min_count: MinCount = 1,
        max_count: Annotated[int | None, Parameter("The maximum frequency.", min=1)] = None,
        why: Why = False,
        guess: Guess = False,
        source: Sources = None,
        where: Where = None,
    ) -> Answers:
        """List the lexemes most alike in use. The first such query builds the thesaurus.

        `score` estimates the probability that a dictionary relates the two words, and a weak answer is marked
        `uncertain`. The column `similarity` has their cosine. With a subcorpus, the word's use there counts, and the
        answers are words of that subcorpus.
        """
        positive = list_strings("word", word)
        options = VectorOptions(tag, exact, Subcorpus.from_arguments(source, where), guess)
        query = similarity.SimilarityQuery(
            positive, list_strings("negative", negative), k, forms, min_count, max_count, why, options
        )
        return similarity.find_similar_words(self._thesaurus, query)

    @publish(command="similarity", endpoint="similarity", examples=["words.hd dog cat"])
    def similarity(
        self, a: Phrase, b: Phrase, *, tag: VectorTag = None, source: Sources = None, where: Where = None
    ) -> float:
        """Compute the cosine of the vectors of two words or phrases."""
        options = VectorOptions(tag, False, Subcorpus.from_arguments(source, where))
        return float(np.dot(*word_vectors.load_vectors(self._thesaurus, [a, b], options.resolve_tagged)))

    @publish(endpoint="encode-sentence")
    def encode_sentence(self, tree: Tree, *, parse: Pipeline = None) -> np.ndarray:
        """Return a sentence's vector: float32, of unit length.

        A list of texts or trees gives a matrix with a row for each.
        """
        from hdstore.query.sentence_search import encode_sentences, is_batch

        sentences = [self._parse_sentence(item, parse, mix=True) for item in (tree if is_batch(tree) else [tree])]
        vectors = encode_sentences(self._thesaurus, sentences)
        return vectors if is_batch(tree) else vectors[0]

    @publish(
        command="search",
        endpoint="search-sentences",
        examples=['words.hd "What do owls hunt?"', 'words.hd "(S (NP (NNS Owls)) (VP (VBP hunt) (NP (NNS mice))))"'],
    )
    def search_sentences(
        self, tree: Tree, k: AnswerCount = 10, where: Where = None, *, source: Sources = None, parse: Pipeline = None
    ) -> Any:
        """List the stored sentences that best match a question, some words or a sentence.

        The score is at most 1. Two thirds of it are the weighted share of the query's words that a sentence has, and
        one third is the cosine of their vectors. The first search builds the sentence index.

        `tree` may also be a sentence vector: an array, or a list of numbers. The score is then the cosine alone. A
        list of texts, trees or vectors, or a matrix, gives a list with the `Listing` of `SentenceMatch` rows for each.
        """
        from hdstore.query.sentence_search import is_batch, is_vector, search_sentences

        items = tree if is_batch(tree) else [tree]
        queries = [
            np.asarray(item) if is_vector(item) else self._parse_sentence(item, parse, mix=True) for item in items
        ]
        listings = search_sentences(self._thesaurus, queries, k, Subcorpus.from_arguments(source, where))
        return listings if is_batch(tree) else listings[0]

    @publish(command="evaluate", examples=["words.hd SimLex-999.txt questions-words.txt"])
    def evaluate(
        self,
        *files: Annotated[Paths, Parameter("Files of rated word pairs, or of analogy questions.", metavar="FILE...")],
        method: Method = "auto",
        min_count: Annotated[int, Parameter("Leave out the items with a word rarer than this.", min=1)] = 1,
        encoding: Encoding = "utf-8",
    ) -> Listing[Score]:
        """Score the thesaurus and an analogy method on test sets."""
        from hdstore.query.evaluation import evaluate_test_sets
        from hdstore.readers.test_sets import read_test_set

        test_sets = [read_test_set(path, encoding) for path in list_strings("files", files)]
        return evaluate_test_sets(self._make_analogy_solver(), test_sets, method, min_count)

    @publish(command="export", examples=["words.hd vectors.txt"])
    def export(
        self,
        path: Annotated[
            PathLike, Parameter("The output file. The suffix .gz, .bz2 or .xz compresses it.", metavar="FILE")
        ],
        format: Annotated[
            Literal["text", "binary", "npz", "tsv"] | None,
            Parameter(
                "The file format.", default_text="the suffixes .bin, .npz and .tsv select theirs, and others text"
            ),
        ] = None,
        *,
        vectors: Annotated[Literal["thesaurus", "memory"], Parameter("The vectors to write.")] = "thesaurus",
        min_count: Annotated[int, Parameter("The minimum frequency.", min=1)] = 1,
    ) -> Exported:
        """Write the vectors for word2vec readers, NumPy or the TensorBoard projector."""
        from hdstore.embeddings.export import export_memory_vectors, export_thesaurus

        if vectors == "memory":
            return export_memory_vectors(self._database, os.fsdecode(path), format, min_count)
        return export_thesaurus(self._database, self._thesaurus, os.fsdecode(path), format, min_count)

    @publish()
    def to_gensim(self) -> Any:
        """Return the thesaurus as gensim's `KeyedVectors`, most frequent word first."""
        from hdstore.embeddings.export import convert_to_gensim

        return convert_to_gensim(self._thesaurus)

    @publish(command="plot", examples=["words.hd wheat horse river -o map.png"])
    def plot(
        self,
        *words: Annotated[Strings, Parameter("The words to draw.", metavar="WORD...")],
        output: Annotated[PathLike | None, Parameter("A .png or .svg file.", flags=("--output", "-o"))] = None,
        k: Annotated[int, Parameter("The number of neighbors of each word.", min=0, flags=("-k",))] = 8,
    ) -> Any:
        """Draw a map of words and their neighbors.

        Returns the matplotlib figure.
        """
        path = None if output is None else os.fsdecode(output)
        return similarity.plot_neighbors(self._database, self._thesaurus, list_strings("words", words), path, k)

    def _make_analogy_solver(self) -> "AnalogySolver":
        from hdstore.query.analogy.methods import AnalogySolver

        return AnalogySolver(self._database, self._thesaurus, self._get_word_index)
