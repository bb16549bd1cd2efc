"""The one transaction in which a pool's files reach all of their tables, and the ledger."""

from collections.abc import Sequence

from msgspec import structs
from psycopg import sql

from engine.errors import DataError, LineError, StartOverError
from engine.kept.exporting import ADDING_MODES, rows_to_export
from engine.kept.undoing import allow_undo
from engine.layout import FILE_ID, LINES_PER_FILE
from engine.outcome import FileCounts, Outcome
from engine.plan import LoadPlan
from engine.pool import sameness
from engine.pool.dependants import clear_related
from engine.pool.judging import Judge
from engine.pool.keeping import Keeping, drop_unwanted_rows
from engine.pool.ledger import Ledger, note_target
from engine.pool.plans import (
    has_ledger,
    rejects_files,
    skips_loaded_files,
    source_of,
    stands_for_single_loads,
    tables_of,
)
from engine.pool.staged_table import StagedTable
from engine.pool.targets import Correction, Replaced, locked_targets, remove_rows
from engine.pool.worklist import Worklist
from engine.postgres.catalog import Table
from engine.postgres.modes import is_empty
from engine.postgres.publishing import Note, end_publishing, export, find_target, send
from engine.postgres.session import Session, compose
from engine.rows.reader import quoted
from engine.tally import Tally

MAX_REFUSED_FILES = 50  # by the target's constraints, each of which costs another try at publishing
MAX_SHOWN = 5
_ADDED = ("rows", "inserted", "updated", "unchanged", "cleared", "passed_checks", "warnings", "notes")


def publish_pool(work: Worklist, plan: LoadPlan, note: Note) -> Outcome:
    """Unless an earlier attempt did."""
    session = work.session
    with session.transaction():
        if outcome := work.fence.hold(exclusively=True):
            return outcome
        layout, receipts = work.receipts()
        tables = [
            StagedTable(work, at, each, layout.tables[at], [receipt.children[at] for receipt in receipts])
            for at, each in enumerate(tables_of(plan))
        ]
        targets = locked_targets(session, [(table.plan, table.layout.staged) for table in tables], note)
        for table, target in zip(tables, targets, strict=True):
            table.target = target
        if layout.found_target and not tables[0].target:
            raise StartOverError(f"{plan.target.table} was dropped while the load was running.")
        for table in tables:
            table.verify()
        keeping = Keeping(plan, layout, work, tables[0].target) if plan.standard and has_ledger(plan) else None
        judge = Judge(plan, keeping.layout if keeping else layout, work)
        if keeping:
            keeping.begin_ledger(judge)
        elif judge.ledger and plan.mode not in ("replace", "merge"):
            earlier = list(judge.earlier_paths())
            for table in tables:
                table.shares(judge.ledger).give_up_changed(earlier)
        judge.judge()
        unchanged = sum(receipt.unchanged for receipt in receipts)
        emptied = emptied_warnings(session, plan, judge.counts(unchanged)[0], tables[0].target, judge.ledger)
        outcome, without_rows = _exported(plan, work, judge, tables, keeping)
        files, bad_rows = judge.counts(unchanged)
        if not keeping:
            judge.record()
            _update_ledger(plan, work, judge, tables[0])
        outcome = structs.replace(
            outcome,
            files=structs.replace(files, without_rows=without_rows),
            warnings=(*_rejections(files), *(f"Rejected {reason}" for reason in bad_rows), *emptied, *outcome.warnings),
            tallies={name: tally for table in tables for name, tally in table.changed.items()},
        )
        work.staging(0).drop_companions()
        end_publishing(work.staging(0), plan, outcome)
    return outcome


