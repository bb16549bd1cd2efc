"""Adds, splits, merges and removes partitions. Only the rows whose partition changes are written."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from msgspec import structs
from psycopg import sql

from engine.partitioned.plan import ObjectPlan
from engine.partitioned.storage import Storage, StoredPartition
from engine.postgres.predicates import where
from engine.postgres.session import Session, compose
from engine.slices import Slice


def repartition(session: Session, before: Storage, plan: ObjectPlan, has_new_columns: bool) -> Storage:
    """Under other types the same criteria mean something else, so then every partition is gone through."""
    after = numbered(before, plan)
    is_redone = has_new_columns or not before.partitions
    if statements := steps(
        dict.fromkeys(each.number for each in before.partitions) if is_redone else before.checks, after
    ):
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


def steps(old: Mapping[int, Slice | None], after: Storage) -> list[sql.Composed]:
    """`old` has the constraint of each partition that exists, or None if it cannot be relied on."""
    new, table = after.checks, after.partition_table
    # Rows can leave or enter only where the criteria differ.
    left = [number for number in old if number not in new or old[number] != new[number]]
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
