"""What one file has put into each of its tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import uuid4

from psycopg import sql

from engine.plan import LoadPlan
from engine.pool.browsing import LedgerFile
from engine.pool.ledger import Ledger
from engine.pool.plans import has_file_id, rows_of, tables_of
from engine.pool.shares import Shares
from engine.pool.withdrawing import held_file
from engine.postgres.fence import Claim, Fence
from engine.postgres.publishing import find_target
from engine.postgres.session import Session, compose, each
from engine.sample import Sample

SHOWN_ROWS = 20


@dataclass(frozen=True)
class TableRows:
    table: str
    count: int
    totals: dict[str, str]
    sample: Sample
    has_shares: bool  # these are not quite the table's rows, but the file's part in them


@dataclass(frozen=True)
class SentRows:
    """Of a file in Standard mode."""

    periods: list[str]
    ids: list[int]
    tables: list[TableRows]
    can_withdraw: bool  # unless its rows have been changed, which takes a scan to tell


def sent_rows(session: Session, plan: LoadPlan, file: LedgerFile) -> SentRows:
    """Changes nothing."""
    fence, target = Fence(session, Claim(uuid4(), 0)), find_target(session, plan)
    with session.transaction(force_rollback=True):
        held = held_file(fence, plan, file.path, file.id)
        sent, ids = held.as_sent(fence, target)
        is_known = not (target and sent.shares.seals.given_up(ids))
        return SentRows(list(held.holdings), ids, list(file_rows(sent.ledger, plan, ids)), is_known)


def file_rows(ledger: Ledger, plan: LoadPlan, ids: Sequence[int]) -> Iterator[TableRows]:
    session = ledger.session
    for at, table in enumerate(tables_of(plan)):
        if not (target := find_target(session, table)):
            continue
        shares, columns = Shares(ledger, at, table, target), target.columns
        has_shares = shares.are_held_by(ids, "hidden is null")
        parts = [compose("({})", shares.as_rows(ids))] if has_shares else []
        if has_file_id(target):
            is_shared = shares.rows_with(ids) if has_shares else sql.Literal(False)
            query = "select * from {} t where {} and ({}) is not true"
            parts.append(compose(query, target.identifier, rows_of(ids), is_shared))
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
