"""The pairs of the model: from a target token to each other token of its sentence, with the path between them.

A path is one int32. A path of several moves is Szudzik's pairing of (ups, downs), which keeps short paths small. A
single move is negative, and encodes its direction and the id of its relation.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hdstore.jit import kernel, run_kernel
from hdstore.jit.simd import SIMD_BYTES, prefetch, to_unsigned
from hdstore.limits import MAX_DEPTH
from hdstore.sentence import TreePath
from hdstore.vectors.tree_table import DEPTH, LCA_DEPTH, NODE_COLUMN_COUNT, RELATION, TreeTable

_NODE_BYTES = 4 * NODE_COLUMN_COUNT
_PREFETCH_DISTANCE = 6  # in targets
_PREFETCH_RADIUS = 2 * SIMD_BYTES


class Pairs(NamedTuple):
    contexts: np.ndarray  # int32: the context id of the token at the far end
    paths: np.ndarray  # int32
    ends: np.ndarray  # int64: where each target's pairs end


def decode_path(number: int, labels: Sequence[str]) -> TreePath:
    """`labels` is the string table of "deprel"."""
    if number < 0:
        relation, downs = divmod(~number, 2)
        return TreePath(1 - downs, downs, labels[relation])
    longer = math.isqrt(number)
    remainder = number - longer * longer
    return TreePath(remainder, longer) if remainder < longer else TreePath(longer, remainder - longer)


def list_pairs(table: TreeTable, targets: np.ndarray, context_ids: np.ndarray, max_path_length: int | None) -> Pairs:
    """Pair the int32 rows `targets` with each row whose int32 `context_ids` value is not negative."""
    max_pair_count = int(table.lengths.take(targets).sum(dtype=np.int64))
    contexts, paths = np.empty((2, max_pair_count), np.int32)
    ends = np.empty(len(targets), np.int64)
    max_moves = min(max_path_length or 2 * MAX_DEPTH, 2 * MAX_DEPTH)
    count = run_kernel(
        _list_pairs, 8 * max_pair_count, table.nodes, targets, context_ids, max_moves, contexts, paths, ends
    )
    return Pairs(contexts[:count], paths[:count], ends)


@kernel
def _list_pairs(
    nodes: Any, targets: Any, context_ids: Any, max_moves: int, contexts: Any, paths: Any, ends: Any
) -> int:
    count = 0
    for index in range(len(targets)):
        upcoming = targets[min(index + _PREFETCH_DISTANCE, len(targets) - 1)]  # targets are scattered over the table
        for offset in range(-_PREFETCH_RADIUS, _PREFETCH_RADIUS, SIMD_BYTES):
            prefetch(nodes, upcoming * _NODE_BYTES + offset)
        prefetch(context_ids, 4 * upcoming - SIMD_BYTES)
        prefetch(context_ids, 4 * upcoming)
        target = targets[index]
        depth = nodes[target, DEPTH]
        up_path = ~(2 * nodes[target, RELATION])
        for step in (-1, 1):
            lca_depth = depth
            row = target + step
            later_row = target + (step > 0)
            while later_row < len(nodes):
                lca_depth = min(lca_depth, nodes[to_unsigned(later_row), LCA_DEPTH])
                ups = depth - lca_depth
                if lca_depth == 0 or ups > max_moves:
                    break
                downs = nodes[to_unsigned(row), DEPTH] - lca_depth
                context = context_ids[to_unsigned(row)]
                down_path = ~(2 * nodes[to_unsigned(row), RELATION] + 1)
                longer = max(ups, downs)  # branch-free from here on
                path = longer * longer + ups + downs * (ups >= downs)
                single_move = up_path + downs * (down_path - up_path)
                contexts[to_unsigned(count)] = context
                paths[to_unsigned(count)] = path + (ups + downs == 1) * (single_move - path)
                count += (context >= 0) & (ups + downs <= max_moves)
                row += step
                later_row += step
        ends[index] = count
    return count
