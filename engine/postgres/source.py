"""Reads a table, view or query under one snapshot, which other sessions can join."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal

import psycopg
from psycopg import sql

from engine.cuts import Choice
from engine.errors import LoadError, MissingColumnError, StartOverError
from engine.layout import MEMBER, Field
from engine.plan import Split
from engine.postgres import derived
from engine.postgres.catalog import Table, find_table
from engine.postgres.predicates import one_of, where
from engine.postgres.session import Session, compose, connect, each
from engine.slices import Slice
from engine.sources import TableSource
from engine.split_methods import METHODS
from engine.split_methods.method import Member
from engine.splitting import check_member_count
from engine.tally import Tally
from engine.types import ColumnType

# Someone who waits to truncate or alter the table queues behind the snapshot's holder, and the children behind them.
LOCK_TIMEOUT = "5s"

Dialect = tuple[str | None, ...]


@dataclass(frozen=True)
class Census:
    tallies: dict[Member, Tally]
    changed: set[Member]  # members with a row that is not provably older than the horizon that was asked about


@dataclass(frozen=True)
class Snapshot:
    session: Session
    table: Table
    source: TableSource
    relation: sql.Composable  # what stands after FROM
    dialect: Dialect  # under which the relation was checked

    @property
    def can_be_shared(self) -> bool:
        """A foreign table's rows live outside this server's snapshots, also when a view stands in front of it."""
        return not self.session.value(
            """select exists (select from pg_locks join pg_foreign_table on ftrelid = relation
                              where pid = pg_backend_pid())"""
        )

    def export(self) -> str:
        return str(self.session.value("select pg_export_snapshot()"))

    def horizon(self) -> str:
        """Every transaction before this one had ended when the snapshot was taken."""
        return str(self.session.value("select pg_snapshot_xmin(pg_current_snapshot())::xid::text"))

    def types(self, wanted: Iterable[str]) -> dict[str, ColumnType]:
        for name in wanted:
            if name not in self.table.columns:
                raise MissingColumnError(
                    f'The source {self.source.table} in "{self.session.name}" has no column "{name}". '
                    f"It has: {', '.join(self.table.columns)}.",
                    name,
                )
        return {name: column.portable_type for name, column in self.table.columns.items()}

    def census(self, predicate: Slice, split: Split | None, sums: Mapping[str, str], horizon: str | None) -> Census:
        """One scan that counts each member's rows, and adds up the source columns in `sums` under their new names."""
        member = self._member(split) if split else sql.SQL("null")
        is_old = compose("bool_and(age(xmin) > age({}::xid))", sql.Literal(horizon)) if horizon else sql.SQL("false")
        query = compose("select {}::text, count(*), {}", member, is_old) + each(", sum({0})", sums.values(), "")
        query += self._from(predicate)
        if split:
            query += compose(" group by {} limit {}", member, sql.Literal(METHODS[split.method].max_members + 1))
        rows = self.session.execute(query).fetchall()
        if split:
            check_member_count(split, len(rows))
        return Census(
            {
                member: Tally(count, totals={name: Decimal(it or 0) for name, it in zip(sums, totals, strict=True)})
                for member, count, _, *totals in rows
            },
            {member for member, _, is_old, *_ in rows if not is_old},
        )

    def select(
        self, values: sql.Composable, predicate: Slice, split: Split | None, members: Sequence[Member]
    ) -> sql.Composed:
        """Without a split, every row that passes the predicate."""
        query = compose("select {}", values) + self._from(predicate)
        if not split:
            return query
        pieces = split.cuts.pieces if split.cuts else {}
        tests = [where(pieces[member]) for member in members if member and member in pieces]
        if plain := [member for member in members if member not in pieces]:
            tests.append(one_of(self._value(split.dimension), plain))
        return query + compose(" and ({})", sql.SQL(" or ").join(tests or [sql.SQL("false")]))

    def member_text(self, split: Split) -> sql.Composed:
        return compose("{}::text as {}", self._member(split), sql.Identifier(MEMBER))

    def _member(self, split: Split) -> sql.Composable:
        return self._chosen(split.cuts.choice, split.dimension) if split.cuts else self._value(split.dimension)

    def _chosen(self, branch: Choice | str | None, dimension: str) -> sql.Composable:
        if not isinstance(branch, Choice):
            return sql.Literal(branch) if branch else compose("{}::text", self._value(dimension))
        cases = [compose("when {} then {} ", where(test), self._chosen(then, dimension)) for test, then in branch.cases]
        otherwise = self._chosen(branch.otherwise, dimension)
        return (
            compose("(case {} else {} end)", sql.Composed(cases), otherwise)
            if cases
            else compose("{}::text", otherwise)
        )

    def _from(self, predicate: Slice) -> sql.Composed:
        # A query can change these settings, and so make its own quotes end elsewhere the next time that it is sent.
        if _dialect(self.session) != self.dialect:
            raise LoadError("The query changes how its session reads SQL, which a source must not do.")
        return compose(" from {} where {}", self.relation, where(predicate))

    def _value(self, dimension: str) -> sql.Composable:
        # A member is one spelling. The bare column is used wherever that is the same, since only it can use an index.
        column = sql.Identifier(dimension)
        return (
            column if self.table.columns[dimension].equal_means_same_text else compose('({}::text collate "C")', column)
        )


