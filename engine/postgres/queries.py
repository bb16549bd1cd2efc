"""Runs an administrator's statements and read-only queries, within a time limit."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import psycopg
from psycopg import errors, sql
from psycopg.rows import TupleRow

from engine.errors import LoadError
from engine.postgres.copying import Progress, copy_out
from engine.postgres.session import Session, compose, connect
from engine.postgres.statements import Statement, with_parameters
from engine.sources import Database

_NUMBERS = ("int2", "int4", "int8", "numeric", "float4", "float8")


class ResultColumn(NamedTuple):
    name: str
    type: str  # PostgreSQL's short name, such as int8
    precision: int | None
    scale: int | None

    @property
    def is_number(self) -> bool:
        return self.type in _NUMBERS

    @property
    def is_figures(self) -> bool:
        """COPY spells it as a cast to text would, and it cannot be a formula."""
        return self.is_number or self.type in ("date", "timestamp", "timestamptz")


class TimeLimit:
    """Shared by all the statements of one transaction."""

    def __init__(self, session: Session, seconds: int) -> None:
        self._session, self._seconds, self._end = session, seconds, time.monotonic() + seconds

    @contextmanager
    def running(self, statement: Statement) -> Iterator[None]:
        left = max(1, round((self._end - time.monotonic()) * 1000) + 1)
        self._session.execute(compose("set local statement_timeout = {}", sql.Literal(left)))
        try:
            yield
        except errors.QueryCanceled:
            if time.monotonic() < self._end:
                raise
            raise LoadError(f"It was stopped at its timeout of {self._seconds:,} s. Nothing was changed.") from None
        except (errors.IndeterminateDatatype, errors.UndefinedParameter, errors.AmbiguousParameter) as error:
            found = re.search(r"\$(\d+)", error.diag.message_primary or "")
            if not (found and 0 < int(found[1]) <= len(statement.names)):
                raise
            name = statement.names[int(found[1]) - 1]
            raise LoadError(
                f"The database cannot tell the type of ${name}. Say it, as in ${name}::text. "
                "Statements that only define something, such as CREATE VIEW, take no variables."
            ) from None


def execute_all(session: Session, statements: Sequence[Statement], seconds: int) -> list[tuple[str, int]]:
    """In the caller's transaction. Returns each statement's command and its rows, which are -1 if it has none."""
    session.is_reusable = False  # the statements may leave locks and prepared statements behind
    limit, done = TimeLimit(session, seconds), []
    for statement in statements:
        with limit.running(statement), psycopg.RawCursor(session) as cursor:
            # Asking for binary results makes the server refuse a text that holds a second statement.
            cursor.execute(statement.text, statement.values, binary=True)
            done.append((re.sub(r"[ \d]+$", "", cursor.statusmessage or ""), cursor.rowcount))
    with limit.running(Statement("")):
        session.execute("set constraints all immediate; reset role")
    session.execute("set local statement_timeout = 0")
    return done


class Query:
    """A query in a transaction that cannot write. Its columns are c0, c1 ..., whatever names it gives them."""

    def __init__(self, session: Session, statement: Statement, seconds: int) -> None:
        self.session, self._statement, self._limit = session, statement, TimeLimit(session, seconds)
        try:
            with self._cursor(statement.text) as cursor:
                self.columns = [_column(session, each) for each in cursor.description or ()]
        except (errors.SyntaxError, errors.FeatureNotSupported, errors.ReadOnlySqlTransaction) as error:
            raise LoadError(f"The query must be a SELECT that only reads: {error.diag.message_primary}.") from None
        if not self.columns:
            raise LoadError("The query gives no columns.")

    @property
    def texts(self) -> list[sql.Composable]:
        return [compose("{}::text", self.column(at)) for at in range(len(self.columns))]

    @staticmethod
    def column(at: int) -> sql.Identifier:
        return sql.Identifier(f"c{at}")

    def first(self, values: Sequence[sql.Composable], rows: int) -> list[TupleRow]:
        with self._cursor(self._select(values)) as cursor, self._limit.running(self._statement):
            return cursor.fetchmany(rows)

    def count(self, up_to: int) -> int:
        text = f"select count(*) from ({self._select([])} limit {up_to:d}) counted"
        with self._cursor(text) as cursor, self._limit.running(self._statement):
            return int(cursor.fetchall()[0][0])

    @contextmanager
    def as_csv(self, values: Sequence[sql.Composable], progress: Progress) -> Iterator[Iterator[bytes]]:
        """Blocks of whole rows, without a header."""
        query = compose("{}", sql.SQL(with_parameters(self._select(values), self._constants())))
        with self._limit.running(self._statement), copy_out(self.session, query, "csv", progress) as blocks:
            yield blocks

    def only_value(self) -> str | None:
        rows = self.first(self.texts, 2)
        if len(self.columns) > 1:
            raise LoadError(f"The query must give one value, and it gives {len(self.columns)} columns.")
        if len(rows) != 1:
            raise LoadError(f"The query must give one value, and it gives {'several rows' if rows else 'no row'}.")
        return None if rows[0][0] is None else str(rows[0][0])

    def _constants(self) -> list[str]:
        """COPY takes no bound values, so each is quoted, with the type that the server found for it."""
        if not (values := self._statement.values):
            return []
        self.session.execute(compose("prepare splitdeck_typed as {}", sql.SQL(self._select([]))))
        types = self.session.value(
            """select array(select format_type(type, -1) from unnest(parameter_types) type)
               from pg_prepared_statements where name = 'splitdeck_typed'"""
        )
        self.session.execute("deallocate splitdeck_typed")
        typed = (compose("({}::{})", sql.Literal(it), sql.SQL(type_)) for it, type_ in zip(values, types, strict=True))
        return [constant.as_string(self.session) for constant in typed]

    def _select(self, values: Sequence[sql.Composable]) -> str:
        names = sql.SQL(", ").join(map(self.column, range(len(self.columns))))
        query = compose(
            "select {} from ({}\n) q ({})", sql.SQL(", ").join(values), sql.SQL(self._statement.text), names
        )
        return query.as_string(self.session)

    @contextmanager
    def _cursor(self, text: str) -> Iterator[psycopg.RawServerCursor[TupleRow]]:
        with psycopg.RawServerCursor(self.session, "splitdeck_query") as cursor:
            with self._limit.running(self._statement):
                cursor.execute(text, self._statement.values)
            yield cursor


@contextmanager
def read_only(database: Database, label: str = "splitdeck") -> Iterator[Session]:
    """All its queries see the same rows."""
    with connect(database, label) as session, session.transaction(force_rollback=True):
        session.execute("set transaction isolation level repeatable read, read only; set cursor_tuple_fraction = 1")
        yield session


def _column(session: Session, described: psycopg.Column) -> ResultColumn:
    known = session.adapters.types.get(described.type_code)
    type_ = known.name if known and known.oid == described.type_code else "other"
    return ResultColumn(described.name, type_, described.precision, described.scale)
