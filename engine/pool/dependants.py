"""Replace clears related tables before the tables that their rows may refer to, and fills them afterwards."""

from collections.abc import Sequence

from engine.pool.staged_table import StagedTable
from engine.postgres.fence import Fence
from engine.postgres.guards import Guard
from engine.postgres.modes import clear
from engine.regions import region_columns
from engine.rows.reader import quoted


def clear_related(fence: Fence, related: Sequence[StagedTable]) -> int:
    """Returns how many rows went. Whatever guards a Replace guards this too."""
    cleared = 0
    for table in reversed(related):
        if table.target and table.plan.mode == "replace":
            rows = table.rows()
            guard = Guard(fence.schema, table.plan, rows, table.target)
            for objection in guard.objections():
                objection()
            cleared += clear(fence.session, table.plan, table.target, guard.region, rows.count)
            fence.session.execute("discard temp")  # publishing the table needs the same names
    return cleared


def what_is_cleared(related: Sequence[StagedTable]) -> list[str]:
    """For a preview."""
    notices = []
    for table in related:
        if table.target and table.plan.mode == "replace":
            columns = " and ".join(map(quoted, region_columns(table.plan.target.region)))
            rows = f"the rows that have the loaded values of {columns}" if columns else "every row"
            notices.append(f"In {table.target.name}, Replace first clears {rows}.")
    return notices
