"""The part of a forecast that is particular to Standard mode: the kept rows that a load would send."""

from collections.abc import Iterator, Sequence

from psycopg import sql

from engine.kept import versions
from engine.kept.exporting import ADDING_MODES, due_parts, is_due, kept_value
from engine.kept.imports import described
from engine.kept.loading import HeldRows
from engine.kept.versions import PooledImport
from engine.layout import Field
from engine.plan import LoadPlan
from engine.postgres.fence import Fence
from engine.postgres.rehearsal import Rehearsal
from engine.rows.convert import Package
from engine.tally import Tally


def rehearse_held(rehearsal: Rehearsal, fence: Fence, plan: LoadPlan, held: HeldRows) -> tuple[Tally, int]:
    """For Map and Validate, and No Import. Returns the rows that would be read, and how many would be sent."""
    tally, sent = Tally(), 0

    def due_packages() -> Iterator[Package]:
        nonlocal tally, sent
        for package, _, was_sent in held.remapped("none"):
            tally += package.tallies[None]
            if not (was_sent and plan.mode in ADDING_MODES):
                sent += package.rows.height
                yield package

    rehearsal.take(held.fields, due_packages() if held.is_remapped else (), has_every_row=True)
    return (tally, sent) if held.is_remapped else (held.counted(), add_held(rehearsal, fence, plan))


def add_held(rehearsal: Rehearsal, fence: Fence, plan: LoadPlan, pooled: PooledImport | None = None) -> int:
    """Adds the kept rows that would be sent as they are, and returns their number."""
    parts = due_parts(plan, versions.held_parts(fence, plan))
    parts = pooled.rest_of(parts) if pooled else parts
    versions.refuse_expired(fence, plan, parts)

    def queries(fields: Sequence[Field]) -> Iterator[sql.Composed]:
        for load, description in described(fence.session, fence.schema, {part.load for part in parts}).items():
            yield fence.sql(
                "select {values} from {schema}.kept_rows k where {due} and status = 'valid'",
                values=sql.SQL(", ").join(kept_value(plan, description, field) for field in fields),
                due=is_due(plan, [part for part in parts if part.load == load]),
            )

    return rehearsal.add(queries) if parts else 0
