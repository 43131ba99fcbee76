"""Ranked answers with their evidence: analogies, similar words and similar sentences."""

from collections.abc import Iterable, Iterator
from typing import Any

from hdstore.cli.render.concordance import format_marked_sentence
from hdstore.cli.render.summaries import format_count
from hdstore.results.answers import Answers, Evidence, Reason
from hdstore.results.listing import format_cell


def format_explanation(answers: Answers, a: str, b: str) -> Iterator[str]:
    """Yield the roles that link `a` to `b`, then each answer with its evidence."""
    if answers.links:
        yield f"{a} : {b}"
        yield from _format_evidence(answers.links)
    for answer in answers:
        noise = f" ± {answer.noise:.3f}" if answer.noise else ""
        cause = "uncertain: noise could explain this" if answer.noise else "uncertain"
        warning = f"  ({cause})" if answer.uncertain else ""
        yield f"{answer.word}  {format_cell(answer.score)}{noise}{warning}"
        if not answer.why:
            yield "  no stored sentence supports this answer"
        elif isinstance(answer.why[0], Reason):
            yield from _format_reasons(answer.why)
        elif isinstance(answer.why[0], Evidence):
            yield from _format_evidence(answer.why)
        else:
            yield from _format_contexts(answer.why)


def _format_contexts(contexts: Iterable[Any]) -> Iterator[str]:
    for context in contexts:
        yield f"  {context.role}: {context.word}: {context.count_a:,} and {context.count_b:,} times"


def _format_reasons(reasons: Iterable[Reason]) -> Iterator[str]:
    """Several reasons may have the same sentence, which is shown once."""
    shown = set()
    for reason in reasons:
        times = f", {format_count(reason.times, 'time')}" if reason.path else ""
        yield f"  {reason.kind}: {reason.description}{times}"
        for line in reason.sentences:
            if (key := (line.source, line.line, line.text)) not in shown:
                shown.add(key)
                yield f"    {format_marked_sentence(line)}"


def _format_evidence(evidence: Iterable[Evidence]) -> Iterator[str]:
    for item in evidence:
        path = f"{item.path} {item.tag}"
        role = path if item.role == item.path else f"{item.role} [{path}]"
        yield f"  {role}, {format_count(item.times, 'time')}"
        yield from (f"    {format_marked_sentence(line)}" for line in item.sentences)


def format_shared_contexts(answers: Answers) -> Iterator[str]:
    for answer in answers:
        warning = "  (uncertain)" if answer.uncertain else ""
        yield f"{answer.word}  {format_cell(answer.score)}  similarity {format_cell(answer.similarity)}{warning}"
        yield from _format_contexts(answer.why)
        if not answer.why:
            yield "  no shared context is stored"
