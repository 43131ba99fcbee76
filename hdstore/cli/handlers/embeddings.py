"""The handlers of the commands that use the thesaurus or the memory vectors."""

from pathlib import Path
from typing import Annotated, NamedTuple

from typer import BadParameter

import hdstore
from hdstore.cli.command import CommandCall, register_handler
from hdstore.cli.options import REQUIRED
from hdstore.cli.output import Output
from hdstore.cli.process import print_diagnostic
from hdstore.cli.render.answers import format_explanation, format_shared_contexts
from hdstore.cli.render.experiment import format_measurements
from hdstore.cli.render.sketch import format_senses
from hdstore.cli.render.summaries import format_count
from hdstore.errors import NoLinkError, TooLittleTextError, UnknownWordError
from hdstore.parameters import Encoding, Parameter
from hdstore.results.listing import Listing
from hdstore.results.serialization import to_json_value
from hdstore.results.views import flatten_rows

_QUESTION_PARAMETERS = ("a", "b", "c")


class _BatchRow(NamedTuple):
    a: str
    b: str
    c: str
    word: str
    score: float
    uncertain: bool


@register_handler("analogy", defaults=dict.fromkeys(_QUESTION_PARAMETERS))
def answer_analogy(
    call: CommandCall,
    batch: Annotated[
        str | None, Parameter("Answer each line's three words; - is standard input.", metavar="FILE")
    ] = None,
    encoding: Encoding = "utf-8",
) -> Output:
    words = [call.arguments[name] for name in _QUESTION_PARAMETERS if name in call.given_values]
    if len(words) != (3 if batch is None else 0):
        raise BadParameter("give either three words or --batch")
    if batch is not None:
        return _answer_batch(call, Path(batch), encoding)
    answers = call.run()
    if answers and answers.method == "auto" and answers[0].uncertain:
        print_diagnostic("the evidence is weak, so every answer is uncertain")
    return Output(answers, lines=format_explanation(answers, words[0], words[1]) if call.arguments["why"] else None)


@register_handler("similar")
def present_similar_words(call: CommandCall) -> Output:
    answers = call.run()
    if answers.guessed:
        print_diagnostic("this is a guess, from the word's spelling and its few occurrences, if any")
    elif answers and answers[0].uncertain:
        print_diagnostic("no word is clearly alike in use, so every answer is uncertain")
    has_evidence = call.arguments["why"] and not answers.guessed
    return Output(answers, lines=format_shared_contexts(answers) if has_evidence else None)


@register_handler("similarity", has_rows=False)
def present_similarity(call: CommandCall) -> Output:
    score = call.run()
    document = {"a": call.arguments["a"], "b": call.arguments["b"], "similarity": score}
    return Output(document, lines=[f"{score:.3f}"])


@register_handler("senses")
def present_senses(call: CommandCall) -> Output:
    senses = call.run()
    return Output(senses, flatten_rows(senses), terminal_lines=format_senses(senses), shows_choices=True)


@register_handler("search")
def present_similar_sentences(call: CommandCall) -> Output:
    matches = call.run()
    return Output(matches, flatten_rows(matches))


@register_handler("export", has_rows=False)
def export_vectors(call: CommandCall) -> Output:
    result = call.run()
    if result.renamed:
        word, name = next(iter(result.renamed.items()))
        renamed_count = format_count(len(result.renamed), "word")
        print_diagnostic(f"the format allows no white space, so {renamed_count} changed, as {word!r} to {name!r}")
    if not result.files[0].is_file():  # the vectors may have gone to standard output
        return Output(lines=[])
    files = " and ".join(map(str, result.files))
    summary = f"Wrote {format_count(result.words, 'word')} of {result.dim:,} dimensions to {files}."
    return Output(result, lines=[summary])


@register_handler("plot", has_rows=False, defaults={"output": REQUIRED})
def plot_words(call: CommandCall) -> Output:
    call.run()
    path = Path(call.arguments["output"])
    return Output({"path": path}, lines=[f"Wrote {path}."])


@register_handler("experiment")
def present_measurements(call: CommandCall) -> Output:
    rows = call.run()
    return Output(rows, terminal_lines=format_measurements(rows))


@register_handler("encode")
def present_context_vectors(call: CommandCall) -> Output:
    sentence = call.run_method(call.store.parse_sentence)
    pairs = list(zip(sentence.words, call.run(tree=sentence).tolist(), strict=True))
    rows = Listing([{"word": word, "vector": " ".join(map(str, vector))} for word, vector in pairs], ["word", "vector"])
    records = [{"word": word, "vector": vector} for word, vector in pairs]
    return Output(records, rows, (" ".join(row.values()) for row in rows))


def _answer_batch(call: CommandCall, path: Path, encoding: str) -> Output:
    """A question without an answer is reported, and does not stop the batch."""
    arguments = call.arguments
    answer_question = call.store.analogy  # a missing store is an error even if the file is empty
    rows = []
    documents = []
    lines = []
    for line_number, (a, b, c) in hdstore.read_questions(path, encoding):
        try:
            answers = call.run_method(answer_question, a=a, b=b, c=c)
        except (UnknownWordError, NoLinkError, TooLittleTextError) as error:
            message = call.format_error(error)
            print_diagnostic(f"{path}, line {line_number}: {message}")
            documents.append({"question": [a, b, c], "answers": [], "error": message})
            continue
        documents.append({"question": [a, b, c], **to_json_value(answers)})
        rows += [_BatchRow(a, b, c, answer.word, answer.score, answer.uncertain) for answer in answers]
        if arguments["why"]:
            lines += [f"{a} : {b} :: {c}", *format_explanation(answers, a, b), ""]
    is_ranked = arguments["method"] == "auto" and arguments["rank"]
    columns = _BatchRow._fields[: -1 if arguments["method"] in ("exact", "offset") or is_ranked else None]
    return Output(documents, Listing(rows, columns), lines or None)
