"""Hands tasks to RQ. A job carries only a task's id, and may be lost or repeated without harm."""

import logging
from collections.abc import Sequence
from datetime import timedelta

import django_rq
from django.db import transaction
from django.db.models.functions import Now
from redis import RedisError
from rq import Queue

from console.statuses import Status
from runs.models import Task

LOST_AFTER = timedelta(seconds=2)  # a job that a worker has just taken is no longer in the queue, and not yet claimed

logger = logging.getLogger(__name__)


def queue() -> Queue:
    return django_rq.get_queue()


def enqueue_on_commit(tasks: Sequence[Task]) -> None:
    Task.objects.filter(pk__in=[task.pk for task in tasks]).update(queued_at=Now())
    transaction.on_commit(lambda: _enqueue(tasks))


def enqueue_due() -> None:
    """Queues the tasks whose back-off has ended, and those that the queue has lost."""
    due = list(Task.objects.filter(status=Status.WAITING, due_at__lte=Now()).exclude(queued_at__gt=Now() - LOST_AFTER))
    if due:
        queued = set(queue().get_job_ids())
        enqueue_on_commit([task for task in due if _job_id(task) not in queued])


def _enqueue(tasks: Sequence[Task]) -> None:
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
