"""The target's own record of a replication: which turn may write, and what the table was last brought in line with."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

import msgspec
import psycopg
from msgspec import Struct
from psycopg import sql

from engine.postgres.catalog import Table
from engine.postgres.fence import Claim, end_earlier_sessions, ensure_own_schema, own_schema
from engine.postgres.session import Session, compose
from engine.replication.faults import OvertakenError
from engine.replication.plan import ReplicationPlan
from engine.replication.shape import Shape
from engine.replication.wiring import Wiring
from engine.slices import Slice

_TABLE = "create table if not exists {ledger} (key uuid primary key, turn bigint not null, record jsonb)"
_ATTEMPTS = 16**3  # that a claim's label has room for


class Setup(Struct, frozen=True):
    """What of a plan the triggers and the target's rows depend on."""

    capture: UUID
    initial: Slice
    following: Slice
    range_column: str | None
    bounds: tuple[str, ...]

    @classmethod
    def of(cls, plan: ReplicationPlan) -> "Setup":
        return cls(plan.capture, plan.initial, plan.following, plan.range_column, plan.bounds)


class Record(Struct, frozen=True):
    setup: Setup
    shape: Shape
    wiring: Wiring
    target: int  # the table's oid
    is_void: bool = False  # the triggers may have been replaced since, so only a load can go on from here
    storage: frozenset[int] = frozenset()  # of the target and its partitions; TRUNCATE gives them another

    def stands_for(self, plan: ReplicationPlan) -> bool:
        return not self.is_void and self.setup == Setup.of(plan)


def storage_of(session: Session, table: Table) -> frozenset[int]:
    query = """select relfilenode from pg_class where relkind = 'r'
               and oid = any(array(select relid::oid from pg_partition_tree(%(table)s::oid)) || %(table)s::oid)"""
    return frozenset(file for (file,) in session.execute(query, {"table": table.oid}, prepare=True))


def claim_of(key: UUID, turn: int) -> Claim:
    return Claim(key, turn // _ATTEMPTS, attempt=turn % _ATTEMPTS)


class Ledger:
    def __init__(self, session: Session, key: UUID, turn: int = 0) -> None:
        self.session, self.key, self.turn = session, key, turn
        self.staging_name = f"replica_{key.hex}"
        self.staging = sql.Identifier(own_schema(session), self.staging_name)

    def take(self) -> Record | None:
        """Shuts out every earlier turn."""
        end_earlier_sessions(self.session, claim_of(self.key, self.turn))
        upsert = self._sql(
            """insert into {ledger} as fence (key, turn) values ({key}, {turn})
               on conflict (key) do update set turn = greatest(fence.turn, excluded.turn) returning turn, record"""
        )
        try:
            turn, record = self.session.row(upsert)
        except psycopg.errors.UndefinedTable:
            with self.session.transaction():
                ensure_own_schema(self.session)
                self.session.execute(self._sql(_TABLE))
            turn, record = self.session.row(upsert)
        self._check(turn)
        return msgspec.convert(record, Record, str_keys=True) if record else None

    def read(self) -> Record | None:
        try:
            record = self.session.value(self._sql("select record from {ledger} where key = {key}"))
        except psycopg.errors.UndefinedTable:
            return None
        return msgspec.convert(record, Record, str_keys=True) if record else None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that no later turn can overtake. It is on disk when it ends, since the log is then emptied."""
        with self.session.transaction():
            self.session.execute(
                """set local work_mem = '64MB'; set local row_security = off;
                   select set_config('synchronous_commit', 'local', true)
                   where current_setting('synchronous_commit') = 'off'"""
            )
            self._check(self.session.value(self._sql("select turn from {ledger} where key = {key} for share")))
            yield

    def write(self, record: Record) -> None:
        """While `writing`, and while no other session of the turn is."""
        stored = sql.Literal(msgspec.json.encode(record).decode())
        self.session.execute(self._sql("update {ledger} set record = {stored} where key = {key}", stored=stored))

    def forget(self) -> None:
        self.session.execute(compose("drop table if exists {}", self.staging))
        if self.session.value("select to_regclass(%s)", [self._sql("{ledger}").as_string(self.session)]):
            self.session.execute(self._sql("delete from {ledger} where key = {key}"))

    def _check(self, turn: int | None) -> None:
        if turn != self.turn:
            raise OvertakenError(turn or 0)

    def _sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        ledger = sql.Identifier(own_schema(self.session), "replications")
        return compose(template, ledger=ledger, key=sql.Literal(self.key), turn=sql.Literal(self.turn), **parts)
