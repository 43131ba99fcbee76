"""Token records: the fixed-width rows of the token file, and their construction from blocks."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hdstore.arrays import batch_by_size, factorize_ids
from hdstore.corpus.blocks import Block
from hdstore.corpus.interning import LocalColumns, TypeNumbering, intern_blocks
from hdstore.corpus.lexicon import Lexicon, LexiconEntry
from hdstore.corpus.lexicon_builder import LexiconBuilder, StringInterner
from hdstore.corpus.relations import (
    LabelledHeads,
    TreeBatch,
    derive_dependencies,
    derive_relations,
    find_separated_prefixes,
    list_verb_prefixes,
)
from hdstore.corpus.relations.morphology import get_tag_morphology, parse_morphology
from hdstore.jit import checked_kernel, run_kernel
from hdstore.resources import Resources
from hdstore.sentence import ABSENT
from hdstore.settings import Settings

TOKEN_DTYPE = np.dtype(
    [
        ("type", "<i4"),
        ("relation", "<i4"),  # the grammatical relation to the governor
        ("head", "<i2"),  # the head's token id minus this one's; 0 for a root. Derived in a constituency tree
        ("governor", "<i2"),  # likewise; 0 for none
        ("deprel", "<u2"),  # the relation to the head
        ("position", "<i2"),  # in the sentence, from 0
        ("length", "<i2"),  # of the sentence
        ("rank", "<i2"),  # the position in a depth-first traversal of the tree as written
        ("depth", "<i2"),  # in that tree
        ("lca_depth", "<i2"),  # of the lowest common ancestor with the token of the previous rank; 0 for rank 0
    ]
)
_TEXT_BYTES_PER_JOB = 8 << 20
_FIRST_CHILD, _NEXT_SIBLING = range(2)


class TokenBatch(NamedTuple):
    """Whole sentences as token records, with the lexicon that their ids refer to."""

    records: np.ndarray
    lexicon: Lexicon


class _Derivations(NamedTuple):
    """What the trees of a job give, with labels as text."""

    dependencies: LabelledHeads
    relations: LabelledHeads
    prefixes: dict[int, str]  # of separable verbs, by index in the job


def build_token_batch(blocks: Sequence[Block], base: Lexicon, settings: Settings, resources: Resources) -> TokenBatch:
    """Intern sentences without storing them. Strings that `base` lacks get the next ids in the returned lexicon."""
    builder = LexiconBuilder(base, settings, resources)
    records = build_token_records(blocks, builder, resources)
    return TokenBatch(records, base.extend([LexiconEntry(builder.build_arrays())]))


def build_token_records(blocks: Sequence[Block], builder: LexiconBuilder, resources: Resources) -> np.ndarray:
    """Only this thread assigns ids, so they do not depend on the thread count."""
    records = np.empty(sum(block.token_count for block in blocks), TOKEN_DTYPE)
    if any(block.text_size > _TEXT_BYTES_PER_JOB // 2 for block in blocks):  # too large to buffer for each thread
        resources = replace(resources, workers=1)
    numbering = TypeNumbering()
    type_ids = np.zeros(0, np.int32)
    offset = 0
    prefixes: dict[int, str] = {}

    def fill_records(task: tuple[LocalColumns, np.ndarray, slice]) -> tuple[slice, _Derivations]:
        columns, ids, span = task
        records["type"][span] = ids.take(columns.types)
        return span, _fill_structure(_build_tree_batch(columns, ids, builder), records[span])

    for jobs in _plan_rounds(blocks, resources):
        parts = list(resources.map(intern_blocks, jobs))
        tasks = []
        type_numbers, new_text = numbering.add_columns(parts)
        type_ids = np.append(type_ids, builder.intern_types(new_text))
        builder.check_limits()
        for columns, numbers in zip(parts, type_numbers, strict=True):
            tasks.append((columns, type_ids.take(numbers), slice(offset, offset + len(columns.types))))
            offset += len(columns.types)
        for span, derived in resources.map(fill_records, tasks):
            records["deprel"][span] = _intern_labels(derived.dependencies, builder.interners["labels"])
            records["relation"][span] = _intern_labels(derived.relations, builder.interners["relations"])
            prefixes.update((span.start + index, prefix) for index, prefix in derived.prefixes.items())
            builder.check_limits()
    if verbs := list(prefixes):
        records["type"][verbs] = builder.intern_prefixed_types(records["type"][verbs], list(prefixes.values()))
        builder.check_limits()
    return records


def _intern_labels(links: LabelledHeads, interner: StringInterner) -> np.ndarray:
    return interner.intern_texts(links.label_texts).take(links.labels)


def _plan_rounds(blocks: Iterable[Block], resources: Resources) -> Iterator[list[list[Block]]]:
    """Group jobs into rounds. Interning strings holds the GIL, which would stall threads, so it runs once a round."""
    jobs = _split_jobs(blocks, resources)
    return batch_by_size(
        jobs, lambda job: sum(block.text_size for block in job), resources.get_budget("interning_round")
    )


def _split_jobs(blocks: Iterable[Block], resources: Resources) -> Iterator[list[Block]]:
    max_bytes = min(_TEXT_BYTES_PER_JOB, resources.get_budget("interning_jobs") // resources.workers)
    for _, group in itertools.groupby(blocks, lambda block: block.scheme):
        yield from batch_by_size(group, lambda block: block.text_size, max_bytes)


def _build_tree_batch(columns: LocalColumns, type_ids: np.ndarray, builder: LexiconBuilder) -> TreeBatch:
    tag_ids, tag_indexes = factorize_ids(builder.get_type_values("tag", type_ids))
    tags = tag_indexes.take(columns.types), builder.interners["labels"].get_texts(tag_ids)
    lemmas, forms = (
        builder.get_type_values(name, type_ids).take(columns.types) for name in ("stored_lemma_key", "form_key")
    )
    words = (lemmas, builder.interners["spellings"])
    labels = (columns.labels, columns.label_texts)
    morphology = np.array(list(map(get_tag_morphology, tags[1])), np.uint16).take(tag_indexes)
    for attribute, get_morphology in ("xpos", get_tag_morphology), ("feats", parse_morphology):
        ids, indexes = factorize_ids(builder.get_type_values(attribute, type_ids))
        texts = builder.interners["features"].get_texts(ids)
        morphology |= np.array(list(map(get_morphology, texts)), np.uint16).take(indexes)
    return TreeBatch(
        columns.scheme, columns.starts, *tags, *words, *labels, columns.numbers, forms, morphology.take(columns.types)
    )


def _fill_structure(trees: TreeBatch, records: np.ndarray) -> _Derivations:
    """Fill the fields that need no ids."""
    lengths = np.diff(trees.starts)
    positions = (np.arange(len(records)) - np.repeat(trees.starts[:-1], lengths)).astype(np.int16)
    records["position"] = positions
    records["length"] = np.repeat(lengths.astype(np.int16), lengths)
    if trees.scheme == "linear":
        return _fill_chains(records)
    layout = _lay_out_dependencies(trees) if trees.scheme == "dependency" else _lay_out_phrases(trees, positions)
    records["rank"], records["depth"], records["lca_depth"] = layout
    dependencies = derive_dependencies(trees)
    relations = derive_relations(trees, dependencies)
    for links, field in ((dependencies, "head"), (relations, "governor")):
        records[field] = (links.heads - 1 - positions) * (links.heads > 0)
    prefixes = list_verb_prefixes(trees, dependencies, find_separated_prefixes(trees, dependencies))
    return _Derivations(_drop_unused_labels(dependencies), _drop_unused_labels(relations), prefixes)


def lay_out_chains(records: np.ndarray) -> None:
    """Set the tree fields of token records so that each token is the head of the next."""
    positions = records["position"]
    records["rank"] = positions
    records["depth"] = positions + 1
    records["lca_depth"] = positions


def _fill_chains(records: np.ndarray) -> _Derivations:
    """A chain yields paths, but no dependencies and no grammatical relations."""
    lay_out_chains(records)
    records["head"] = 0
    records["governor"] = 0
    zeros = np.zeros(len(records), np.int32)
    no_links = LabelledHeads(zeros, zeros, [ABSENT])
    return _Derivations(no_links, no_links, {})


def _drop_unused_labels(links: LabelledHeads) -> LabelledHeads:
    used, indexes = factorize_ids(links.labels)
    return LabelledHeads(links.heads, indexes, [links.label_texts[index] for index in used.tolist()])


def _lay_out_phrases(trees: TreeBatch, positions: np.ndarray) -> tuple[np.ndarray, ...]:
    opened_counts = np.array([text.count("(") for text in trees.label_texts], np.int32)[trees.labels]
    changes = opened_counts - trees.numbers
    depths_before = np.cumsum(changes, dtype=np.int32) - changes
    return positions, depths_before + opened_counts + 1, depths_before


def _lay_out_dependencies(trees: TreeBatch) -> tuple[np.ndarray, ...]:
    ranks, depths = np.empty((2, len(trees.numbers)), np.int16)
    links = np.empty((int(np.diff(trees.starts).max()) + 1, 2), np.int32)
    run_kernel(_traverse_dependencies, 25 * len(ranks), trees.starts, trees.numbers, links, ranks, depths)
    return ranks, depths, np.where(ranks > 0, depths - 1, 0)


@checked_kernel
def _traverse_dependencies(starts: Any, heads: Any, links: Any, ranks: Any, depths: Any) -> None:
    """Nodes count from 1 in each sentence. Node 0, at depth 1, is the implicit parent of the roots."""
    for sentence in range(len(starts) - 1):
        base = starts[sentence] - 1
        length = starts[sentence + 1] - starts[sentence]
        for node in range(length + 1):
            links[node, _FIRST_CHILD] = 0
        for node in range(length, 0, -1):
            links[node, _NEXT_SIBLING] = links[heads[base + node], _FIRST_CHILD]
            links[heads[base + node], _FIRST_CHILD] = node
        node = links[0, _FIRST_CHILD]
        depth = 2
        for rank in range(length):
            ranks[base + node] = rank
            depths[base + node] = depth
            if links[node, _FIRST_CHILD]:
                node = links[node, _FIRST_CHILD]
                depth = depth + 1
            else:
                while node and not links[node, _NEXT_SIBLING]:
                    node = heads[base + node]
                    depth = depth - 1
                node = links[node, _NEXT_SIBLING] if node else 0
