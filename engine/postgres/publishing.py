"""The one transaction in which a load becomes visible. Readers see all of it or none."""

from collections.abc import Callable, Sequence
from decimal import Decimal

import psycopg
from msgspec import structs
from psycopg import sql

from engine.errors import DataError, LoadError, StartOverError
from engine.kept.exporting import import_mode, rows_to_export
from engine.kept.images import save_images
from engine.kept.imports import discard_if_empty, first_rejects
from engine.kept.undoing import allow_undo, remembered
from engine.kept.versions import Part
from engine.layout import BATCH, LINE, MEMBER, Field
from engine.outcome import Outcome
from engine.parts import prove
from engine.plan import LoadPlan
from engine.postgres.catalog import Table, find_table, sequences, split_name
from engine.postgres.clears import clear_first, refuse_empty_source, rows_in
from engine.postgres.fence import Fence
from engine.postgres.folding import Rows, folded, repeats_keys
from engine.postgres.guards import guarded
from engine.postgres.modes import apply_mode
from engine.postgres.new_tables import add_key, can_become_target, create_table, place_for
from engine.postgres.refusals import refusals_explained
from engine.postgres.regions import NO_ROW
from engine.postgres.session import Session, compose, each
from engine.postgres.staging import Staging
from engine.sources import FileSource
from engine.tally import Tally, counted

Note = Callable[[str], None]  # says what the load is waiting for; an empty text when it goes on


def find_target(session: Session, plan: LoadPlan) -> Table | None:
    table = find_table(session, plan.target.table)
    if table and not table.is_writable:
        raise LoadError(f'The target {plan.target.table} in "{session.name}" is a view or foreign table, not a table.')
    return table


def publish(
    fence: Fence,
    plan: LoadPlan,
    fields: Sequence[Field],
    expected: Tally,
    note: Note,
    seen: Sequence[Part] | None = None,
) -> Outcome:
    """Publishes the staged rows, unless an earlier attempt did. `seen` are the kept rows that the load read."""
    session, staging = fence.session, Staging(fence)
    with session.transaction():
        if outcome := fence.hold(exclusively=True):
            return outcome
        staged = staged_rows(staging, plan, fields, expected)
        target = locked_target(session, plan, fields, note)
        prove(plan, fields, target)
        is_imported = import_mode(plan) != "no_import"
        totals = verified_totals(staged, expected) if is_imported else {}
        rows = rows_to_export(fence, plan, staged, seen) if plan.standard else staged
        totals = totals if is_imported else verified_totals(rows, expected)
        outcome = structs.replace(send(staging, plan, rows, target, expected.loaded), totals=totals)
        if expected.rejected:
            outcome = structs.replace(outcome, warnings=(*outcome.warnings, *first_rejects(fence)))
        end_publishing(staging, plan, outcome)
    return outcome


def send(staging: Staging, plan: LoadPlan, rows: Rows, target: Table | None, loaded: int) -> Outcome:
    """`loaded` counts the load's own rows. In Standard mode, those that it sends may be others."""
    if plan.mode == "no_export":
        allow_undo(staging.fence)
        return Outcome(loaded, sent=0, summary=f"Kept {counted(loaded)}. Nothing was exported.")
    return structs.replace(export(staging, plan, rows, target), rows=loaded, sent=rows.count)


def staged_rows(staging: Staging, plan: LoadPlan, fields: Sequence[Field], expected: Tally) -> Rows:
    if not staging.exists():
        raise StartOverError("The staging table is gone from the target database.")
    file = plan.source.path if isinstance(plan.source, FileSource) else None
    return Rows(staging.session, staging.table, expected.loaded, fields, plan.target.key, plan.target.amounts, file)


def end_publishing(staging: Staging, plan: LoadPlan, outcome: Outcome) -> None:
    staging.drop()
    if not plan.standard:
        discard_if_empty(staging.fence)
    staging.fence.mark_published(outcome)


def export(staging: Staging, plan: LoadPlan, rows: Rows, target: Table | None) -> Outcome:
    fence = staging.fence
    if target and rows.key:
        rows.analyse_key()
    cleared = _clear_first(fence, plan, rows, target) if target and plan.clears_first else 0
    with (
        guarded(fence, plan, rows, target) as guard,
        remembered(fence, plan, rows, target, guard.touched),
        rows.around_writing(),
    ):
        if target:
            if rows.key and repeats_keys(rows.session, rows.table, rows.key, rows.fields):
                rows = folded(rows)
            with refusals_explained(rows, target):
                outcome = apply_mode(plan, rows, target, guard.region)
            advance_sequences(rows.session, target, rows.fields)
        else:
            outcome = _create_target(staging, plan, rows)
    return guard.noted(structs.replace(outcome, cleared=outcome.cleared + cleared))


def _clear_first(fence: Fence, plan: LoadPlan, rows: Rows, target: Table) -> int:
    if plan.standard:
        save_images(fence, target, rows_in(plan.clears_first, target), "before", rows.count)
    cleared = clear_first(fence, plan, target)
    refuse_empty_source(plan, cleared, rows.count)
    return cleared.rows


