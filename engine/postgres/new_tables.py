"""Makes a target table that does not exist yet."""

from collections.abc import Sequence

from psycopg import sql

from engine.errors import LoadError
from engine.layout import Field
from engine.postgres.catalog import Table, find_table, split_name
from engine.postgres.fence import ensure_schema
from engine.postgres.session import Session, compose, each


def place_for(session: Session, table: str) -> tuple[str, str]:
    """Its schema, which is created if need be, and its name."""
    schema, name = split_name(table)
    schema = schema or session.value("select current_schema()")
    if not schema:
        raise LoadError(f'"{session.name}" has no default schema. Name the target table as schema.table.')
    if not session.value("select true from pg_namespace where nspname = %s", [schema]):
        ensure_schema(session, schema)
    return schema, name


def create_table(session: Session, table: str, fields: Sequence[Field]) -> Table:
    """Without its key, whose index is far quicker to build once the rows are there."""
    columns = sql.SQL(", ").join(compose("{} {}", sql.Identifier(f.name), sql.SQL(f.type.sql)) for f in fields)
    session.execute(compose("create table {} ({})", sql.Identifier(*place_for(session, table)), columns))
    created = find_table(session, table)
    assert created
    return created


def add_key(session: Session, table: sql.Identifier, key: Sequence[str]) -> None:
    if key:
        session.execute(compose("alter table {} add primary key ({})", table, each("{0}", key)))


def can_become_target(session: Session, staged: sql.Identifier, schema: str) -> bool:
    """A table that is moved into a schema misses the default privileges that one created there would get."""
    return bool(
        session.value(
            """
            select relpersistence = 'p' and not exists (
                select from pg_default_acl join pg_namespace n on n.oid = defaclnamespace where nspname = %s)
            from pg_class where oid = %s::regclass
            """,
            [schema, staged.as_string(session)],
        )
    )
