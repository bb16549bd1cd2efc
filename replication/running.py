"""Takes a turn, in the background or as a run, and records how it went."""

import logging
import time
from contextlib import suppress
from datetime import timedelta
from typing import ClassVar, cast

from django.db import InterfaceError, OperationalError, close_old_connections, transaction
from django.db.models import Case, DateTimeField, Expression, F, Q, Value, When
from django.db.models.functions import Cast, Now
from django.urls import reverse
from django.utils import timezone

from console.errors import EXPLAINED
from engine.errors import FencedError, LoadError, TransientError
from engine.outcome import Outcome
from engine.replication import following
from engine.replication.capture import installation_sql
from engine.replication.faults import CaptureError, OvertakenError, Remedy
from engine.replication.plan import ReplicationPlan
from engine.tally import Tally
from replication import alerts, statistics, turns
from replication.models import Follower, Phase
from replication.plans import still_defined, stored_plan
from replication.turns import Turn
from runs import actions
from runs.actions import Action, Doing, NotYetError

GROUP_PATIENCE = 0.5  # seconds that a background job waits for a job of its group; the watcher queues it again
RUN_PATIENCE = 2.0

logger = logging.getLogger(__name__)


def take_turn(pk: int) -> None:
    """The RQ job. It may be lost or repeated without harm."""
    close_old_connections()
    deadline = time.monotonic() + GROUP_PATIENCE
    while not (turn := turns.claim(pk, in_background=True)):
        if time.monotonic() > deadline or not Follower.objects.filter(turns.WANTED, ~turns.HELD, pk=pk).exists():
            return
        time.sleep(0.02)
    with turn.held(), suppress(NotYetError, *EXPLAINED):
        follow(turn)


def follow(turn: Turn, plan: ReplicationPlan | None = None, remedy: Remedy | None = None) -> following.Report:
    follower = turn.follower
    # One that is restored from the history may find its old record, and triggers that are about to be removed.
    remedy = remedy or cast(Remedy, follower.requested) or (None if follower.applied_at else "reinstall")
    try:
        plan = plan or stored_plan(follower.definition)
        report = following.follow(plan, turn, remedy)
    except (OperationalError, InterfaceError):
        raise  # the console's database is away, so nothing can be recorded
    except Exception as error:
        turn.check()
        if isinstance(error, OvertakenError) and turn.pass_over(error.turn):
            raise NotYetError("Taking the target back from before a restore.") from None
        if not isinstance(error, EXPLAINED):
            logger.exception("The %s hit a fault in Splitdeck", follower.definition)
            error = LoadError(f"A fault in Splitdeck ({type(error).__name__}). The worker's log has more.")
        _record_failure(turn, error)
        raise error from None
    _record_success(turn, plan, report)
    return report


def _record_success(turn: Turn, plan: ReplicationPlan, report: following.Report) -> None:
    follower = turn.follower
    with transaction.atomic():
        is_still_ours = turn.row.update(
            phase=Phase.FOLLOWING,
            added_columns=report.added_columns,
            outline=report.outline,
            problem="",
            remedy="",
            is_passing=False,
            failures=0,
            requested=_unless_changed(follower, "requested", Value("")),
            due_at=_unless_changed(follower, "due_at", Cast(Value(None), DateTimeField())),
            followed_version=follower.definition.updated_at,
            applied_at=Now(),
        )
        if not is_still_ours:
            return
        if report.loaded:
            statistics.note_progress(follower, report.loaded.rows, report.loaded.rows.keys())
        statistics.record(follower, len(plan.ranges), report.changes, are_applied=True)
        if turn.in_background and follower.due_at:  # as after every failure
            alerts.report_recovery(follower)


@transaction.atomic
def _record_failure(turn: Turn, error: Exception) -> None:
    follower, is_passing = turn.follower, isinstance(error, TransientError | FencedError)
    doubled = 2.0 ** min(follower.failures, 10)
    again = timezone.now() + timedelta(seconds=min(doubled / 2, 15) if is_passing else min(doubled * 5, 300))
    # A replication that is paused is tried again only to finish what was asked of it.
    retrying = turns.WANTED if is_passing else Q(is_started=True)
    problem = str(error).replace("\0", "\\0")
    is_still_ours = turn.row.update(
        problem=problem,
        is_passing=is_passing,
        remedy=error.remedy if isinstance(error, CaptureError) else "" if is_passing else follower.requested,
        failures=F("failures") + 1,
        due_at=_unless_changed(follower, "due_at", Case(When(retrying, then=Value(again)), default=None)),
        followed_version=follower.definition.updated_at,
    )
    if is_still_ours and turn.in_background and (not is_passing or follower.failures >= alerts.PATIENCE):
        alerts.report_stop(follower, problem)


def _unless_changed(follower: Follower, field: str, value: Expression) -> Case:
    """What an administrator has asked for during the turn is left for the next."""
    return Case(When(Q(**{field: getattr(follower, field)}), then=value), default=F(field))


@actions.register
class Replicate(Action, frozen=True, kw_only=True):
    """It follows the definition as it is at its turn: an older one would undo what a newer has brought in line."""

    title: ClassVar[str] = "Replication"
    has_preview: ClassVar[bool] = True

    pk: int
    requested: Remedy | None = None

    @property
    def remedy(self) -> tuple[str, str]:
        return "Open the replication", reverse("replications:detail", args=[self.pk])

    @property
    def description(self) -> str:
        return "Makes the initial load if there is none, and otherwise applies the changes logged so far."

    def preview(self) -> str:
        if self._plan_to_install():
            return "It would install these triggers in the source, and load the target."
        return "It would apply the changes logged so far."

    def preview_sql(self) -> str:
        return installation_sql(plan) if (plan := self._plan_to_install()) else ""

    def _plan_to_install(self) -> ReplicationPlan | None:
        plan = stored_plan(still_defined(self.pk))
        return plan if self.requested or not following.followed_shape(plan) else None

    def perform(self, doing: Doing) -> Outcome:
        with turns.waited_for(still_defined(self.pk), turns.giving_way_after(RUN_PATIENCE)) as turn:
            turn.on_beat = doing.progress
            report = follow(turn, remedy=self.requested)
        doing.counted_each({name: Tally(report.rows[number]) for number, name in enumerate(report.ranges, 1)})
        return Outcome(report.rows.total(), summary=str(report))
