"""Grammatical relations that mean the same in every annotation scheme (docs/relations.md).

    constituency tree --derive_dependencies--> dependency tree --derive_relations--> (governor, relation)

The result for a sentence depends on that sentence alone. `names` has the relation names and their helpers.
"""

from hdstore.corpus.relations.batch import LabelledHeads, TreeBatch
from hdstore.corpus.relations.dependencies import derive_dependencies
from hdstore.corpus.relations.grammatical import derive_relations
from hdstore.corpus.relations.separable import find_separated_prefixes, list_verb_prefixes
from hdstore.corpus.relations.tags import get_universal_tag

__all__ = [
    "LabelledHeads",
    "TreeBatch",
    "derive_dependencies",
    "derive_relations",
    "find_separated_prefixes",
    "get_universal_tag",
    "list_verb_prefixes",
]
