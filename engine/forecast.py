"""What a load would do if it ran now: its children, their rows, what it would clear, and what would stop it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from msgspec import structs
from psycopg import errors

from engine.bundles import check_row_limit
from engine.errors import LoadError, SlowPreviewError
from engine.kept.exporting import import_mode
from engine.kept.forecasting import add_held, rehearse_held
from engine.kept.loading import HeldRows, reads_kept_rows
from engine.layout import Field
from engine.locking import refuse_locked_pov
from engine.mappings import column_named, conditions
from engine.outcome import FileCounts
from engine.plan import LoadPlan
from engine.pool.forecasting import rehearse_pool
from engine.pool.plans import is_pooled
from engine.postgres.catalog import Table
from engine.postgres.fence import Claim, Fence
from engine.postgres.modes import empty_source, is_empty
from engine.postgres.publishing import find_target
from engine.postgres.rehearsal import Rehearsal, Verdict
from engine.postgres.session import Session, connect
from engine.postgres.source import Snapshot, snapshot
from engine.preview import reading, within_limit
from engine.rows.convert import loaded
from engine.scan import scanning
from engine.sources import StreamedSource, StreamedTable
from engine.splitting import Child
from engine.survey import survey
from engine.tally import Tally, total
from engine.transform import columns_read, passes_through
from engine.types import TEXT

MAX_READ = 200_000  # rows of a table, or else combinations
QUERY_SECONDS = 30  # a page that is closed cannot stop its query, which meanwhile holds a thread of the web server


@dataclass
class Forecast:
    children: list[Child]
    creates_target: bool
    notices: list[str]  # rows that a member filter leaves out unasked
    problems: list[str] = field(default_factory=list)  # what would make the load fail
    verdict: Verdict = field(default_factory=Verdict)
    kept_sent: int = 0  # rows of earlier imports that the load would send
    files: FileCounts | None = None  # of a pool

    @property
    def tally(self) -> Tally:
        return total(child.tally for child in self.children)


def forecast(plan: LoadPlan, inbox: Path) -> Forecast:
    deadline = time.monotonic() + QUERY_SECONDS
    try:
        return _forecast(plan, inbox)
    except LoadError as error:
        was_stopped = isinstance(error.__cause__, errors.QueryCanceled) or isinstance(plan.source, StreamedTable)
        if was_stopped and time.monotonic() >= deadline:
            raise SlowPreviewError(
                f"There is no preview, because the source or the target took more than {QUERY_SECONDS:g} seconds to "
                "answer. A run has no such limit."
            ) from None
        raise


def _forecast(plan: LoadPlan, inbox: Path) -> Forecast:
    with connect(plan.target.database) as session, session.transaction(force_rollback=True):
        session.limit_statements(QUERY_SECONDS)
        target = find_target(session, plan)
        rehearsal = Rehearsal(session, plan, target)
        count: int | None
        fence = Fence(session, Claim(uuid4(), 0))
        imported = None
        if reads_kept_rows(plan):
            held = HeldRows(plan, fence, target)
            tally, count = rehearse_held(rehearsal, fence, plan, held)
            fields, is_complete = held.fields, True
            result = Forecast([Child(plan.name, (None,), tally)], not target, [], kept_sent=count)
        elif is_pooled(plan):
            pool = rehearse_pool(session, plan, inbox, rehearsal)
            fields, result = pool.fields, Forecast(pool.children, not target, pool.notices, files=pool.files)
            is_complete, imported = pool.is_complete, pool.imported
            count = result.tally.loaded if is_complete and pool.files.loaded else None
            if not pool.files.loaded and plan.mode == "replace":
                count = 0
        elif isinstance(plan.source, StreamedSource):
            with scanning(plan, plan.source, inbox, target, QUERY_SECONDS) as scan:
                rehearsal.take(scan.fields, scan.packages(), has_every_row=True)
                fields, result = scan.fields, Forecast(scan.children(), not target, scan.notices)
            count, is_complete = result.tally.loaded, True
        else:
            with snapshot(plan.source) as source:
                source.session.limit_statements(QUERY_SECONDS)
                found = survey(plan, source, target)
                fields, result = found.fields, Forecast(found.children, not target, found.notices)
                count, is_complete = _rehearse_table(rehearsal, plan, source, fields, result.tally.read)
        result.problems = [child.tally.problem for child in result.children if child.tally.problem]
        if import_mode(plan) == "append" and plan.mode != "no_export":
            result.kept_sent = add_held(rehearsal, fence, plan, imported)
            count = None if count is None else count + result.kept_sent
        if result.problems:
            count = None
        if plan.mode != "no_export":
            result.verdict = rehearsal.verdict(
                fields, result.tally.loaded if count is None else count, count is not None
            )
        if not is_complete and plan.mode == "replace":
            result.verdict.cleared = None
        result.problems += _foreseen(session, plan, target, result, count) or result.verdict.refusals
        return result


def _foreseen(session: Session, plan: LoadPlan, target: Table | None, result: Forecast, count: int | None) -> list[str]:
    """What stops a load before its guard is asked."""
    try:
        if not reads_kept_rows(plan):
            check_row_limit(plan, result.children)
        refuse_locked_pov(plan)
    except LoadError as error:
        return [str(error)]
    if target and plan.mode == "replace" and count == 0 and not (plan.target.allow_empty or is_empty(session, target)):
        result.verdict = Verdict()
        return [str(empty_source(plan))]
    return []


def _rehearse_table(
    rehearsal: Rehearsal, plan: LoadPlan, source: Snapshot, fields: Sequence[Field], rows: int
) -> tuple[int | None, bool]:
    """Returns how many rows would be loaded, if that is known, and whether every combination was seen."""
    count = rows if passes_through(plan, fields) or not rows else None
    limit, is_constant = within_limit(source.source, MAX_READ), False
    if not (rehearsal.columns or rehearsal.details or (plan.checks and count is None)):
        rehearsal.take(fields, (), has_every_row=True)
        return count, True
    if not (has_every_row := rows <= limit):
        if not rehearsal.columns & {each.name for each in fields}:
            rehearsal.take(fields, (), has_every_row=False)
            return count, True
        fields = _deciding(plan, fields, rehearsal.columns)
        unsummed = structs.replace(plan.target, amounts=())
        plan = structs.replace(plan, target=unsummed, currency=None, validations={}, bindings=())
    if not (names := columns_read(plan, fields)):  # they are constants, which any one row shows
        names, limit, is_constant = list(source.table.columns)[:1], 1, True
    read = [Field(name, name, TEXT, TEXT, TEXT, required=False) for name in names]
    with reading(source, read, plan.filter, limit, distinct=not has_every_row) as reader:
        packages = list(loaded(plan, reader, fields))
    rehearsal.take(fields, packages, has_every_row)
    tally = total(each for package in packages for each in package.tallies.values())
    if has_every_row:
        return None if tally.problem else tally.loaded, True
    return count, is_constant or tally.read < limit


def _deciding(plan: LoadPlan, fields: Sequence[Field], columns: set[str]) -> list[Field]:
    """Those with the columns, and those whose mapping rules may change them or ignore the row."""
    names = [each.name for each in fields]
    multis = (rule for rules in plan.mappings.values() for rule in rules if rule.type == "multi")
    looked_at = {column_named(name, names) for rule in multis for name in conditions(rule.source)}
    return [each for each in fields if each.name in columns | looked_at or each.is_mapped]
