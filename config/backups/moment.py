"""One moment of the console's database, the warehouse and the inbox, taken while they are in use."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
from psycopg import errors, sql

from config.backups.inbox_copy import Layout, layout
from console.errors import RefusedError

Session = psycopg.Connection[tuple[Any, ...]]
PATIENCE_SECONDS = 1800
_TABLES = """
    select nspname, relname from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'p') and nspname !~ '^pg_' and nspname <> 'information_schema' order by c.oid
"""
_LAST_LOAD = "select max(id) from runs_load"


@dataclass(frozen=True)
class Moment:
    console: str  # an exported snapshot
    warehouse: str
    inbox: Layout


@contextmanager
def held_moment(console_url: str, warehouse_url: str, inbox: Path) -> Iterator[Moment]:
    deadline, has_said = time.monotonic() + PATIENCE_SECONDS, False
    while time.monotonic() < deadline:
        with ExitStack() as sessions:
            moment = None
            with suppress(errors.LockNotAvailable, errors.DeadlockDetected, errors.UndefinedTable):
                moment = _taken(sessions, console_url, warehouse_url, inbox)
            if moment:
                yield moment
                return
        if not has_said:
            has_said = True
            print("Waiting for a moment in which no job is replacing a table or moving files.", flush=True)
        time.sleep(0.5)
    raise RefusedError(f"In {PATIENCE_SECONDS // 60} minutes there was no moment at which to take the backup.")


def _taken(sessions: ExitStack, console_url: str, warehouse_url: str, inbox: Path) -> Moment | None:
    """The console comes first: it learns from the warehouse what a load has published since, as after a crash."""

    def opened(url: str, **options: Any) -> Session:
        session = psycopg.connect(url, application_name="splitdeck backup", **options)
        sessions.callback(session.close)
        return session

    console, onlooker = opened(console_url), opened(console_url, autocommit=True)
    warehouse = opened(warehouse_url) if warehouse_url else None
    locked = _lock_tables(warehouse) if warehouse else []
    files = layout(inbox)
    console.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    snapshots = _export(console), _export(warehouse) if warehouse else ""
    last_load = onlooker.execute(_LAST_LOAD).fetchall()
    if warehouse and (
        console.execute(_LAST_LOAD).fetchall() != last_load or warehouse.execute(_TABLES).fetchall() != locked
    ):
        return None
    files_after = layout(inbox)
    has_stayed = {(path, inode) for path, inode in files.items() if inode} <= files_after.items()
    return Moment(*snapshots, files_after) if has_stayed else None


def _lock_tables(session: Session) -> list[tuple[Any, ...]]:
    """Before the snapshot, in which a table that is truncated later would be empty."""
    tables = session.execute(_TABLES).fetchall()
    session.rollback()
    session.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    session.execute("set local lock_timeout = '500ms'")  # gives way before a load would be taken for a deadlock
    if tables:
        names = sql.SQL(", ").join(sql.Identifier(*table) for table in tables)
        session.execute(sql.SQL("lock table {} in access share mode").format(names))
    return tables


def _export(session: Session) -> str:
    return str(session.execute("select pg_export_snapshot()").fetchall()[0][0])
