"""Makes sure that an existing target can hold the source's rows unchanged."""

from psycopg import sql

from engine.errors import LoadError
from engine.postgres.catalog import Table, TableColumn, find_table, unique_keys
from engine.postgres.session import Session, compose, each
from engine.replication.shape import Column, Shape
from engine.types import ColumnType


def check_fit(table: Table, shape: Shape) -> None:
    if not table.is_writable:
        raise LoadError(f"The target {table.name} is not a table.")
    for column in shape.columns:
        if not (held := table.columns.get(column.name)):
            addition = compose("alter table {} add {} {}", table.identifier, column.identifier, sql.SQL(column.type))
            raise LoadError(f'The target {table.name} has no column "{column.name}". Run: {addition.as_string()}')
        if not _holds(held, column):
            raise LoadError(
                f'The column "{column.name}" is {held.type.sql} in the target {table.name}, which cannot hold every '
                f"{column.declared} of the source unchanged. Make it {column.type}."
            )


def adapted(session: Session, table: Table, earlier: Shape, shape: Shape, is_same_source: bool) -> Table:
    """Alters the target as the source was altered. A column that the source has dropped stays, with its values."""

    def alter(action: str, *parts: sql.Composable) -> None:
        session.execute(compose(f"alter table {{}} {action}", table.identifier, *parts))

    former = {column.number: column.name for column in earlier.columns if is_same_source}
    if _key_facts(earlier, is_same_source) != _key_facts(shape, is_same_source):
        session.execute(compose("delete from {}", table.identifier))  # its rows can no longer be matched
        primary = session.value("select conname from pg_constraint where conrelid = %s and contype = 'p'", [table.oid])
        if primary and {column.name for column in earlier.key} != {column.name for column in shape.key}:
            alter("drop constraint {}", sql.Identifier(primary))
            for column in earlier.key:
                alter("alter {} drop not null", column.identifier)
    for column in shape.columns:
        held, type_ = table.columns.get(column.name), sql.SQL(column.type)
        old_name = former.get(column.number, "")
        if not held and old_name not in shape.names and (held := table.columns.get(old_name)):
            alter("rename {} to {}", sql.Identifier(old_name), column.identifier)
        if not held:
            alter("add {} {}", column.identifier, type_)
        elif not _holds(held, column):
            # The load that follows fills it again, and old values need not fit the new type.
            value = compose("{}::text::{}", column.identifier, type_) if held.required else sql.SQL("null")
            alter("alter {} type {} using {}", column.identifier, type_, value)
    altered = find_table(session, f"{table.schema}.{table.name}")
    assert altered
    return altered


def is_keyed(unique: list[tuple[str, ...]], shape: Shape) -> bool:
    return {column.name for column in shape.key} in map(set, unique)


def ensure_key(session: Session, table: Table, shape: Shape) -> None:
    """Without an index on the key, every change would scan the target."""
    names = [column.name for column in shape.key]
    if not is_keyed(unique_keys(session, table), shape):
        has_primary = session.value("select true from pg_index where indrelid = %s and indisprimary", [table.oid])
        kind = sql.SQL("unique" if has_primary else "primary key")
        session.execute(compose("alter table {} add {} ({})", table.identifier, kind, each("{0}", names)))


def _key_facts(shape: Shape, is_same_source: bool) -> set[tuple[object, str]]:
    return {(column.number if is_same_source else column.name, column.type) for column in shape.key}


def _holds(held: TableColumn, column: Column) -> bool:
    is_same_label = not held.is_built_in and held.type.sql.split(".")[-1] == column.declared.split(".")[-1]
    return is_same_label or held.type.holds(ColumnType.from_sql(column.type))
