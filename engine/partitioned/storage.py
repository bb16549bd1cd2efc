"""What a target database holds of an object, as its own record says, and the lock that keeps it so."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from uuid import UUID

import msgspec
from msgspec import Struct
from psycopg import sql

from engine.errors import LoadError
from engine.partitioned.criteria import checks
from engine.partitioned.plan import ObjectPlan, Structure
from engine.partitioned.routing import route
from engine.postgres.fence import own_schema
from engine.postgres.session import Session, compose
from engine.slices import Slice

# Each of an object's tables has the object's columns, and then these.
HIDDEN = {
    "data": {"_partition": "integer not null", "_request": "bigint not null", "_file": "bigint"},
    "archive": {"_request": "bigint not null", "_file": "bigint"},
    "log": {"_request": "bigint not null", "_image": "text not null", "_loaded_by": "bigint", "_file": "bigint"},
    "inbound": {"_request": "bigint not null", "_file": "bigint", "_image": "text"},
}
# Rows on their way in have these beside the object's columns.
_IN_STAGING = "_number _part _line _turn _sign _selected _problem _source _waits _is_ignored _is_unplaced _is_left_out"
HIDDEN_NAMES = {*(name for columns in HIDDEN.values() for name in columns), *_IN_STAGING.split()}


class StoredPartition(Struct, frozen=True):
    name: str
    slice: Slice
    number: int  # the `_partition` of its rows; never used for another


class ArchivedSlice(Struct, frozen=True):
    id: UUID
    slice: Slice
    words: str
    archived_at: datetime
    archived_by: str


class Record(Struct, frozen=True):
    name: str
    revision: int
    table: str
    view: tuple[str, str]  # where `table` led: schema and name
    structure: Structure
    column_order: tuple[str, ...]  # of the view, which can only grow at its end
    partitions: tuple[StoredPartition, ...] = ()
    last_number: int = 0
    archived: tuple[ArchivedSlice, ...] = ()


@dataclass(frozen=True)
class Storage:
    id: UUID
    schema: str
    record: Record

    def name_of(self, part: str) -> str:
        """`part` is a key of HIDDEN."""
        return f"object_{self.id.hex}_{part}"

    def table(self, part: str) -> sql.Identifier:
        return sql.Identifier(self.schema, self.name_of(part))

    def partition_table(self, number: int) -> sql.Identifier:
        return self.table(f"p{number}")

    @property
    def data(self) -> sql.Identifier:
        return self.table("data")

    @property
    def archive(self) -> sql.Identifier:
        return self.table("archive")

    @property
    def change_log(self) -> sql.Identifier:
        return self.table("log")

    @property
    def inbound(self) -> sql.Identifier:
        return self.table("inbound")

    @property
    def view(self) -> sql.Identifier:
        return sql.Identifier(*self.record.view)

    @property
    def partitions(self) -> tuple[StoredPartition, ...]:
        return self.record.partitions

    @property
    def archived(self) -> tuple[ArchivedSlice, ...]:
        return self.record.archived

    @cached_property
    def checks(self) -> dict[int, Slice]:
        """Each partition's constraint, by its number. On the object's own tables these prune, unlike the slices."""
        found = checks([each.slice for each in self.partitions], self.record.structure.columns)
        return dict(zip((each.number for each in self.partitions), found, strict=True))

    @cached_property
    def route(self) -> sql.Composable:
        """The `_partition` of a row that has the object's columns, in any table."""
        slices, numbers = [each.slice for each in self.partitions], [each.number for each in self.partitions]
        return route(slices, numbers, self.record.structure.columns)

    def save(self, session: Session) -> None:
        session.execute(
            compose(
                "insert into {}.objects values ({}, {}) on conflict (id) do update set record = excluded.record",
                sql.Identifier(self.schema),
                sql.Literal(self.id),
                sql.Literal(msgspec.json.encode(self.record).decode()),
            )
        )


def find(session: Session, id_: UUID) -> Storage | None:
    """Without the lock, so it may be out of date at once."""
    schema = own_schema(session)
    if not session.value("select true from pg_tables where schemaname = %s and tablename = 'objects'", [schema]):
        return None
    query = compose("select record::text from {}.objects where id = {}", sql.Identifier(schema), sql.Literal(id_))
    record = session.value(query)
    return Storage(id_, schema, msgspec.json.decode(record, type=Record)) if record else None


def lock(session: Session, id_: UUID) -> None:
    """Until the transaction ends. Whoever writes to an object's tables, or changes them, takes this first."""
    session.execute("select pg_advisory_xact_lock(hashtextextended(%s, 0))", [_lock_name(id_)])


def try_lock(session: Session, id_: UUID) -> bool:
    return bool(session.value("select pg_try_advisory_xact_lock(hashtextextended(%s, 0))", [_lock_name(id_)]))


def _lock_name(id_: UUID) -> str:
    return f"splitdeck object {id_}"


def locked(session: Session, plan: ObjectPlan) -> Storage:
    """The storage as it stays until the transaction ends. Its partitions may be newer than the plan's."""
    lock(session, plan.id)
    if not (storage := find(session, plan.id)):
        raise LoadError(f'The storage of "{plan.name}" is gone from "{plan.database.name}".')
    if storage.record.structure != plan.structure:
        raise LoadError(f'The structure of "{plan.name}" has changed since this started. Start it again.')
    return storage
