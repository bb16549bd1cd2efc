"""Clears the region of a Clear job: alone, or first thing in the transaction that publishes a load."""

from uuid import UUID, uuid4

from psycopg import sql

from engine.errors import LoadError
from engine.origins import Named, Origin
from engine.plan import LoadPlan
from engine.postgres import records
from engine.postgres.catalog import Table
from engine.postgres.combinations import combinations_in
from engine.postgres.deleting import delete
from engine.postgres.fence import Claim, Fence
from engine.postgres.holdings import Holdings, of_origins
from engine.postgres.locks import LockedRows
from engine.postgres.regions import among_members
from engine.postgres.session import Session, compose
from engine.postgres.upkeep import bring_up_to_date, fit
from engine.regions import Region, region_columns


def rows_in(region: Region, target: Table) -> sql.Composable:
    """A condition on the target's row `t`."""
    assert region, "a region without columns would be the whole table"
    if missing := [name for name in region_columns(region) if name not in target.columns]:
        raise LoadError(f'{target.name} has no column "{missing[0]}". It has: {", ".join(target.columns)}.')
    return among_members(region)


def clear_first(fence: Fence, plan: LoadPlan, target: Table) -> int:
    """Call in a transaction that has locked the target. Returns how many rows it removed."""
    session, where = fence.session, rows_in(plan.clears_first, target)
    _refuse_locked(session, fence.schema, plan, target, where)
    holdings = Holdings(session, fence.schema, target)
    if holdings.origins:
        _release(holdings, target, where, fence.claim.load if plan.standard else None)
    return delete(session, target, where)


def rehearse_clear(session: Session, plan: LoadPlan, target: Table) -> tuple[int, int]:
    """The rows in the region, and in the table. It raises what the clear itself would."""
    where = rows_in(plan.clears_first, target)
    with session.transaction(force_rollback=True):
        if plan.locks:
            records.copy_to_temporary(session, Fence(session, Claim(uuid4(), 0)).schema, target)
            _refuse_locked(session, "pg_temp", plan, target, where)
        query = compose("select count(*) filter (where {}), count(*) from {} t", where, target.identifier)
        inside, everything = session.row(query)
    return inside, everything


def _refuse_locked(session: Session, schema: str, plan: LoadPlan, target: Table, where: sql.Composable) -> None:
    if not plan.locks:
        return
    # What it infers about the rows serves only this judgement. A load records it for good.
    with session.transaction(force_rollback=True):
        holdings = Holdings(session, schema, target)
        origin = Origin.of(Named(plan.name, plan.identity), plan.pov, plan.standard is not None, fills_column=False)
        bring_up_to_date(holdings, plan, origin, _types(target), is_empty=False)
        locked = LockedRows(holdings, plan.locks, plan.calendar)
        locked.refuse_changing(target.identifier, where, "the clear")
        locked.refuse_changing_unrecorded(origin, target.identifier, where)


def _release(holdings: Holdings, target: Table, where: sql.Composable, undoable_load: UUID | None) -> None:
    """Ends the holdings that will have no row left."""
    types = _types(target)
    fit(holdings, {name: types[name] for name in holdings.columns if name in types})
    change = "update {schema}.holdings set changes = changes || {load} where {standing}"
    holdings.run(
        (change if undoable_load else "delete from {schema}.holdings where {own}")
        + " and combination in ({cleared} except {kept})",
        load=sql.Literal(undoable_load),
        own=of_origins(holdings.origins),
        cleared=combinations_in(target.identifier, holdings.columns, where),
        kept=combinations_in(target.identifier, holdings.columns, compose("({}) is not true", where)),
    )


def _types(target: Table) -> dict[str, str]:
    return {name: column.type.sql for name, column in target.columns.items()}
