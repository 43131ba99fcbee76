"""Finds German verbs whose prefix is a separate token, as in "sieht gut aus", whose lexeme is "aussehen"."""

from __future__ import annotations

import numpy as np

from hdstore.corpus.relations import morphology
from hdstore.corpus.relations import roles as role
from hdstore.corpus.relations.batch import LabelledHeads, TreeBatch, get_head_indexes, look_up_words
from hdstore.corpus.relations.schemes import get_role, get_word_class

_TIGER_PREFIX_LABEL = "svp"
# For trees without STTS tags. None is a verb particle of English.
_GERMAN_PREFIXES = dict.fromkeys(
    "ab an auf aus auseinander bei bereit bevor dar davon dazu durch ein empor entgegen entlang fehl fern fest fort "  # noqa: SIM905
    "frei gegenüber heim her herab heran herauf heraus herbei herein herum herunter hervor hin hinab hinauf hinaus "
    "hinein hinterher hinunter hinweg hinzu hoch los mit nach nahe nieder statt teil um unter vor voran voraus vorbei "
    "vorüber wahr weg weiter wieder zu zurecht zurück zusammen über überein".split(),
    1,
)
_INFINITIVE_ENDINGS = ("en", "ern", "eln", "tun", "sein")


def find_separated_prefixes(batch: TreeBatch, dependencies: LabelledHeads) -> np.ndarray:
    """Return the ascending batch indexes of the tokens that are the prefix of their head."""
    if batch.scheme != "dependency":
        return np.zeros(0, np.int64)
    label_roles = np.array([get_role(text) or 0 for text in dependencies.label_texts], np.uint8)
    is_tagged = batch.morphology & morphology.SEPARATED_PREFIX != 0
    tokens = np.flatnonzero((label_roles == role.PARTICLE).take(dependencies.labels) | is_tagged)
    is_tiger_label = np.array([text.lower() == _TIGER_PREFIX_LABEL for text in dependencies.label_texts], bool)
    is_marked = is_tagged[tokens] | is_tiger_label[dependencies.labels[tokens]]
    is_listed = look_up_words(batch, tokens, _GERMAN_PREFIXES) > 0
    is_listed &= batch.morphology[tokens] & morphology.INFINITIVE_MARKER == 0
    is_candidate = (is_marked | is_listed) & (dependencies.heads[tokens] > 0)
    if not is_candidate.any():
        return tokens[:0]
    tokens = tokens[is_candidate]
    verbs = get_head_indexes(batch, dependencies.heads)[tokens]
    is_prefix = [
        get_word_class(batch.tag_texts[batch.tags[verb]]) >= role.VERB and _lacks_prefix(batch, verb, token, marked)
        for verb, token, marked in zip(verbs.tolist(), tokens.tolist(), is_marked[is_candidate].tolist(), strict=True)
    ]
    return tokens[is_prefix]


def list_verb_prefixes(batch: TreeBatch, dependencies: LabelledHeads, tokens: np.ndarray) -> dict[int, str]:
    """Return the prefix of each verb, by batch index. `tokens` is the result of `find_separated_prefixes`."""
    prefixes: dict[int, str] = {}
    verbs = get_head_indexes(batch, dependencies.heads)[tokens].tolist() if len(tokens) else []
    for verb, form in zip(verbs, batch.forms[tokens].tolist(), strict=True):
        prefixes[verb] = prefixes.get(verb, "") + batch.word_texts[form].lower()
    return prefixes


def _lacks_prefix(batch: TreeBatch, verb: int, token: int, is_marked: bool) -> bool:
    """Return whether the lemma of `verb` can take the prefix `token`. Some treebanks have joined them already."""
    lemma = batch.word_texts[batch.words[verb]].lower()
    prefix = batch.word_texts[batch.forms[token]].lower()
    is_joined = lemma.startswith(prefix) and not batch.word_texts[batch.forms[verb]].lower().startswith(prefix)
    return not is_joined and (is_marked or lemma.endswith(_INFINITIVE_ENDINGS))
