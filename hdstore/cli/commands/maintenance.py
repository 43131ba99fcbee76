"""Commands that inspect, check and maintain a store."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hdstore.cli.command import command
from hdstore.cli.output import Output
from hdstore.cli.render.maintenance import format_properties, format_verification, list_properties
from hdstore.cli.streams import format_error, print_diagnostic
from hdstore.error_table import Invocation
from hdstore.store import Store


@command("info", Store.info)
def show_info(store: Store) -> Output:
    """Show a store's size and settings.

    Example:
      hdstore info words.hd --json
    """
    info = store.info()
    properties = list_properties(info)
    return Output(info, properties, format_properties(properties))


@command("reindex", Store.reindex, has_rows=False)
def update_indexes(
    store: Store, full: Annotated[bool, Option("--full", help="Rebuild them from scratch.")] = False
) -> Output:
    """Update the word index and the thesaurus ahead of queries.

    Example:
      hdstore reindex words.hd --full
    """
    store.reindex(full)
    return Output({"words": len(store)}, lines=["The word index and the thesaurus are up to date."])


@command("verify", Store.verify, has_rows=False)
def verify_store(
    store: Store,
    deep: Annotated[bool, Option("--deep", help="Also recompute the vectors from the sentences.")] = False,
    repair: Annotated[bool, Option("--repair", help="Rebuild damaged data from the sentences.")] = False,
) -> Output:
    """Check a store, and show its fingerprint. Exits 1 on damage.

    Example:
      hdstore verify words.hd --deep
    """
    result = store.verify(deep, repair)
    problems = [format_error(error, Invocation("verify", str(store.path), {})) for error in result.errors]
    for problem in problems:
        print_diagnostic(problem)
    document = result.to_json() | {"problems": problems}
    return Output(document, lines=format_verification(result), exit_status=0 if result.ok else 1)


@command("compact", Store.compact, has_rows=False)
def compact_store(store: Store) -> Output:
    """Release unused disk space, and erase removed text from every file.

    Example:
      hdstore compact words.hd
    """
    bytes_before = store.info().bytes
    store.compact()
    bytes_after = store.info().bytes
    summary = f"Compacted from {bytes_before / 1e6:,.1f} MB to {bytes_after / 1e6:,.1f} MB."
    return Output({"bytes_before": bytes_before, "bytes_after": bytes_after}, lines=[summary])


@command("backup", Store.backup, has_rows=False)
def back_up_store(
    store: Store, destination: Annotated[Path, Argument(metavar="DEST", help="A new or empty directory.")]
) -> Output:
    """Make a consistent copy, even during a write.

    Example:
      hdstore backup words.hd /backups/words.hd
    """
    store.backup(destination)
    return Output({"path": destination}, lines=[f"Copied to {destination}."])
