"""The four tables of an object: its data, archive, change log, and the rows that wait for release."""

from psycopg import sql

from engine.partitioned.storage import HIDDEN, Storage, lock
from engine.postgres.session import Session, compose, each
from engine.types import ColumnType

# Both sort by code point. The first, from PostgreSQL 17 on, also knows upper and lower case beyond ASCII.
_COLLATION = """
    select case when to_regcollation('pg_catalog.pg_c_utf8') is null then 'C' else 'pg_c_utf8' end
"""


def text_collation(session: Session) -> str:
    return str(session.value(_COLLATION))


def column_type(type_: ColumnType, collation: str) -> sql.Composable:
    if type_.kind != "text":
        return sql.SQL(type_.sql)
    return compose("{} collate {}", sql.SQL(type_.sql), sql.Identifier(collation))


def creation(storage: Storage, collation: str) -> list[sql.Composed]:
    """Without partitions."""
    structure = storage.record.structure
    own = [compose("{} {}", sql.Identifier(name), column_type(t, collation)) for name, t in structure.columns.items()]
    statements = []
    for part, hidden in HIDDEN.items():
        columns = [*own, *(compose("{} {}", sql.Identifier(name), sql.SQL(type_)) for name, type_ in hidden.items())]
        method = ""
        if part == "data":
            method = " partition by list (_partition)"
            # Criteria are on key columns, so a key has only one partition.
            columns += [compose("primary key ({}, _partition)", each("{}", structure.key))] * bool(structure.key)
        listed = sql.SQL(",\n    ").join(columns)
        statements.append(compose("create table {} (\n    {}\n){}", storage.table(part), listed, sql.SQL(method)))
    return [
        *statements,
        *(compose("create index on {} (_request)", table) for table in (storage.change_log, storage.inbound)),
    ]


def create(session: Session, storage: Storage) -> None:
    session.execute(sql.SQL(";").join(creation(storage, text_collation(session))))


def index_requests(session: Session, storage: Storage) -> None:
    """Lets a delta find a request's rows in a large cube. It slows every load, so it waits for the first delta."""
    name = storage.name_of("by_request")
    if not session.value("select to_regclass(%s)", [sql.Identifier(storage.schema, name).as_string()]):
        with session.transaction():
            lock(session, storage.id)
            index = "create index if not exists {} on {} using brin (_request) with (autosummarize)"
            session.execute(compose(index, sql.Identifier(name), storage.data))


def drop(session: Session, storage: Storage) -> None:
    session.execute(compose("drop table if exists {}", sql.SQL(", ").join(map(storage.table, HIDDEN))))


def hold_rows(session: Session, storage: Storage, condition: sql.Composable) -> bool:
    tests = [compose("exists (select from {} where {})", storage.table(part), condition) for part in HIDDEN]
    return bool(session.value(compose("select {}", sql.SQL(" or ").join(tests))))
