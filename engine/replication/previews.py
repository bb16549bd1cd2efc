"""Read-only looks at a replication's source, for its editor."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from psycopg import sql

from engine.postgres.predicates import where
from engine.postgres.probing import quantiles
from engine.postgres.session import compose
from engine.postgres.source import Snapshot, snapshot
from engine.replication.log import range_of
from engine.replication.plan import ReplicationPlan
from engine.slices import Slice, columns_of
from engine.sources import TableSource

SECONDS = 20
SAMPLED_ABOVE = 2_000_000  # rows, about as many of which are then read

_ROWS = """
    select sum(greatest(reltuples, 0)) from pg_class
    where relkind = 'r' and (oid = %(table)s or oid in (select relid from pg_partition_tree(%(table)s::oid)))
"""


@dataclass(frozen=True)
class Counts:
    rows: list[int]  # of each range
    is_estimate: bool


def range_counts(plan: ReplicationPlan) -> Counts:
    """Of the initial load."""
    with _sampled(TableSource(plan.source, plan.source_table)) as (source, share):
        source.types([*columns_of(plan.initial), *filter(None, [plan.range_column])])
        query = "select ({})::int, count(*) from {} where {} group by 1"
        counted = source.session.execute(compose(query, range_of(plan), source.relation, where(plan.initial)))
        found: dict[int, int] = dict(counted.fetchall())
    return Counts([round(found.get(number, 0) / share) for number in range(1, len(plan.ranges) + 1)], share < 1)


def even_bounds(table: TableSource, column: str, count: int, within: Slice) -> list[str]:
    """Fewer than `count - 1` if the column has too few values."""
    with _sampled(table) as (source, _):
        source.types(columns_of(within))
        return quantiles(source, column, count, within)


def in_rising_order(table: TableSource, column: str, bounds: Sequence[str]) -> list[str]:
    """In a list with the column itself, the bounds take its type and its collation."""
    with snapshot(table) as source:
        source.types([column])
        listed = sql.SQL(", ").join(compose("({0}::text, {0})", sql.Literal(bound)) for bound in bounds)
        query = """select spelled from (values (null, (select {} from {} limit 0)), {}) bounds(spelled, value)
                   where spelled is not null order by value"""
        found = source.session.execute(compose(query, sql.Identifier(column), source.relation, listed))
        return [bound for (bound,) in found]


@contextmanager
def _sampled(table: TableSource) -> Iterator[tuple[Snapshot, float]]:
    """With the share of the table's rows that it holds."""
    with snapshot(table) as source:
        source.session.limit_statements(SECONDS)
        rows = source.session.value(_ROWS, {"table": source.table.oid}) or 0
        if rows <= SAMPLED_ABOVE:
            yield source, 1
        else:
            share = SAMPLED_ABOVE / rows
            sample = compose("{} tablesample system ({}) repeatable (0)", source.relation, sql.Literal(share * 100))
            yield replace(source, relation=sample), share
