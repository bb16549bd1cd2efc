"""The part of publishing that is particular to Standard mode: the import mode, and the choice of rows to send."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs
from psycopg import sql

from engine.errors import LoadError, StartOverError
from engine.kept import versions
from engine.kept.imports import Import, described
from engine.kept.versions import Part, PooledImport, among, point_of_view
from engine.layout import LINE, LINES_PER_FILE, Field
from engine.locking import refuse_locked_pov
from engine.plan import LoadPlan
from engine.pool.plans import FILE_ID_FIELD
from engine.pool.sent_files import KEPT_FILE_ID, sent_files
from engine.postgres.fence import Fence
from engine.postgres.folding import Rows
from engine.postgres.session import compose, each
from engine.standard import ImportMode

ADDING_MODES = ("accumulate", "subtract", "append")  # sending a row twice would count it twice


def import_mode(plan: LoadPlan) -> ImportMode | None:
    return plan.standard.import_mode if plan.standard else None


def due_parts(plan: LoadPlan, parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if not (part.is_sent and plan.mode in ADDING_MODES)]


def is_due(plan: LoadPlan, parts: Sequence[Part]) -> sql.Composable:
    """Whether the export mode sends the kept row `k`."""
    if plan.mode not in ADDING_MODES:
        return among(parts)
    return compose("{} and not k.was_sent", among(due_parts(plan, parts)))


def rows_to_export(
    fence: Fence, plan: LoadPlan, staged: Rows, seen: Sequence[Part] | None, pooled: PooledImport | None = None
) -> Rows:
    """Applies the import mode, and leaves in staging the rows that the export mode sends.

    `seen` are the parts that the load read, if it read the kept rows rather than the source.
    """
    refuse_locked_pov(plan)
    mode, key = import_mode(plan), fence.claim.load
    before = versions.held(fence.session, fence.schema, plan)
    earlier = [part for parts in before.values() for part in parts]
    if seen is not None and list(seen) != earlier:
        raise StartOverError("Another load changed the kept rows while this one was reading them.")
    is_mixed = bool(plan.pool and plan.pool.listed)
    if mode == "map_and_validate":
        is_mixed = len({part.load for part in earlier}) > 1 or any(part.is_mixed for part in earlier)
    after = {it: _after(mode, parts, Part(key, it, is_mixed=is_mixed), pooled) for it, parts in before.items()}
    parts = [part for listed in after.values() for part in listed]
    is_exported = plan.mode != "no_export"
    versions.record(
        fence,
        plan,
        {
            period: [structs.replace(it, is_sent=it.is_sent or is_exported) for it in listed]
            for period, listed in after.items()
        },
    )
    others = [part for part in due_parts(plan, parts) if part.load != key]
    has_pooled_rows = any(part.ledger for part in parts)  # whose lines mean nothing outside their own import
    is_restaged = mode == "map_and_validate" and (plan.mode in ADDING_MODES or has_pooled_rows or is_mixed)
    files = sent_files(fence, plan, before, after)
    if not is_exported:
        return staged
    rows = files.carried_by(staged) if files else staged
    has_ids = FILE_ID_FIELD in rows.fields
    if others or is_restaged or (files and has_ids and pooled and not files.are_staged(after)):
        versions.refuse_expired(fence, plan, others)
        rows = _refilled(fence, plan, rows, parts, files.kept_ids(after) if files and has_ids else None)
    return files.sending(rows) if files else rows


def _after(mode: ImportMode | None, held: list[Part], own: Part, pooled: PooledImport | None) -> list[Part]:
    """What one period holds after the import."""
    if mode == "no_import":
        return held
    if mode == "map_and_validate":
        return [structs.replace(own, ledger=versions.ledger_of(held))]
    held = held if mode == "append" else []
    if not pooled:
        return [*held, own]
    parts = pooled.rest_of(held) + ([own] if pooled.has_files or not held else [])
    return [structs.replace(part, ledger=own.load) for part in parts]


def _refilled(fence: Fence, plan: LoadPlan, staged: Rows, parts: Sequence[Part], ids: sql.Composable | None) -> Rows:
    """`ids` joins each kept row with the id of its file."""
    session, count = fence.session, 0
    columns = compose("({})", each("{0}", [*staged.names, LINE])) if ids else sql.SQL("")
    session.execute(compose("delete from {}", staged.table))
    imports = described(session, fence.schema, {part.load for part in parts})
    for load, description in imports.items():
        if own := [part for part in due_parts(plan, parts) if part.load == load]:
            # The last column of staging orders its rows, which decides between equal keys from files.
            # The rows of this load's own pool come last as they are, and so can still be traced to their files.
            count += session.execute(
                fence.sql(
                    """insert into {staging} {columns} select {values},
                           case when k.origin = {key} and line >= {pooled} then line
                                else {count} + row_number() over (order by o.position, line) end
                       from {schema}.kept_rows k join {schema}.imports o on o.load = k.origin {ids}
                       where {due} and status = 'valid'""",
                    staging=staged.table,
                    columns=columns,
                    ids=ids or sql.SQL(""),
                    values=sql.SQL(", ").join(kept_value(plan, description, field) for field in staged.fields),
                    count=sql.Literal(count),
                    pooled=sql.Literal(LINES_PER_FILE),
                    due=is_due(plan, own),
                )
            ).rowcount
    return replace(staged, count=count, file=staged.file and f"The kept rows of {_periods(plan)}")


def kept_value(plan: LoadPlan, description: Import, field: Field) -> sql.Composable:
    if field == FILE_ID_FIELD:
        return KEPT_FILE_ID
    for kept in description.fields:
        if kept.name == field.name and field.type.holds(kept.type):
            return compose("{}::{}", description.text("target", kept.name), sql.SQL(field.type.sql))
    raise LoadError(
        f'The rows that were kept for {_periods(plan)} lack the column "{field.name}" as the target has it now. '
        "Run the integration with the import mode Map and Validate, or import them again with Replace."
    )


def _periods(plan: LoadPlan) -> str:
    periods = point_of_view(plan).periods
    return periods[0].name if len(periods) == 1 else f"{periods[0].name} to {periods[-1].name}"
