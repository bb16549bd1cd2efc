"""Read-only looks at the rows of an object."""

from dataclasses import dataclass
from decimal import Decimal

from psycopg import sql

from engine.partitioned.storage import HIDDEN, Storage
from engine.postgres.predicates import where
from engine.postgres.session import Session, compose, each
from engine.sample import Sample
from engine.slices import Slice


@dataclass(frozen=True)
class Contents:
    session: Session
    storage: Storage
    part: str  # data, archive or log
    filter: Slice

    def count_and_totals(self) -> tuple[int, dict[str, Decimal]]:
        amounts = self.storage.record.structure.amounts
        sums = each(", coalesce(sum({}), 0)::numeric", amounts, "")
        count, *totals = self.session.row(compose("select count(*) {} {}", sums, self._from()))
        return count, dict(zip(amounts, totals, strict=True))

    def rows(self, offset: int, limit: int, order: list[str]) -> Sample:
        """The newest request's first. The stored record does not keep the `order` of the columns."""
        stored = self.storage.record.structure.columns
        types = {name: stored[name].nearest_declared for name in [*order, *stored] if name in stored}
        hidden = {"_request": "Request"} | ({"_image": "Image"} if self.part == "log" else {})
        query = compose(
            "select {} from (select * {} order by _request desc, tableoid, ctid offset {} limit {}) page",
            each("{}::text", [*hidden, *types]),
            self._from(),
            sql.Literal(offset),
            sql.Literal(limit),
        )
        rows = self.session.execute(query).fetchall()
        return Sample([*hidden.values(), *types], [*("" for _ in hidden), *types.values()], rows)

    def _from(self) -> sql.Composable:
        return compose("from {} where {}", self.storage.table(self.part), where(self.filter))


def totals_by_partition(session: Session, storage: Storage) -> dict[str, list[int | Decimal]]:
    """Its rows, and then the total of each amount."""
    amounts = storage.record.structure.amounts
    sums = each(", coalesce(sum({}), 0)", amounts, "")
    query = compose("select _partition, count(*) {} from {} group by 1", sums, storage.data)
    found = {number: figures for number, *figures in session.execute(query)}
    return {each.name: found.get(each.number, [0] * (1 + len(amounts))) for each in storage.partitions}


def holds_more_than(session: Session, storage: Storage, rows: int) -> bool:
    """In all of its tables."""
    every = sql.SQL(" union all ").join(compose("select from {}", storage.table(part)) for part in HIDDEN)
    return bool(session.value(compose("select exists ({} offset {})", every, sql.Literal(rows))))
