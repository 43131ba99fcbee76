"""The analogy command."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from typer import Argument, BadParameter, Option

from hdstore import read_questions
from hdstore.cli.command import DEFAULT, command
from hdstore.cli.options import AnswerCount, Encoding, Why
from hdstore.cli.output import Output
from hdstore.cli.render.analogy import format_explanation
from hdstore.cli.streams import format_error, print_diagnostic
from hdstore.error_table import Invocation
from hdstore.errors import NoLinkError, TooLittleTextError, UnknownWordError
from hdstore.results.listing import Listing
from hdstore.results.serialization import to_json_value
from hdstore.store import Store

Method = Literal["auto", "vector", "poster", "exact", "offset"]
Term = Annotated[str | None, Argument(show_default=False)]


class _BatchRow(NamedTuple):
    a: str
    b: str
    c: str
    word: str
    score: float
    uncertain: bool


@command("analogy", Store.analogy)
def answer_analogy(
    store: Store,
    a: Term = None,
    b: Term = None,
    c: Term = None,
    k: AnswerCount = DEFAULT,
    method: Annotated[Method, Option(help="auto combines all evidence; each of the others uses one kind.")] = DEFAULT,
    rank: Annotated[
        Literal["salience", "count"] | None, Option(help="The order of --method exact, which it implies.")
    ] = None,
    why: Why = False,
    batch: Annotated[
        Path | None, Option(metavar="FILE", help="Answer each line's three words; - is standard input.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> Output:
    """A is to B as C is to what?

    Examples:
      hdstore analogy words.hd shoes socks mosses --why
      hdstore analogy words.hd man king woman
    """
    options: dict[str, Any] = {"k": k, "method": method, "rank": rank, "why": why}
    if batch and a is None:
        return _answer_batch(store, batch, encoding, options)
    if batch or a is None or b is None or c is None:
        raise BadParameter("give either three words or --batch")
    answers = store.analogy(a, b, c, **options)
    if answers and answers.method == "auto" and answers[0].uncertain:
        print_diagnostic("the evidence is weak, so every answer is uncertain")
    return Output(answers, lines=format_explanation(answers, a, b) if why else None)


def _answer_batch(store: Store, path: Path, encoding: str, options: dict[str, Any]) -> Output:
    """A question without an answer is reported, and does not stop the batch."""
    rows = []
    documents = []
    lines = []
    for line_number, (a, b, c) in read_questions(path, encoding):
        try:
            answers = store.analogy(a, b, c, **options)
        except (UnknownWordError, NoLinkError, TooLittleTextError) as error:
            message = format_error(error, Invocation("analogy", str(store.path), {"a": a, "b": b, "c": c}))
            print_diagnostic(f"{path}, line {line_number}: {message}")
            documents.append({"question": [a, b, c], "answers": [], "error": message})
            continue
        documents.append({"question": [a, b, c], **to_json_value(answers)})
        rows += [_BatchRow(a, b, c, answer.word, answer.score, answer.uncertain) for answer in answers]
        if options["why"]:
            lines += [f"{a} : {b} :: {c}", *format_explanation(answers, a, b), ""]
    is_ranked = options["method"] == "auto" and options["rank"]
    columns = _BatchRow._fields[: -1 if options["method"] in ("exact", "offset") or is_ranked else None]
    return Output(documents, Listing(rows, columns), lines or None)
