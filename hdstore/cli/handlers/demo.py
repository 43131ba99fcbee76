"""The demo: each step of the model, on a small bundled sample."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

from hdstore.cli.command import CommandCall, register_handler
from hdstore.cli.handlers.interactive import serve_store
from hdstore.cli.output import Output
from hdstore.cli.render.answers import format_explanation
from hdstore.cli.render.concordance import format_tree_nodes
from hdstore.errors import StoreError
from hdstore.parameters import Parameter
from hdstore.results.answers import Answer, Answers
from hdstore.sample import SAMPLE_SOURCE_NAMES
from hdstore.sentence import Sentence
from hdstore.store import Store

_POSTER_QUESTION = ("shoes", "socks", "mosses")  # its last word occurs once, and is the subject of the first steps
_PROBED_ROLE = ("VBP", "1100")
_DEFAULT_QUESTION = ("canoes", "fleet", "elephants")
_SHOWN_COMPONENT_COUNT = 12


class _Steps(NamedTuple):
    """What the demo computes."""

    sentence: Sentence
    paths: list[str]  # from the word to each token
    memory_vector: list[int]
    probe: Answers
    poster_analogy: Answers
    default_analogy: Answers


@register_handler("demo", has_rows=False, defaults={"store": None}, examples=[""])
def run_demo(
    call: CommandCall, serve: Annotated[bool, Parameter("Explore the sample in a browser.")] = False
) -> Output | None:
    """Walk through the model on a small bundled sample. Without STORE, nothing is kept."""
    with call.open_or_create({}) as store:
        _import_sample(store)
        if not serve:
            steps = _compute_steps(store)
            return Output(steps, lines=_format_steps(steps, store.info().sentences))
        store.reindex()  # so that the first page of a word has its neighbors
    serve_store(call, port=0)
    return None


def _import_sample(store: Store) -> None:
    from importlib import resources

    if any(source.name not in SAMPLE_SOURCE_NAMES for source in store.sources()):
        raise StoreError(f"{store.path} holds other sentences; give the demo a new directory")
    for name in SAMPLE_SOURCE_NAMES:
        with resources.as_file(resources.files("hdstore") / "data" / name) as path:
            store.import_files(path, name=name)


def _compute_steps(store: Store) -> _Steps:
    word = _POSTER_QUESTION[-1]
    line = store.sentences(word)[0]
    return _Steps(
        line,
        [line.path(line.position, index) for index in range(len(line))],
        store.memory_vector(word).tolist(),
        store.probe(word, *_PROBED_ROLE, k=2),
        store.analogy(*_POSTER_QUESTION, k=2, method="poster"),
        store.analogy(*_DEFAULT_QUESTION, k=1, why=True),
    )


def _format_steps(steps: _Steps, sentence_count: int) -> Iterator[str]:
    a, b, word = _POSTER_QUESTION
    sentence = steps.sentence
    yield f"1. A tree, one of {sentence_count} model-written ones, with each path from '{word}'."
    yield "   In a path code, 1 is a move up and 0 a move down."
    notes = {index: path for index, path in enumerate(steps.paths) if path}
    tree_lines = format_tree_nodes(sentence, {steps.paths.index(""): ""}, (), notes)
    yield from (f"   {line}" if line else "" for line in tree_lines)

    terms = [f"e({sentence.words[index]})*s({sentence.tags[index]})*r({path})" for index, path in notes.items()]
    components = " ".join(map(str, steps.memory_vector[:_SHOWN_COMPONENT_COUNT]))
    yield f"2. Each word, tag and path is a random vector of {len(steps.memory_vector):,} signs: e, s and r."
    yield "   A word's memory vector sums its contexts:"
    yield f"     m({word}) = {' + '.join(terms[:2])} + ..."
    yield f"     {' ' * len(f'm({word})')} = [{components} ...]"
    yield ""
    yield "3. A probe multiplies a role out again, and FAISS finds the nearest words:"
    yield "     m({}) * s({}) * r({}) -> {}".format(word, *_PROBED_ROLE, _format_estimates(steps.probe))
    yield ""
    yield f"4. The poster's analogy, {a} : {b} :: {word} : {steps.poster_analogy[0].word}, is one such product:"
    yield f"     m({a}) * e({b}) * m({word}) -> {_format_estimates(steps.poster_analogy)}"
    yield ""
    question = "{} : {} :: {}".format(*_DEFAULT_QUESTION)
    yield "5. Frequent words make that noisy, so the default analogy uses exact counts"
    yield f"   and a thesaurus, and quotes its evidence. {question} : ?"
    yield from (f"     {line}" for line in format_explanation(steps.default_analogy, *_DEFAULT_QUESTION[:2]))
    yield ""
    yield "Next, with text or trees of your own: hdstore import words.hd DIRECTORY"


def _format_estimates(answers: list[Answer]) -> str:
    return ", ".join(f"{row.word} {row.score:.2f}{' (noise)' if row.uncertain else ''}" for row in answers)
