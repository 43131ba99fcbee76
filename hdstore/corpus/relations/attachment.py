"""Labels the dependency between a child of a phrase and the phrase's head. `state` is as in phrases.py."""

from __future__ import annotations

from typing import Any

from hdstore.corpus.relations import categories as c
from hdstore.corpus.relations.penn import LABELS
from hdstore.jit import kernel

_SUBJECTS = 1 << c.NSUBJ | 1 << c.CSUBJ | 1 << c.EXPL
_AUXILIARIES = 1 << c.AUX | 1 << c.AUX_PASS | 1 << c.COP
_NO_OBJECT_GAP = 1 << c.OBJ | 1 << c.AUX_PASS | 1 << c.COP | 1 << c.CCOMP | c.BE


@kernel
def attach_child(parent: int, child: int, head: int, previous: int, state: Any) -> None:
    """Attach `child` to `head` in a phrase of the category `parent`. `previous` is the child's left sibling."""
    categories, functions, features, heads, labels = state
    category = categories[child]
    function = functions[child]
    label = int(LABELS[2 * (parent * c.CATEGORY_COUNT + category) + (child > head)])
    is_clause = category >= c.S or category == c.VP
    if function == c.SUBJECT and category != c.THERE:
        label = c.CSUBJ if is_clause else c.NSUBJ
    elif function == c.VOCATIVE:
        label = c.VOCATIVE_LABEL
    elif function == c.ADVERBIAL and label in (c.NSUBJ, c.OBJ, c.XCOMP, c.CCOMP, c.APPOS):
        label = c.ADVCL if is_clause else c.NMOD if label == c.APPOS else c.OBL
    elif label == c.NSUBJ and features[head] & _SUBJECTS:
        label = c.OBJ if category == c.WHNP and not features[head] & _NO_OBJECT_GAP else c.OBL
    elif label == c.OBJ:
        label = _select_object_label(function, features[head])
        if label == c.OBJ and heads[previous] == head and labels[previous] == c.OBJ:
            labels[previous] = c.IOBJ
    elif label == c.AUX:
        label = _select_auxiliary_label(features[child], categories[head], features[head])
        features[head] |= features[child] & c.FINITE
    elif label == c.CASE and parent == c.PP:
        label = c.MARK if categories[head] >= c.S or categories[head] == c.VP else c.CASE
        features[head] |= features[child] & c.BY
    elif label == c.OBL and category == c.PP and function != c.ADVERBIAL and features[child] & c.BY:
        label = c.OBL_AGENT if features[head] & c.PARTICIPLE else c.OBL
    elif label in (c.XCOMP, c.CCOMP) and is_clause:
        is_after_comma = child > head and categories[previous] == c.COMMA
        label = _select_clause_label(category, features[child], categories[head], child > head, is_after_comma)
    elif label == c.ACL and category == c.SBAR and not features[child] & 1 << c.MARK:
        label = c.ACL_RELCL
    heads[child] = head
    labels[child] = label
    features[head] |= 1 << label


@kernel
def _select_object_label(function: int, verb_features: int) -> int:
    if verb_features & c.EXISTENTIAL:
        return c.NSUBJ
    if function == c.PREDICATE:
        return c.XCOMP
    if function == c.DATIVE:
        return c.IOBJ
    return c.OBL if verb_features & 1 << c.COP else c.OBJ


@kernel
def _select_auxiliary_label(auxiliary_features: int, head_category: int, head_features: int) -> int:
    if auxiliary_features & c.BE and head_category != c.VP:
        return c.COP
    is_bare_participle = head_features & c.PARTICIPLE and not head_features & (_AUXILIARIES | c.BE)
    return c.AUX_PASS if is_bare_participle and auxiliary_features & c.PASSIVE_AUXILIARY else c.AUX


@kernel
def _select_clause_label(category: int, features: int, head_category: int, follows: bool, is_after_comma: bool) -> int:
    if category == c.VP and head_category == c.VP:
        return c.CONJ
    if category == c.WH_CLAUSE and is_after_comma:
        return c.ADVCL
    if features & c.FINITE or category > c.S:
        return c.CCOMP
    return c.XCOMP if follows and not is_after_comma else c.ADVCL


@kernel
def revise_label(token: int, state: Any) -> None:
    """Apply the rules that depend on phrases above the token's own: voice, and raising to object."""
    _, _, features, heads, labels = state
    head = heads[token]
    label = labels[token]
    is_passive = features[head] & 1 << c.AUX_PASS
    if label == c.NSUBJ and labels[head] == c.XCOMP:
        heads[token] = heads[head]
        labels[token] = c.OBJ
    elif label == c.NSUBJ and is_passive:
        labels[token] = c.NSUBJ_PASS
    elif label == c.CSUBJ and is_passive:
        labels[token] = c.CSUBJ_PASS
    elif label == c.OBL_AGENT and not is_passive and features[head] & 1 << c.AUX:
        labels[token] = c.OBL
