"""Whether the console can run loads."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now

from runs.disks import full_disks
from runs.models import Process
from runs.queue import queue

SILENT_AFTER = timedelta(seconds=4)


@dataclass(frozen=True)
class Health:
    workers: list[Process]
    coordinator_is_up: bool
    queue_depth: int | None  # None while the queue does not answer
    full_disks: list[str]

    @property
    def queue_is_up(self) -> bool:
        return self.queue_depth is not None

    @property
    def busy_count(self) -> int:
        return sum(worker.task is not None for worker in self.workers)

    @property
    def is_ready(self) -> bool:
        return bool(self.workers) and self.coordinator_is_up and self.queue_is_up and not self.full_disks


def health() -> Health:
    from redis import RedisError  # commands should not wait for it to load

    try:
        depth = queue().count
    except RedisError:
        depth = None
    workers = live_workers().select_related("task__load__step").defer("task__load__sealed_plan")
    return Health(list(workers), live_coordinators().exists(), depth, full_disks())


def live_workers() -> QuerySet[Process]:
    return _live(Process.Role.WORKER)


def live_coordinators() -> QuerySet[Process]:
    return _live(Process.Role.COORDINATOR)


def forget_the_dead() -> None:
    Process.objects.filter(seen_at__lt=Now() - SILENT_AFTER * 10).delete()


def _live(role: Process.Role) -> QuerySet[Process]:
    return Process.objects.filter(role=role, seen_at__gt=Now() - SILENT_AFTER)
