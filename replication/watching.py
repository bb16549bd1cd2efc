"""The coordinator watches each source, and queues a turn where there is work: an idle replication holds no worker."""

import logging
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

import psycopg
from django.db.models import BooleanField, ExpressionWrapper, F, Q, QuerySet
from django.db.models.functions import Now

from connections.spec import CONNECTION, database_of
from console import definitions
from console.errors import EXPLAINED
from engine.postgres.session import Session, connect
from engine.replication import log
from replication import statistics
from replication.measuring import limit_waiting, measure
from replication.models import Follower, Phase
from replication.plans import stored_plan
from replication.turns import HELD, WANTED, spare_jobs
from runs.errands import Errands
from runs.queue import queue

INTERVAL = 0.5
WATCH_SECONDS = 600  # then the watch begins anew

_UNMEASURED = ~Q(phase=Phase.NEW) & (
    Q(measured_at=None)
    | Q(measured_at__lt=Now() - timedelta(seconds=10))
    | Q(is_started=True, measured_at__lt=Now() - timedelta(seconds=3))
)
_EDITED = Q(is_started=True) & ~Q(followed_version=F("definition__updated_at"))
# Only a turn looks at the target, which may have been emptied or dropped while the source was quiet.
_UNVISITED = Q(is_started=True, due_at=None, applied_at__lt=Now() - timedelta(minutes=5))
_DUE = Q(due_at__lte=Now()) | _EDITED | _UNVISITED

logger = logging.getLogger(__name__)
_watches = Errands(256)  # a watch keeps its thread, so the coordinator's few would not do for many sources


def watch_sources(_: Errands) -> None:
    for name in _watched().values_list("definition__body__source__connection", flat=True).distinct():
        _watches.start(f"the source {name}", partial(_watch, str(name)))


def look(name: str, session: Session | None) -> bool:
    """Once, at the replications of one connection. Without a session, each takes a turn and so learns what is wrong.
    Returns whether any of them is to be watched further."""
    flags = {"is_due": _DUE, "is_held": HELD, "is_unmeasured": _UNMEASURED}
    followers = list(
        _watched()
        .filter(definition__body__source__connection=name)
        .annotate(**{flag: ExpressionWrapper(test, BooleanField()) for flag, test in flags.items()})
        .select_related("definition")
        .order_by(F("applied_at").asc(nulls_first=True))
    )
    with definitions.remembering({}):
        _enqueue([follower for follower in followers if _needs_turn(follower, session)])
    return any(follower.is_started or follower.due_at for follower in followers)


def _watched() -> QuerySet[Follower]:
    return Follower.objects.filter(WANTED | _UNMEASURED)


def _watch(name: str) -> None:
    statistics.forget_old_samples()
    until = time.monotonic() + WATCH_SECONDS
    try:
        connection = definitions.get(CONNECTION, name)
        with connect(database_of(connection), "splitdeck watch") as session:
            limit_waiting(session)
            while look(name, session) and not session.closed and time.monotonic() < until:
                time.sleep(INTERVAL)
                if definitions.get(CONNECTION, name) != connection:
                    return
    except EXPLAINED:
        if look(name, None):
            time.sleep(2)


def _needs_turn(follower: Follower, session: Session | None) -> bool:
    is_due, is_held, is_unmeasured = (vars(follower)[flag] for flag in ("is_due", "is_held", "is_unmeasured"))
    # After a failure, only its back-off or an administrator brings the next turn.
    is_listening = follower.is_started and not follower.due_at and not is_held
    has_work = True
    with suppress(psycopg.Error, *EXPLAINED):
        if session:
            plan = stored_plan(follower.definition)
            is_altered, is_unmeasured = is_unmeasured and measure(session, follower, plan), False
            has_work = is_altered or (is_listening and log.has_entries(session, plan))
    if is_unmeasured:
        Follower.objects.filter(pk=follower.pk).update(measured_at=Now())
    return not is_held and bool(is_due or (is_listening and has_work))


def _enqueue(followers: list[Follower]) -> None:
    from redis import RedisError  # commands should not wait for it to load

    groups = {group for follower in followers if (group := follower.definition.body.get("group"))}
    full = {group for group in groups if spare_jobs(group) < 1}
    with suppress(RedisError):  # the dashboard shows that the queue is down
        queued = set(queue().get_job_ids()) if followers else set()
        for follower in followers:
            job_id = f"replication-{follower.pk}-{follower.turn}"
            if job_id not in queued and follower.definition.body.get("group") not in full:
                queue().enqueue_call(
                    "replication.running.take_turn",
                    (follower.pk,),
                    timeout=-1,
                    result_ttl=0,
                    failure_ttl=60,
                    job_id=job_id,
                    at_front=bool(follower.lease_until),  # its last turn was lost with its worker
                )
