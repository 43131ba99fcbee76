"""Converts one phrase to dependencies: finds its coordinations and its head, and labels its other children.

A child is represented by its head token, and the children of the phrase are `stack[start:end]`. `state` is a tuple of
arrays with one element for each token:

    categories, functions  of the largest phrase so far that the token heads
    features               see categories.py
    heads, labels          the result
"""

from __future__ import annotations

from typing import Any

from hdstore.corpus.relations import categories as c
from hdstore.corpus.relations.attachment import attach_child
from hdstore.corpus.relations.categories import is_punctuation
from hdstore.corpus.relations.penn import ADJUNCT_SCORE, HEAD_SCORES
from hdstore.jit import kernel


@kernel
def reduce_phrase(phrase: int, stack: Any, start: int, end: int, state: Any) -> None:
    """Attach the children to their head, which is left at `stack[start]`. `phrase` is from `encode_phrase`."""
    categories, functions, features, _, _ = state
    category = phrase % c.CATEGORY_COUNT
    function = phrase // c.CATEGORY_COUNT
    if end - start > 2 and category != c.COORDINATOR:
        end = _reduce_coordinations(category, stack, start, end, state)
    head_index = _select_head(category, stack, start, end, state) if end - start > 1 else start
    head = stack[head_index]
    context = categories[head] if category in (c.OTHER, c.PRN) else category
    if category == c.OTHER or (category == c.NP and categories[head] == c.THERE):
        category = categories[head]
    elif category == c.NP and categories[stack[end - 1]] == c.GENITIVE:
        category = c.POSSESSIVE
    elif category == c.PP and (categories[head] == c.VP or categories[head] >= c.S):
        category = c.ADVERBIAL_CLAUSE
    elif category == c.SBAR:
        category = _classify_subordinate_clause(categories[stack[start]], features[stack[start]])
    # A tagged subject is attached first, and then the left children from the head outward, so that the nearest
    # untagged noun phrase is the subject only if there is no other.
    for index in range(start, end):
        if functions[stack[index]] == c.SUBJECT and index != head_index:
            features[head] |= 1 << c.NSUBJ
    for step in range(1, end - start):
        index = head_index - step if step <= head_index - start else start + step
        attach_child(context, stack[index], head, stack[max(index - 1, start)], state)
    stack[start] = head
    categories[head] = category
    functions[head] = function


@kernel
def _classify_subordinate_clause(first_category: int, first_features: int) -> int:
    """Return the kind of an SBAR, given its first child."""
    if first_category in (c.WHNP, c.NP, c.PP):
        return c.WH_CLAUSE
    if first_category == c.WHADVP:
        return c.WHEN_CLAUSE
    if first_category >= c.SBAR:
        return first_category
    return c.SBAR if first_category >= c.S or first_features & c.COMPLEMENTIZER else c.ADVERBIAL_CLAUSE


@kernel
def _select_head(category: int, stack: Any, start: int, end: int, state: Any) -> int:
    """Return the stack index of the head child."""
    categories, functions, features, _, _ = state
    best_index = start
    best_score = -1
    ends_with_punctuation = category == c.NP and categories[stack[end - 1]] == c.PUNCTUATION
    for index in range(start, end):
        if ends_with_punctuation and features[stack[index]] & c.OPENING_BRACKET and best_score > ADJUNCT_SCORE:
            break  # a final parenthetical without a PRN phrase
        score = int(HEAD_SCORES[category * c.CATEGORY_COUNT + categories[stack[index]]])
        if functions[stack[index]] >= c.SUBJECT and category in (c.VP, c.S, c.SQ, c.OTHER):
            score = min(score, ADJUNCT_SCORE)
        if score > best_score or (score == best_score and score & 1):
            best_index = index
            best_score = score
    verb = stack[best_index]
    if category not in (c.VP, c.S, c.SQ) or categories[verb] != c.VERB or not features[verb] & c.AUXILIARY:
        return best_index
    # An auxiliary yields to its verb phrase, and a copula to its predicate.
    is_copula = features[verb] & c.BE and not features[verb] & c.EXISTENTIAL
    expects_subject = category == c.SQ
    best_score = 0
    for index in range(best_index + 1, end):
        child = categories[stack[index]]
        function = functions[stack[index]]
        score = 0
        if child == c.VP:
            score = 4
        elif child == c.NP and expects_subject:
            expects_subject = False
        elif is_copula and function == c.PREDICATE:
            score = 3 if child < c.S else 0
        elif is_copula and child in (c.NP, c.NOUN, c.ADJP, c.ADJECTIVE):
            score = 2 if function == c.NO_FUNCTION else 0
        elif is_copula and child == c.PP:
            score = 1
        if score > best_score:
            best_index = index
            best_score = score
    return best_index


@kernel
def _reduce_coordinations(category: int, stack: Any, start: int, end: int, state: Any) -> int:
    """Replace each run such as "A, B and C" among the children with its first conjunct. Return the new `end`."""
    categories, _, _, heads, labels = state
    size = start
    index = start
    while index < end:
        left = -1
        right = -1
        if categories[stack[index]] == c.COORDINATOR:
            left = size - 1
            while left >= start and is_punctuation(categories[stack[left]]):
                left -= 1
            if left >= start and categories[stack[left]] != c.COORDINATOR:
                right = _find_right_conjunct(categories[stack[left]], stack, index + 1, end, categories)
        if right < 0:
            stack[size] = stack[index]
            size = size + 1
            index = index + 1
            continue
        first = left
        while first - 2 >= start and categories[stack[first - 1]] == c.COMMA:
            if categories[stack[first - 2]] != categories[stack[left]]:
                break
            first -= 2
        for member in range(first + 1, left, 2):
            heads[stack[member]] = stack[member + 1]
            labels[stack[member]] = c.PUNCT
            heads[stack[member + 1]] = stack[first]
            labels[stack[member + 1]] = c.CONJ
        for member in range(left + 1, size):
            heads[stack[member]] = stack[right]
            labels[stack[member]] = c.PUNCT
        for member in range(index, right):
            attach_child(category, stack[member], stack[right], stack[member], state)
        heads[stack[right]] = stack[first]
        labels[stack[right]] = c.CONJ
        size = first + 1
        index = right + 1
    return size


@kernel
def _find_right_conjunct(left_category: int, stack: Any, start: int, end: int, categories: Any) -> int:
    """Return the index of the first child of `left_category` before the next coordinator, else of any word, or -1."""
    fallback = -1
    for index in range(start, end):
        category = categories[stack[index]]
        if category == left_category:
            return index
        if category == c.COORDINATOR:
            break
        if fallback < 0 and not is_punctuation(category):
            fallback = index
    # An adverb or interjection before a clause's coordinator ("Yes, but it...") is no conjunct.
    return -1 if left_category in (c.INTERJECTION, c.ADVP, c.DETERMINER) else fallback
