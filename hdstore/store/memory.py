"""The methods of `Store` that read and compose the memory vectors."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from hdstore.algebra import make_symbol
from hdstore.corpus.lexemes import check_written_tag, find_word
from hdstore.parameters import Parameter, publish
from hdstore.query.plain_text import check_path_scheme, check_tag_scheme
from hdstore.readers.options import Pipeline
from hdstore.results.answers import Answers
from hdstore.sentence import Sentence, check_path_code
from hdstore.store.base import AnswerCount, StoreBase, Tree, Word

RoleTag = Annotated[str, Parameter("A tag, as written. That of most words of plain text is _.")]
PathCode = Annotated[str, Parameter("A path code, such as 1100, 0:amod or, in plain text, +1.")]


class MemoryMethods(StoreBase):
    @publish()
    def memory_vector(self, word: Word) -> np.ndarray:
        """Return m(word), the sum of its contexts, as a new int64 array of shape (dim,)."""
        from hdstore.vectors.memory_vectors import get_memory_vector

        with self._read_corpus() as corpus:
            return get_memory_vector(corpus, find_word(corpus, word).id)

    @publish()
    def environment_vector(self, word: Word) -> np.ndarray:
        """Return e(word), as int8 of -1 and +1. Every word has one, stored or not."""
        return make_symbol(self.settings, "word", self.settings.normalize(word))

    @publish()
    def tag_vector(self, tag: RoleTag) -> np.ndarray:
        """Return s(tag), as int8 of -1 and +1."""
        return make_symbol(self.settings, "tag", tag)

    @publish()
    def path_vector(self, path: PathCode) -> np.ndarray:
        """Return r(path), as int8 of -1 and +1."""
        check_path_code(path)
        return make_symbol(self.settings, "path", path)

    @publish(endpoint="cleanup")
    def cleanup(
        self, vector: Annotated[ArrayLike, Parameter("A vector of `dim` numbers.")], k: AnswerCount = 10
    ) -> Answers:
        """List the stored words whose environment vectors are nearest to a vector.

        A score is the inner product divided by `dim`.
        """
        from hdstore.vectors.unbinding import check_vector, clean_up_vector

        with self._read_corpus() as corpus:
            return clean_up_vector(corpus, self._get_word_index(), check_vector(vector, self.dim), k)

    @publish(command="probe", endpoint="probe", examples=["words.hd mosses NNS 10", "books.hd -- night _ -1"])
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
