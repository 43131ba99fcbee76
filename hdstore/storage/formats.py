"""Format versions: detection, and migration by Alembic."""

from __future__ import annotations

import os
import sqlite3
import threading
from pathlib import Path

from hdstore.errors import StoreError
from hdstore.storage import schema
from hdstore.storage.disk import CATALOG_NAME
from hdstore.storage.failures import make_damage_error

_PACKAGE = Path(__file__).parent.parent
# A wheel has the migrations inside the package; a checkout has them beside it.
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"
_alembic_lock = threading.Lock()  # Alembic keeps its migration context in a module global


def list_formats() -> list[str]:
    """Return the known formats, oldest first."""
    return sorted(name.partition("_")[0] for name in os.listdir(MIGRATIONS / "versions") if name.endswith(".py"))


def read_format(connection: sqlite3.Connection, directory: Path) -> str:
    """Return the catalog's format. Raise `StoreError` if this version cannot read it."""
    has_version = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchall()
    rows = connection.execute("SELECT version_num FROM alembic_version").fetchall() if has_version else []
    if not rows:
        raise StoreError(
            f"{directory} is not an hdstore store: its {CATALOG_NAME} has no format version", "not_a_store"
        )
    found = rows[0][0]
    if found != schema.FORMAT and found not in list_formats():
        message = f"{directory} has format {found}, newer than this hdstore's {schema.FORMAT}; upgrade hdstore"
        raise StoreError(message, "newer_format", format=found)
    return found


def check_schema(connection: sqlite3.Connection, directory: Path) -> None:
    found = dict(connection.execute("SELECT name, sql FROM sqlite_master").fetchall())
    if any(found.get(name) != statement for name, statement in (schema.STATEMENTS | schema.INDEX_STATEMENTS).items()):
        raise make_damage_error(directory, "the catalog's schema is damaged", repairable=False)


def create_schema(connection: sqlite3.Connection) -> None:
    for statement in (*schema.STATEMENTS.values(), *schema.INDEX_STATEMENTS.values(), schema.VERSION_STATEMENT):
        connection.execute(statement)
    connection.execute("INSERT INTO alembic_version (version_num) VALUES (?)", [schema.FORMAT])


def run_revisions(connection: sqlite3.Connection) -> None:
    """Migrate a scratch copy of a catalog to the current format. The revisions leave the derived tables empty."""
    import sqlalchemy
    from alembic import command
    from alembic.config import Config

    engine = sqlalchemy.create_engine("sqlite://", creator=lambda: connection, poolclass=sqlalchemy.StaticPool)
    try:
        with _alembic_lock, engine.begin() as wrapped:
            wrapped.exec_driver_sql("BEGIN")
            config = Config(attributes={"connection": wrapped})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
    except sqlalchemy.exc.DBAPIError as error:
        raise error.orig or error from None
