"""Looks at a replication's source between turns, and changes nothing there."""

from django.db import transaction
from django.db.models.functions import Now

from console.errors import EXPLAINED
from console.models import Definition
from engine.postgres.session import Session, connect, translated
from engine.replication import examining, log
from engine.replication.faults import CaptureError
from engine.replication.plan import ReplicationPlan
from replication import statistics
from replication.models import Follower, Phase
from replication.plans import stored_plan
from replication.turns import HELD


def measure_now(definition: Definition) -> str:
    """Returns why it could not."""
    if follower := Follower.objects.exclude(phase=Phase.NEW).filter(pk=definition.pk).first():
        try:
            plan = stored_plan(definition)
            with connect(plan.source) as session:
                limit_waiting(session)
                measure(session, follower, plan)
        except EXPLAINED as error:
            return str(error)
    return ""


def limit_waiting(session: Session) -> None:
    session.execute("set lock_timeout = '1s'; set statement_timeout = '30s'")


def measure(session: Session, follower: Follower, plan: ReplicationPlan) -> bool:
    """Records the backlog, and any fault. Returns whether the table or its triggers differ from the last turn's."""
    # What is found is dropped if a turn has begun or ended meanwhile, since that knows better.
    unchanged = Follower.objects.filter(pk=follower.pk, turn=follower.turn, applied_at=follower.applied_at)
    with translated(session):
        is_altered = examining.outline_of(session, plan) != follower.outline
        if is_altered and (idle := unchanged.exclude(HELD).filter(requested="")).exists():
            try:
                idle.update(added_columns=examining.added_columns(session, plan))
            except CaptureError as error:
                idle.update(problem=str(error), remedy=error.remedy, is_passing=False)
        backlogs = log.backlogs(session, plan) if log.exists(session, plan) else {}
    with transaction.atomic():
        if unchanged.update(measured_at=Now()):
            statistics.record(follower, len(plan.ranges), backlogs, are_applied=False)
    return is_altered