def cast_values(fields: Sequence[Field]) -> sql.Composed:
    return sql.SQL(", ").join(compose("{}::{}", sql.Identifier(f.source), sql.SQL(f.type.sql)) for f in fields)


@contextmanager
def snapshot(source: TableSource, label: str = "splitdeck", joining: str | None = None) -> Iterator[Snapshot]:
    with connect(source.database, label) as session:
        try:
            table = None if source.query else _existing_table(session, source)
            relation, locked = _relation(session, source, table)
            _begin(session)
            # LOCK takes no snapshot, so a TRUNCATE that it has to wait for cannot leave this one seeing no rows.
            if locked:
                session.execute(compose("lock table {} in access share mode", sql.SQL(", ").join(locked)))
            if joining:
                _join(session, joining)
            dialect = _dialect(session)
            session.execute(compose("select from {} limit 0", relation))
            if table and _existing_table(session, source) != table:
                raise StartOverError(f"The source {source.table} was altered just as the load began.")
        except psycopg.errors.LockNotAvailable:
            raise StartOverError(f'Another session has locked the source {source.table} in "{session.name}".') from None
        table = table or derived.as_view(session, relation, source.table)
        if source.unpivot:
            relation = derived.unpivoted(relation, table, source.unpivot, f"The source {source.table}")
            table = derived.as_view(session, relation, source.table)
        yield Snapshot(session, table, source, relation, dialect)
        if not source.query:
            with suppress(psycopg.Error):  # what was read is safe, even if the source has gone since
                session.execute("commit")  # after a rollback, psycopg would prepare its statements anew


def _relation(
    session: Session, source: TableSource, table: Table | None
) -> tuple[sql.Composable, list[sql.Identifier]]:
    """What is read, and the tables to lock for it."""
    if table:
        return table.identifier, [table.identifier] * (table.kind in "rpv" and table.is_readable)
    _begin(session)
    found = derived.query_relation(session, source.query or ""), derived.tables_read(session)
    session.execute("rollback")
    return found


def _begin(session: Session) -> None:
    session.execute("begin isolation level repeatable read read only")
    session.execute(compose("set local lock_timeout = {}", sql.Literal(LOCK_TIMEOUT)))


def _dialect(session: Session) -> Dialect:
    return tuple(map(session.info.parameter_status, ("standard_conforming_strings", "client_encoding")))


def _join(session: Session, exported: str) -> None:
    try:
        session.execute(compose("set transaction snapshot {}", sql.Literal(exported)))
    except (
        psycopg.errors.InvalidParameterValue,
        psycopg.errors.UndefinedObject,
        psycopg.errors.ObjectNotInPrerequisiteState,
    ):
        raise StartOverError("The snapshot of the source was lost.") from None


def _existing_table(session: Session, source: TableSource) -> Table:
    if table := find_table(session, source.table):
        return table
    raise LoadError(f'The connection "{session.name}" has no table or view "{source.table}". Letter case matters.')
