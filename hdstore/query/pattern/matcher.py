"""Runs a plan. Partial matches are extended depth first, in batches of bounded size, so memory is bounded too."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from hdstore.arrays import drop_repeats, expand_ranges, slice_by_size
from hdstore.cancellation import check_cancelled
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.pattern import graph
from hdstore.query.pattern.constraints import (
    SENTENCE,
    Constraint,
    Distance,
    EdgeConstraint,
    NodeTest,
    Pattern,
    Rows,
    get_nodes,
)
from hdstore.query.pattern.limits import MAX_NODES, check_row_count
from hdstore.query.pattern.planner import Plan, Step, plan_request

_ExtensionBatches = Iterator[tuple[np.ndarray, np.ndarray]]  # batches of (index of a row, node that extends it)

_MAX_BATCH_ROWS = 1 << 17
_MAX_WINDOW_TOKENS = 1 << 20
_MIN_WINDOW_TOKENS = 1 << 10
_SENTENCE_TOKENS = 24  # the typical number of tokens that are scanned for each row, if postings are not read


class Matcher:
    def __init__(self, corpus: Corpus, pattern: Pattern, within: TokenRanges) -> None:
        self.corpus = corpus
        self._plan, self._within = plan_request(corpus, pattern, within)
        self.names = list(pattern.names) or [self._plan.steps[0].name]
        self._window = self._within
        budget = corpus.resources.get_budget("matcher")
        self._batch_rows = min(_MAX_BATCH_ROWS, budget // (8 * MAX_NODES**2))
        self._window_tokens = min(_MAX_WINDOW_TOKENS, budget // (40 * self._plan.depth))

    def iter_batches(self) -> Iterator[Rows]:
        """Yield all matches, in no particular order."""
        for window in self._iter_windows(None):
            yield from self._match_window(window)

    def count_matches(self) -> int:
        return sum(len(get_nodes(rows, SENTENCE)) for rows in self.iter_batches())

    def list_matches(self, max_count: int | None = None, select: Callable[[Rows], Rows] = dict) -> np.ndarray:
        """Return the first `max_count` matches in text order, as rows with the node of each of `names`.

        `select` returns the matches to keep of each batch.
        """
        parts = [np.zeros((0, len(self.names)), np.int64)]
        row_count = 0
        for window in self._iter_windows(max_count):
            for rows in map(select, self._match_window(window)):
                parts.append(np.column_stack([rows[name] for name in self.names]))
                row_count += len(parts[-1])
                if max_count is not None and row_count > 2 * max_count + self._batch_rows:
                    parts = [_sort_matches(parts, max_count)]
                    row_count = max_count
                check_row_count(self.corpus, row_count, len(self.names))
            if max_count is not None and row_count >= max_count:
                break
        return _sort_matches(parts, max_count)

    def can_extend(self, rows: Rows, plan: Plan) -> np.ndarray:
        """Return whether each row of the current batch extends to a match of `plan`."""
        is_found = np.zeros(len(get_nodes(rows, SENTENCE)), bool)
        index_name = f"#{len(rows)}"
        rows = self._apply_tests(rows | {index_name: np.arange(len(is_found))}, plan.tests)
        for extended in self._extend_rows(rows, plan, 0, (index_name, is_found)):
            is_found[extended[index_name]] = True
        return is_found

    def _iter_windows(self, max_count: int | None) -> Iterator[TokenRanges]:
        """With `max_count`, the first window should have a few times that many candidates; later ones grow."""
        total = self.corpus.catalog.token_count
        candidate_count = self._plan.steps[0].token_count
        if not candidate_count:
            return
        is_rare = candidate_count * _SENTENCE_TOKENS * 4 < self._window_tokens
        max_size = max(total, 1) if is_rare else self._window_tokens
        size = max_size if max_count is None else max(4 * max_count * total // candidate_count, _MIN_WINDOW_TOKENS)
        remaining = self._within
        while len(remaining.starts) and (size := min(size, max_size)) < remaining.token_count:
            window = next(self.corpus.iter_windows(remaining, size))
            yield window
            remaining = remaining.clip(int(window.stops[-1]), int(remaining.stops[-1]))
            size = 4 * size
        if len(remaining.starts):
            yield remaining

    def _match_window(self, window: TokenRanges) -> Iterator[Rows]:
        self._window = window
        step = self._plan.steps[0]
        check_cancelled()
        if step.index_conditions:
            nodes = self._read_postings(step, window)
        else:
            nodes = self._test_nodes(step, graph.list_window_nodes(self.corpus, window, step.accepts_anchor))
        for start in range(0, len(nodes), self._batch_rows):
            rows = self._apply_tests({step.name: nodes[start : start + self._batch_rows]}, step.row_tests)
            yield from self._extend_rows(rows, self._plan, 1)

    def _extend_rows(
        self, rows: Rows, plan: Plan, step_index: int, finished: tuple[str, np.ndarray] | None = None
    ) -> Iterator[Rows]:
        """`finished` has the name of a column of row indexes, and a bool for each index that needs no further match."""
        check_cancelled()
        if step_index == len(plan.steps):
            for filter_plan, expected in plan.filters:
                rows = select_rows(rows, self.can_extend(rows, filter_plan) == expected)
            yield rows
        elif len(get_nodes(rows, SENTENCE)):
            step = plan.steps[step_index]
            for indexes, nodes in self._join_step(rows, step):
                if finished and len(plan.steps) > 1:
                    is_open = ~finished[1][rows[finished[0]]]
                    if not is_open.any():
                        break
                    nodes = nodes[is_open[indexes]]
                    indexes = indexes[is_open[indexes]]
                extended = {name: column.take(indexes) for name, column in rows.items()} | {step.name: nodes}
                yield from self._extend_rows(
                    self._apply_tests(extended, step.row_tests), plan, step_index + 1, finished
                )

    def _join_step(self, rows: Rows, step: Step) -> _ExtensionBatches:
        """Yield the nodes that meet the step's link and node tests."""
        corpus = self.corpus
        link = step.link
        if link is None:
            anchors = graph.get_anchors(corpus, get_nodes(rows, SENTENCE))
            candidates = self._find_candidates(step, anchors)
            yield from self._join_on_keys(anchors, graph.get_anchors(corpus, candidates), candidates)
            return
        is_first = link.names[0] == step.name
        bound = rows[link.names[is_first]]
        if isinstance(link, Distance):
            yield self._select_valid_nodes(
                step, graph.shift_nodes(corpus, bound, -link.value if is_first else link.value)
            )
        elif isinstance(link, EdgeConstraint) and is_first:
            yield self._select_valid_nodes(step, graph.get_heads(corpus, bound))
        elif isinstance(link, EdgeConstraint):
            candidates = self._find_candidates(step, bound)
            yield from self._join_on_keys(bound, graph.get_heads(corpus, candidates), candidates)
        elif is_first:
            for indexes, ancestors in graph.iter_ancestors(corpus, bound):
                kept, nodes = self._select_valid_nodes(step, ancestors)
                yield indexes[kept], nodes
        else:
            candidates = self._find_candidates(step, bound)
            for indexes, ancestors in graph.iter_ancestors(corpus, candidates):
                check_cancelled()
                yield from self._join_on_keys(bound, ancestors, candidates[indexes])

    def _find_candidates(self, step: Step, bound: np.ndarray) -> np.ndarray:
        """Return sorted nodes that pass the step's node tests, including all those in the sentences of `bound`."""
        corpus = self.corpus
        first = int(bound.min()) >> 1
        last = int(bound.max()) >> 1
        posting_count = step.token_count * (last - first) / corpus.catalog.token_count
        if step.index_conditions and posting_count < len(bound) * _SENTENCE_TOKENS and len(bound) > _SENTENCE_TOKENS:
            start, last_start = corpus.get_sentence_ids(np.array([first, last])).tolist()
            stop = last_start + int(corpus.get_column("length", np.array([last]))[0])
            return self._read_postings(step, self._window.clip(start, stop))
        sentence_ids = graph.list_sentence_ids(corpus, bound)
        return self._test_nodes(step, graph.list_sentence_nodes(corpus, sentence_ids, step.accepts_anchor))

    def _read_postings(self, step: Step, window: TokenRanges) -> np.ndarray:
        token_ids, *others = (
            condition.feature.find_tokens(self.corpus, condition.mask, window) for condition in step.index_conditions
        )
        for other in others:
            check_cancelled()
            token_ids = drop_repeats(np.sort(np.concatenate([token_ids, other]), kind="stable"))
        implied = [[condition] for condition in step.index_conditions]
        tests = [test for test in step.node_tests if not (isinstance(test, NodeTest) and test.alternatives == implied)]
        return self._apply_tests({step.name: graph.to_nodes(token_ids)}, tests)[step.name]

    def _test_nodes(self, step: Step, nodes: np.ndarray) -> np.ndarray:
        return self._apply_tests({step.name: nodes}, step.node_tests)[step.name]

    def _select_valid_nodes(self, step: Step, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the indexes and values of the `nodes` that exist and pass the step's node tests."""
        rows = select_rows({step.name: nodes, "#": np.arange(len(nodes))}, nodes != graph.NO_NODE)
        rows = self._apply_tests(rows, step.node_tests)
        return rows["#"], rows[step.name]

    def _join_on_keys(self, row_keys: np.ndarray, node_keys: np.ndarray, nodes: np.ndarray) -> _ExtensionBatches:
        """Pair each row with each of `nodes` that has its key."""
        if not len(nodes):
            return
        order = np.argsort(node_keys, kind="stable")
        node_keys = node_keys.take(order)
        run_starts = np.flatnonzero(np.diff(node_keys, prepend=graph.NO_NODE - 1))
        run_keys = node_keys.take(run_starts)
        runs = np.searchsorted(run_keys, row_keys)
        indexes = np.flatnonzero(run_keys.take(runs, mode="clip") == row_keys)
        runs = runs.take(indexes)
        starts = run_starts.take(runs)
        counts = np.diff(run_starts, append=len(nodes)).take(runs)
        for part in slice_by_size(counts, self._batch_rows):
            yield (
                np.repeat(indexes[part], counts[part]),
                nodes.take(order.take(expand_ranges(starts[part], counts[part]))),
            )

    def _apply_tests(self, rows: Rows, tests: Iterable[Constraint]) -> Rows:
        for test in tests:
            if not len(get_nodes(rows, SENTENCE)):
                break
            check_cancelled()
            rows = select_rows(rows, test.test_rows(self.corpus, rows))
        return rows


def select_rows(rows: Rows, mask: np.ndarray) -> Rows:
    if mask.all():
        return rows
    indexes = np.flatnonzero(mask)
    return {name: column.take(indexes) for name, column in rows.items()}


def _sort_matches(parts: Sequence[np.ndarray], max_count: int | None) -> np.ndarray:
    matches = np.concatenate(parts)
    if (np.diff(matches[:, 0]) > 0).all():
        return matches[:max_count]
    return matches[np.lexsort(matches.T[::-1])[:max_count]]
