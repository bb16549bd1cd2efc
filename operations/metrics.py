"""Each figure is read from the database when it is asked for, so every web process gives the same."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import Error
from django.db.models import Count, Max, Min, Q, Sum
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from batches.models import OpenFile
from console.statuses import ACTIVE, PUBLISHED, RETRYABLE, Status
from replication.models import Follower, RangeState
from runs.deployment import Deployment
from runs.health import health, live_coordinators
from runs.models import Load, Run, Task
from runs.notifications.models import Notification
from runs.pages.dashboard import unresolved_failures
from runs.schedules.models import Alarm


def exposition() -> tuple[bytes, str]:
    registry = CollectorRegistry()
    registry.register(_Console())
    return generate_latest(registry), CONTENT_TYPE_PLAIN_0_0_4


class _Console(Collector):
    def collect(self) -> Iterator[Metric]:
        try:
            found = [*_processes(), *_runs(), *_background()]
        except Error:
            found = []
        yield _gauge("database_up", "Whether the console's database answers.", bool(found))
        yield from found
        with suppress(OSError):
            yield _gauge("inbox_free_bytes", "Free space on the inbox's disk.", shutil.disk_usage(settings.INBOX).free)


def _processes() -> Iterator[Metric]:
    state, now = health(), timezone.now()
    busy = state.busy_count
    oldest = Task.objects.filter(status=Status.WAITING, due_at__lte=now).aggregate(it=Min("due_at"))["it"] or now
    yield _gauge("ready", "Whether loads can run.", state.is_ready)
    yield _gauge("queue_up", "Whether the queue answers.", state.queue_is_up)
    if state.queue_depth is not None:
        yield _gauge("queue_jobs", "Jobs in the queue.", state.queue_depth)
    yield _gauge("queue_wait_seconds", "How long the oldest job has waited.", (now - oldest).total_seconds())
    yield _gauges("workers", "Live workers.", "state", {"busy": busy, "idle": len(state.workers) - busy})
    yield _gauge("coordinators", "Live coordinators, of which one leads.", live_coordinators().count())


def _runs() -> Iterator[Metric]:
    now = timezone.now()
    active = Run.objects.filter(status__in=ACTIVE).order_by()
    ended = Run.objects.filter(finished_at__gt=now - timedelta(days=1)).order_by()
    for name, meaning, runs, statuses in (
        ("runs_active", "Runs under way.", active, ACTIVE),
        ("runs_last_day", "Runs that ended in the last 24 hours.", ended, (*PUBLISHED, *RETRYABLE)),
    ):
        counts = dict(runs.values_list("status").annotate(Count("pk")))
        yield _gauges(name, meaning, "status", {status.value: counts.get(status, 0) for status in statuses})
    oldest = active.aggregate(it=Min("started_at"))["it"] or now
    yield _gauge("rows_last_day", "Rows that those runs published.", ended.aggregate(it=Sum("loaded"))["it"] or 0)
    yield _gauge("oldest_run_seconds", "Age of the oldest run under way.", (now - oldest).total_seconds())
    yield _gauge(
        "unresolved_failures",
        "Failed runs that no success has followed.",
        unresolved_failures(Run.objects.all()).count(),
    )
    unsettled = Load.objects.filter(settle_at__isnull=False, may_have_published=True).count()
    yield _gauge("loads_in_doubt", "Loads whose target has yet to say whether they committed.", unsettled)


def _background() -> Iterator[Metric]:
    now = timezone.now()
    due_at = Alarm.objects.filter(next_at__lt=now).aggregate(it=Min("next_at"))["it"] or now
    ranges = RangeState.objects.filter(follower__is_started=True).aggregate(lag=Max("lag"), backlog=Sum("backlog"))
    failing = Follower.objects.filter(~Q(problem=""), is_started=True).count()
    rejected = OpenFile.objects.filter(state=OpenFile.State.REJECTED).count()
    unsent = Notification.objects.filter(due_at__isnull=False).count()
    is_held = bool(Deployment.present().held_since)
    yield _gauge("schedule_delay_seconds", "How late the most overdue schedule is.", (now - due_at).total_seconds())
    yield _gauge("notifications_waiting", "Mails and webhook calls not yet delivered.", unsent)
    yield _gauge("rejected_files", "Files of open batches that wait to be fixed.", rejected)
    yield _gauge("replication_lag_seconds", "The largest lag of a started replication.", ranges["lag"] or 0)
    yield _gauge("replication_backlog", "Changes that started replications have yet to apply.", ranges["backlog"] or 0)
    yield _gauge("replications_failing", "Started replications that have a problem.", failing)
    yield _gauge("starts_held", "Whether automatic starts are held after a restore.", is_held)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"splitdeck_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"splitdeck_{name}", meaning, labels=[label])
    for each, value in values.items():
        family.add_metric([each], value)
    return family
