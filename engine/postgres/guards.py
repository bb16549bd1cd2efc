"""What stands between a load and its target: checks, locks, and the rows of other integrations."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from uuid import UUID

from msgspec import structs
from psycopg import sql

from engine.checks import Finding, RowCount, summed_amounts
from engine.errors import LoadError
from engine.locking import refuse_locked_pov
from engine.origins import Named, Origin
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.postgres import recording
from engine.postgres.catalog import Table, find_table
from engine.postgres.checks import finding
from engine.postgres.clearing import Clearing
from engine.postgres.combinations import Held, combinations_in
from engine.postgres.fence import Fence
from engine.postgres.folding import Rows
from engine.postgres.holdings import Holdings, of_origins
from engine.postgres.locks import LockedRows
from engine.postgres.modes import is_empty, touched
from engine.postgres.regions import EVERY_ROW, NO_ROW, among_combinations
from engine.postgres.upkeep import bring_up_to_date, fit, wanted_columns
from engine.pov import Lock


class Guard:
    """`region` and `touched` are conditions on the target's row `t`, and hold until the transaction ends."""

    def __init__(self, schema: str, plan: LoadPlan, rows: Rows, target: Table | None) -> None:
        session, pov = rows.session, plan.pov
        self._plan, self._target = plan, target
        fills_column = any(field.holds_period for field in rows.fields)
        self._origin = Origin.of(Named(plan.name, plan.identity), pov, plan.standard is not None, fills_column)
        self._was_empty = not target or (target.is_readable and is_empty(session, target))
        self._holdings = holdings = Holdings(session, schema, target)
        types = target.sql_types if target else {field.name: field.type.sql for field in rows.fields}
        bring_up_to_date(holdings, plan, self._origin, types, self._was_empty)
        self._held = held = Held.by(holdings.columns, rows, plan.checks, target)
        self._locked = LockedRows(holdings, plan.locks, [*plan.calendar, *(pov.periods if pov else ())])
        self._drop_holdings_without_rows()
        is_replace = plan.mode == "replace"
        self.clearing = Clearing(holdings, plan, self._origin, held, self._locked.spellings) if is_replace else None
        self.region = self.clearing.region if self.clearing else NO_ROW  # the rows that Replace clears
        self.touched = touched(plan, rows, target, self.region)  # every row that the mode may change or remove
        is_compared = any(isinstance(check, RowCount) for check in plan.checks)
        last_count = recording.last_row_count(session, schema, plan) if is_compared else None
        self.findings = [finding(check, held, last_count) for check in plan.checks]

    def objections(self) -> Iterator[Callable[[], None]]:
        """Each raises LoadError if it has something against the load."""
        target, locked, origin = self._target, self._locked, self._origin
        if self._plan.locks:
            yield partial(self._refuse_locked, None if self._was_empty else target, locked, origin)
        yield partial(_refuse_failed, self.findings)
        if self.clearing:
            yield self.clearing.refuse_rows_outside
            if target:
                yield partial(self.clearing.refuse_clearing_others, target)
                yield partial(self.clearing.refuse_clearing_other_points_of_view, target)

    def noted(self, outcome: Outcome) -> Outcome:
        """The outcome with what the checks found."""
        passed = tuple(each.text for each in self.findings if each.has_passed)
        warnings = tuple(each.text for each in self.findings if not each.has_passed)
        return structs.replace(outcome, passed_checks=passed, warnings=outcome.warnings + warnings)

    def recording(self) -> recording.Recording:
        return recording.Recording(self._holdings, self._plan, self._origin, self._held, self.region, self._was_empty)

    def _refuse_locked(self, target: Table | None, locked: LockedRows, origin: Origin) -> None:
        refuse_locked_pov(self._plan)
        locked.refuse_adding(origin, self._held)
        if target and self.touched is not NO_ROW:
            locked.refuse_changing(target.identifier, self.touched, "this load")
            locked.refuse_changing_unrecorded(origin, target.identifier, self.touched)

    def _drop_holdings_without_rows(self) -> None:
        """Or else the rows that this load is about to add would be taken for those that someone has deleted."""
        holdings, held, target = self._holdings, self._held, self._target
        others = [id_ for id_, each in holdings.origins.items() if each.integration != self._origin.integration]
        if not (target and held.columns and (others or self._locked)):
            return
        joined = holdings.sql(
            "{standing} and ({others} or {locked}) and combination - {unloaded}::text[] in {held}",
            others=of_origins(others),
            locked=self._locked.holdings,
            unloaded=sql.Literal([name for name in holdings.columns if name not in held.columns]),
            held=held.combinations,
        )
        if holdings.run("select from {schema}.holdings where {joined} limit 1", joined=joined).fetchall():
            alike = among_combinations(held.session, held.columns, held.table)
            holdings.run(
                """delete from {schema}.holdings h
                   where {joined} and not exists (select from {rows} r where r.combination = h.combination)""",
                joined=joined,
                rows=combinations_in(target.identifier, holdings.columns, alike),
            )


@contextmanager
def guarded(fence: Fence, plan: LoadPlan, rows: Rows, target: Table | None) -> Iterator[Guard]:
    """Goes around applying the mode, once in a transaction that has locked the target. `rows` may repeat keys."""
    guard = Guard(fence.schema, plan, rows, target)
    for objection in guard.objections():
        objection()
    record = guard.recording()
    record.begin()
    yield guard
    written = target or find_table(fence.session, plan.target.table)
    assert written
    record.finish(fence.claim.load, written)
    if not plan.part:
        recording.save_row_count(fence.session, fence.schema, plan, fence.claim.load, rows.count)


def needs_staging(fence: Fence, plan: LoadPlan, target: Table | None) -> bool:
    """Whether the guard must see the rows before they are written. If not, it reads only their count."""
    if summed_amounts(plan.checks) or any(not target or name in target.columns for name in wanted_columns(plan)):
        return True
    return bool(Holdings(fence.session, fence.schema, target).columns)


def refuse_locked(fence: Fence, locks: Sequence[Lock], target: Table, changed_rows: sql.Composable) -> None:
    """For undo and clears, before they change anything. `changed_rows` is a table or a subquery."""
    if not locks:
        return
    holdings, types = Holdings(fence.session, fence.schema, target), target.sql_types
    fit(holdings, {name: types[name] for name in holdings.columns if name in types})
    LockedRows(holdings, locks).refuse_changing(changed_rows, EVERY_ROW, "this")


def forget(fence: Fence, load_key: UUID) -> None:
    """Takes back what a Standard load recorded, when it is undone."""
    recording.take_back(fence.session, fence.schema, load_key)


def _refuse_failed(findings: Sequence[Finding]) -> None:
    if failed := [each.text for each in findings if not (each.has_passed or each.check.only_warns)]:
        raise LoadError(f"A check stops the load. {' '.join(failed)}")
