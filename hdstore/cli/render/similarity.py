"""Similar words with the contexts that they share, and similar sentences."""

from collections.abc import Iterator

from hdstore.results.answers import Answers
from hdstore.results.listing import Listing, format_cell
from hdstore.results.similarity import SentenceMatch


def format_shared_contexts(answers: Answers) -> Iterator[str]:
    for answer in answers:
        yield f"{answer.word}  {format_cell(answer.score)}"
        for context in answer.why:
            counts = f"{context.count_a:,} and {context.count_b:,} times"
            yield f"  {context.role}: {context.word}: {counts}"
        if not answer.why:
            yield "  no shared context is stored"


def tabulate_sentence_matches(matches: Listing[SentenceMatch]) -> Listing[dict[str, object]]:
    columns = "score", "text", "source", "line"
    rows = ((score, sentence.text, sentence.source, sentence.line) for sentence, score in matches)
    return Listing((dict(zip(columns, row, strict=True)) for row in rows), columns)
