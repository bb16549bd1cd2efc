"""What a load's parts have added to the target, so that a later plan can take back what the source no longer has.

Without this, a row that moves to another child between two attempts would be in the target twice.
"""

from psycopg import sql

from engine.plan import LoadPlan
from engine.postgres.catalog import Table, has_table
from engine.postgres.deleting import delete
from engine.postgres.fence import Fence
from engine.postgres.folding import Rows
from engine.postgres.guards import refuse_locked
from engine.postgres.regions import among_combinations, among_keys
from engine.postgres.session import compose, each
from engine.regions import region_columns


class PlacedRows:
    """Rows are known by their key under Merge, and by their combination under Replace, which leaves only its own."""

    def __init__(self, fence: Fence, plan: LoadPlan) -> None:
        self._fence, self._plan, self._session = fence, plan, fence.session
        self._table = sql.Identifier(fence.schema, _name(fence))
        self._columns = plan.target.key if plan.mode == "merge" else region_columns(plan.target.region)

    def among(self, rows: sql.Composable) -> sql.Composable:
        """Whether the row `t` is known like one of these."""
        if self._plan.mode == "merge":
            return among_keys(self._columns, rows)
        return among_combinations(self._session, self._columns, rows)

    def add(self, rows: Rows, target: Table | None) -> None:
        """Before the rows are written. Merge never removes a row that was there before the load."""
        added = compose("select distinct {} from {} t", each("{0}", self._columns), rows.table)
        if target and self._plan.mode == "merge":
            added += compose(" where not {}", self.among(target.identifier))
        query = "create table if not exists {0} as {1} with no data; insert into {0} {1}"
        self._session.execute(compose(query, self._table, added))

    def take_back(self, staged: Rows, target: Table) -> int:
        """Removes those that are not among the whole load's rows."""
        if not has_table(self._session, self._fence.schema, _name(self._fence)):
            return 0
        gone = compose("{} and not {}", self.among(self._table), self.among(staged.table))
        removed = compose("(select * from {} t where {})", target.identifier, gone)
        refuse_locked(self._fence, self._plan.locks, target, removed)
        return delete(self._session, target, gone)


def forget_placed(fence: Fence) -> None:
    fence.session.execute(compose("drop table if exists {}", sql.Identifier(fence.schema, _name(fence))))


def _name(fence: Fence) -> str:
    return f"placed_{fence.claim.load.hex}"
