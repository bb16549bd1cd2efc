"""What one file has put into each of its tables."""

from collections.abc import Iterator
from dataclasses import dataclass

from psycopg import sql

from engine.plan import LoadPlan
from engine.pool.ledger import Ledger
from engine.pool.plans import has_file_id, tables_of
from engine.pool.shares import Shares
from engine.pool.targets import rows_of
from engine.postgres.publishing import find_target
from engine.postgres.session import compose, each
from engine.sample import Sample

SHOWN_ROWS = 20


@dataclass(frozen=True)
class TableRows:
    table: str
    count: int
    totals: dict[str, str]
    sample: Sample
    has_shares: bool  # these are not quite the table's rows, but the file's part in them


def file_rows(ledger: Ledger, plan: LoadPlan, id_: int) -> Iterator[TableRows]:
    session = ledger.session
    for at, table in enumerate(tables_of(plan)):
        if not (target := find_target(session, table)):
            continue
        shares, columns = Shares(ledger, at, table, target), target.columns
        has_shares = shares.are_held_by([id_])
        parts = [compose("({})", shares.as_rows(id_))] if has_shares else []
        if has_file_id(target):
            is_shared = shares.rows_with([id_]) if has_shares else sql.Literal(False)
            query = "select * from {} t where {} and ({}) is not true"
            parts.append(compose(query, target.identifier, rows_of([id_]), is_shared))
        if not parts:
            continue
        rows = compose("from ({}) t", sql.SQL(" union all ").join(parts))
        summed = [name for name, it in columns.items() if name in table.target.amounts and it.type.is_exact_number]
        sums = each(", coalesce(sum({0}), 0)::numeric", summed, "")
        count, *totals = session.row(compose("select count(*) {} {}", sums, rows))
        shown = session.execute(
            compose("select {} {} limit {}", each("{0}::text", columns), rows, sql.Literal(SHOWN_ROWS))
        )
        sample = Sample(list(columns), [column.type.sql for column in columns.values()], shown.fetchall())
        in_words = {name: f"{total:,f}" for name, total in zip(summed, totals, strict=True)}
        yield TableRows(table.target.table, count, in_words, sample, has_shares)
