"""The one relation that reports query: a view of the object's data, without the bookkeeping columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from msgspec import structs
from psycopg import sql

from engine.errors import LoadError
from engine.partitioned.storage import Storage
from engine.postgres.catalog import find_table, split_name
from engine.postgres.session import Session, compose, each

_VIEWS_ON = """
    select distinct ev_class from pg_depend join pg_rewrite r on r.oid = objid and classid = 'pg_rewrite'::regclass
    where refclassid = 'pg_class'::regclass and refobjid = to_regclass(%(table)s)
"""
_USERS = """
    select distinct coalesce(ev_class::regclass::text, pg_describe_object(classid, objid, 0))
    from pg_depend left join pg_rewrite r on r.oid = objid and classid = 'pg_rewrite'::regclass
    where deptype = 'n' and ev_class is distinct from %(view)s::regclass and (refclassid, refobjid) in (
        ('pg_class'::regclass, %(view)s::regclass),
        ('pg_type'::regclass, (select reltype from pg_class where oid = %(view)s::regclass))
    ) order by 1
"""
_GRANTS = """
    select privilege_type, attname, rolname, is_grantable from (
        select null as attname, relacl as acl from pg_class where oid = %(view)s::regclass
        union all select attname, attacl from pg_attribute where attrelid = %(view)s::regclass
    ) lists cross join aclexplode(acl) left join pg_roles on pg_roles.oid = grantee
"""


def query(storage: Storage) -> sql.Composed:
    structure, names = storage.record.structure, storage.record.column_order
    if structure.kind == "datastore":
        return compose("select {} from {}", each("{}", names), storage.data)
    shown = [compose("sum({0}) as {0}" if name in structure.amounts else "{}", sql.Identifier(name)) for name in names]
    cell = each("{}", (name for name in names if name not in structure.amounts))
    return compose("select {} from {} group by {}", sql.SQL(", ").join(shown), storage.data, cell)


def creation(storage: Storage) -> sql.Composed:
    return compose("create view {} as\n    {}", storage.view, query(storage))


def create(session: Session, storage: Storage) -> None:
    session.execute(creation(storage))


def extend(session: Session, storage: Storage) -> None:
    """With columns added at the end. What is built on the view stays."""
    session.execute(compose("create or replace view {} as {}", storage.view, query(storage)))


def exists(session: Session, storage: Storage) -> bool:
    """A relation of that name which does not read the object's data is someone else's."""
    names = {"table": storage.data.as_string(session), "view": storage.view.as_string(session)}
    return bool(session.value(f"select to_regclass(%(view)s) in ({_VIEWS_ON})", names))


def free_place(session: Session, table: str) -> tuple[str, str]:
    if find_table(session, table):
        raise LoadError(
            f'"{table}" already exists in "{session.name}" and does not belong to this object, so it is left alone. '
            "Give the object another table name."
        )
    schema, name = split_name(table)
    if not (schema := schema or session.value("select current_schema()")):
        raise LoadError(f'"{session.name}" has no default schema. Write the table name as schema.{name}.')
    if not session.value("select has_schema_privilege(oid, 'create') from pg_namespace where nspname = %s", [schema]):
        raise LoadError(f'"{session.name}" has no schema "{schema}" in which its role may create a view.')
    return schema, name


def place_for(session: Session, storage: Storage, table: str) -> tuple[str, str]:
    found = find_table(session, table)
    is_own = table == storage.record.table or (found and found.identifier == storage.view)
    return storage.record.view if is_own and exists(session, storage) else free_place(session, table)


def placed(session: Session, storage: Storage, table: str) -> Storage:
    """Renames the view, or makes it again if someone has dropped it."""
    schema, name = place_for(session, storage, table)
    moved = replace(storage, record=structs.replace(storage.record, table=table, view=(schema, name)))
    if not exists(session, storage):
        create(session, moved)
    elif moved.view != storage.view:
        # By way of a name of its own, which is free in both schemas.
        passing = storage.name_of("view")
        session.execute(compose("alter view {} rename to {}", storage.view, sql.Identifier(passing)))
        before = sql.Identifier(storage.record.view[0], passing)
        session.execute(compose("alter view {} set schema {}", before, sql.Identifier(schema)))
        session.execute(compose("alter view {} rename to {}", sql.Identifier(schema, passing), sql.Identifier(name)))
    return moved


def drop(session: Session, storage: Storage, refusal: str) -> None:
    if exists(session, storage):
        refuse_if_used(session, storage, refusal)
        session.execute(compose("drop view {}", storage.view))


def refuse_if_used(session: Session, storage: Storage, refusal: str) -> None:
    if users := [name for (name,) in session.execute(_USERS, {"view": storage.view.as_string(session)})]:
        raise LoadError(f'{refusal} while these are built on "{storage.record.table}": {", ".join(users)}.')


@contextmanager
def made_anew(session: Session, before: Storage, after: Storage, refusal: str) -> Iterator[None]:
    """The view is gone within the block, and comes back with its grants."""
    grants = session.execute(_GRANTS, {"view": before.view.as_string(session)}).fetchall()
    drop(session, before, refusal)
    yield
    create(session, after)
    # Default privileges may have given the new view what was taken from the old one.
    for role in {role for _, _, role, _ in session.execute(_GRANTS, {"view": after.view.as_string(session)})}:
        if grants or role != session.info.user:
            session.execute(compose("revoke all on {} from {}", after.view, _role(role)))
    for privilege, column, role, is_grantable in grants:
        if column is None or column in after.record.column_order:
            columns = each("({})", [column] if column else [])
            option = sql.SQL("with grant option" if is_grantable else "")
            session.execute(
                compose("grant {} {} on {} to {} {}", sql.SQL(privilege), columns, after.view, _role(role), option)
            )


def _role(name: str | None) -> sql.Composable:
    return sql.Identifier(name) if name else sql.SQL("public")
