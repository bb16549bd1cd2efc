"""Answers a split method's questions about a table, under the load's snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass

from psycopg import sql

from engine.plan import LoadPlan, Split
from engine.postgres.catalog import unique_keys
from engine.postgres.session import Session, compose
from engine.postgres.source import Snapshot
from engine.slices import And, Slice
from engine.split_methods.method import Member
from engine.splitting import TooManyMembersError

_FINENESS = ("timestamptz", "timestamp", "integer", "decimal", "date", "text")


def are_rising(session: Session, sample: sql.Composed, bounds: Sequence[str]) -> bool:
    """`sample` selects the column. In a list with it, the bounds take its type and its collation."""
    listed = sql.SQL(", ").join(compose("({}, {})", *map(sql.Literal, pair)) for pair in enumerate(bounds))
    query = """select bool_and(is_above) from (select value > lag(value) over (order by place) as is_above
               from (values (-1, ({} limit 0)), {}) bounds(place, value)) compared"""
    return session.value(compose(query, sample, listed)) is not False


def quantiles(source: Snapshot, column: str, count: int, within: Slice) -> list[str]:
    source.types([column])
    fractions = sql.Literal([number / count for number in range(1, count + 1)])
    values = compose("percentile_disc({}::float8[]) within group (order by {})", fractions, sql.Identifier(column))
    found = source.select(values, within, None, ())
    # The last is the highest value, above which there is nothing to cut off.
    query = "select value::text from (select distinct value from unnest(({})) value) bounds order by bounds.value"
    return [bound for (bound,) in source.session.execute(compose(query, found))][:-1]


@dataclass(frozen=True)
class TableProbe:
    plan: LoadPlan
    source: Snapshot

    def quantiles(self, column: str, count: int, within: Slice) -> list[str]:
        return quantiles(self.source, column, count, And((self.plan.filter, within)))

    def are_rising(self, column: str, bounds: Sequence[str]) -> bool:
        return are_rising(self.source.session, self.source.select(sql.Identifier(column), And(), None, ()), bounds)

    def rows(self, split: Split) -> dict[Member, int] | None:
        try:
            tallies = self.source.census(self.plan.filter, split, {}, None).tallies
        except TooManyMembersError:
            return None
        return {member: tally.read for member, tally in tallies.items()}

    def fine_columns(self) -> list[str]:
        table = self.source.table
        kinds = {name: column.type.kind for name, column in table.columns.items()}
        unique = [key[-1] for key in unique_keys(self.source.session, table)] if table.kind in "rpm" else []
        sources = {column.name: column.source for column in self.plan.columns}
        keyed = [sources.get(name, name) for name in reversed(self.plan.target.key)]
        sortable = [name for kind in _FINENESS for name in kinds if kinds[name] == kind]
        return list(dict.fromkeys([*unique, *(name for name in keyed if name in sortable), *sortable]))
