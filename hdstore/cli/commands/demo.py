"""The demo command: it imports a bundled sample, and answers analogies from it."""

from importlib import resources
from typing import Annotated

from typer import Option

from hdstore.cli.command import StoreLocation, command
from hdstore.cli.commands.serve import serve_store
from hdstore.cli.output import Output
from hdstore.cli.render.analogy import format_explanation
from hdstore.cli.render.summary import format_count
from hdstore.errors import StoreError
from hdstore.results.serialization import to_json_value

_SOURCE_NAME = "sample.mrg"
_QUESTIONS = [
    ("shoes", "socks", "mosses"),
    ("canoes", "fleet", "elephants"),
    ("bread", "eat", "tea"),
    ("owls", "hunt", "bees"),
]


@command("demo", has_rows=False, optional_store=True)
def run_demo(
    location: StoreLocation, serve: Annotated[bool, Option("--serve", help="Explore the sample in a browser.")] = False
) -> Output | None:
    """Import a small bundled sample, and answer some analogies. Without STORE, nothing is kept.

    Example:
      hdstore demo
    """
    with location.open_or_create({}) as store:
        if any(source.name != _SOURCE_NAME for source in store.sources()):
            raise StoreError(f"{store.path} holds other sentences; give the demo a new directory")
        with resources.as_file(resources.files("hdstore") / "data" / _SOURCE_NAME) as sample:
            store.import_files(sample, name=_SOURCE_NAME)
        info = store.info()
        results = {question: store.analogy(*question, k=1, why=True) for question in _QUESTIONS}
    if serve:
        serve_store(location, port=0)
        return None
    sentences = format_count(info.sentences, "model-written sentence")
    words = format_count(info.words, "word")
    lines = [f"Stored {sentences}, with {words}."]
    for (a, b, c), answers in results.items():
        evidence = (f"  {line}" for line in format_explanation(answers, a, b))
        lines += ["", f"{a} : {b} :: {c} : {answers[0].word}", *evidence]
    lines += ["", "Next, with trees of your own: hdstore import words.hd DIRECTORY"]
    documents = [{"question": question, **to_json_value(answers)} for question, answers in results.items()]
    return Output(documents, lines=lines)
