"""Removes a target's records of loads whose runs are deleted."""

from uuid import UUID

from psycopg import sql

from engine.kept.imports import has_kept_rows
from engine.postgres.fence import own_schema
from engine.postgres.session import compose, connect
from engine.sources import Database

_KEPT = """
    select key from unnest({keys}::uuid[]) key
    where exists (select from {schema}.kept_rows where load = key)
       or exists (select from {schema}.imports where load = key and undoable_columns is not null)
"""
# An import's description stays: rows that later loads keep may have come from it.
_FORGET = """
    set local lock_timeout = '5s';
    delete from {schema}.receipts where load = any({keys}::uuid[]);
    delete from {schema}.parts where load = any({keys}::uuid[]);
    delete from {schema}.loads where key = any({keys}::uuid[])
"""


def still_kept(target: Database, loads: list[UUID]) -> set[UUID]:
    """Those that can be undone, or whose rows the workbench shows."""
    with connect(target) as session:
        if not has_kept_rows(session, schema := own_schema(session)):
            return set()
        return {
            key for (key,) in session.execute(compose(_KEPT, schema=sql.Identifier(schema), keys=sql.Literal(loads)))
        }


def forget_loads(target: Database, loads: list[UUID]) -> None:
    with connect(target) as session, session.transaction():
        if has_kept_rows(session, schema := own_schema(session)):
            session.execute(compose(_FORGET, schema=sql.Identifier(schema), keys=sql.Literal(loads)))
