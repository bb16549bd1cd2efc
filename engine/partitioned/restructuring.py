"""Changes an object's columns, key or kind, where no stored value would be lost or change its meaning."""

from dataclasses import replace

from msgspec import structs
from psycopg import sql

from engine.errors import LoadError
from engine.partitioned import reporting, tables
from engine.partitioned.plan import ObjectPlan, Structure
from engine.partitioned.storage import HIDDEN, Storage
from engine.postgres.session import Session, compose
from engine.slices import columns_of

_NEEDS_NEW_VIEW = "Columns can be added, but not changed or removed,"


def restructure(session: Session, before: Storage, plan: ObjectPlan) -> Storage:
    old, new = before.record.structure, plan.structure
    session.execute(compose("lock table {}", before.view))
    is_empty = refuse_loss(session, before, new)
    order = tuple(name for name in dict.fromkeys((*before.record.column_order, *new.columns)) if name in new.columns)
    after = replace(before, record=structs.replace(before.record, structure=new, column_order=order))
    if _only_adds(old, new):
        _alter_tables(session, after, old)
        reporting.extend(session, after)
    elif is_empty:
        after = replace(after, record=structs.replace(after.record, partitions=(), column_order=tuple(new.columns)))
        with reporting.made_anew(session, before, after, _NEEDS_NEW_VIEW):
            tables.drop(session, before)
            tables.create(session, after)
    else:
        with reporting.made_anew(session, before, after, _NEEDS_NEW_VIEW):
            for partition in before.partitions if old.columns != new.columns else ():  # repartitioning adds them again
                unchecking = "alter table {} drop constraint if exists criteria"
                session.execute(compose(unchecking, before.partition_table(partition.number)))
            _alter_tables(session, after, old)
    return after


def refuse_loss(session: Session, storage: Storage, new: Structure) -> bool:
    """Changes nothing. Returns whether the object is empty, in which case it may become anything."""
    old, name = storage.record.structure, storage.record.name
    if not _only_adds(old, new) and reporting.exists(session, storage):
        reporting.refuse_if_used(session, storage, _NEEDS_NEW_VIEW)
    for archived in storage.archived:
        for column in columns_of(archived.slice):
            if column not in new.sliceable or not new.columns[column].holds(old.columns[column]):
                raise LoadError(f'"{column}" cannot change so, because the slice where {archived.words} is archived.')
    if not tables.hold_rows(session, storage, sql.SQL("true")):
        return True
    advice = "Undo its requests first, or load a new object from this one."
    if old.kind != new.kind or set(old.key) != set(new.key):
        raise LoadError(f'"{name}" holds rows, so its {"key" if old.kind == new.kind else "kind"} must stay. {advice}')
    for column, type_ in old.columns.items():
        if column not in new.columns:
            change = "be removed"
        elif not new.columns[column].holds(type_):
            change = f"change from {type_.sql} to {new.columns[column].sql}"
        elif (column in old.amounts) != (column in new.amounts):
            change = "stop being an amount" if column in old.amounts else "become an amount"
        else:
            continue
        if tables.hold_rows(session, storage, compose("{} is not null", sql.Identifier(column))):
            raise LoadError(f'The column "{column}" of "{name}" holds values, so it cannot {change}. {advice}')
    return False


def _only_adds(old: Structure, new: Structure) -> bool:
    return (old.kind, set(old.key)) == (new.kind, set(new.key)) and all(
        new.columns.get(name) == type_ and (name in old.amounts) == (name in new.amounts)
        for name, type_ in old.columns.items()
    )


def _alter_tables(session: Session, after: Storage, old: Structure) -> None:
    new, collation = after.record.structure.columns, tables.text_collation(session)
    changes = [compose("drop column {}", sql.Identifier(name)) for name in old.columns if name not in new]
    for name, type_ in new.items():
        if old.columns.get(name) != type_:
            if name not in old.columns:
                change = "add column {0} {1}"
            else:  # if the new type does not hold the old one, the column has been found empty
                change = "alter column {0} type {1}" + ("" if type_.holds(old.columns[name]) else " using null")
            changes.append(compose(change, sql.Identifier(name), tables.column_type(type_, collation)))
    for part in HIDDEN if changes else ():
        session.execute(compose("alter table {} {}", after.table(part), sql.SQL(", ").join(changes)))
