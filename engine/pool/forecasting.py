"""What a pooled load would do. It stages the files as a run would, into temporary tables."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from msgspec import structs
from psycopg import sql

from engine.kept.versions import PooledImport
from engine.layout import Field
from engine.outcome import FileCounts
from engine.plan import LoadPlan
from engine.pool.bundles import BundleReader
from engine.pool.dependants import what_is_cleared
from engine.pool.id_column import foreseen_file_id, lacks_file_id
from engine.pool.judging import Judge
from engine.pool.keeping import Keeping, held_ledger
from engine.pool.layouts import Layout, with_bounds
from engine.pool.ledger import find_ledger
from engine.pool.plans import gives_file_ids, has_ledger, tables_of
from engine.pool.preparing import create_tables, files_of, table_layouts
from engine.pool.publishing import blanks, emptied_warnings, replaced_files, turn_away
from engine.pool.staged_table import StagedTable
from engine.pool.targets import rows_with
from engine.pool.transforming import Transformer
from engine.pool.worklist import Bundle, Worklist
from engine.postgres.fence import Claim, Fence
from engine.postgres.publishing import find_target
from engine.postgres.rehearsal import Rehearsal
from engine.postgres.session import Session, compose, each
from engine.splitting import Child
from engine.tally import counted

READING_SECONDS = 10


@dataclass(frozen=True)
class PoolForecast:
    fields: tuple[Field, ...]
    children: list[Child]  # of the first table
    files: FileCounts
    notices: list[str]
    is_complete: bool
    imported: PooledImport | None  # in Standard mode


def rehearse_pool(session: Session, plan: LoadPlan, inbox: Path, rehearsal: Rehearsal) -> PoolForecast:
    """Call in a transaction that is rolled back."""
    fence, paths = Fence(session, Claim(uuid4(), 0)), files_of(plan, inbox)
    held = held_ledger(fence, plan) if plan.standard else None
    fence.schema = "pg_temp"
    work, targets = Worklist(fence), [find_target(session, table) for table in tables_of(plan)]
    ledger = find_ledger(session, plan, targets[0]) if has_ledger(plan) and not plan.standard and targets[0] else None
    layouts = tuple(table_layouts(plan, inbox, paths, targets))
    layout = Layout(layouts, ledger.key if ledger else held, session.value("select now()"), bool(targets[0]))
    plan, bundle = with_bounds(plan, inbox, paths, targets[0]), Bundle(0, 1, paths, is_only=True)
    create_tables(work, plan, layout, [None] * len(targets), [])
    transformer = Transformer(plan, layout, inbox, work, keep=lambda _: None)
    reader = BundleReader(plan, layout, inbox, work, transformer, progress=lambda *_: None)
    receipt = reader.read(bundle, until=time.monotonic() + READING_SECONDS)
    tables = [StagedTable(work, at, it, layouts[at], [receipt.children[at]]) for at, it in enumerate(tables_of(plan))]
    for table, target in zip(tables, targets, strict=True):
        table.target = target
    keeping = Keeping(plan, layout, work, targets[0]) if held else None
    judge = Judge(plan, keeping.layout if keeping else layout, work)
    if keeping:
        keeping.begin_ledger(judge)
    judge.judge()
    turn_away(plan, judge, tables, keeping)
    files, _ = judge.counts(receipt.unchanged)
    rehearsal.take(layouts[0].fields, (), has_every_row=True)
    rehearsal.add(lambda taken: [_select(work, taken)] if taken else [])
    notices = [*receipt.notices, *emptied_warnings(session, plan, files, targets[0], ledger)]
    notices += [f"The related table {it.plan.target.table} gets {counted(it.rows().count)}." for it in tables[1:]]
    notices += what_is_cleared(tables[1:])
    notices += [*(blank := blanks(tables)).warnings, *blank.notes]
    for table in tables:
        if not (target := table.target):
            continue
        if gives_file_ids(plan, table.layout.fields) and lacks_file_id(plan, target):
            notices.append(foreseen_file_id(session, plan, target))
        elif replaced := replaced_files(judge, keeping):
            theirs = rows_with(target, table.shares(replaced.ledger), replaced.ids)
            rows = session.value(compose("select count(*) from {} t where {}", target.identifier, theirs))
            earlier = counted(len(judge.replaced_ids()), "earlier file")
            notices.append(f"{counted(rows)} of {earlier} in {target.name} will be replaced.")
    if keeping and (ids := judge.replaced_ids()):
        notices.append(f"The kept rows of {counted(len(ids), 'earlier file')} will be replaced.")
    imported = keeping.imported(judge) if keeping else None
    seen = files.loaded + files.rejected + files.skipped
    if seen < len(paths):
        notices.append(f"These figures are of the first {seen:,} of {len(paths):,} files. A run reads them all.")
    children = [structs.replace(it, tally=tables[0].changed.get(it.name, it.tally)) for it in receipt.children[0]]
    return PoolForecast(layouts[0].fields, children, files, notices, seen == len(paths), imported)


def _select(work: Worklist, fields: Sequence[Field]) -> sql.Composed:
    return compose("select {} from {}", each("{0}", [field.name for field in fields]), work.staging(0).table)
