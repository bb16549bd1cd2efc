"""Locks a pool's tables, and takes the rows of some files out of them for a correction or a withdrawal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs
from psycopg import sql

from engine.errors import LoadError
from engine.layout import FILE_ID, Field
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.pool import journal
from engine.pool.ledger import Ledger, is_of
from engine.pool.plans import has_file_id, rows_of, tables_of
from engine.pool.shares import Shares
from engine.postgres.catalog import Table, split_name
from engine.postgres.deleting import delete, sparing_dependants
from engine.postgres.fence import Fence
from engine.postgres.folding import Rows
from engine.postgres.guards import refuse_locked
from engine.postgres.publishing import Note, locked_target
from engine.postgres.regions import NO_ROW, among_keys
from engine.postgres.session import Session, compose, each
from engine.tally import counted

_CORRECTED = sql.Identifier("pg_temp", "splitdeck_corrected")


class Replaced(NamedTuple):
    """The earlier files whose rows make way for corrections."""

    ledger: Ledger  # that has their shares
    ids: list[int]  # as the target has them


def locked_targets(
    session: Session, tables: Sequence[tuple[LoadPlan, Sequence[Field]]], note: Note
) -> list[Table | None]:
    """Every load locks them in the order of their names, so that no two wait for each other."""
    order = sorted(range(len(tables)), key=lambda at: split_name(tables[at][0].target.table)[1])
    found = {at: locked_target(session, *tables[at], note) for at in order}
    return [found[at] for at in range(len(tables))]


def lock_tables(session: Session, plan: LoadPlan, note: Note) -> list[Table | None]:
    """For a change that stages no rows."""
    return locked_targets(session, [(table, ()) for table in tables_of(plan)], note)


def shares_in(ledger: Ledger, plan: LoadPlan, targets: Sequence[Table | None]) -> list[Shares]:
    return [Shares(ledger, at, table, targets[at]) for at, table in enumerate(tables_of(plan))]


def rows_with(target: Table, shares: Shares, ids: Sequence[int]) -> sql.Composable:
    """A condition on the row `t`: it holds something of these files."""
    by_id = rows_of(ids) if ids and has_file_id(target) else NO_ROW
    return compose("({} or {})", by_id, shares.rows_with(ids)) if shares.are_held_by(ids) else by_id


def remove_rows(
    fence: Fence, plan: LoadPlan, ledger: Ledger, targets: Sequence[Table | None], ids: Sequence[int]
) -> Outcome:
    """The tables go in the order opposite to publishing, as their foreign keys would have it."""
    session, tables = fence.session, list(zip(targets, shares_in(ledger, plan, targets), strict=True))
    has_shares = any(shares.are_held_by(ids) for _, shares in tables)
    removed = restated = 0
    for target, shares in reversed(tables):
        if not target:
            continue
        if not (has_file_id(target) or has_shares):
            raise LoadError(f'{target.name} no longer has the column "{FILE_ID}", so a file\'s rows cannot be found.')
        _refuse_locked(fence, plan, target, rows_with(target, shares, ids))
        with sparing_dependants(session, target, "Taking out a file's rows"):
            if picked := shares.pick_restated(ids):
                left, gone = shares.take_out(ids, picked)
                restated, removed = restated + left, removed + gone
            shares.delete(is_of(ids))
            if has_file_id(target):
                removed += delete(session, target, rows_of(ids))
        shares.seals.clear(is_of(ids))
    journal.spoil(ledger, ids)
    note = f"Took earlier amounts out of {counted(restated)}, or put back what they had overwritten."
    return Outcome(cleared=removed, notes=(note,) if restated else ())


def _refuse_locked(fence: Fence, plan: LoadPlan, target: Table, changed: sql.Composable) -> None:
    refuse_locked(fence, plan.locks, target, compose("(select * from {} t where {})", target.identifier, changed))


class Correction:
    """In Standard mode the earlier rows go within the export, so that its undo brings them back."""

    def __init__(self, fence: Fence, plan: LoadPlan, target: Table | None, replaced: Replaced | None) -> None:
        self._fence, self._plan, self._target, self._replaced = fence, plan, target, replaced
        self.outcome = Outcome()

    def ahead_of(self, rows: Rows) -> Rows:
        """The rows to export."""
        fence, plan, target, replaced = self._fence, self._plan, self._target, self._replaced
        if not (replaced and target):
            return rows
        scope = self._scope(target, replaced)
        _refuse_locked(fence, plan, target, scope)  # not later, when the export is at work on the same records

        @contextmanager
        def around_writing() -> Iterator[None]:
            self.outcome = remove_rows(fence, structs.replace(plan, locks=()), replaced.ledger, [target], replaced.ids)
            with rows.around_writing():
                yield

        return replace(rows, around_writing=around_writing, corrected=scope)

    def _scope(self, target: Table, replaced: Replaced) -> sql.Composed:
        """A condition on the row `t` that holds before the correction and after it."""
        if not (key := self._plan.target.key):
            return rows_of(replaced.ids)
        theirs = rows_with(target, Shares(replaced.ledger, 0, self._plan, target), replaced.ids)
        query = "create temp table {0} on commit drop as select {1} from {2} t where {3}; analyze {0}"
        self._fence.session.execute(compose(query, _CORRECTED, each("t.{0}", key), target.identifier, theirs))
        return among_keys(key, _CORRECTED)
