"""The methods of `Store` that use the vectors of single occurrences."""

from typing import Annotated

from hdstore.corpus.subcorpus import Subcorpus
from hdstore.limits import MAX_SENSES
from hdstore.parameters import Parameter, publish
from hdstore.results.senses import OccurrenceVectors, Senses
from hdstore.store.base import ExactLemma, LexemeTag, Sources, StoreBase, Where
from hdstore.store.corpus import Headword, Sample, Seed


class SenseMethods(StoreBase):
    @publish(
        command="senses",
        endpoint="senses",
        examples=["words.hd bank", "words.hd run -k 6 --tag VERB --where genre=news"],
    )
    def find_senses(
        self,
        word: Headword,
        k: Annotated[
            int | None,
            Parameter("The number of senses.", min=1, max=MAX_SENSES, default_text="as many as it has", flags=("-k",)),
        ] = None,
        *,
        tag: LexemeTag = None,
        exact: ExactLemma = False,
        source: Sources = None,
        where: Where = None,
        examples: Annotated[int, Parameter("The number of example sentences for each sense.", min=0)] = 3,
        points: Annotated[
            int, Parameter("The number of occurrences to give coordinates for a map.", min=0, interfaces=("api",))
        ] = 0,
    ) -> Senses:
        """Divide a word's occurrences into senses, each with its collocates, nearest words and examples.

        A row's `lines` are all of its occurrences. The result also has `headword` and `points`.
        """
        from hdstore.query.senses import find_senses
        from hdstore.query.usage import UsageQuery

        query = UsageQuery(word, tag, exact, Subcorpus.from_arguments(source, where))
        return find_senses(self._database, self._thesaurus, query, k, examples, points)

    @publish()
    def encode_occurrences(
        self,
        word: Headword,
        *,
        tag: LexemeTag = None,
        exact: ExactLemma = False,
        source: Sources = None,
        where: Where = None,
        sample: Sample = None,
        seed: Seed = 0,
    ) -> OccurrenceVectors:
        """Return the concordance of a word or a phrase, and a float32 matrix with the context vector of each line."""
        from hdstore.query.senses import encode_occurrences
        from hdstore.query.usage import UsageQuery

        query = UsageQuery(word, tag, exact, Subcorpus.from_arguments(source, where))
        return encode_occurrences(self._database, self._thesaurus, query, sample, seed)
