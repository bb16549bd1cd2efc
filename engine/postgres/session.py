"""Connections that behave alike on every server, and whose errors say which database spoke."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import pq, sql
from psycopg.conninfo import make_conninfo
from psycopg.rows import TupleRow

from engine.errors import DataError, LoadError, TransientError
from engine.sources import SYSTEMS, Database

OLDEST_SERVER = 13
_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}
# A value must have the same text whatever the server's or the role's settings, and a snapshot may idle for long.
_SETTINGS = """
    set timezone = 'UTC'; set datestyle = 'ISO, YMD'; set intervalstyle = 'postgres'; set extra_float_digits = 3;
    set bytea_output = 'hex'; set idle_in_transaction_session_timeout = 0; set jit = off;
    set default_transaction_isolation = 'read committed'; set application_name = {}
"""
_RESET = "reset session authorization; reset all; set application_name = 'splitdeck'; discard temp; close all"
_TRANSIENT = ("08", "40", "53", "55P03", "57P")  # connection, deadlock, resources, lock timeout, shutdown
_ABOUT_DATA = ("22", "23", "P0")  # a bad value, a constraint, an exception raised by a trigger or view
# libpq reports no error code for a refused login.
_REFUSALS = ("authentication failed", "does not exist", "no pg_hba.conf", "no password supplied", "permission denied")
# Asked of the database itself, since its address has many spellings: names, sockets, poolers, standbys.
_IS_A_CONSOLE = """
    select true from pg_catalog.pg_class where relname in ('console_definition', 'runs_run', 'django_migrations')
    group by relnamespace having count(*) = 3
"""


class Session(psycopg.Connection[TupleRow]):
    name = ""
    is_reusable = True

    def wait(self, *args: Any, **kwargs: Any) -> Any:
        # Every exchange with the server passes here. With two sessions open, only this knows which one failed.
        with self.blamed():
            return super().wait(*args, **kwargs)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            vars(error).setdefault("session", self)
            raise

    def row(self, query: sql.Composed | str, params: Any = None) -> TupleRow:
        """The one row that a query always has."""
        [found] = self.execute(query, params).fetchall()
        return found

    def value(self, query: sql.Composed | str, params: Any = None) -> Any:
        """The first value of the first row, or None."""
        found = self.execute(query, params).fetchone()
        return found and found[0]

    def allow_large_joins(self) -> None:
        """Memory for hashes, sorts and index builds, until the transaction ends."""
        self.execute("set local work_mem = '128MB'; set local maintenance_work_mem = '128MB'")

    def without_nested_loops(self, statement: sql.Composable) -> psycopg.Cursor[TupleRow]:
        """For joins of tables whose size the planner does not know, where a loop would take the square of it."""
        cursor = self.execute(compose("set local enable_nestloop = off; {}; set local enable_nestloop = on", statement))
        cursor.nextset()
        return cursor

    def limit_statements(self, seconds: int) -> None:
        """Until the transaction ends."""
        self.execute(compose("set local statement_timeout = {}", sql.Literal(f"{seconds}s")))


class SpareSessions:
    """Lets a worker's next job use the last one's sessions: opening one costs more than a small load does."""

    def __init__(self) -> None:
        self.is_on = False
        self._lock = threading.Lock()
        self._spare: list[tuple[object, float, Session]] = []

    def take(self, login: object) -> Session | None:
        with self._lock:
            found = next((spare for spare in self._spare if spare[0] == login), None)
            if found:
                self._spare.remove(found)
            return found and found[2]

    def keep(self, login: object, session: Session) -> bool:
        if not (self.is_on and session.is_reusable and session.info.transaction_status == pq.TransactionStatus.IDLE):
            return False
        try:
            session.execute(_RESET)
        except psycopg.Error:
            return False
        with self._lock:
            self._spare.append((login, time.monotonic(), session))
        return True

    def close_idle(self, seconds: float) -> None:
        with self._lock:
            for spare in [spare for spare in self._spare if time.monotonic() - spare[1] > seconds]:
                self._spare.remove(spare)
                spare[2].close()


SPARE_SESSIONS = SpareSessions()


@contextmanager
def connect(database: Database, label: str = "splitdeck") -> Iterator[Session]:
    """An autocommit session. Database errors leave the block as the engine's own."""
    login = database.name, database.address, database.password.text
    settings = compose(_SETTINGS, sql.Literal(label))
    if session := SPARE_SESSIONS.take(login):
        try:
            session.execute(settings)
        except psycopg.Error:
            session.close()
    is_new = not session or session.closed
    if not session or is_new:
        session = _opened(database, label)
    is_kept = False
    try:
        with translated(session):
            if is_new:
                session.execute(settings)
                if session.value(_IS_A_CONSOLE):
                    raise LoadError(f'"{database.name}" is a console\'s own database, which no connection may use.')
            yield session
        is_kept = SPARE_SESSIONS.keep(login, session)
    finally:
        if not is_kept:
            session.close()


@contextmanager
def translated(session: Session) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        parts = error.diag.message_primary or _one_line(error), error.diag.message_detail
        said = " ".join(f"{part.rstrip('.')}." for part in parts if part)
        name, is_full = vars(error).get("session", session).name, isinstance(error, psycopg.errors.DiskFull)
        text = f'The database "{name}" {"has a full disk. It " * is_full}reported: {said}'
        state = error.sqlstate or ""
        if state.startswith(_TRANSIENT) or (not state and isinstance(error, psycopg.OperationalError)):
            raise TransientError(text) from error
        raise (DataError if state.startswith(_ABOUT_DATA) else LoadError)(text) from error


def _opened(database: Database, label: str) -> Session:
    if database.system != "postgresql":
        raise LoadError(f'"{database.name}" is {SYSTEMS[database.system]}, which can only be a source of tables.')
    # Without `passfile`, a connection with no password would borrow one from the server account's ~/.pgpass.
    fixed = {"application_name": label, "client_encoding": "UTF8", "passfile": "/nonexistent"}
    if not database.address.get("sslcert"):
        fixed["sslcertmode"] = "disable"  # nor may it borrow that account's certificate
    try:
        session = Session.connect(
            make_conninfo(**_DEFAULTS | database.address | fixed, password=database.password.text),
            autocommit=True,
            prepare_threshold=2**31,  # only on request: a plan for a user's table may outlive its columns
        )
    except psycopg.Error as error:
        said = _one_line(error)
        is_final = any(words in said for words in _REFUSALS) or not isinstance(error, psycopg.OperationalError)
        raise (LoadError if is_final else TransientError)(f'Cannot connect to "{database.name}": {said}') from None
    session.name = database.name
    if session.info.server_version < OLDEST_SERVER * 10_000:
        session.close()
        raise LoadError(f'"{database.name}" is older than PostgreSQL {OLDEST_SERVER}, the oldest that is supported.')
    return session


def _one_line(error: Exception) -> str:
    return str(error).strip().splitlines()[0].removeprefix("connection failed: ")


def compose(template: str, *parts: sql.Composable, **named: sql.Composable) -> sql.Composed:
    """Run the result without parameters: a name in it may hold a percent sign."""
    return sql.SQL(template).format(*parts, **named)


def each(template: str, names: Iterable[str], joiner: str = ", ") -> sql.Composed:
    """The template once for every column, with {0} as its name."""
    return sql.SQL(joiner).join(compose(template, sql.Identifier(name)) for name in names)


def texts(values: Iterable[str]) -> sql.Composed:
    return compose("{}::text[]", sql.Literal(list(values)))
