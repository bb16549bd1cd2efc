"""The target's rows as they were before and after a Standard load.

A large load's are copied into tables of their own, which is several times as quick as spelling them out. Those of
small loads share `undo_rows` as text, or a database with many points of view would fill up with tables.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Literal
from uuid import UUID

from psycopg import errors, sql

from engine.postgres.catalog import Table, has_table
from engine.postgres.fence import Fence
from engine.postgres.session import compose, each

ROWS_WORTH_A_TABLE = 50_000

Moment = Literal["before", "after"]

_UNPACK = """
    create temp table {table} on commit drop as select (typed).* from (
        select content::{target} as typed from {schema}.undo_rows where load = {load} and is_before = {is_before}
        offset 0
    ) images"""
_FORGET = """
    delete from {schema}.undo_rows where load = any({loads}::uuid[]);
    update {schema}.imports set undoable_columns = null where load = any({loads}::uuid[])"""
_UNWANTED = """
    select tablename::text from pg_tables
    where schemaname = {name} and tablename ~ '^undo_[0-9a-f]{{32}}_' and not exists (
        select from {schema}.imports
        where undoable_columns is not null and replace(load::text, '-', '') = substr(tablename, 6, 32))"""


def save_images(fence: Fence, target: Table, where: sql.Composable, moment: Moment, sent: int) -> None:
    """`where` is a condition on the row `t`, and `sent` the size of the load."""
    rows = compose("from {} t where {}", target.identifier, where)
    # A copy with a type of the database's own would keep its owner from dropping that type.
    if sent < ROWS_WORTH_A_TABLE or not all(column.is_built_in for column in target.columns.values()):
        query = "insert into {schema}.undo_rows select {key}, {is_before}, (t.*)::text {rows}"
        fence.session.execute(fence.sql(query, is_before=sql.Literal(moment == "before"), rows=rows))
        return
    values = [each("t.{0}::", [name]) + sql.SQL(column.type.sql) for name, column in target.columns.items()]
    table = sql.Identifier(fence.schema, own := _own_name(fence.claim.load, moment))
    verb = "insert into {}" if has_table(fence.session, fence.schema, own) else "create table {} as"
    fence.session.execute(compose(verb + " select {} {}", table, sql.SQL(", ").join(values), rows))


def saved_images(fence: Fence, load: UUID, target: Table, moment: Moment) -> sql.Identifier:
    """A table with the target's columns."""
    if has_table(fence.session, fence.schema, own := _own_name(load, moment)):
        return sql.Identifier(fence.schema, own)
    table, is_before = sql.Identifier("pg_temp", f"splitdeck_{moment}"), sql.Literal(moment == "before")
    fence.session.execute(
        fence.sql(_UNPACK, table=table, target=target.identifier, load=sql.Literal(load), is_before=is_before)
    )
    return table


def add_blank_column(fence: Fence, load: UUID, name: str) -> None:
    """To the load's images, for a bigint that the target has gained since."""
    query = "update {schema}.undo_rows set content = left(content, -1) || ',)' where load = {load}"
    fence.session.execute(fence.sql(query, load=sql.Literal(load)))
    for own in _own_name(load, "before"), _own_name(load, "after"):
        table = sql.Identifier(fence.schema, own)
        fence.session.execute(compose("alter table if exists {} add {} bigint", table, sql.Identifier(name)))


def forget_images(fence: Fence, loads: Collection[UUID]) -> None:
    """These loads can then no longer be undone. A table that a backup is reading is left for the next time."""
    if not loads:
        return
    session = fence.session
    session.execute(fence.sql(_FORGET, loads=sql.Literal(list(loads))))
    for (name,) in session.execute(fence.sql(_UNWANTED, name=sql.Literal(fence.schema))).fetchall():
        with suppress(errors.LockNotAvailable, errors.UndefinedTable), session.transaction():
            session.execute(compose("lock table {0} nowait; drop table {0}", sql.Identifier(fence.schema, name)))


def _own_name(load: UUID, moment: Moment) -> str:
    return f"undo_{load.hex}_{moment}"
