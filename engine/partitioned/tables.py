"""The four tables of an object: its data, archive, change log, and the rows that wait for release."""

from psycopg import sql

from engine.partitioned.storage import HIDDEN, Storage
from engine.postgres.session import Session, compose, each
from engine.types import ColumnType

# Both sort by code point. The first, from PostgreSQL 17 on, also knows upper and lower case beyond ASCII.
_COLLATION = """
    select case when to_regcollation('pg_catalog.pg_c_utf8') is null then 'C' else 'pg_c_utf8' end
"""


def column_type(session: Session, type_: ColumnType) -> sql.Composable:
    if type_.kind != "text":
        return sql.SQL(type_.sql)
    return compose("{} collate {}", sql.SQL(type_.sql), sql.Identifier("pg_catalog", session.value(_COLLATION)))


def create(session: Session, storage: Storage) -> None:
    """Without partitions."""
    structure = storage.record.structure
    own = [compose("{} {}", sql.Identifier(name), column_type(session, t)) for name, t in structure.columns.items()]
    for part, hidden in HIDDEN.items():
        columns = [*own, *(compose("{} {}", sql.Identifier(name), sql.SQL(type_)) for name, type_ in hidden.items())]
        method = sql.SQL("partition by list (_partition)" if part == "data" else "")
        session.execute(compose("create table {} ({}) {}", storage.table(part), sql.SQL(", ").join(columns), method))
    session.execute(compose("create index on {} using brin (_request)", storage.data))
    for table in storage.change_log, storage.inbound:
        session.execute(compose("create index on {} (_request)", table))
    if structure.key:
        # Criteria are on key columns, so a key has only one partition.
        session.execute(
            compose("alter table {} add primary key ({}, _partition)", storage.data, each("{}", structure.key))
        )


def drop(session: Session, storage: Storage) -> None:
    session.execute(compose("drop table if exists {}", sql.SQL(", ").join(map(storage.table, HIDDEN))))


def hold_rows(session: Session, storage: Storage, condition: sql.Composable) -> bool:
    tests = [compose("exists (select from {} where {})", storage.table(part), condition) for part in HIDDEN]
    return bool(session.value(compose("select {}", sql.SQL(" or ").join(tests))))
