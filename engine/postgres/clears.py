"""Clears the region of a Clear job: alone, or first thing in the transaction that publishes a load."""

from typing import NamedTuple
from uuid import UUID

from psycopg import sql

from engine.errors import LoadError
from engine.origins import Named, Origin
from engine.plan import LoadPlan
from engine.postgres import records
from engine.postgres.catalog import Table
from engine.postgres.combinations import combinations_in
from engine.postgres.deleting import delete
from engine.postgres.fence import Fence, own_schema
from engine.postgres.holdings import IS_CERTAIN, Holdings, of_origins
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


class Cleared(NamedTuple):
    rows: int
    owners: dict[str, bool]  # the integrations that loaded them, each with whether that is certain

    @property
    def whose(self) -> str:
        """Sentences to follow another, or nothing."""
        said = ""
        for is_certain, verb in ((True, "include"), (False, "may include")):
            if names := [f'"{name}"' for name, it in sorted(self.owners.items()) if it == is_certain]:
                said += f" They {verb} rows that {' and '.join(names)} loaded."
        return said


def clear_first(fence: Fence, plan: LoadPlan, target: Table) -> Cleared:
    """Call in a transaction that has locked the target."""
    session, where = fence.session, rows_in(plan.clears_first, target)
    owners = _give_up(session, fence.schema, plan, target, fence.claim.load if plan.standard else None)
    return Cleared(delete(session, target, where), owners)


def rehearse_clear(session: Session, plan: LoadPlan, target: Table) -> Cleared:
    """Changes only the temporary copies of the records. It raises what the clear itself would."""
    owners = _give_up(session, "pg_temp", plan, target, None)
    count = compose("select count(*) from {} t where {}", target.identifier, rows_in(plan.clears_first, target))
    return Cleared(session.value(count), owners)


def preview_clear(session: Session, plan: LoadPlan, target: Table) -> tuple[Cleared, int]:
    """Also counts the rows of the table."""
    with session.transaction(force_rollback=True):
        records.copy_to_temporary(session, own_schema(session), target)
        cleared = rehearse_clear(session, plan, target)
        return cleared, session.value(compose("select count(*) from {}", target.identifier))


def refuse_empty_source(plan: LoadPlan, cleared: Cleared, rows: int) -> None:
    if cleared.rows and not (rows or plan.target.allow_empty):
        raise LoadError(
            f"The source came back empty, so nothing was cleared in {plan.target.table}. "
            "If that is expected, allow an empty source in the integration's target."
        )


def _give_up(session: Session, schema: str, plan: LoadPlan, target: Table, load: UUID | None) -> dict[str, bool]:
    """Takes the region out of the records, and returns whose rows it has."""
    where = rows_in(plan.clears_first, target)
    _refuse_locked(session, schema, plan, target, where)
    holdings, types = Holdings(session, schema, target), target.sql_types
    if not holdings.origins:
        return {}
    fit(holdings, {name: types[name] for name in holdings.columns if name in types})
    owners = _owners(holdings, plan, target, where)
    _release(holdings, target, where, load)
    return owners


def _owners(holdings: Holdings, plan: LoadPlan, target: Table, where: sql.Composable) -> dict[str, bool]:
    # A region by other columns than the records' may take only part of a combination, and so another's rows.
    is_exact = set(region_columns(plan.clears_first)) <= set(holdings.columns)
    found = holdings.run(
        """select origin, bool_or({is_certain}) from {schema}.holdings
           where {standing} and combination in {cleared} group by origin order by 2""",
        is_certain=IS_CERTAIN if is_exact else sql.SQL("false"),
        cleared=combinations_in(target.identifier, holdings.columns, where),
    )
    names = {each.origin.integration.identity: each.origin.integration.name for each in plan.neighbours}
    loaders = ((holdings.origins[id_].integration, is_certain) for id_, is_certain in found.fetchall())
    return {names.get(each.identity, each.name): is_certain for each, is_certain in loaders}


def _refuse_locked(session: Session, schema: str, plan: LoadPlan, target: Table, where: sql.Composable) -> None:
    if not plan.locks:
        return
    # What it infers about the rows serves only this judgement. A load records it for good.
    with session.transaction(force_rollback=True):
        holdings = Holdings(session, schema, target)
        origin = Origin.of(Named(plan.name, plan.identity), plan.pov, plan.standard is not None, fills_column=False)
        bring_up_to_date(holdings, plan, origin, target.sql_types, is_empty=False)
        locked = LockedRows(holdings, plan.locks, plan.calendar)
        locked.refuse_changing(target.identifier, where, "the clear")
        locked.refuse_changing_unrecorded(origin, target.identifier, where)


def _release(holdings: Holdings, target: Table, where: sql.Composable, undoable_load: UUID | None) -> None:
    """Ends the holdings that will have no row left."""
    change = "update {schema}.holdings set changes = changes || {load} where {standing}"
    holdings.run(
        (change if undoable_load else "delete from {schema}.holdings where {own}")
        + " and combination in ({cleared} except {kept})",
        load=sql.Literal(undoable_load),
        own=of_origins(holdings.origins),
        cleared=combinations_in(target.identifier, holdings.columns, where),
        kept=combinations_in(target.identifier, holdings.columns, compose("({}) is not true", where)),
    )
