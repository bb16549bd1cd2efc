"""Adds, splits, merges and removes partitions. Only the rows whose partition changes are written."""

from dataclasses import replace
from itertools import count

from msgspec import structs
from psycopg import sql

from engine.partitioned.plan import ObjectPlan
from engine.partitioned.storage import Storage, StoredPartition
from engine.postgres.predicates import where
from engine.postgres.session import Session, compose


def repartition(session: Session, before: Storage, plan: ObjectPlan) -> Storage:
    after = numbered(before, plan)
    if statements := steps(before, after):
        session.execute(sql.SQL(";").join([compose("lock table {}", after.data), *statements]))
    return after


def numbered(before: Storage, plan: ObjectPlan) -> Storage:
    """A partition keeps its table if it keeps its criteria, or else its name."""
    by_slice = {each.slice: each.number for each in before.partitions[:-1]}
    kept = {each.name: by_slice[each.slice] for each in plan.partitions[:-1] if each.slice in by_slice}
    kept = {each.name: each.number for each in before.partitions if each.number not in kept.values()} | kept
    fresh = count(before.record.last_number + 1)
    partitions = tuple(StoredPartition(p.name, p.slice, kept.get(p.name) or next(fresh)) for p in plan.partitions)
    return replace(before, record=structs.replace(before.record, partitions=partitions, last_number=next(fresh) - 1))


def steps(before: Storage, after: Storage) -> list[sql.Composed]:
    old, new, table = before.checks if before.partitions else {}, after.checks, after.partition_table
    # Rows can leave or enter only where the criteria differ.
    left = [number for number in old if old[number] != new.get(number)]
    entered = [number for number in new if new[number] != old.get(number)]
    moving = compose(
        "update {0} set _partition = {1} where _partition = any({2}) and _partition <> {1}",
        after.data,
        after.route,
        sql.Literal(left),
    )
    return [
        *(compose("alter table {} drop constraint if exists criteria", table(n)) for n in left if n in new),
        *(
            compose("create table {}\n    partition of {} for values in ({})", table(n), after.data, sql.Literal(n))
            for n in entered
            if n not in old
        ),
        *([moving] if left else []),
        *(compose("drop table {}", table(n)) for n in left if n not in new),
        *(compose("alter table {}\n    add constraint criteria check ({})", table(n), where(new[n])) for n in entered),
    ]
