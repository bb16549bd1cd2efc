"""Brings an object's storage in line with its definition, in one transaction. Doing so again changes nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from msgspec import structs
from psycopg import sql
from psycopg.errors import LockNotAvailable

from engine.errors import TransientError
from engine.partitioned import reporting, tables
from engine.partitioned.plan import ObjectPlan
from engine.partitioned.repartitioning import numbered, repartition, steps
from engine.partitioned.restructuring import refuse_loss, restructure
from engine.partitioned.storage import Record, Storage, find, lock
from engine.postgres.fence import ensure_schema, own_schema
from engine.postgres.session import Session, compose
from engine.requests.store import forget_requests

# While a change waits for a long report, every later report waits behind it.
WAIT_FOR_READERS = "10s"


def ensure(session: Session, plan: ObjectPlan) -> Storage:
    """A plan that is older than the storage leaves it as it is."""
    storage = find(session, plan.id)
    if storage and is_in_line(session, storage, plan):
        return storage
    if not storage:
        _create_records(session)
    with _changing(session, plan):
        storage = find(session, plan.id)
        if storage and is_in_line(session, storage, plan):
            return storage
        has_new_columns = not storage or storage.record.structure.columns != plan.structure.columns
        storage = _changed(session, storage, plan) if storage else _created(session, plan)
        storage = repartition(session, storage, plan, has_new_columns)
        storage = replace(storage, record=structs.replace(storage.record, name=plan.name, revision=plan.revision))
        storage.save(session)
        return storage


def is_in_line(session: Session, storage: Storage, plan: ObjectPlan) -> bool:
    record = storage.record
    if record.revision > plan.revision:
        return True
    partitions = [(each.name, each.slice) for each in record.partitions]
    return (
        (record.revision, record.table, record.structure) == (plan.revision, plan.table, plan.structure)
        and partitions == [(each.name, each.slice) for each in plan.partitions]
        and reporting.exists(session, storage)
    )


def rehearse(session: Session, plan: ObjectPlan) -> str:
    """The SQL that would make this storage from nothing. Changes nothing, and refuses what `ensure` would."""
    if storage := find(session, plan.id):
        view = reporting.place_for(session, storage, plan.table)
        if storage.record.structure != plan.structure:
            refuse_loss(session, storage, plan.structure)
    else:
        view = reporting.free_place(session, plan.table)
    empty = _empty(session, plan, view)
    statements = tables.creation(empty, tables.text_collation(session))
    statements += [*steps({}, numbered(empty, plan)), reporting.creation(empty)]
    return "".join(f"{statement.as_string(session)};\n" for statement in statements)


def drop(session: Session, plan: ObjectPlan) -> None:
    """With every row. Refused while anything is built on the view."""
    with _changing(session, plan):
        if storage := find(session, plan.id):
            reporting.drop(session, storage, "It cannot be dropped")
            tables.drop(session, storage)
            forget_requests(session, plan.id)
            forget = "delete from {}.objects where id = {}"
            session.execute(compose(forget, sql.Identifier(storage.schema), sql.Literal(plan.id)))


@contextmanager
def _changing(session: Session, plan: ObjectPlan) -> Iterator[None]:
    try:
        with session.transaction():
            lock(session, plan.id)
            session.execute(compose("set local lock_timeout = {}", sql.Literal(WAIT_FOR_READERS)))
            yield
    except LockNotAvailable:
        raise TransientError(f'"{plan.name}" is in use by a report or a load, so it cannot change now.') from None


def _create_records(session: Session) -> None:
    schema = own_schema(session)
    with session.transaction():
        ensure_schema(session, schema)
        table = "create table if not exists {}.objects (id uuid primary key, record json not null)"
        session.execute(compose(table, sql.Identifier(schema)))


def _empty(session: Session, plan: ObjectPlan, view: tuple[str, str]) -> Storage:
    record = Record(plan.name, plan.revision, plan.table, view, plan.structure, tuple(plan.structure.columns))
    return Storage(plan.id, own_schema(session), record)


def _created(session: Session, plan: ObjectPlan) -> Storage:
    storage = _empty(session, plan, reporting.free_place(session, plan.table))
    tables.create(session, storage)
    reporting.create(session, storage)
    return storage


def _changed(session: Session, storage: Storage, plan: ObjectPlan) -> Storage:
    storage = reporting.placed(session, storage, plan.table)
    return storage if storage.record.structure == plan.structure else restructure(session, storage, plan)