def emptied_warnings(
    session: Session, plan: LoadPlan, files: FileCounts, target: Table | None, ledger: Ledger | None
) -> list[str]:
    """Whoever emptied the table may have taken its rows elsewhere, so only the administrator can say what is due."""
    query = "select true from {ledger} l where {own} and state = 'loaded' and rows > 0 limit 1"
    if plan.standard or not (files.unchanged and skips_loaded_files(plan) and ledger and target and target.is_readable):
        return []
    if not (is_empty(session, target) and session.value(ledger.sql(query))):
        return []
    return [
        f"{plan.target.table} has been emptied since the skipped files were loaded. "
        "To load them again, choose Find missing rows on the integration's Files page."
    ]


def _exported(
    plan: LoadPlan, work: Worklist, judge: Judge, tables: Sequence[StagedTable], keeping: Keeping | None
) -> tuple[Outcome, tuple[str, ...]]:
    """And those files of a list that had no valid row."""
    refused, without_rows = 0, tuple[str, ...]()
    while True:
        turn_away(plan, judge, tables, keeping)
        if stands_for_single_loads(plan):
            sameness.refuse_if_different(plan, work, tables)
            without_rows = tuple(sameness.without_rows(work, tables).values())
        try:
            with work.session.transaction():
                if plan.standard:
                    return _import(plan, work, judge, tables[0], keeping), without_rows
                return _export(plan, work, judge, tables), without_rows
        except LineError as error:
            position, line = divmod(error.line, LINES_PER_FILE)
            if not position:  # a row that an earlier load has kept
                raise
            if not rejects_files(plan) or (refused := refused + 1) > MAX_REFUSED_FILES:
                more = f" The target refuses rows of more than {MAX_REFUSED_FILES} files." if refused else ""
                raise DataError(f"{judge.path_at(position)}, line {line}: {error.fault}{more}") from None
            judge.reject(position, f", line {line}: {error.fault}")


def turn_away(plan: LoadPlan, judge: Judge, tables: Sequence[StagedTable], keeping: Keeping | None) -> None:
    if plan.mode == "append" and rejects_files(plan) and not plan.clears_first:
        while sum(len(table.reject_known_keys(replaced_files(judge, keeping))) for table in tables):
            pass  # a rejected correction leaves its earlier keys in the target
    judge.leave_those_after_a_rejected()
    for table in tables:
        table.drop_unwanted()


def replaced_files(judge: Judge, keeping: Keeping | None) -> Replaced | None:
    if keeping:
        return keeping.replaced(judge)
    return Replaced(judge.ledger, ids) if judge.ledger and (ids := judge.replaced_ids()) else None


def _export(plan: LoadPlan, work: Worklist, judge: Judge, tables: Sequence[StagedTable]) -> Outcome:
    files, _ = judge.counts(0)
    if not files.loaded and all(table.target for table in tables):
        if plan.mode == "replace" and files.reasons:
            raise DataError(f"No file could be loaded, so Replace left the target as it was. {_rejections(files)[0]}")
        if skips_loaded_files(plan):
            return Outcome()  # with nothing new, a check of the row count has nothing to say
    replaced = replaced_files(judge, None)
    outcome, plans = blanks(tables), [_as_corrected(table, replaced) for table in tables]
    if replaced:
        targets = [table.target for table in tables]
        outcome = _sum(outcome, remove_rows(work.fence, plan, replaced.ledger, targets, replaced.ids))
    outcome = _sum(outcome, Outcome(cleared=clear_related(work.fence, tables)))
    for table in tables:
        rows = table.rows_to_share(judge.ledger) if judge.ledger else table.rows()
        exported = export(work.staging(table.number), plans[table.number], rows, table.target)
        outcome = _sum(outcome, structs.replace(exported, rows=rows.count, totals=table.totals()))
        work.session.execute("discard temp")  # the next table needs the same names
    return outcome


