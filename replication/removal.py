"""Removes what a deleted replication has left in its source, for as long as that takes."""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.db.models import F, Q
from django.db.models.functions import Now

from connections.spec import database
from console.errors import EXPLAINED, RefusedError
from console.models import Definition
from engine.postgres.session import connect
from engine.replication import capture
from engine.replication.ledger import Ledger
from engine.replication.plan import ReplicationPlan
from engine.sources import Database
from replication.models import Installation
from runs.errands import Errands
from runs.sealed_plans import thaw


def remove_abandoned(errands: Errands) -> None:
    due = Installation.objects.filter(Q(due_at=None) | Q(due_at__lte=Now()), follower=None)
    for pk in due.values_list("pk", flat=True):
        errands.start(f"the installation {pk}", partial(remove, pk))


def remove(pk: UUID) -> None:
    abandoned = Installation.objects.filter(pk=pk, follower=None)
    if not (installation := abandoned.first()):
        return
    try:
        plan = thaw(installation.sealed_plan, ReplicationPlan)
        with connect(_present(plan.source)) as session:
            capture.remove(session, plan)
    except EXPLAINED as error:
        delay = timedelta(seconds=min(2 ** min(installation.failures, 10), 300))
        abandoned.update(problem=str(error), failures=F("failures") + 1, due_at=Now() + delay)
        return
    if not Definition.objects.filter(key=plan.key).exists():
        with suppress(*EXPLAINED), connect(_present(plan.target)) as session:  # its record there does no harm
            session.execute("set lock_timeout = '10s'")
            Ledger(session, plan.key).forget()
    abandoned.delete()


def sql_of(installation: Installation) -> str:
    return capture.removal_sql(thaw(installation.sealed_plan, ReplicationPlan, reveal=lambda _: ""))


def forget(installation: Installation) -> None:
    """For a source that is gone for good."""
    Installation.objects.filter(pk=installation.pk, follower=None).delete()


def _present(stored: Database) -> Database:
    """With its connection's password of today, if that is still the same login."""
    with suppress(RefusedError):
        now = database(stored.name)
        if (now.place, now.address.get("user")) == (stored.place, stored.address.get("user")):
            return now
    return stored
