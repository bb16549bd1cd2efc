"""Writes a stream of packages into staging, on several connections."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Protocol
from uuid import UUID

import psycopg

from engine.errors import DataError
from engine.kept.imports import Import
from engine.kept.writing import keep
from engine.layout import LINE, LINES_PER_FILE, MEMBER
from engine.plan import LoadPlan
from engine.postgres.catalog import Table
from engine.postgres.copying import copy_in
from engine.postgres.fence import Fence
from engine.postgres.session import connect
from engine.postgres.staging import Staging
from engine.rows.convert import Package

WRITERS = 2  # the server parses more slowly than Polars converts


class Write(Protocol):
    def __call__(self, package: Package, origin: UUID | None = None, was_sent: bool = False) -> None:
        """Rows that were kept before say which load first read them, and whether they have been exported."""


@contextmanager
def staging_stream(plan: LoadPlan, fence: Fence, description: Import, target: Table | None) -> Iterator[Write]:
    """Starts from empty staging. Everything is written when the block ends."""
    with fence.session.transaction():
        fence.hold_unpublished()
        Staging(fence).create(description, target, with_lines=True, with_members=plan.publishes_each)
        Staging(fence).set_provenance(None)
    columns = [*(field.name for field in description.fields), LINE, *[MEMBER] * plan.publishes_each]
    writing: deque[Future[Fence]] = deque()

    def store(writer: Fence, package: Package, origin: UUID | None, was_sent: bool) -> Fence:
        with writer.session.transaction():
            # Publishing flushes the log, and checks that the rows are all there.
            writer.session.execute("set local synchronous_commit = off")
            writer.hold_unpublished()
            copy_or_name_line(Staging(writer), columns, package, description.label)
            keep(writer, description, package.trace, origin=origin, was_sent=was_sent)
        return writer

    def write(package: Package, origin: UUID | None = None, was_sent: bool = False) -> None:
        if len(writing) == WRITERS:
            writer = writing.popleft().result()
        else:
            writer = Fence(sessions.enter_context(connect(plan.target.database, fence.claim.label)), fence.claim)
        writing.append(pool.submit(store, writer, package, origin, was_sent))

    with ExitStack() as sessions, ThreadPoolExecutor(WRITERS) as pool:
        yield write
        for written in writing:
            written.result()


def copy_or_name_line(staging: Staging, columns: Sequence[str], package: Package, file: str) -> None:
    """Only the server can check a uuid, an enum or a domain. If it refuses a row, halving the package finds it."""
    try:
        with staging.session.transaction():
            copy_in(staging.session, staging.table, columns, "csv", [package.csv(with_line=True)])
    except (psycopg.DataError, psycopg.IntegrityError) as error:
        if half := package.rows.height // 2:
            for rows in package.rows.head(half), package.rows.slice(half):
                copy_or_name_line(staging, columns, replace(package, rows=rows), file)
            raise
        found = re.search(r', column (.+?): (".*")', error.diag.context or "", re.DOTALL)
        value = f', column "{found[1]}": {found[2]}' if found else ": the row"
        raise DataError(
            f"{file}, line {package.rows[LINE][0] % LINES_PER_FILE}{value} was refused: {error.diag.message_primary}."
        ) from None
