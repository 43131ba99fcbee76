"""The methods of `Store` that compare the use of words between subcorpora and between periods."""

from typing import Annotated

from hdstore.corpus.subcorpus import Subcorpus
from hdstore.parameters import NOT_IN_API, Parameter, PathLike, publish
from hdstore.results.change import Changes, Trend
from hdstore.results.listing import RowRange
from hdstore.store.base import ExactLemma, LexemeTag, Limit, Offset, Sources, StoreBase, Where
from hdstore.store.corpus import Headword, ReferenceSources, ReferenceWhere, TokenTag

NeighborCount = Annotated[int, Parameter("The number of nearest words in each list.", min=0, flags=("-k",))]


class ChangeMethods(StoreBase):
    @publish(
        command="changes",
        endpoint="changes",
        examples=["words.hd --where genre=news", "words.hd --where 'year>=1990' --against 'year<1960' --tag NOUN"],
    )
    def find_changes(
        self,
        where: Where = None,
        *,
        source: Sources = None,
        against: ReferenceWhere = None,
        against_source: ReferenceSources = None,
        tag: TokenTag = None,
        min_count: Annotated[int, Parameter("The minimum frequency in each subcorpus.", min=2)] = 10,
        k: NeighborCount = 4,
        examples: Annotated[bool, Parameter("Add a line from each subcorpus.")] = True,
        limit: Limit = None,
        offset: Offset = 0,
    ) -> Changes:
        """List the words that a subcorpus uses differently from the rest of the store, or from another subcorpus.

        A difference in frequency alone does not count. A row that chance could explain is marked `uncertain`.
        The first 20 rows have neighbors and examples or, with `limit`, the first 200.
        """
        from hdstore.query.change.ranking import ChangeQuery, find_changes

        focus = Subcorpus.from_arguments(source, where)
        reference = Subcorpus.from_arguments(against_source, against)
        query = ChangeQuery(focus, reference, tag, min_count, k, examples, RowRange(limit, offset))
        return find_changes(self._thesaurus, query)

    @publish(
        command="trend",
        endpoint="trend",
        examples=["words.hd freedom", "words.hd 'health care' --by date --step decade -o trend.png"],
    )
    def get_trend(
        self,
        word: Headword,
        by: Annotated[
            str | None,
            Parameter("A metadata key of numbers or ISO dates.", default_text="the only such key", metavar="KEY"),
        ] = None,
        step: Annotated[
            str | float | None,
            Parameter(
                "The length of a period: a number (of years, for dates), or day, month, year, decade or century.",
                default_text="one that gives few periods",
            ),
        ] = None,
        *,
        tag: LexemeTag = None,
        exact: ExactLemma = False,
        source: Sources = None,
        where: Where = None,
        k: NeighborCount = 4,
        output: Annotated[
            PathLike | None,
            Parameter(
                "Also draw the chart in this .png or .svg file.", interfaces=NOT_IN_API, flags=("--output", "-o")
            ),
        ] = None,
    ) -> Trend:
        """List a word's frequency, drift and nearest words in each period, in time order.

        `drift` is the `distance` of `find_changes` between a period and all earlier ones.
        """
        from hdstore.plotting import check_plot_output
        from hdstore.query.change.chart import plot_trend
        from hdstore.query.change.periods import parse_step
        from hdstore.query.change.trend import TrendQuery, compute_trend
        from hdstore.query.usage import UsageQuery

        if output is not None:
            check_plot_output(output)
        usage = UsageQuery(word, tag, exact, Subcorpus.from_arguments(source, where))
        trend = compute_trend(self._thesaurus, TrendQuery(usage, where, by, parse_step(step), k))
        if output is not None:
            plot_trend(self._database, trend, output)
        return trend

    @publish()
    def list_time_keys(self) -> list[str]:
        """Return the document keys that have several dates or years or, if there are none, several other numbers."""
        from hdstore.query.change.periods import list_time_keys

        with self._read_corpus() as corpus:
            return list_time_keys(corpus)
