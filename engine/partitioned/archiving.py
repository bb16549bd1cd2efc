"""Moves a slice of an object's rows to its archive, and back. No load may write to an archived slice."""

from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID, uuid4

from msgspec import structs
from psycopg import sql

from engine.errors import LoadError
from engine.partitioned.criteria import Criteria
from engine.partitioned.plan import ObjectPlan
from engine.partitioned.storage import HIDDEN, ArchivedSlice, Storage, locked
from engine.postgres.predicates import where
from engine.postgres.session import Session, compose, each
from engine.slices import And, Not, Or


def rows_to_archive(session: Session, storage: Storage, criteria: Criteria) -> int:
    """Refuses what `archive` would."""
    if any(archived.slice == criteria.slice for archived in storage.archived):
        raise LoadError(f"The slice where {criteria.words} is archived already.")
    rows = where(criteria.check)
    if waiting := session.value(compose("select min(_request) from {} where {}", storage.inbound, rows)):
        raise LoadError(f"Request {waiting} has rows in this slice that wait for release. Release or undo it first.")
    return int(session.value(compose("select count(*) from {} where {}", storage.data, rows)))


def archive(session: Session, plan: ObjectPlan, criteria: Criteria, by: str) -> int:
    """Returns how many rows moved."""
    with session.transaction():
        storage = locked(session, plan)
        rows_to_archive(session, storage, criteria)
        archived = ArchivedSlice(uuid4(), criteria.slice, criteria.words, datetime.now(UTC), by)
        _record(session, storage, (*storage.archived, archived))
        move = "with moved as (delete from {0} where {1} returning {2}) insert into {3} ({2}) select {2} from moved"
        return session.execute(
            compose(move, storage.data, where(criteria.check), _columns(storage), storage.archive)
        ).rowcount


def restore(session: Session, plan: ObjectPlan, id_: UUID) -> int:
    """Rows that are also in another archived slice stay. Returns how many moved."""
    with session.transaction():
        storage = locked(session, plan)
        if not (restored := next((each for each in storage.archived if each.id == id_), None)):
            raise LoadError("That slice is no longer in the archive.")
        others = tuple(each for each in storage.archived if each is not restored)
        _record(session, storage, others)
        rows = where(And((restored.slice, Not(Or(tuple(each.slice for each in others))))))
        move = """with moved as (delete from {0} where {1} returning {2})
                  insert into {3} ({2}, _partition) select {2}, {4} from moved"""
        return session.execute(
            compose(move, storage.archive, rows, _columns(storage), storage.data, storage.route)
        ).rowcount


def archived_rows(session: Session, storage: Storage) -> list[int]:
    """For each archived slice."""
    counts = [compose("count(*) filter (where {})", where(each.slice)) for each in storage.archived]
    return (
        list(session.row(compose("select {} from {}", sql.SQL(", ").join(counts), storage.archive))) if counts else []
    )


def _columns(storage: Storage) -> sql.Composable:
    return each("{}", [*storage.record.structure.columns, *HIDDEN["archive"]])


def _record(session: Session, storage: Storage, archived: tuple[ArchivedSlice, ...]) -> None:
    replace(storage, record=structs.replace(storage.record, archived=archived)).save(session)
