"""One read-only transaction in a database that is not PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from engine.databases.systems import READABLE
from engine.errors import LoadError, TransientError
from engine.sources import SYSTEMS, Database

# MySQL's codes for a server that is away or full, a lock that was not granted, and a table that was just altered.
_TRANSIENT_CODES = (1040, 1205, 1213, 1412, 2003, 2006, 2013)
_OWN_SCHEMAS = ("information_schema", "mysql", "performance_schema", "sys")


@contextmanager
def transaction(database: Database, inbox: Path, seconds: int | None = None) -> Iterator[sa.Connection]:
    """The database's errors leave the block as the engine's own."""
    system = READABLE[database.system]
    url, options = system.login(database, inbox, seconds)
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool, **options)
    except ImportError:
        raise LoadError(
            f'The driver for {SYSTEMS[database.system]} is not installed, so "{database.name}" cannot be read. '
            f"In Splitdeck's folder, run .venv/bin/pip install '.[{system.extra}]', and start Splitdeck again."
        ) from None
    with _translated(f'Cannot connect to "{database.name}"'):
        connection = engine.connect()
    try:
        with _translated(f'The database "{database.name}" reported'):
            for statement in system.begin:
                connection.exec_driver_sql(statement)
            yield connection
    finally:
        connection.invalidate()  # unlike closing, this does not first fetch the rest of an unfinished result
        connection.close()


def version(database: Database, inbox: Path) -> str:
    with transaction(database, inbox) as connection:
        sa.inspect(connection).get_table_names()  # SQLite opens any file, and looks into it only now
        dialect = connection.dialect
        product = "MariaDB" if getattr(dialect, "is_mariadb", False) else SYSTEMS[database.system].split(" or ")[0]
        return f"{product} {'.'.join(map(str, (dialect.server_version_info or ())[:3]))}"


def table_names(database: Database, inbox: Path) -> list[str]:
    """Without the schema for those in the connection's own."""
    with transaction(database, inbox) as connection:
        inspector = sa.inspect(connection)
        own = inspector.default_schema_name or "main"
        others = [each for each in inspector.get_schema_names() if each != own and each.lower() not in _OWN_SCHEMAS]
        return [
            f"{schema or own}.{name}" if schema or "." in name else name
            for schema in [None, *others]
            for name in sorted([*inspector.get_table_names(schema), *inspector.get_view_names(schema)])
        ]


@contextmanager
def _translated(opening: str) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        details = error.orig.args if error.orig else ()
        code = details[0] if details and isinstance(details[0], int) else None
        said = (str(details[-1] if code else error.orig).strip() or "no reason").splitlines()[0].rstrip(".")
        is_busy = getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        is_refusal = "SSL" in said or "CERTIFICATE" in said
        is_transient = (error.connection_invalidated or code in _TRANSIENT_CODES or is_busy) and not is_refusal
        raise (TransientError if is_transient else LoadError)(f"{opening}: {said}.") from None
    except SQLAlchemyError as error:
        raise LoadError(f"{opening}: {str(error).splitlines()[0]}") from None
