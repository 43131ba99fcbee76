"""Derives each token's (governor, relation) from a dependency tree of any scheme."""

from __future__ import annotations

import numpy as np

from hdstore.corpus.relations import morphology, names, penn
from hdstore.corpus.relations import roles as role
from hdstore.corpus.relations.batch import (
    LabelledHeads,
    TreeBatch,
    build_links,
    factorize_words,
    get_head_indexes,
    look_up_words,
)
from hdstore.corpus.relations.promotion import promote_content_words
from hdstore.corpus.relations.schemes import get_role, get_word_class
from hdstore.corpus.relations.selection import (
    MAX_PREPOSITION_WORDS,
    chain_conjuncts,
    resolve_relative_pronouns,
    select_relations,
)
from hdstore.corpus.relations.separable import find_separated_prefixes
from hdstore.corpus.relations.surface import resolve_surface_roles
from hdstore.jit import run_kernel

_FIXED_TEXTS = (*role.RELATION_NAMES, *[""] * (role.ROLE_COUNT - len(role.RELATION_NAMES)))
_PREFIXES = {role.PREPOSITIONAL: names.PREPOSITION_PREFIX, role.HAS_PREPOSITIONAL: names.HAS_PREPOSITION_PREFIX}
_BE_CLASSES = dict.fromkeys(penn.BE_FORMS.split(), role.BE)
_BY_CLASSES = {penn.AGENT_PREPOSITION: role.BY}
_CASE_TEXTS = [names.CASE_PREFIX + name for name in names.CASE_NAMES.values()]
_PERSONAL_PRONOUNS = dict.fromkeys(("i", "you", "he", "she", "it", "we", "they"), morphology.NOT_RELATIVE)
_GERMAN_PASSIVE_AUXILIARIES = {"werden": morphology.PASSIVE}


def derive_relations(batch: TreeBatch, dependencies: LabelledHeads) -> LabelledHeads:
    """Return each token's governor and relation, or 0 and "_" for a root. The links of a sentence form a forest.

    `dependencies` is the result of `derive_dependencies(batch)`.
    """
    token_count = len(batch.tags)
    heads = get_head_indexes(batch, dependencies.heads)
    label_roles = [get_role(text) or role.ROLE_COUNT + label for label, text in enumerate(dependencies.label_texts)]
    roles = np.array(label_roles, np.int32).take(dependencies.labels)
    classes = _classify_words(batch)
    roles[find_separated_prefixes(batch, dependencies)] = role.PARTICLE
    batch = batch._replace(morphology=_complete_morphology(batch, heads, classes, roles))
    resolve_surface_roles(batch, dependencies, heads, classes, roles)
    relations = np.empty(token_count, np.int32)
    # The passes share scratch arrays, because page faults on new ones would cost as much as the passes.
    child_roles = np.empty(token_count, np.int64)
    indexes = np.full(token_count, -1, np.int32)
    counts = np.zeros((3, token_count), np.uint8)

    tree = heads, roles, classes, child_roles
    run_kernel(promote_content_words, 15 * token_count, *tree, indexes, counts[0])
    case_starts = indexes
    case_lengths = counts[1]
    run_kernel(select_relations, 12 * token_count, *tree, batch.morphology, case_starts, case_lengths, relations)
    run_kernel(resolve_relative_pronouns, 2 * token_count, *tree, batch.morphology, relations, counts[2])

    texts = [*_FIXED_TEXTS, *dependencies.label_texts]
    tokens = (relations == role.CASE).nonzero()[0]
    relations[tokens] = (batch.morphology[tokens] >> morphology.CASE_SHIFT).astype(np.int32) + len(texts) - 1
    texts += _CASE_TEXTS
    for code, prefix in _PREFIXES.items():
        tokens = (relations == code).nonzero()[0]
        if len(tokens):
            nouns = tokens if code == role.PREPOSITIONAL else heads.take(tokens)
            labels, prepositions = _list_prepositions(batch, classes, case_starts.take(nouns), case_lengths.take(nouns))
            relations[tokens] = labels + len(texts)
            texts += [prefix + preposition.lower() for preposition in prepositions]

    indexes.fill(-1)
    child_roles.fill(-1)
    run_kernel(
        chain_conjuncts, 3 * token_count, heads, relations, indexes, *child_roles.view(np.int32).reshape(2, token_count)
    )
    return build_links(batch, heads, relations, texts)


def _classify_words(batch: TreeBatch) -> np.ndarray:
    """Return each token's word class (uint8). Two English words have their own, which some schemes do not mark."""
    classes = np.array(list(map(get_word_class, batch.tag_texts)), np.uint8).take(batch.tags)
    lookups = [(classes >= role.VERB, _BE_CLASSES)]
    if batch.scheme == "dependency":  # `derive_dependencies` has labelled the agents of a constituency tree
        lookups.append((classes == role.ADPOSITION, _BY_CLASSES))
    for is_candidate, table in lookups:
        tokens = is_candidate.nonzero()[0]
        classes[tokens] = np.maximum(classes[tokens], look_up_words(batch, tokens, table))
    return classes


def _complete_morphology(batch: TreeBatch, heads: np.ndarray, classes: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """Return a copy of `batch.morphology` with what the words imply: English personal pronouns and German passives."""
    flags = batch.morphology.copy()
    pronouns = (classes == role.PRONOUN).nonzero()[0]
    pronouns = pronouns[flags[pronouns] & (morphology.RELATIVE | morphology.NOT_RELATIVE) == 0]
    flags[pronouns] |= look_up_words(batch, pronouns, _PERSONAL_PRONOUNS).astype(np.uint16)
    verbs = (roles == role.CLAUSAL_OBJECT).nonzero()[0]
    verbs = verbs[(flags[verbs] & morphology.PAST_PARTICIPLE != 0) & (heads[verbs] >= 0)]
    flags[verbs] |= look_up_words(batch, heads[verbs], _GERMAN_PASSIVE_AUXILIARIES).astype(np.uint16)
    return flags


def _list_prepositions(
    batch: TreeBatch, classes: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Return an index for each span of tokens, and the texts that they index, which may repeat."""
    distinct, labels = factorize_words(_get_marker_words(batch, classes, starts))
    texts = [batch.word_texts[word] for word in distinct]
    spans = (lengths > 1).nonzero()[0]
    if len(spans):
        tokens = np.minimum(starts[spans, None] + np.arange(MAX_PREPOSITION_WORDS), len(classes) - 1)
        rows = zip(_get_marker_words(batch, classes, tokens).tolist(), lengths[spans].tolist(), strict=True)
        labels[spans] = len(texts) + np.arange(len(spans))
        texts += [" ".join([batch.word_texts[word] for word in words[:length]]) for words, length in rows]
    return labels, texts


def _get_marker_words(batch: TreeBatch, classes: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Return the lemma at each of `tokens`, but the form of a verb: "according", not "accord"."""
    return np.where(classes.take(tokens) >= role.VERB, batch.forms.take(tokens), batch.words.take(tokens))
