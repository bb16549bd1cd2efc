"""Where a target table that does not exist yet is to be made."""

from psycopg import sql

from engine.errors import LoadError
from engine.postgres.catalog import split_name
from engine.postgres.fence import ensure_schema
from engine.postgres.session import Session


def place_for(session: Session, table: str) -> tuple[str, str]:
    """Its schema, which is created if need be, and its name."""
    schema, name = split_name(table)
    schema = schema or session.value("select current_schema()")
    if not schema:
        raise LoadError(f'"{session.name}" has no default schema. Name the target table as schema.table.')
    if not session.value("select true from pg_namespace where nspname = %s", [schema]):
        ensure_schema(session, schema)
    return schema, name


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
