"""A restored table has another OID, by which Splitdeck's own records may know it."""

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from config.backups.archive import WarehouseFacts
from config.home import Addresses
from engine.kept.undoing import signatures
from engine.postgres.catalog import find_table, has_table
from engine.postgres.fence import schema_of_role
from engine.postgres.session import Session, compose, connect
from engine.sources import Database, Secret

_SCHEMA = schema_of_role("warehouse")
_IMPORTS = sql.Identifier(_SCHEMA, "imports")
_SIGNED = """
    select distinct undoable_columns, nspname || '.' || relname
    from {} join pg_class c on c.oid::text = split_part(undoable_columns, ' ', 1)
            join pg_namespace n on n.oid = relnamespace
"""


def facts_of(addresses: Addresses) -> WarehouseFacts:
    with connect(_warehouse(addresses)) as session:
        with session.transaction(force_rollback=True):
            next_oid = session.value("select lo_create(0)::bigint") + 1
        roles = [name for (name,) in session.execute("select rolname from pg_roles where rolname !~ '^pg_'")]
        signed = (
            session.execute(compose(_SIGNED, _IMPORTS)).fetchall() if has_table(session, _SCHEMA, "imports") else []
        )
        return WarehouseFacts(next_oid, roles, {it: name for it, name in signed if it in _signatures(session, name)})


def create_roles(addresses: Addresses, facts: WarehouseFacts) -> None:
    """Those that an administrator has added, so that their grants can be restored. They cannot log in."""
    with psycopg.connect(addresses.postgres_url("postgres", "postgres"), autocommit=True) as session:
        present = {name for (name,) in session.execute("select rolname from pg_roles")}
        for role in set(facts.roles) - present:
            session.execute(sql.SQL("create role {}").format(sql.Identifier(role)))


def sign_again(addresses: Addresses, facts: WarehouseFacts) -> None:
    with connect(_warehouse(addresses)) as session:
        for old, name in facts.undo_tables.items():
            update = compose("update {} set undoable_columns = %s where undoable_columns = %s", _IMPORTS)
            alike = (new for new in _signatures(session, name) if new.count(":") == old.count(":"))
            session.execute(update, [next(alike, old), old])


def _signatures(session: Session, name: str) -> list[str]:
    return signatures(table) if (table := find_table(session, name)) else []


def _warehouse(addresses: Addresses) -> Database:
    address = {key: str(it) for key, it in conninfo_to_dict(addresses.postgres_url("warehouse", "warehouse")).items()}
    password = Secret(address.pop("password"))
    return Database("warehouse", address, password)
