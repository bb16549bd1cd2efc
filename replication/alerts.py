"""Tells of a replication that has stopped in the background, where no one is looking."""

from console import definitions
from replication.models import Follower
from replication.spec import REPLICATION
from runs.control import record_failure
from runs.models import Run
from runs.notifications.variables import ON_FAILURE, SEND_MAIL, SEND_TO

STARTER = "the replication itself"
PATIENCE = 25  # passing failures in a row, which take about five minutes


def report_stop(follower: Follower, problem: str) -> None:
    """One failed run, with its mail and webhooks, until the replication has worked again."""
    reported = Run.objects.filter(definition=follower.definition, started_by=STARTER)
    if follower.applied_at:
        reported = reported.filter(started_at__gt=follower.applied_at)
    if not reported.exists():
        to = definitions.read(REPLICATION, follower.definition).send_to
        variables = {SEND_MAIL.name: ON_FAILURE, SEND_TO.name: to} if to else {}
        record_failure(follower.definition, variables, STARTER, problem)
