"""Lists a pooled load's files, cuts them into a few bundles, and makes the target ready for them."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from uuid import UUID

from msgspec import structs

from engine.errors import LoadError
from engine.inbox import check_path, find_file
from engine.kept.files import add_files_table
from engine.kept.imports import describe, discard
from engine.plan import LoadPlan
from engine.pool.bundles import description
from engine.pool.id_column import add_file_id, lacks_file_id
from engine.pool.keeping import held_ledger
from engine.pool.layouts import Layout, TableLayout, table_layout, with_bounds
from engine.pool.ledger import add_missing_tables, open_ledger
from engine.pool.listing import list_files
from engine.pool.plans import gives_file_ids, has_file_id, has_ledger, skips_loaded_files, source_of, tables_of
from engine.pool.worklist import Bundle, Worklist
from engine.postgres.catalog import Table
from engine.postgres.modes import is_empty
from engine.postgres.publishing import find_target
from engine.postgres.session import Session

MAX_FILES = 1_000_000
MAX_BUNDLE_FILES = 25_000
BUNDLE_BYTES = 2 << 20  # less work than this is not worth a job of its own
FILE_BYTES = 4096  # what opening a file costs, in bytes read
_MOST_WEIGHED = 2000  # more files than this even each other out


@dataclass(frozen=True)
class Prepared:
    plan: LoadPlan  # with its split prepared
    layout: Layout
    bundles: list[Bundle]
    notices: list[str]


def files_of(plan: LoadPlan, inbox: Path) -> Sequence[str]:
    if plan.pool and plan.pool.listed:
        for path in plan.pool.listed:
            check_path(path)
        return plan.pool.listed
    pattern = source_of(plan).path
    paths = list_files(inbox, pattern) if plan.pool else [str(find_file(inbox, pattern).relative_to(inbox))]
    if not paths:
        raise LoadError(f'The inbox has no file "{pattern}".')
    if len(paths) > MAX_FILES:
        raise LoadError(f'"{pattern}" matches more than {MAX_FILES:,} files, the most that a load reads.')
    return paths


def prepare(plan: LoadPlan, inbox: Path, work: Worklist, workers: int) -> Prepared:
    session, paths = work.session, files_of(plan, inbox)
    began_at = session.value("select now()")
    targets = [find_target(session, each) for each in tables_of(plan)]
    tables = table_layouts(plan, inbox, paths, targets)
    notices = []
    for at, (each, target) in enumerate(zip(tables_of(plan), targets, strict=True)):
        if target and gives_file_ids(plan, tables[at].fields) and lacks_file_id(plan, target):
            notices.append(add_file_id(session, plan, target))
            targets[at] = altered = find_target(session, each)
            tables[at] = structs.replace(tables[at], has_file_id=not altered or has_file_id(altered))
    plan = with_bounds(plan, inbox, paths, targets[0])
    bundles = _cut(inbox, paths, 1 if plan.split else workers, is_whole=bool(plan.split))
    with session.transaction():
        if plan.standard:
            add_missing_tables(session)
            add_files_table(work.fence)
        ledger = _ledger_key(work, plan, targets) if has_ledger(plan) else None
    layout = Layout(tuple(tables), ledger, began_at, bool(targets[0]))
    with session.transaction():
        work.fence.hold_unpublished()
        staging = work.staging(0)
        staging.drop()
        staging.drop_companions()
        staging.set_provenance(None)
        discard(work.fence)
        describe(work.fence, description(plan, layout))
        create_tables(work, plan, layout, targets, bundles)
    return Prepared(plan, layout, bundles, notices)


def _ledger_key(work: Worklist, plan: LoadPlan, targets: Sequence[Table | None]) -> UUID | None:
    ledger = open_ledger(work.session, plan, targets[0])  # in Standard mode it has just the shares and seals
    if plan.standard:
        return held_ledger(work.fence, plan)
    if not targets[0] and ledger.forget_if_dropped(plan):
        _refuse_repeating(work.session, plan, targets)
    return ledger.key


def table_layouts(
    plan: LoadPlan, inbox: Path, paths: Sequence[str], targets: Sequence[Table | None]
) -> list[TableLayout]:
    return [
        TableLayout(
            fields := table_layout(structs.replace(each, pool=plan.pool), inbox, paths, target),
            gives_file_ids(plan, fields) and (not target or has_file_id(target)),
        )
        for each, target in zip(tables_of(plan), targets, strict=True)
    ]


def create_tables(
    work: Worklist, plan: LoadPlan, layout: Layout, targets: Sequence[Table | None], bundles: Sequence[Bundle]
) -> None:
    for at, (table, target) in enumerate(zip(layout.tables, targets, strict=True)):
        work.staging(at).create_table(table.staged, target, with_lines=True, with_members=bool(plan.split and not at))
    work.create(layout, bundles)


def _refuse_repeating(session: Session, plan: LoadPlan, targets: Sequence[Table | None]) -> None:
    if skips_loaded_files(plan) and (filled := [it for it in targets if it and not is_empty(session, it)]):
        raise LoadError(
            f"{plan.target.table} has been dropped, so every file would be loaded again, but {filled[0].name} still "
            "has its rows. Empty or drop that table too."
        )


def _cut(inbox: Path, paths: Sequence[str], workers: int, is_whole: bool) -> list[Bundle]:
    """Each is a run of neighbours, so that a child load is known by its first and last file."""
    is_weighed = workers > 1 and 1 < len(paths) <= _MOST_WEIGHED
    ends = list(accumulate(FILE_BYTES + (_size(inbox, path) if is_weighed else 0) for path in paths))
    rounds = 1 if is_whole else -(-len(paths) // (workers * MAX_BUNDLE_FILES))
    count = max(1, min(workers * rounds, ends[-1] // BUNDLE_BYTES))
    bounds = sorted({0, len(paths), *(bisect_left(ends, ends[-1] * part / count) + 1 for part in range(1, count))})
    return [
        Bundle(number, start + 1, paths[start:end], len(bounds) == 2)
        for number, (start, end) in enumerate(pairwise(bounds))
    ]


def _size(inbox: Path, path: str) -> int:
    try:
        return (inbox / path).stat().st_size
    except OSError:  # its bundle will say so
        return 0
