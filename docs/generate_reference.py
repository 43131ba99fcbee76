"""Generates docs/reference.md from the public signatures and docstrings: `python docs/generate_reference.py`."""

import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import hdstore
from hdstore.parameters import get_declaration

REFERENCE_PATH = Path(__file__).with_name("reference.md")
_HEADER = """# Python reference

`python docs/generate_reference.py` generates this page from the docstrings. [Python](python.md) introduces the API.
"""


def format_reference() -> str:
    functions = [name for name in hdstore.__all__ if inspect.isfunction(getattr(hdstore, name))]
    lines = [_HEADER, "## Functions\n"]
    lines += [_format_function(f"hdstore.{name}", getattr(hdstore, name)) for name in functions]
    for public_class in (hdstore.Store, hdstore.Sentence, hdstore.Progress):
        lines += [f"## {public_class.__name__}\n", f"{_get_docstring(public_class)}\n", *_format_members(public_class)]
    errors = [getattr(hdstore, name) for name in hdstore.__all__ if name.endswith("Error")]
    lines += ["## Errors\n", "| Class | Base | Raised when |", "|---|---|---|"]
    lines += [
        f"| `{error.__name__}` | `{error.__base__.__name__}` | {error.__doc__.splitlines()[0]} |" for error in errors
    ]
    return "\n".join(lines) + "\n"


def _format_members(public_class: type) -> Iterator[str]:
    members = (item for base in public_class.__mro__[:-1] for item in vars(base).items())
    for name, member in members:
        label = f"{public_class.__name__.lower()}.{name}"
        if name.startswith("_"):
            continue
        if inspect.isfunction(member):
            yield _format_function(label, member)
        elif hasattr(member, "__get__"):
            yield f"### `{label}`\n\n{_get_docstring(member)}\n"


def _format_function(label: str, function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    parameters = [item.replace(annotation=item.empty) for item in signature.parameters.values() if item.name != "self"]
    returned = re.sub(r"[\w.]+\.(?=\w)|'", "", inspect.formatannotation(signature.return_annotation))
    declaration = get_declaration(function) if parameters else None
    description = declaration.description if declaration else _get_docstring(function)
    description = re.sub(r"(?m)^>>> .*(\n.+)*", "```python\n\\g<0>\n```", description)
    lines = [f"- `{item.name}`: {item.format_help()}" for item in declaration.list_parameters()] if declaration else []
    parts = [
        f"### `{label}`",
        f"    {label}{inspect.Signature(parameters)} -> {returned}",
        description,
        "\n".join(lines),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _get_docstring(member: object) -> str:
    if not (docstring := inspect.getdoc(member)):
        raise ValueError(f"{member} is public, but has no docstring")
    return docstring


if __name__ == "__main__":
    REFERENCE_PATH.write_text(format_reference(), "utf-8")
