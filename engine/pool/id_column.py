"""Gives an existing target the column for each row's file, unless that could harm whatever else uses the table."""

from psycopg import errors, sql

from engine.layout import FILE_ID
from engine.plan import LoadPlan
from engine.postgres.catalog import OWN_SCHEMA_PREFIX, Table, has_table
from engine.postgres.fence import own_schema
from engine.postgres.session import Session, compose

# A trigger, a function or a subscriber may copy whole rows into a table that lacks the column.
_OBSTACLE = """
    with recursive family as (
        select %(table)s::oid as oid union select inhrelid from pg_inherits join family on inhparent = oid
    )
    select case
        when not pg_has_role(relowner, 'usage') then 'the connection''s role does not own the table'
        when relispartition or reloftype <> 0 then 'the table takes its columns from another'
        when exists (select from pg_foreign_table where ftrelid in (table family))
            then 'part of the table is on another server, which would lack the column'
        when %(is_needed)s then ''
        when relhasrules or exists (select from pg_trigger where tgrelid in (table family) and not tgisinternal)
            then 'the table has triggers or rules, which a new column could break'
        when exists (select from pg_class join pg_namespace n on n.oid = relnamespace
                     join pg_publication_tables on (schemaname, tablename) = (nspname, relname)
                     where pg_class.oid in (table family))
            then 'the table is published for logical replication, which a new column could stop'
        when exists (select from pg_depend where refclassid = 'pg_type'::regclass and refobjid = reltype
                     and classid = 'pg_proc'::regclass)
            then 'a function uses the table''s row type, which a new column could break'
        else '' end
    from pg_class where oid = %(table)s"""


def lacks_file_id(plan: LoadPlan, target: Table) -> bool:
    return plan.mode != "no_export" and FILE_ID not in target.columns


def add_file_id(session: Session, plan: LoadPlan, target: Table) -> str:
    """Returns a notice. Readers queue behind a change to a table, so it gives way after a moment."""
    if reason := _obstacle(session, plan, target):
        return _refusal(target, reason)
    try:
        with session.transaction():
            session.execute("set local lock_timeout = '2s'")
            session.execute(_adding(target))
    except errors.LockNotAvailable:
        if _is_needed(plan):
            raise
        return (
            f'{target.name} was in use, so it did not get the column "{FILE_ID}", and these files cannot be withdrawn. '
            "The next run tries again."
        )
    except errors.InsufficientPrivilege:
        return _refusal(target, "the connection's role does not own all of its partitions")
    return f'Added the column "{FILE_ID}" to {target.name}, which says from which file each new row comes.'


def foreseen_file_id(session: Session, plan: LoadPlan, target: Table) -> str:
    """For a preview."""
    reason = _obstacle(session, plan, target)
    return _refusal(target, reason) if reason else f'{target.name} gets the column "{FILE_ID}".'


def _is_needed(plan: LoadPlan) -> bool:
    """A file that Quick mode has appended without its id is never read again, and can never be corrected."""
    return plan.mode == "append" and not plan.standard


def _obstacle(session: Session, plan: LoadPlan, target: Table) -> str:
    if target.schema.startswith(OWN_SCHEMA_PREFIX) or _is_replica(session, target):
        return "Splitdeck keeps the table's columns for another purpose"
    return str(session.value(_OBSTACLE, {"table": target.oid, "is_needed": _is_needed(plan)}))


def _is_replica(session: Session, target: Table) -> bool:
    query = "select true from {}.replications where record ->> 'target' = {}"
    found = compose(query, sql.Identifier(own_schema(session)), sql.Literal(str(target.oid)))
    return has_table(session, own_schema(session), "replications") and bool(session.value(found))


def _refusal(target: Table, reason: str) -> str:
    return (
        f"The rows of {target.name} do not say from which file they come, since {reason}. To correct or withdraw "
        f"later files, ask the table's owner to run: {_adding(target).as_string()}"
    )


def _adding(target: Table) -> sql.Composed:
    return compose("alter table {} add column if not exists {} bigint", target.identifier, sql.Identifier(FILE_ID))
