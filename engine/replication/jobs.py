"""The parallel jobs of one turn. Each has a session in the source and one in the target, and all share a snapshot.

They are threads: the servers do the work, and one process can promise that all have ended before the log is emptied.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar

import psycopg
from psycopg import sql

from engine.errors import TransientError
from engine.postgres.copying import Progress, copy_in, copy_out
from engine.postgres.session import Session, compose, connect
from engine.postgres.source import LOCK_TIMEOUT
from engine.replication.ledger import Ledger, claim_of
from engine.replication.plan import ReplicationPlan

T = TypeVar("T")
R = TypeVar("R")


class Turn(Protocol):
    """The right to work on a replication for a while, and where that work is reported. Any thread may call it."""

    number: int
    jobs: int

    def check(self) -> None:
        """Raises if the work should stop."""

    def interrupt(self) -> None:
        """Cancels the statements of all the sessions that it watches."""

    def watching(self, *sessions: Session) -> AbstractContextManager[None]: ...

    def installing(self, plan: ReplicationPlan) -> None:
        """Notes that triggers are about to be committed, so that they cannot be forgotten. Raises if they must not."""

    def loading(self, is_first: bool, ranges: int) -> None: ...

    def loaded(self, number: int, rows: int, is_all: bool = False) -> None:
        """Gets the rows that a range has copied so far."""


@dataclass(frozen=True)
class Job:
    plan: ReplicationPlan
    turn: Turn
    source: Session
    target: Session

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.target, self.plan.key, self.turn.number)

    def begin(self, table: sql.Identifier, joining: str | None = None) -> None:
        """Opens the source's snapshot. LOCK takes none, so a TRUNCATE that it has to wait for is seen whole."""
        try:
            self.source.execute(
                compose(
                    """begin isolation level repeatable read read write; set local lock_timeout = {};
                       set local work_mem = '64MB'; set local row_security = off;
                       lock table {} in access share mode""",
                    sql.Literal(LOCK_TIMEOUT),
                    table,
                )
            )
        except psycopg.errors.LockNotAvailable:
            reason = f'Another session has locked the source {self.plan.source_table} in "{self.source.name}".'
            raise TransientError(reason) from None
        if joining:
            self.source.execute(compose("set transaction snapshot {}", sql.Literal(joining)))

    def copy(self, rows: sql.Composed, table: sql.Identifier, columns: Sequence[str], progress: Progress) -> int:
        with copy_out(self.source, rows, "binary", progress) as blocks:
            return copy_in(self.target, table, columns, "binary", blocks)

    def share_out(self, table: sql.Identifier, items: Sequence[T], work: Callable[["Job", T], R]) -> dict[T, R]:
        """Does the work for each item, here and in as many other jobs as the turn allows."""
        waiting = deque(items)
        done: dict[T, R] = {}
        failures: list[BaseException] = []

        def drain(job: Job) -> None:
            while not failures:
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                done[item] = work(job, item)

        def join(snapshot: str) -> None:
            with opened(self.plan, self.turn) as job:
                job.begin(table, snapshot)
                drain(job)
                job.source.execute("commit")

        def guarded(part: Callable[[], None]) -> None:
            try:
                part()
            except BaseException as error:
                failures.append(error)
                if others and failures[0] is error:
                    self.turn.interrupt()

        others = min(self.turn.jobs, len(items)) - 1
        snapshot = self.source.value("select pg_export_snapshot()") if others > 0 else ""
        with ThreadPoolExecutor(self.turn.jobs) as pool:
            for _ in range(others):
                pool.submit(guarded, lambda: join(snapshot))
            guarded(lambda: drain(self))
        if failures:
            raise failures[0]
        return {item: done[item] for item in items}


@contextmanager
def opened(plan: ReplicationPlan, turn: Turn) -> Iterator[Job]:
    label = claim_of(plan.key, turn.number).label
    with connect(plan.source, label) as source, connect(plan.target, label) as target, turn.watching(source, target):
        yield Job(plan, turn, source, target)
