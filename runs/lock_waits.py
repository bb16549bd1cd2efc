"""Says so when a job stands still because someone else has locked its target."""

import time
from functools import partial

from console.statuses import Status
from engine.postgres.lock_waits import WAITING_FOR_LOCK, lock_wait
from runs.errands import Errands
from runs.models import Run, Task

LOOK_EVERY = 2.0


class LockWatch:
    """A duty of the coordinator. It asks a target only about a task that has read no row since the last look."""

    def __init__(self) -> None:
        self._next_look = 0.0
        self._seen: set[tuple[int, int, int]] = set()

    def look(self, errands: Errands) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + LOOK_EVERY
        running = Task.objects.filter(status=Status.RUNNING).order_by()
        earlier, self._seen = self._seen, set(running.values_list("pk", "attempt", "rows_done"))
        standing = {pk for pk, _, _ in earlier & self._seen}
        for pk in standing.union(
            running.filter(load__step__message__startswith=WAITING_FOR_LOCK).values_list("pk", flat=True)
        ):
            errands.start(f"the locks of task {pk}", partial(note_lock_wait, pk))


def note_lock_wait(task_id: int) -> None:
    running = Task.objects.filter(pk=task_id, status=Status.RUNNING).select_related("load__step")
    if not (task := running.first()):
        return
    load = task.load
    target = load.planned_action.database if load.action else load.plan.target.database
    reason = lock_wait(target, load.key) if target else ""
    if not _is_news(reason, load.step.message):
        return
    with Run.locked(load.step.run_id) as run:
        if (same := running.filter(attempt=task.attempt).first()) and _is_news(reason, same.load.step.message):
            same.load.step.move_to(Status.RUNNING, reason)
            if reason:
                run.log(reason, load, task)


def _is_news(reason: str, shown: str) -> bool:
    if shown.startswith(WAITING_FOR_LOCK):
        return reason != shown
    return bool(reason) and not shown.startswith("Waiting for another")  # publishing has said it already
