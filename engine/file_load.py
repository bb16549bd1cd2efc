"""Moves a file into staging in one pass, counting its children on the way."""

import re
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import psycopg

from engine.errors import DataError
from engine.layout import LINE
from engine.monitor import Monitor
from engine.plan import LoadPlan
from engine.postgres.copying import copy_in
from engine.postgres.fence import Fence
from engine.postgres.publishing import find_target
from engine.postgres.session import connect
from engine.postgres.staging import Staging
from engine.rows.convert import Package
from engine.scan import FileScan, scanning
from engine.sources import FileSource

WRITERS = 2  # the server parses more slowly than Polars converts


def stage_file(plan: LoadPlan, source: FileSource, inbox: Path, fence: Fence, monitor: Monitor) -> FileScan:
    """Rows with a problem are left out, and their children's tallies name it."""
    target = find_target(fence.session, plan)
    with scanning(plan, source, inbox, target) as scan, ExitStack() as stack:
        with fence.session.transaction():
            fence.hold_unpublished()
            Staging(fence).create(scan.fields, target, with_lines=True)
            Staging(fence).set_provenance(None)
        columns = [*(each.name for each in scan.fields), LINE]
        sessions = stack.enter_context(ExitStack())
        pool = stack.enter_context(ThreadPoolExecutor(WRITERS))
        writing: deque[Future[Fence]] = deque()
        for package in scan.packages():
            if len(writing) == WRITERS:
                writer = writing.popleft().result()
            elif writing:
                writer = Fence(sessions.enter_context(connect(plan.target.database, fence.claim.label)), fence.claim)
            else:
                writer = fence
            writing.append(pool.submit(_write, writer, columns, package, source.path))
            monitor.progress(scan.rows_read, round(scan.rows_read / (scan.reader.progress or 1)))
        for write in writing:
            write.result()
        for note in scan.reader.notes:
            monitor.log(note)
    return scan


def _write(fence: Fence, columns: Sequence[str], package: Package, file: str) -> Fence:
    with fence.session.transaction():
        # Publishing flushes the log, and checks that the rows are all there.
        fence.session.execute("set local synchronous_commit = off")
        fence.hold_unpublished()
        _copy_or_name_line(fence, columns, package, file)
    return fence


def _copy_or_name_line(fence: Fence, columns: Sequence[str], package: Package, file: str) -> None:
    """Only the server can check a uuid, an enum or a domain. If it refuses a row, halving the package finds it."""
    try:
        with fence.session.transaction():
            copy_in(fence.session, Staging(fence).table, columns, "csv", [package.csv(with_line=True)])
    except (psycopg.DataError, psycopg.IntegrityError) as error:
        if half := package.rows.height // 2:
            for rows in package.rows.head(half), package.rows.slice(half):
                _copy_or_name_line(fence, columns, replace(package, rows=rows), file)
            raise
        found = re.search(r', column (.+?): (".*")', error.diag.context or "", re.DOTALL)
        value = f', column "{found[1]}": {found[2]}' if found else ": the row"
        raise DataError(
            f"{file}, line {package.rows[LINE][0]}{value} was refused: {error.diag.message_primary}."
        ) from None
