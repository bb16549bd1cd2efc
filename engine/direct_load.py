"""Copies a table or view straight into the target, inside the publishing transaction."""

from engine.bundles import ROWS_WORTH_A_WORKER, row_limit
from engine.errors import DataError
from engine.outcome import Outcome
from engine.postgres.catalog import Table, unique_keys
from engine.postgres.folding import Rows
from engine.postgres.guards import guarded, needs_staging
from engine.postgres.modes import clear, is_empty
from engine.postgres.new_tables import add_key, create_table
from engine.postgres.publishing import advance_sequences, locked_target
from engine.postgres.session import translated
from engine.postgres.source import cast_values
from engine.postgres.staging import Staging
from engine.survey import Survey
from engine.table_load import TableLoad
from engine.tally import total
from engine.transform import passes_through


def can_write_directly(load: TableLoad, found: Survey) -> bool:
    """Whether publishing would be nothing but a copy of the staged rows, so that staging would only cost time."""
    plan, rows = load.plan, total(child.tally for child in found.children)
    return (
        not (found.target and found.target.has_hooks)
        and not plan.clears_first
        and (plan.mode == "append" or plan.target.clear_region == "all" or bool(plan.target.key))
        # If keys repeat, all is read twice. And a few rows gain nothing in a new table, which staging becomes.
        and (rows.read >= ROWS_WORTH_A_WORKER or bool(found.target and not plan.target.key))
        and passes_through(plan, found.fields)
        and all(amount.is_finite() for amount in rows.totals.values())
        and rows.read <= (row_limit(plan) or rows.read)
        and load.source.table.kind in "rpm"  # a view may be slow enough to gain from several readers
        and not _needs_staging(load, found.target)
    )


def write_directly(load: TableLoad, found: Survey) -> Outcome | None:
    """Publishes in one scan. Returns None, having changed nothing, if a row is at fault or a key repeats."""
    session, plan = load.fence.session, load.plan
    rows = sum(child.tally.read for child in found.children)
    try:
        with translated(session), session.transaction():
            if outcome := load.fence.hold(exclusively=True):
                return outcome
            target = locked_target(session, plan, found.fields, load.monitor.waiting)
            if bool(target) != bool(found.target) or _needs_staging(load, target):  # another load got there first
                return None
            unstaged = Rows(session, Staging(load.fence).table, rows, found.fields, (), plan.target.amounts, None)
            with guarded(load.fence, plan, unstaged, target) as guard:
                cleared = clear(session, plan, target, guard.region, rows) if target and plan.mode == "replace" else 0
                table = target or create_table(session, plan.target.table, found.fields)
                load.pipe(cast_values(found.fields), found.children, table.identifier, unstaged.names)
                add_key(session, table.identifier, () if target else plan.target.key)
            advance_sequences(session, table, found.fields)
            outcome = guard.noted(Outcome(rows, inserted=rows, cleared=cleared, created=not target))
            if load.fence.claim.epoch > 1:  # an earlier plan may have staged rows
                Staging(load.fence).drop()
            load.fence.mark_published(outcome)
            return outcome
    except DataError:
        load.rows_read = 0
        return None


def _needs_staging(load: TableLoad, target: Table | None) -> bool:
    return needs_staging(load.fence, load.plan, target) or bool(load.plan.target.key and not _checks_keys(load, target))


def _checks_keys(load: TableLoad, target: Table | None) -> bool:
    """Whether the table is empty, and itself refuses a key that is missing or that repeats."""
    plan, session = load.plan, load.fence.session
    if plan.mode == "subtract" or plan.publishes_each or plan.part:
        return False
    if plan.mode == "replace" and plan.target.clear_region != "all":
        return False
    return not target or (
        not target.may_ignore_writes
        and all(target.columns[name].required for name in plan.target.key)
        and any(set(unique) <= set(plan.target.key) for unique in unique_keys(session, target))
        and target.is_readable
        and is_empty(session, target)
    )
