"""Creates and ends a load's tasks. Callers hold the run's lock."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import connection
from django.db.models.functions import Now

from console.statuses import ACTIVE, Status
from runs.models import Attempt, Load, Step, Task
from runs.queue import enqueue_on_commit

WAITING_FOR_WORKER = "Waiting for a free worker."
_LATER = timedelta(seconds=1)
_END_ATTEMPT = """
    update runs_attempt set status = %(status)s, message = %(message)s, finished_at = statement_timestamp()
    where task_id = %(task)s and status = 'running'
"""


def add_task(load: Load, kind: Task.Kind, children: Sequence[int] = (), delay: float = 0) -> None:
    task = Task.objects.create(
        load=load, kind=kind, epoch=load.epoch, children=list(children), due_at=Now() + timedelta(seconds=delay)
    )
    if not delay:
        enqueue_on_commit([task])


def add_plan_tasks(steps: Sequence[int]) -> None:
    if not steps:
        return
    Step.objects.filter(pk__in=steps).update(message=WAITING_FOR_WORKER)
    loads = Load.objects.filter(step__in=steps).values_list("pk", "epoch")
    tasks = [Task(load_id=pk, kind=Task.Kind.PLAN, epoch=epoch, due_at=Now()) for pk, epoch in loads]
    enqueue_on_commit(Task.objects.bulk_create(tasks))


def release(tasks: Sequence[Task]) -> None:
    Task.objects.filter(pk__in=[task.pk for task in tasks]).update(due_at=Now())
    enqueue_on_commit(tasks)


def postpone(task: Task, reason: str) -> None:
    """Waiting is no attempt, so it uses none up."""
    task.attempts.filter(number=task.attempt).delete()
    Task.objects.filter(pk=task.pk).update(
        status=Status.WAITING, attempt=task.attempt - 1, lease_until=None, queued_at=None, due_at=Now() + _LATER
    )
    task.load.step.move_to(Status.RUNNING, reason)


def end_attempt(task: Task, status: Status, message: str = "") -> None:
    with connection.cursor() as cursor:
        cursor.execute(_END_ATTEMPT, {"task": task.pk, "status": str(status), "message": message})


def end_task(task: Task, status: Status, message: str = "") -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"{_END_ATTEMPT}; update runs_task set status = %(status)s, lease_until = null where id = %(task)s",
            {"task": task.pk, "status": str(status), "message": message},
        )


def cancel_tasks(load: Load, reason: str) -> None:
    """Their workers notice at the next heartbeat, and can record nothing more."""
    Attempt.objects.filter(task__load=load, status=Status.RUNNING).update(
        status=Status.CANCELLED, message=reason, finished_at=Now()
    )
    load.tasks.filter(status__in=ACTIVE).update(status=Status.CANCELLED, lease_until=None)
