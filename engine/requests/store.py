"""An object's tables together with the records of its requests."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

import msgspec
from psycopg import sql
from psycopg.sql import Composable, Composed

from engine.partitioned.plan import Structure
from engine.partitioned.storage import Storage
from engine.postgres.fence import ensure_schema, own_schema
from engine.postgres.predicates import where
from engine.postgres.session import Session, compose, each
from engine.requests.records import Request
from engine.slices import Or, Slice

_TABLES = """
    create sequence {schema}.request_ids;
    create sequence {schema}.request_events;
    create table {schema}.requests (
        record jsonb not null,
        id bigint generated always as ((record->>'id')::bigint) stored primary key,
        object uuid generated always as ((record->>'object')::uuid) stored,
        source_id text generated always as (record->>'source_id') stored,
        source_object uuid generated always as ((record->>'source_object')::uuid) stored,
        place bigint generated always as (coalesce(record->>'origin', record->>'id')::bigint) stored,
        released bigint generated always as ((record->>'released')::bigint) stored,
        undone bigint generated always as ((record->>'undone')::bigint) stored,
        stands boolean generated always as (record->>'undone' is null and record->>'problem' = '') stored,
        criteria text generated always as (md5(record#>>'{{selection,criteria}}')) stored,
        filter text generated always as (md5(record#>>'{{selection,filter}}')) stored
    );
    create index on {schema}.requests (object, id);
    create table {schema}.request_files (
        object uuid not null, batch bigint, previous bigint, file bigint, digest text not null,
        primary key (batch, file)
    );
    create table {schema}.error_stack (
        id bigint generated always as identity primary key, object uuid not null, request bigint not null,
        label text not null, line bigint, format jsonb, file bigint, turn bigint not null, sign smallint not null,
        source json not null, target jsonb not null, problem text not null, waits boolean not null,
        corrected_by text not null default '', closed_by bigint
    );
    create index on {schema}.error_stack (object, request)
"""


@dataclass
class Store:
    session: Session
    storage: Storage

    @property
    def structure(self) -> Structure:
        return self.storage.record.structure

    def sql(self, template: str, **parts: object) -> Composed:
        """SQL that can name the tables and lists of columns below. Other values become literals."""
        return compose(template, **(self._names | {name: _composable(part) for name, part in parts.items()}))

    @cached_property
    def _names(self) -> dict[str, Composable]:
        storage, structure = self.storage, self.structure
        negated = [each("-{0}" if name in structure.amounts else "{0}", [name]) for name in structure.columns]
        return {
            "schema": sql.Identifier(storage.schema),
            "object": sql.Literal(storage.id),
            "data": storage.data,
            "archive": storage.archive,
            "log": storage.change_log,
            "inbound": storage.inbound,
            "stack": sql.Identifier(storage.schema, "error_stack"),
            "standing": compose(
                "{}.requests where object = {} and stands", sql.Identifier(storage.schema), sql.Literal(storage.id)
            ),
            "columns": each("{0}", structure.columns),
            "negated": sql.SQL(", ").join(negated),
            "key": each("{0}", structure.key),
            "is_archived": where(Or(tuple(each.slice for each in storage.archived))),
        }

    def partition_number(self, criteria: Slice) -> int | None:
        return next((each.number for each in self.storage.partitions if each.slice == criteria), None)

    def requests(self, condition: str, **parts: object) -> list[Request]:
        """The condition may go on with an order and a limit."""
        query = "select record::text from {schema}.requests where object = {object} and " + condition
        return decoded(self.session, self.sql(query, **parts))

    def new_ids(self, count: int) -> list[int]:
        return self._next("request_ids", count)

    def new_events(self, count: int) -> list[int]:
        return self._next("request_events", count)

    def save(self, requests: Iterable[Request]) -> None:
        upsert = """insert into {schema}.requests (record) select jsonb_array_elements({records})
                    on conflict (id) do update set record = excluded.record"""
        self.session.execute(self.sql(upsert, records=msgspec.json.encode(list(requests)).decode()))

    def _next(self, sequence: str, count: int) -> list[int]:
        name = sql.Identifier(self.storage.schema, sequence).as_string()
        found = self.session.execute("select nextval(%s) from generate_series(1, %s) order by 1", [name, count])
        return [number for (number,) in found]


def decoded(session: Session, query: sql.Composed) -> list[Request]:
    return [msgspec.json.decode(record, type=Request) for (record,) in session.execute(query)]


def has_records(session: Session) -> bool:
    query = "select true from pg_tables where schemaname = %s and tablename = 'requests'"
    return bool(session.value(query, [own_schema(session)]))


def ensure_records(session: Session) -> None:
    if has_records(session):
        return
    with session.transaction():
        ensure_schema(session, schema := own_schema(session))
        if not has_records(session):
            session.execute(compose(_TABLES, schema=sql.Identifier(schema)))


def forget_requests(session: Session, object_id: UUID) -> None:
    """For an object whose tables are dropped."""
    for table in ("requests", "request_files", "error_stack") if has_records(session) else ():
        identifier = sql.Identifier(own_schema(session), table)
        session.execute(compose("delete from {} where object = {}", identifier, sql.Literal(object_id)))


def _composable(part: object) -> sql.Composable:
    if isinstance(part, list):
        return compose("{}::bigint[]", sql.Literal(part))
    return part if isinstance(part, sql.Composable) else sql.Literal(part)
