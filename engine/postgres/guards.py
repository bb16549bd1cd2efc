"""What stands between a load and its target: checks, locks, and the rows of other integrations."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from psycopg import sql

from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.postgres.catalog import Table
from engine.postgres.fence import Fence
from engine.postgres.folding import Rows
from engine.postgres.modes import touched
from engine.postgres.regions import NO_ROW, among_combinations, among_members
from engine.postgres.session import compose
from engine.pov import Lock
from engine.regions import derived_columns


@dataclass(frozen=True)
class Guard:
    """Both conditions are on the target's row `t`, and hold until the transaction ends."""

    region: sql.Composable  # the rows that Replace clears
    touched: sql.Composable  # every row that the mode may change or remove

    def noted(self, outcome: Outcome) -> Outcome:
        """The outcome with what the checks found."""
        return outcome


@contextmanager
def guarded(fence: Fence, plan: LoadPlan, rows: Rows, target: Table | None) -> Iterator[Guard]:
    """Goes around applying the mode, once in a transaction that has locked the target. `rows` may repeat keys."""
    region: sql.Composable = NO_ROW
    if target and plan.mode == "replace":
        region = among_members(plan.target.region)
        if derived := derived_columns(plan.target.region):
            region = compose("{} and {}", region, among_combinations(fence.session, derived, rows.table))
    yield Guard(region, touched(plan, rows, region))


def needs_staging(fence: Fence, plan: LoadPlan, target: Table) -> bool:
    """Whether the guard must see the rows before they are written. If not, it reads only their count."""
    return bool(plan.target.marks)


def refuse_locked(fence: Fence, locks: Sequence[Lock], target: Table, changed_rows: sql.Identifier) -> None:
    """For undo and clears. `changed_rows` has the target's columns, and every row that would come, change or go."""
    raise NotImplementedError


def forget(fence: Fence, load_key: UUID) -> None:
    """Takes back what a Standard load recorded, when it is undone."""
    raise NotImplementedError
