"""Publishes a load's children as they finish, and then completes it so that it ends as an unsplit load would.

Every row stays in staging until the end, with its member, because only the whole load knows what has vanished.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs
from psycopg import sql

from engine.errors import StartOverError
from engine.layout import BATCH, LINE, MEMBER, Field
from engine.outcome import Outcome
from engine.parts import prove
from engine.plan import LoadPlan, Part
from engine.postgres.catalog import Table
from engine.postgres.deleting import delete
from engine.postgres.fence import Fence
from engine.postgres.folding import Rows
from engine.postgres.guards import guarded
from engine.postgres.modes import empty_source, is_empty
from engine.postgres.part_markers import PartMarkers
from engine.postgres.placed_rows import PlacedRows, forget_placed
from engine.postgres.predicates import one_of
from engine.postgres.publishing import Note, end_publishing, export, locked_target, staged_rows, verified_totals
from engine.postgres.regions import EVERY_ROW
from engine.postgres.session import compose, each, translated
from engine.postgres.staging import Staging
from engine.sources import TableSource
from engine.splitting import Child
from engine.tally import Tally, total

_PART = sql.Identifier("pg_temp", "splitdeck_part")


@dataclass(frozen=True)
class Published:
    children: Sequence[Child]
    kept: Sequence[Child]  # of them, those that an earlier attempt had published with the very same rows
    repeated: Sequence[Child]  # those that it had published with other rows
    so_far: Outcome


def publish_part(
    fence: Fence, plan: LoadPlan, fields: Sequence[Field], children: Sequence[Child], note: Note
) -> Published:
    """All of these staged children in one transaction, or none."""
    session, staging, markers = fence.session, Staging(fence), PartMarkers(fence)
    with translated(session), session.transaction():
        fence.hold_unpublished(exclusively=True)
        expected = total(child.tally for child in children)
        rows = _rows_of(staging, plan, staged_rows(staging, plan, fields, expected), children)
        target = locked_target(session, plan, fields, note)
        prove(plan, fields, target)
        verified_totals(rows, expected)
        checksums, earlier = _checksums(rows, children), markers.checksums(children)
        kept = [child for child in children if earlier.get(child.name) == checksums[child.name]]
        kept = _still_in_target(PlacedRows(fence, plan), rows, target, kept)
        if kept:
            removed = session.execute(compose("delete from {} where {}", rows.table, _of(kept))).rowcount
            rows = replace(rows, count=rows.count - removed)
        so_far = markers.so_far() or Outcome(sent=0)
        if rows.count:
            assert plan.split
            PlacedRows(fence, plan).add(rows, target)
            outcome = export(staging, structs.replace(plan, part=Part(plan.name, plan.split)), rows, target)
            so_far = _added(so_far, structs.replace(outcome, sent=rows.count))
        markers.mark(children, checksums, so_far)
    repeated = earlier.keys() - {child.name for child in kept}
    return Published(children, kept, [child for child in children if child.name in repeated], so_far)


def complete(fence: Fence, plan: LoadPlan, fields: Sequence[Field], expected: Tally, note: Note) -> Outcome:
    """Once every child is published."""
    session, staging, markers = fence.session, Staging(fence), PartMarkers(fence)
    with session.transaction():
        if outcome := fence.hold(exclusively=True):
            return outcome
        rows = staged_rows(staging, plan, fields, expected)
        target = locked_target(session, plan, fields, note)
        totals, so_far = verified_totals(rows, expected), markers.so_far()
        if not (so_far and so_far.sent):
            outcome = structs.replace(export(staging, plan, rows, target), sent=rows.count)
        elif target:
            outcome = _added(so_far, _clear_vanished(fence, plan, rows, target))
        else:
            raise StartOverError(f"The table {plan.target.table} was dropped while the load was running.")
        outcome = structs.replace(outcome, rows=expected.loaded, totals=totals)
        markers.keep_only(())
        forget_placed(fence)
        end_publishing(staging, plan, outcome)
    return outcome


def _clear_vanished(fence: Fence, plan: LoadPlan, rows: Rows, target: Table) -> Outcome:
    placed, cleared = PlacedRows(fence, plan), 0
    if plan.mode == "replace" and not (rows.count or plan.target.allow_empty or is_empty(rows.session, target)):
        raise empty_source(plan)
    taken_back = placed.take_back(rows, target) if fence.claim.epoch > 1 else 0
    with guarded(fence, plan, rows, target) as guard:
        if guard.clearing and (vanished := guard.clearing.vanished()):
            cleared = delete(rows.session, target, vanished)
    return guard.noted(Outcome(cleared=cleared, taken_back=taken_back))


def _rows_of(staging: Staging, plan: LoadPlan, staged: Rows, children: Sequence[Child]) -> Rows:
    batches = staging.batches_of(children) if isinstance(plan.source, TableSource) else None
    is_in_batch = compose("{} = any({}::integer[])", sql.Identifier(BATCH), sql.Literal(batches))
    query = "create temp table {} on commit drop as select * from {} where {} and {}"
    staged.session.execute(compose(query, _PART, staged.table, is_in_batch if batches else EVERY_ROW, _of(children)))
    return replace(staged, table=_PART)


def _of(children: Sequence[Child]) -> sql.Composable:
    return one_of(sql.Identifier(MEMBER), [member for child in children for member in child.members])


def _checksums(rows: Rows, children: Sequence[Child]) -> dict[str, str]:
    """Whatever the order of the rows, unless it decides between equal keys."""
    content = each("{0}", rows.names)
    if rows.file and rows.key and rows.others:
        content += compose(", rank() over (partition by {} order by {})", each("{0}", rows.key), sql.Identifier(LINE))
    query = """select member, sum(hashtextextended(content collate "C", 0))
               from (select {} as member, row({})::text as content from {}) r group by member"""
    found = rows.session.execute(compose(query, sql.Identifier(MEMBER), content, rows.table))
    sums = {member: int(hashes) for member, hashes in found}
    return {it.name: f"{it.tally.loaded} {sum(sums.get(one, 0) for one in it.members)}" for it in children}


def _still_in_target(placed: PlacedRows, rows: Rows, target: Table | None, children: list[Child]) -> list[Child]:
    """Someone may have emptied the table before retrying."""
    if not (target and children):
        return []
    query = "select distinct {} from {} t where not {}"
    found = rows.session.execute(compose(query, sql.Identifier(MEMBER), rows.table, placed.among(target.identifier)))
    missing = {member for (member,) in found}
    return [child for child in children if missing.isdisjoint(child.members)]


def _added(earlier: Outcome, later: Outcome) -> Outcome:
    """Only the last has findings, since it judges the whole load."""
    counts = ("sent", "inserted", "updated", "unchanged", "cleared")
    sums = {name: (getattr(earlier, name) or 0) + (getattr(later, name) or 0) for name in counts}
    return structs.replace(later, created=earlier.created or later.created, **sums)