def _import(plan: LoadPlan, work: Worklist, judge: Judge, table: StagedTable, keeping: Keeping | None) -> Outcome:
    """Standard mode's way to the target, through the kept rows."""
    files, _ = judge.counts(0)
    if not (files.loaded or skips_loaded_files(plan)):
        why = next(iter(_rejections(files)), "Every file has been withdrawn.")
        raise DataError(f"No file could be imported, so Replace left the kept rows as they were. {why}")
    staged, blank = table.rows(), blanks([table])
    drop_unwanted_rows(work)
    imported, replaced = keeping.imported(judge) if keeping else None, replaced_files(judge, keeping)
    corrected = _as_corrected(table, replaced)
    if keeping:
        blank = _sum(blank, Outcome(warnings=keeping.left_in_target(judge)))
        keeping.end_ledger(judge)
    rows = rows_to_export(work.fence, plan, staged, None, imported)
    if not (files.loaded or rows.count or plan.clears_first) and plan.mode in ADDING_MODES and table.target:
        allow_undo(work.fence)
        return Outcome()
    correction = Correction(work.fence, plan, table.target, replaced)
    sent = send(work.staging(0), corrected, correction.ahead_of(rows), table.target, staged.count)
    said = _sum(_sum(blank, correction.outcome), sent)
    return structs.replace(said, totals=table.totals(), sent=sent.sent, summary=sent.summary)


def _as_corrected(table: StagedTable, replaced: Replaced | None) -> LoadPlan:
    """An appended correction joins the files with which its earlier rows were summed, and no others."""
    plan = table.plan
    if plan.mode != "append" or plan.clears_first or not replaced:
        return plan
    if not table.shares(replaced.ledger).are_held_by(replaced.ids):
        return plan
    if reasons := table.reject_known_keys(replaced):
        raise DataError(reasons[0])
    return structs.replace(plan, mode="accumulate")


def blanks(tables: Sequence[StagedTable]) -> Outcome:
    """An optional element may well be missing from every file, but hardly an amount."""
    warnings: list[str] = []
    notes: list[str] = []
    for table in tables:
        target = table.plan.target
        for field in table.blank_paths():
            said = f"No row has a value at {quoted(field.source)}, so {quoted(field.name)} in {target.table} is empty."
            (warnings if field.name in target.amounts else notes).append(said)
        if table.number and tables[0].rows().count and not table.rows().count:
            notes.append(f"No {quoted(source_of(table.plan).record or '')} element gave a row for {target.table}.")
    return Outcome(warnings=tuple(warnings), notes=tuple(notes))


def _update_ledger(plan: LoadPlan, work: Worklist, judge: Judge, table: StagedTable) -> None:
    """For the files that are not in this load, and whose rows it has cleared."""
    if not (ledger := judge.ledger):
        return
    if plan.mode == "merge":
        query = """update {ledger} l set is_separable = false where {own} and is_separable
                   and id in (select file from {seals} where ledger = {key} and checksum is null)"""
        ledger.run(ledger.sql(query))
    if not table.target:
        note_target(ledger, plan, find_target(work.session, plan))
    elif plan.mode == "replace" or plan.clears_first:
        is_gone: sql.Composable = sql.Literal((plan.clears_first or plan.target.region) == "all")
        if table.layout.has_file_id:
            left = "(l.is_separable and {} or {}) and not exists (select from {} t where t.{} = l.id)"
            is_gone = compose(left, ledger.has_no_share, is_gone, table.target.identifier, sql.Identifier(FILE_ID))
        query = """update {ledger} l set state = 'cleared', at = now()
                   where {own} and state = 'loaded' and load <> {load} and {is_gone}"""
        ledger.run(ledger.sql(query, load=sql.Literal(work.fence.claim.load), is_gone=is_gone))


def _rejections(files: FileCounts) -> list[str]:
    shown = [f"Rejected: {reason}" for reason in list(files.reasons.values())[:MAX_SHOWN]]
    more = files.rejected - len(shown)
    return [*shown, f"{more:,} more of the files were rejected."] if more else shown


def _sum(one: Outcome, other: Outcome) -> Outcome:
    return Outcome(
        **{name: getattr(one, name) + getattr(other, name) for name in _ADDED},
        created=one.created or other.created,
        totals=(Tally(totals=one.totals) + Tally(totals=other.totals)).totals,
    )
