"""Tells of a replication that has stopped in the background, where no one is looking."""

from console import definitions
from console.statuses import Status
from replication.models import Follower
from replication.spec import GROUP, REPLICATION
from runs.control import record_failure
from runs.models import Run
from runs.notifications.outbox import notify
from runs.notifications.variables import ON_FAILURE, SEND_MAIL, SEND_TO

STARTER = "the replication itself"
PATIENCE = 25  # passing failures in a row, which take about five minutes


def report_stop(follower: Follower, problem: str) -> None:
    """One failed run, with its mail and webhooks, until the replication has worked again."""
    reported = Run.objects.filter(definition=follower.definition, started_by=STARTER)
    if follower.applied_at:
        reported = reported.filter(started_at__gt=follower.applied_at)
    if not reported.exists():
        replication = definitions.read(REPLICATION, follower.definition)
        to = replication.send_to or (replication.group and definitions.get(GROUP, replication.group).send_to)
        variables = {SEND_MAIL.name: ON_FAILURE, SEND_TO.name: to} if to else {}
        record_failure(follower.definition, variables, STARTER, problem)


def report_recovery(follower: Follower) -> None:
    """A failed run stays on the dashboard until a success follows it."""
    definition = follower.definition
    if Run.objects.filter(definition=definition).values_list("status", flat=True).first() == Status.FAILED:
        run = Run.objects.create(definition=definition, kind=definition.kind, name=definition.name, started_by=STARTER)
        run.move_to(Status.RUNNING)
        run.move_to(Status.SUCCEEDED, "It works again, and the target has caught up.")
        notify(run)
