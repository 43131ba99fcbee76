"""The methods of `Store` that count and quote the text: sketches, concordances, requests and lists."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal

from hdstore.corpus import spellings
from hdstore.corpus.sentences import list_sentences
from hdstore.corpus.source_lookup import get_source_lookup
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.errors import ArgumentError
from hdstore.limits import MAX_CONTEXT, MAX_SENSES
from hdstore.metadata import Conditions
from hdstore.parameters import PYTHON_ONLY, Parameter, Paths, Strings, list_strings, publish
from hdstore.query import frequencies, summary, word_vectors
from hdstore.query.plain_text import DEFAULT_WINDOW, MAX_WINDOW
from hdstore.results.catalog import Context, Info, Keywords, PathCount, TagCount, WordFrequency
from hdstore.results.concordance import StoredSentence
from hdstore.results.listing import BaseListing, Listing, RowRange
from hdstore.results.matches import DEFAULT_QUERY_TIMEOUT, Groups, Match
from hdstore.results.sketch import Comparison, Sketch
from hdstore.results.sources import Document, Source
from hdstore.store.base import ExactLemma, LexemeTag, Limit, MinCount, Offset, Sources, StoreBase, Where, Word

# Sketches
Headword = Annotated[str, Parameter('Any form of a word, or a phrase such as "give up".')]
CollocateCount = Annotated[
    int | None, Parameter("The number of collocates in each role.", min=1, none_is_unlimited=True, flags=("-k",))
]
RoleNames = Annotated[Strings | None, Parameter('Only these roles, such as "object of" or "left 2".', metavar="ROLE")]
RoleCount = Annotated[
    int | Literal["auto"] | None,
    Parameter("The number of roles; auto gives those of a dictionary entry.", min=1, none_is_unlimited=True),
]
MinPairCount = Annotated[
    int | None, Parameter("The minimum count of a row.", min=0, default_text="2 if that leaves enough rows, else 1")
]
RowOrder = Annotated[Literal["score", "count"], Parameter("Order the rows by logDice or by count.")]
UsePaths = Annotated[bool, Parameter("Use word forms and the path roles of the memory vectors.")]
MaxMoves = Annotated[
    int | None, Parameter("The longest path; it implies path roles.", min=1, default_text="2, or 5 in phrase trees")
]
WindowWidth = Annotated[
    int | None,
    Parameter(
        "List the collocates within this many tokens to the left and to the right.",
        min=1,
        max=MAX_WINDOW,
        default_text=f"{DEFAULT_WINDOW} in plain text; trees get grammatical relations",
        metavar="N",
    ),
]

# Senses
SenseNumber = Annotated[
    int | None, Parameter("Only this one of the senses that the word has in the subcorpus.", min=1, metavar="N")
]
SenseCount = Annotated[
    int | None, Parameter("The `k` with which the senses were found, if any.", min=1, max=MAX_SENSES, metavar="K")
]

# Concordances
_SEARCH_HELP = "A word or a phrase; * matches any text in a word, and ? one character."
MatchLemma = Annotated[bool, Parameter("Match every form of the word's lemma.")]
ExactToken = Annotated[bool, Parameter("Take the word literally, as one token's form or lemma.")]
Partner = Annotated[str | None, Parameter("Only pairs with this other word.", flags=("--partner", "--with"))]
PartnerRole = Annotated[
    str | None,
    Parameter(
        'The partner\'s role: a name such as "object of" or "left 2", a dependency label, or a path code.',
        flags=("--role", "--path"),
    ),
]
PartnerTag = Annotated[str | None, Parameter("The partner's part of speech.")]
TokenTag = Annotated[str | None, Parameter("Only tokens with this tag, as written or as a universal tag.")]
Form = Annotated[str | None, Parameter("Only this one of the forms that the word's sketch lists.", serves_links=True)]
Outside = Annotated[bool, Parameter("Search the rest of the store, not the subcorpus.")]
GroupValues = Annotated[
    Mapping[str, str] | None,
    Parameter("Grouping keys with their values, which select one group.", interfaces=("api",), serves_links=True),
]
LineOrder = Annotated[
    Literal["left", "word", "right"] | None, Parameter("Sort by the left context, the keyword or the right context.")
]
Sample = Annotated[int | None, Parameter("Only a random sample of this many lines.", min=1, metavar="N")]
Seed = Annotated[int, Parameter("The seed of the sample.", min=0)]
SampleFirst = Annotated[
    bool,
    Parameter(
        "Select the group from the sample, and not the sample from the group.", interfaces=("api",), serves_links=True
    ),
]
ContextSize = Annotated[
    int,
    Parameter(
        "The number of neighboring sentences on each side.",
        min=0,
        max=MAX_CONTEXT,
        flags=("--context", "-C"),
        metavar="N",
    ),
]
SentenceId = Annotated[int, Parameter("The `sentence_id` of a result.", min=0)]
Lazy = Annotated[
    bool,
    Parameter(
        "Read a long result page by page from the open store, even if it would fit in memory.", interfaces=PYTHON_ONLY
    ),
]
_TIMEOUT_HELP = "The seconds after which the search stops."
SearchTimeout = Annotated[
    float | None, Parameter(_TIMEOUT_HELP, min=1e-9, none_is_unlimited=True, interfaces=PYTHON_ONLY)
]

# Requests
Request = Annotated[str, Parameter("A Grew request, as in 'pattern { V -[obj]-> O }'.", reads_stdin=True)]
RequestTimeout = Annotated[
    float | None, Parameter(_TIMEOUT_HELP, min=1e-9, none_is_unlimited=True, interfaces=("command",))
]
GroupOrder = Annotated[
    Literal["count", "key"], Parameter("Put the largest group first, or order by the keys: numbers and dates by value.")
]

# Lists
Pattern = Annotated[
    str | None, Parameter("A wildcard pattern: * matches any text, and ? one character.", is_argument=True)
]
ListLemmas = Annotated[bool, Parameter("Count lemmas instead of word forms.")]
ReferenceWhere = Annotated[
    Conditions | None, Parameter("The reference's metadata.", default_text="it is the rest of the store")
]
ReferenceSources = Annotated[Paths | None, Parameter("The reference's sources.", metavar="SOURCE")]


class CorpusMethods(StoreBase):
    @publish(command="info", endpoint="info", examples=["words.hd --json"])
    def info(self) -> Info:
        """Describe the store's size and settings."""
        with self._read_corpus() as corpus:
            thesaurus = word_vectors.describe_thesaurus(self._thesaurus, corpus)
            return summary.describe_store(self._database, corpus)._replace(thesaurus=thesaurus)

    @publish(command="sources", endpoint="sources", examples=["words.hd"])
    def sources(
        self,
        *names: Annotated[
            Paths,
            Parameter(
                "Only these sources, files or directories, as a removal selects them.",
                default_text="every source",
                interfaces=("command",),
                metavar="SOURCE...",
            ),
        ],
        limit: Limit = None,
        offset: Offset = 0,
    ) -> Listing[Source]:
        """List the sources in the order of import."""
        queries = list_strings("names", names) if names else None
        with self._read_corpus() as corpus:
            return summary.describe_sources(corpus, queries, RowRange(limit, offset))

    @publish()
    def shorten_source_name(
        self,
        name: Annotated[str, Parameter("The full name of a source, or of a directory of sources.")],
        keep_suffix: Annotated[bool, Parameter("Keep a suffix such as .conllu.")] = True,
    ) -> str:
        """Return the shortest trailing part of a name that, as a query's `source`, selects the same text."""
        with self._read_corpus() as corpus:
            shorten_name = corpus.memoize(
                "short_names", lambda: lru_cache(1024)(get_source_lookup(corpus).shorten_name)
            )
            return shorten_name(name, keep_suffix)

    @publish()
    def expand_source_name(self, name: Annotated[str, Parameter("A result of `shorten_source_name`.")]) -> list[str]:
        """Return the full names that a short name stands for, if any. The file system is not consulted."""
        with self._read_corpus() as corpus:
            return get_source_lookup(corpus).match_short_name(name)

    @publish(
        command="documents",
        endpoint="documents",
        examples=["words.hd --where genre=news --key title", "words.hd --csv > documents.csv"],
    )
    def list_documents(
        self, where: Where = None, *, source: Sources = None, limit: Limit = None, offset: Offset = 0
    ) -> Listing[Document]:
        """List the documents and their metadata."""
        with self._read_corpus() as corpus:
            return summary.describe_documents(corpus, Subcorpus.from_arguments(source, where), RowRange(limit, offset))

    @publish(command="sketch", endpoint="sketch", examples=["words.hd water", "words.hd risk --with take --examples 1"])
    def sketch(
        self,
        word: Headword,
        k: CollocateCount = 8,
        *,
        tag: LexemeTag = None,
        exact: ExactLemma = False,
        partner: Annotated[
            str | None,
            Parameter(
                "Only the occurrences that are linked to this word or, in plain text, near it.", flags=("--with",)
            ),
        ] = None,
        role: RoleNames = None,
        roles: RoleCount = "auto",
        min_count: MinPairCount = None,
        sort: RowOrder = "score",
        examples: Annotated[int, Parameter("The number of example sentences for each row.", min=0)] = 0,
        source: Sources = None,
        where: Where = None,
        by: Annotated[
            str | None, Parameter('The metadata key, or "source", over which the spread is measured.', metavar="KEY")
        ] = None,
        paths: UsePaths = False,
        moves: MaxMoves = None,
        window: WindowWidth = None,
        sense: SenseNumber = None,
        sense_count: SenseCount = None,
    ) -> Sketch:
        """List a word's typical collocates, by grammatical relation or, in plain text, to its left and right.

        The result also has `headword` and `tables`.
        """
        from hdstore.query.sketch.profile import SketchOptions
        from hdstore.query.sketch.tables import sketch_sense, sketch_word

        role_names = list_strings("role", role or ())
        options = SketchOptions(tag, exact, k, roles, role_names, min_count, sort, paths, moves, window)
        subcorpus = Subcorpus.from_arguments(source, where)
        if sense is not None and partner is not None:
            raise ArgumentError("sense and partner are mutually exclusive")
        with self._read_sense(word, tag, exact, subcorpus, sense, sense_count) as (corpus, occurrences):
            if occurrences:
                return sketch_sense(corpus, word, occurrences, options, examples, by)
            sketch = sketch_word(corpus, word, partner, subcorpus.compile(corpus), options, examples, by)
            if not exact:
                spellings.report_other_spellings(corpus, word, "lemma_key")
            return sketch

    @publish(
        command="compare",
        endpoint="compare",
        examples=["words.hd strong powerful", "words.hd bank --where genre=news --where-b genre=fiction"],
    )
    def compare(
        self,
        a: Headword,
        b: Annotated[
            str | None, Parameter("The second word. Omit it to compare the first in two subcorpora.", is_argument=True)
        ] = None,
        k: CollocateCount = 4,
        *,
        tag: LexemeTag = None,
        exact: ExactLemma = False,
        role: RoleNames = None,
        roles: RoleCount = "auto",
        min_count: MinPairCount = None,
        sort: RowOrder = "score",
        source: Sources = None,
        where: Where = None,
        source_b: Annotated[Paths | None, Parameter("Other sources for side B.", metavar="SOURCE")] = None,
        where_b: Annotated[Conditions | None, Parameter("Other metadata for side B.")] = None,
        paths: UsePaths = False,
        moves: MaxMoves = None,
        window: WindowWidth = None,
    ) -> Comparison:
        """List the collocates that two words or subcorpora share, and those that distinguish them.

        With one word and one subcorpus, side B is the rest of the store.
        """
        from hdstore.query.sketch.profile import SketchOptions
        from hdstore.query.sketch.tables import compare_words

        role_names = list_strings("role", role or ())
        options = SketchOptions(tag, exact, k, roles, role_names, min_count, sort, paths, moves, window)
        subcorpus_a = Subcorpus.from_arguments(source, where)
        subcorpus_b = Subcorpus.from_arguments(source_b, where_b)
        with self._read_corpus() as corpus:
            return compare_words(corpus, a, b, subcorpus_a, subcorpus_b, options)

    @publish(
        command="sentences",
        endpoint="sentences",
        examples=[
            "words.hd water",
            "words.hd 'give up' --lemma --where genre=news --sort right",
            "words.hd water --with drink --role 'object of' --tree",
        ],
    )
    def sentences(
        self,
        word: Annotated[str | None, Parameter(_SEARCH_HELP, is_argument=True)] = None,
        *,
        lemma: MatchLemma = False,
        exact: ExactToken = False,
        partner: Partner = None,
        role: PartnerRole = None,
        partner_tag: PartnerTag = None,
        tag: TokenTag = None,
        form: Form = None,
        sense: SenseNumber = None,
        sense_count: SenseCount = None,
        source: Sources = None,
        where: Where = None,
        outside: Outside = False,
        limit: Limit = None,
        offset: Offset = 0,
        group: GroupValues = None,
        sort: LineOrder = None,
        best: Annotated[bool, Parameter("Put the best dictionary examples first.")] = False,
        sample: Sample = None,
        seed: Seed = 0,
        sample_first: SampleFirst = False,
        context: ContextSize = 0,
        timeout: SearchTimeout = None,
        lazy: Lazy = False,
    ) -> BaseListing[Any]:
        """List a concordance: a word or a phrase in its sentences. A partner or a role gives a line for each pair.

        The rows are `ConcordanceLine`s. Without `word`, they are every `Sentence` of the subcorpus.
        """
        from hdstore.query.concordance import WordQuery, build_concordance
        from hdstore.query.paging import LineOptions

        options = LineOptions(RowRange(limit, offset), sort, sample, seed, context, lazy, best, sample_first)
        subcorpus = Subcorpus.from_arguments(source, where, outside)
        if word is not None:
            with self._read_sense(word, tag, exact, subcorpus, sense, sense_count) as (corpus, occurrences):
                lemma = lemma or bool(occurrences)
                query = WordQuery(word, lemma, exact, tag, partner, role, partner_tag, form, occurrences)
                within = subcorpus.compile(corpus)
                return build_concordance(self._database, corpus, query, within, group, options, timeout)
        filters = partner, role, partner_tag, tag, form, group, sense, sense_count
        if any(value is not None for value in filters) or outside or options.needs_all_rows or context:
            raise ArgumentError(
                "partner, role, tag, form, sense, outside, group, sort, best, sample and context need a word"
            )
        with self._read_corpus() as corpus:
            within = subcorpus.compile(corpus) if where else None
            return list_sentences(corpus, subcorpus.find_source_ids(corpus), within, options.row_range)

    @publish()
    def get_sentence(self, sentence_id: SentenceId, context: ContextSize = 0) -> StoredSentence:
        """Return one sentence, with its neighbors as `before` and `after`."""
        from hdstore.query.lines import get_sentence

        with self._read_corpus() as corpus:
            return get_sentence(corpus, sentence_id, context)

    @publish()
    def list_token_lexemes(self, sentence_id: SentenceId) -> list[tuple[str, str]]:
        """Return the (lemma, tag) of each token of a sentence, which select its lexeme in a query with `exact`.

        The lemma may differ from the written one, as that of a separable verb does. An unknown tag is "_".
        """
        from hdstore.query.lines import list_token_lexemes

        with self._read_corpus() as corpus:
            return list_token_lexemes(corpus, sentence_id)

    @publish(endpoint="group-occurrences")
    def group_occurrences(
        self,
        word: Annotated[str, Parameter(_SEARCH_HELP)],
        by: Annotated[
            Strings,
            Parameter(
                "The grouping keys: meta.KEY, or a feature such as lemma, of the wildcards or else the first word."
            ),
        ],
        *,
        lemma: MatchLemma = False,
        exact: ExactToken = False,
        partner: Partner = None,
        role: PartnerRole = None,
        partner_tag: PartnerTag = None,
        tag: TokenTag = None,
        form: Form = None,
        sense: SenseNumber = None,
        sense_count: SenseCount = None,
        source: Sources = None,
        where: Where = None,
        outside: Outside = False,
        limit: Limit = None,
        offset: Offset = 0,
        sample: Sample = None,
        seed: Seed = 0,
        timeout: SearchTimeout = None,
    ) -> Groups:
        """Count the lines of a concordance by grouping keys, largest group first."""
        from hdstore.query.concordance import WordQuery, group_occurrences

        subcorpus = Subcorpus.from_arguments(source, where, outside)
        with self._read_sense(word, tag, exact, subcorpus, sense, sense_count) as (corpus, occurrences):
            lemma = lemma or bool(occurrences)
            query = WordQuery(word, lemma, exact, tag, partner, role, partner_tag, form, occurrences)
            within = subcorpus.compile(corpus)
            return group_occurrences(corpus, query, within, by, RowRange(limit, offset), sample, seed, timeout)

    @publish(
        command="grep",
        endpoint="grep",
        examples=["""words.hd 'pattern { V [lemma="give"]; V -[obj]-> O }' --sort right"""],
    )
    def find_matches(
        self,
        request: Request,
        where: Where = None,
        limit: Limit = None,
        offset: Offset = 0,
        *,
        source: Sources = None,
        group: GroupValues = None,
        sort: LineOrder = None,
        sample: Sample = None,
        seed: Seed = 0,
        sample_first: SampleFirst = False,
        context: ContextSize = 0,
        timeout: RequestTimeout = DEFAULT_QUERY_TIMEOUT,
        lazy: Lazy = False,
    ) -> BaseListing[Match]:
        """List the matches of a Grew request in text order, with each named node marked.

        A row has `sentence`, and `nodes`: the token indexes by name.
        """
        from hdstore.query.paging import LineOptions
        from hdstore.query.pattern.search import Search

        options = LineOptions(
            RowRange(limit, offset), sort, sample, seed, context, lazy, best=False, sample_first=sample_first
        )
        group = group or {}
        with self._read_corpus() as corpus:
            search = Search(corpus, request, Subcorpus.from_arguments(source, where), timeout, list(group))
            return search.find_matches(self._database, options, list(map(str, group.values())))

    @publish()
    def count_matches(
        self,
        request: Request,
        where: Where = None,
        *,
        source: Sources = None,
        timeout: RequestTimeout = DEFAULT_QUERY_TIMEOUT,
    ) -> int:
        """Return the number of matches of a Grew request."""
        from hdstore.query.pattern.search import Search

        with self._read_corpus() as corpus:
            return Search(corpus, request, Subcorpus.from_arguments(source, where), timeout).count_matches()

    @publish(
        command="count",
        endpoint="count",
        examples=[
            "words.hd 'pattern { V -[obl:agent]-> A }'",
            "words.hd 'pattern { V -[obl:agent]-> A }' --by meta.genre --by V.lemma",
        ],
    )
    def group_matches(
        self,
        request: Request,
        by: Annotated[
            Strings,
            Parameter("The grouping keys: X.lemma, e.label, meta.genre, X#Y, length(X,Y) or {clauses}.", metavar="KEY"),
        ] = (),
        where: Where = None,
        *,
        source: Sources = None,
        limit: Limit = None,
        offset: Offset = 0,
        sort: GroupOrder = "count",
        sample: Sample = None,
        seed: Seed = 0,
        timeout: RequestTimeout = DEFAULT_QUERY_TIMEOUT,
    ) -> Groups:
        """Count the matches of a Grew request, in all or by grouping keys, with rates per million tokens."""
        from hdstore.query.pattern.search import Search

        with self._read_corpus() as corpus:
            search = Search(corpus, request, Subcorpus.from_arguments(source, where), timeout, by)
            return search.group_matches(RowRange(limit, offset), sample, seed, sort == "key")

    @publish(
        command="keywords",
        endpoint="keywords",
        examples=[
            "words.hd --where genre=news",
            "words.hd --where genre=news --against genre=fiction --lemma --tag VERB",
        ],
    )
    def find_keywords(
        self,
        where: Where = None,
        *,
        source: Sources = None,
        against: ReferenceWhere = None,
        against_source: ReferenceSources = None,
        lemma: ListLemmas = False,
        tag: TokenTag = None,
        smoothing: Annotated[
            float | None,
            Parameter(
                "Added to both rates; a larger value favors common words.",
                min=1e-9,
                default_text="it is larger for smaller subcorpora",
            ),
        ] = None,
        min_count: MinCount = 1,
        limit: Limit = None,
        offset: Offset = 0,
    ) -> Keywords:
        """List the words that distinguish a subcorpus from the rest of the store, or from another subcorpus.

        A score is (focus per million + smoothing) / (reference per million + smoothing).
        """
        from hdstore.query.keywords import compile_subcorpora, list_keywords

        focus = Subcorpus.from_arguments(source, where)
        reference = Subcorpus.from_arguments(against_source, against)
        with self._read_corpus() as corpus:
            subcorpora = compile_subcorpora(corpus, focus, reference)
            return list_keywords(corpus, subcorpora, lemma, tag, smoothing, min_count, RowRange(limit, offset))

    @publish(
        command="words",
        endpoint="words",
        examples=["words.hd 'un*able' --min-count 5", "words.hd --lemma --tag VERB --where genre=news --csv"],
    )
    def words(
        self,
        pattern: Pattern = None,
        *,
        lemma: ListLemmas = False,
        tag: TokenTag = None,
        source: Sources = None,
        where: Where = None,
        min_count: MinCount = 1,
        limit: Limit = None,
        offset: Offset = 0,
        counts: Annotated[
            bool, Parameter("Give (word, count) rows that have `per_million`, not strings.", interfaces=PYTHON_ONLY)
        ] = False,
    ) -> Listing:
        """List the words, most frequent first."""
        with self._read_corpus() as corpus:
            within = Subcorpus.from_arguments(source, where).compile(corpus)
            rows = frequencies.list_words(corpus, pattern, lemma, tag, within, min_count, RowRange(limit, offset))
        return rows if counts else Listing([row.word for row in rows], ["word"], rows.total)

    @publish()
    def complete_word(
        self,
        prefix: Annotated[str, Parameter("The start of a word, taken literally.")],
        *,
        source: Sources = None,
        where: Where = None,
        limit: Limit = None,
        offset: Offset = 0,
    ) -> Listing[WordFrequency]:
        """List the words that start with a prefix, most frequent first, each in its usual case."""
        with self._read_corpus() as corpus:
            within = Subcorpus.from_arguments(source, where).compile(corpus)
            return frequencies.complete_word(corpus, prefix, within, RowRange(limit, offset))

    @publish()
    def suggest_words(self, word: Word) -> list[str]:
        """Return the stored words that may have been meant, if a word is unknown, occurs once or has variants."""
        with self._read_corpus() as corpus:
            return spellings.suggest_words(corpus, word)

    @publish()
    def restore_case(
        self,
        words: Annotated[Strings, Parameter("Words as results have them.")],
        tag: Annotated[str | None, Parameter("Count only the tokens with this universal tag.")] = None,
    ) -> list[str]:
        """Return each word as it is usually written, such as "London" for "london"."""
        with self._read_corpus() as corpus:
            return spellings.restore_case(corpus, list_strings("words", words), tag)

    @publish(command="tags", endpoint="tags", examples=["words.hd 'VB*'"])
    def tags(
        self,
        pattern: Pattern = None,
        *,
        source: Sources = None,
        where: Where = None,
        min_count: MinCount = 1,
        limit: Limit = None,
        offset: Offset = 0,
    ) -> Listing[TagCount]:
        """List the part-of-speech tags and their frequencies, most frequent first."""
        with self._read_corpus() as corpus:
            within = Subcorpus.from_arguments(source, where).compile(corpus)
            return frequencies.list_tags(corpus, pattern, within, min_count, RowRange(limit, offset))

    @publish(command="paths", endpoint="paths", examples=["words.hd '0:*'"])
    def paths(
        self,
        pattern: Pattern = None,
        *,
        source: Sources = None,
        where: Where = None,
        min_count: MinCount = 1,
        limit: Limit = None,
        offset: Offset = 0,
    ) -> Listing[PathCount]:
        """List the path codes and the number of token pairs that have each, most frequent first."""
        with self._read_corpus() as corpus:
            within = Subcorpus.from_arguments(source, where).compile(corpus)
            return frequencies.list_paths(corpus, pattern, within, min_count, RowRange(limit, offset))

    @publish(command="contexts", endpoint="contexts", examples=["words.hd water --path 0:amod"])
    def contexts(
        self,
        word: Word,
        pattern: Pattern = None,
        *,
        tag: Annotated[str | None, Parameter("A wildcard pattern for the partner's tag, as written.")] = None,
        path: Annotated[str | None, Parameter("A wildcard pattern for the path code.")] = None,
        lemma: ListLemmas = False,
        exact: ExactLemma = False,
        source: Sources = None,
        where: Where = None,
        min_count: MinCount = 1,
        limit: Limit = None,
        offset: Offset = 0,
    ) -> Listing[Context]:
        """List the (word, tag, path) contexts that sum to a word's memory vector, most frequent first."""
        from hdstore.query.contexts import ContextFilter, list_contexts

        context_filter = ContextFilter(pattern, tag, path, min_count)
        with self._read_corpus() as corpus:
            within = Subcorpus.from_arguments(source, where).compile(corpus)
            return list_contexts(corpus, word, lemma, exact, within, context_filter, RowRange(limit, offset))
