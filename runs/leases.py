"""A worker's right to a task. It is claimed once, renewed by the heartbeat, and checked before each record."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from console.statuses import Status
from engine.errors import FencedError
from engine.postgres.fence import Claim
from engine.splitting import Child
from engine.tally import counted
from runs import outcomes
from runs.children import end_unfinished, mark_running, mark_staged, named
from runs.models import Attempt, Load, Run, Step, Task, stored
from runs.timeouts import enforce_timeout
from runs.tree import begin

LEASE = timedelta(seconds=6)

# Every small load pays for these, and the ORM takes longer to build such a statement than the database to run it.
_RENEW = """
    update runs_task set lease_until = statement_timestamp() + make_interval(secs => %s),
        rows_done = %s, rows_expected = %s
    where id = %s and attempt = %s and status = 'running'
"""
_RENEW_UNLESS_LOCKED = """
    with own as (select id from runs_task where id = %(task)s and attempt = %(attempt)s and status = 'running'),
    renewed as (
        update runs_task set lease_until = statement_timestamp() + make_interval(secs => %(lease)s),
            rows_done = %(done)s, rows_expected = %(expected)s
        where id = (select id from runs_task where id = %(task)s and attempt = %(attempt)s and status = 'running'
                    for no key update skip locked)
    )
    table own
"""
_RUN_OF_TASK = """
    select (select run_id from runs_step where id = (select step_id from runs_load where id = load_id))
    from runs_task where id = %s
"""
# A plan opens a new epoch of its load.
_CLAIM = """
    with claimed as (
        update runs_task t set status = 'running', attempt = attempt + 1,
            lease_until = statement_timestamp() + %(lease)s,
            epoch = case kind when 'plan' then (select epoch + 1 from runs_load where id = load_id) else epoch end
        where id = %(task)s and status = 'waiting' and due_at <= statement_timestamp() returning t.*
    ), planned as (
        update runs_load l set epoch = claimed.epoch, offered_snapshot = '', snapshot = ''
        from claimed where l.id = load_id and kind = 'plan'
    )
    select * from claimed
"""


@dataclass
class Lease:
    """Also the engine's monitor for the attempt."""

    task: Task
    run_id: int
    rows_done: int = 0
    rows_expected: int = 0
    is_lost: bool = False
    _locked: Run | None = None
    _is_stale: bool = False  # a block that was rolled back may have changed the task in memory

    @property
    def claim(self) -> Claim:
        return Claim(self.task.load.key, self.task.epoch, self.task.pk, self.task.attempt)

    def renew(self, duration: timedelta = LEASE) -> None:
        with connection.cursor() as cursor:
            seconds = duration.total_seconds()
            cursor.execute(_RENEW, [seconds, self.rows_done, self.rows_expected, self.task.pk, self.task.attempt])
            if not cursor.rowcount:
                self.is_lost = True  # never reset: the heartbeat's thread may still hold an older answer

    def renew_unless_locked(self) -> None:
        """For the heartbeat. If it waited for the job's own transaction, the worker would be taken for frozen."""
        own = {"task": self.task.pk, "attempt": self.task.attempt, "lease": LEASE.total_seconds()}
        with connection.cursor() as cursor:
            cursor.execute(_RENEW_UNLESS_LOCKED, own | {"done": self.rows_done, "expected": self.rows_expected})
            if not cursor.rowcount:
                self.is_lost = True

    @contextmanager
    def held(self) -> Iterator[tuple[Run, Task]]:
        """The run's lock and the task, provided that this attempt still owns it. Blocks may nest."""
        if self._locked:
            yield self._locked, self.task
            return
        with Run.locked(self.run_id) as run:
            self.renew()
            self._check()
            # Only a bundle shares its load with other tasks. Whoever else changes a load first ends its tasks.
            if self._is_stale or self.task.kind == Task.Kind.BUNDLE:
                self.task = self._row().select_related("load__step").get()
            self._locked, self._is_stale, began = run, True, time.monotonic()
            try:
                yield run, self.task
            finally:
                self._locked = None
            if time.monotonic() > began + 1:  # the heartbeat could not renew it meanwhile
                self.renew()
        self._is_stale = False

    def log(self, text: str) -> None:
        with self.held() as (run, task):
            run.log(text, task.load, task)

    def waiting(self, reason: str) -> None:
        with self.held() as (run, task):
            task.load.step.move_to(Status.RUNNING, reason)
            if reason:
                run.log(reason, task.load, task)

    def progress(self, rows: int, expected: int | None = None) -> None:
        self.rows_done, self.rows_expected = rows, expected or self.rows_expected
        self._check()

    def staged(self, children: Sequence[Child]) -> None:
        with self.held() as (run, task):
            mark_staged(task.load, children)
            rows = counted(sum(child.tally.loaded for child in children))
            run.log(f"Staged {rows} of {named(children)}.", task.load, task)

    def failed(self, problems: Mapping[str, str]) -> None:
        with self.held() as (run, task):
            for name, problem in problems.items():
                end_unfinished(task.load.children.filter(name=name), Status.FAILED, problem)
                run.log(f"{name}: {problem}", task.load, task, is_error=True)

    def _row(self) -> QuerySet[Task]:
        return Task.objects.filter(pk=self.task.pk, attempt=self.task.attempt, status=Status.RUNNING)

    def _check(self) -> None:
        if self.is_lost:
            raise FencedError("The task was cancelled, or given to another worker.")


def claim(task_id: int, worker: str) -> Lease | None:
    """None if the job is a repeat, or its task is no longer wanted."""
    with connection.cursor() as cursor:
        cursor.execute(_RUN_OF_TASK, [task_id])
        if not (found := cursor.fetchone()):
            return None
    with Run.locked(run_id := found[0]) as run:
        enforce_timeout(run)
        if not (task := next(iter(Task.objects.raw(_CLAIM, {"task": task_id, "lease": LEASE})), None)):
            return None
        load = task.load = stored(Load, "id = %s", task.load_id)
        load.step = stored(Step, "id = %s", load.step_id)
        if task.children:
            mark_running(load.children.filter(pk__in=task.children))
        Attempt.objects.create(task=task, number=task.attempt, worker=worker, status=Status.RUNNING, started_at=Now())
        begin(run, load.step)
        return Lease(task, run_id, rows_expected=task.rows_expected)


def expire_leases() -> list[Task]:
    """Returns the tasks, as their lost attempts had them."""
    expired, lost = Task.objects.filter(status=Status.RUNNING, lease_until__lt=Now()), []
    for task_id, run_id in expired.values_list("pk", "load__step__run"):
        with Run.locked(run_id) as run:
            if task := expired.select_for_update(of=["self"]).select_related("load__step").filter(pk=task_id).first():
                outcomes.try_again(run, task, "The worker stopped answering.", at_once=True)
                lost.append(task)
    return lost
