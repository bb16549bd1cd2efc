"""Hands tasks to RQ. A job carries only a task's id, and may be lost or repeated without harm."""

import logging
import threading
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models.functions import Now

from console.statuses import Status
from runs import signals
from runs.models import Task

if TYPE_CHECKING:
    from rq import Queue

# Loading RQ and its client would be a tenth of the start of `splitdeck run`, so that command sets this.
LEFT_TO_COORDINATOR = threading.Event()
LOST_AFTER = timedelta(seconds=2)  # a job that a worker has just taken is no longer in the queue, and not yet claimed

logger = logging.getLogger(__name__)


def queue() -> "Queue":
    import django_rq

    return django_rq.get_queue()


def enqueue_on_commit(tasks: Sequence[Task]) -> None:
    if LEFT_TO_COORDINATOR.is_set():
        signals.send(signals.COORDINATOR)
        return
    Task.objects.filter(pk__in=[task.pk for task in tasks]).update(queued_at=Now())
    transaction.on_commit(lambda: _enqueue(tasks))


def enqueue_due() -> None:
    """Queues the tasks whose back-off has ended, and those that the queue has lost."""
    due = list(Task.objects.filter(status=Status.WAITING, due_at__lte=Now()).exclude(queued_at__gt=Now() - LOST_AFTER))
    if due:
        queued = set(queue().get_job_ids())
        enqueue_on_commit([task for task in due if _job_id(task) not in queued])


def _enqueue(tasks: Sequence[Task]) -> None:
    from redis import RedisError
    from rq import Queue

    jobs = [
        Queue.prepare_data(
            "runs.execution.perform",
            (task.pk,),
            job_id=_job_id(task),
            timeout=-1,
            result_ttl=0,
            failure_ttl=60,
            at_front=task.kind == Task.Kind.PUBLISH or task.attempt > 0,  # finish a load before starting others
        )
        for task in tasks
    ]
    try:
        queue().enqueue_many(jobs)
    except RedisError as error:
        logger.warning("The queue is not reachable, so the coordinator will queue these tasks later: %s", error)


def _job_id(task: Task) -> str:
    return f"task-{task.pk}-{task.attempt}"
