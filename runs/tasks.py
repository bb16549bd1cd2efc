"""Creates and ends a load's tasks. Callers hold the run's lock."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models.functions import Now

from console.statuses import ACTIVE, Status
from runs.models import Attempt, Load, Step, Task
from runs.queue import enqueue_on_commit

WAITING_FOR_WORKER = "Waiting for a free worker."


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


def end_attempt(task: Task, status: Status, message: str = "") -> None:
    task.attempts.filter(status=Status.RUNNING).update(status=status, message=message, finished_at=Now())


def end_task(task: Task, status: Status, message: str = "") -> None:
    end_attempt(task, status, message)
    Task.objects.filter(pk=task.pk).update(status=status, lease_until=None)


def cancel_tasks(load: Load, reason: str) -> None:
    """Their workers notice at the next heartbeat, and can record nothing more."""
    Attempt.objects.filter(task__load=load, status=Status.RUNNING).update(
        status=Status.CANCELLED, message=reason, finished_at=Now()
    )
    load.tasks.filter(status__in=ACTIVE).update(status=Status.CANCELLED, lease_until=None)
