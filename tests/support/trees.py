"""Random trees, and ways to write them out. A constituency tree is (label, children) or (tag, word)."""

from typing import NamedTuple

WORDS = [
    "owl",
    "Owl",
    "hunts",
    "mice",
    "the",
    "The",
    "a",
    "caf\u00e9",
    "cafe\u0301",
    "ran",
    ",",
    "far",
    "İz",
    "漢",
    "0",
]
TAGS = ["NN", "VB", "DT", ",", "JJ"]


class Row(NamedTuple):
    form: str
    lemma: str
    upos: str
    xpos: str
    head: int
    relation: str


def generate_constituency_tree(rng, size, words=WORDS):
    def build_subtree(size):
        if size == 1 and rng.random() < 0.7:
            return rng.choice(TAGS), rng.choice(words)
        cuts = sorted(rng.sample(range(1, size), rng.randint(min(size - 1, 1), min(size - 1, 3))))
        return rng.choice(["NP", "VP", "PP-LOC"]), [
            build_subtree(b - a) for a, b in zip([0, *cuts], [*cuts, size], strict=True)
        ]

    return "S", [build_subtree(size)]


def generate_dependency_tree(rng, size, words=WORDS):
    order = rng.sample(range(1, size + 1), size)
    heads = {}
    for placed_count, token in enumerate(order):
        heads[token] = rng.choice(order[:placed_count]) if placed_count and rng.random() < 0.9 else 0
    return [
        Row(
            rng.choice(words),
            rng.choice(["_", *words[:4]]),
            rng.choice(["_", *TAGS]),
            rng.choice(["X1", "X2"]),
            heads[token],
            rng.choice(["nsubj", "obj", "nmod:poss", "_"]),
        )
        for token in range(1, size + 1)
    ]


def generate_trees(rng, count, scheme, max_length=9, words=WORDS):
    generate_tree = generate_constituency_tree if scheme == "constituency" else generate_dependency_tree
    return [generate_tree(rng, rng.randint(1, max_length), words) for _ in range(count)]


def format_tree(tree, rng=None):
    """With `rng`, in a random layout and with what readers must drop: traces, comments, ranges, empty nodes."""
    return _format_rows(tree, rng) if isinstance(tree, list) else _format_brackets(tree, rng) + "\n"


def write_trees(path, trees, rng=None):
    path.write_text("".join(format_tree(tree, rng) for tree in trees), "utf-8")
    return path


def _format_brackets(node, rng):
    def choose_whitespace(*choices):
        return rng.choice([*choices, " ", "\n   ", "\t"]) if rng else " "

    label, content = node
    if isinstance(content, str):
        return f"({label}{choose_whitespace()}{content})"
    parts = [_format_brackets(child, rng) for child in content]
    if rng and rng.random() < 0.2:
        parts.insert(rng.randint(0, len(parts)), rng.choice(["(-NONE- *T*-1)", "(NP (NP (-NONE- *)))"]))
    return f"({label}" + "".join(choose_whitespace("") + part for part in parts) + ")"


def _format_rows(rows, rng):
    lines = ["# text = # not (a) row"] if rng and rng.random() < 0.5 else []
    for number, row in enumerate(rows, 1):
        if rng and rng.random() < 0.1:
            lines.append(f"{number}-{number + 1}\tboth" + "\t_" * 8)
        lines.append(f"{number}\t{row.form}\t{row.lemma}\t{row.upos}\t{row.xpos}\t_\t{row.head}\t{row.relation}\t_\t_")
        if rng and rng.random() < 0.1:
            lines.append(f"{number}.1\tunseen" + "\t_" * 8)
    return "\n".join(lines) + "\n" * (rng.randint(2, 4) if rng else 2)


def append_trees(path, trees):
    with open(path, "a", encoding="utf-8") as file:
        file.writelines(map(format_tree, trees))


def format_document(id, word, features="_", **metadata):
    """Return a CoNLL-U document of one sentence, "Owls `word`". An `id` of None gives no `# newdoc` line."""
    header = "" if id is None else f"# newdoc id = {id}\n"
    header += "".join(f"# meta::{key} = {value}\n" for key, value in metadata.items())
    subject = f"1\tOwls\towl\tNOUN\tNNS\t{features}\t2\tnsubj\t_\t_\n"
    return f"{header}{subject}2\t{word}\t{word}\tVERB\tVBP\t_\t0\troot\t_\t_\n\n"


def write_texts(path, *texts):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(texts), "utf-8")
    return path