def locked_target(session: Session, plan: LoadPlan, fields: Sequence[Field], note: Note) -> Table | None:
    """Waits until this transaction is the table's only writer, even if the table is yet to be created."""
    session.allow_large_joins()
    name = [f"splitdeck table {split_name(plan.target.table)[1]}"]
    if not session.value("select pg_try_advisory_xact_lock(hashtextextended(%s, 0))", name):
        note(f"Waiting for another load to publish to {plan.target.table}.")
        session.execute("select pg_advisory_xact_lock(hashtextextended(%s, 0))", name)
        note("")
    if not (table := find_target(session, plan)):
        return None
    # Adding rows without a key cannot clash with other writers, and should need no right beyond INSERT.
    is_adding = plan.mode in ("append", "no_export") and not (plan.target.key or plan.clears_first)
    mode = "row exclusive" if is_adding else "share row exclusive"
    lock = compose("lock table {} in {} mode", table.identifier, sql.SQL(mode))
    try:
        with session.transaction():
            session.execute(lock + sql.SQL(" nowait"))
    except psycopg.errors.LockNotAvailable:
        note(f"Waiting for another session to release its lock on {plan.target.table}.")
        session.execute(lock)
        note("")
    table = find_target(session, plan)
    if not table or any(f.name not in table.columns or table.columns[f.name].type != f.type for f in fields):
        raise StartOverError(f"The columns of {plan.target.table} changed while the load was running.")
    return table


def _check_may_advance(session: Session, sequence: sql.Identifier, column: str) -> None:
    name = sequence.as_string(session)
    rights = "select has_sequence_privilege(%(name)s, 'select') and has_sequence_privilege(%(name)s, 'update')"
    if not session.value(rights, {"name": name}):
        grant = compose("grant select, update on sequence {} to {}", sequence, sql.Identifier(session.info.user))
        raise LoadError(
            f'The load fills "{column}", so it must move that column\'s sequence past the loaded values, which its '
            f"role may not do. Leave the column out, or ask the table's owner to run: {grant.as_string(session)}"
        )


def advance_sequences(session: Session, target: Table, fields: Sequence[Field]) -> None:
    """Moves a serial column's sequence past the loaded values, so that later inserts by others still work."""
    fed = sequences(session, target)
    for field in fields:
        if field.name in fed and field.type.kind == "integer":
            _check_may_advance(session, fed[field.name], field.name)
            session.execute(
                compose(
                    """select setval({}, highest) from {}, (select max({}) as highest from {}) loaded
                       where highest > last_value or (highest = last_value and not is_called)""",
                    sql.Literal(fed[field.name].as_string(session)),
                    fed[field.name],
                    sql.Identifier(field.name),
                    target.identifier,
                )
            )


def verified_totals(rows: Rows, expected: Tally) -> dict[str, Decimal]:
    measures = each(", coalesce(sum({0}), 0)::numeric", rows.amounts, "") + each(", count({0})", rows.key, "")
    count, *measured = rows.session.row(compose("select count(*) {} from {}", measures, rows.table))
    sums, filled = measured[: len(rows.amounts)], measured[len(rows.amounts) :]
    if count != expected.loaded:  # a crash of the database empties unlogged tables
        raise StartOverError(f"The staging table holds {count:,} rows where {expected.loaded:,} were written.")
    for name, present in zip(rows.key, filled, strict=True):
        if present < count:
            raise DataError(
                f'The key column "{name}" has no value in {count - present:,} of the rows. '
                "Fill it in, filter those rows out, or choose another key."
            )
    totals: dict[str, Decimal] = dict(zip(rows.amounts, sums, strict=True))
    for name, staged in totals.items():
        read = expected.totals.get(name, Decimal(0))
        if not staged.is_finite():
            raise DataError(f'The amount "{name}" holds {staged}, so it has no total. Nothing was published.')
        if staged != read:
            raise DataError(
                f'"{name}" adds up to {read:,} in the source but {staged:,} in staging. Nothing was published.'
            )
    return totals


def _create_target(staging: Staging, plan: LoadPlan, rows: Rows) -> Outcome:
    session = rows.session
    schema, name = place_for(session, plan.target.table)
    table = sql.Identifier(schema, name)
    if plan.mode != "subtract" and rows.table == staging.table and can_become_target(session, staging.table, schema):
        try:
            with session.transaction():
                moved = sql.Identifier(schema, staging.name)
                session.execute(
                    compose("alter table {} {}", rows.table, each("drop column if exists {0}", [LINE, BATCH, MEMBER]))
                )
                session.execute(compose("alter table {} set schema {}", rows.table, sql.Identifier(schema)))
                session.execute(compose("alter table {} rename to {}", moved, sql.Identifier(name)))
                add_key(session, table, rows.key)
            return Outcome(rows.count, inserted=rows.count, created=True)
        except psycopg.errors.UniqueViolation:
            pass  # building the index was also the cheapest way to learn that keys repeat
    rows = folded(rows) if rows.key else rows
    outcome = apply_mode(plan, rows, create_table(session, plan.target.table, rows.fields), NO_ROW)
    add_key(session, table, rows.key)
    return structs.replace(outcome, created=True)
