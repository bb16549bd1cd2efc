"""After a failure or a cancel: fences the target, learns whether the load got through, and drops its staging."""

import logging
from datetime import timedelta
from functools import partial

from django.db.models.functions import Now
from django.utils import timezone

from console.errors import RefusedError
from console.statuses import PUBLISHED, Status
from engine.errors import LoadError, TransientError
from engine.postgres.fence import Claim
from engine.postgres.settling import drop_kept_rows, published_parts, settle, stop_reading
from runs import outcomes
from runs.errands import Errands
from runs.models import Load, Run
from runs.partly_published import NOTHING, reconcile, with_published
from runs.retention import retention
from runs.steps import databases_of
from runs.tree import advance

GIVE_UP_AFTER = timedelta(days=7)

logger = logging.getLogger(__name__)


def clean_up(errands: Errands) -> None:
    for load in Load.objects.filter(settle_at__lte=Now()).select_related("step"):
        errands.start(f"load {load.pk}", partial(settle_load, load))
    for load in Load.objects.filter(expires_at__lte=Now()).order_by():
        errands.start(f"load {load.pk}", partial(expire_load, load))


def settle_load(load: Load) -> None:
    step = load.step
    age = timezone.now() - (step.finished_at or timezone.now())
    keep_staged = retention().staging
    sound = load.children.filter(status__in=(Status.STAGED, *PUBLISHED))
    keep = step.status == Status.FAILED and age < keep_staged and sound.exists()
    claim = Claim(load.key, load.epoch)
    outcome, parts, problem, again = None, None, "", None
    try:
        source, target = databases_of(load)
        try:
            if target:
                in_parts = not load.action and load.plan.publishes_each
                outcome, is_kept = settle(target, claim, keep, keep_traces=in_parts or step.status == Status.FAILED)
                parts = published_parts(target, claim) if in_parts else None
                again = keep_staged - age if is_kept else None
        finally:
            if source:
                stop_reading(source, claim)
    except (LoadError, TransientError, RefusedError) as error:
        problem = str(error)
        # A load that never got as far as planning has left nothing behind.
        again = (
            max(age, timedelta(seconds=2)) if (load.fields or load.may_have_published) and age < GIVE_UP_AFTER else None
        )
    with Run.locked(step.run_id) as run:
        same = Load.objects.select_related("step").filter(pk=load.pk, epoch=load.epoch, settle_at__isnull=False).first()
        if not same:
            return  # it has been retried meanwhile
        if outcome:
            outcomes.published(run, same, outcome)
            return
        before = same.step.status, same.step.message
        same.settle_at = Now() + again if again else None
        same.may_have_published &= bool(problem)
        if parts:
            reconcile(run, same, *parts)
        same.save(update_fields=["settle_at", "may_have_published"])
        if same.step.is_active and problem:
            same.step.move_to(Status.FAILED, with_published(same, f"{problem} {outcomes.OUTCOME_UNKNOWN}"))
        elif same.step.is_active:
            same.step.move_to(Status.CANCELLED, with_published(same, f"Cancelled. {NOTHING}"))
        elif not problem:
            known = same.step.message.replace(outcomes.OUTCOME_UNKNOWN, NOTHING)
            same.step.move_to(same.step.status, with_published(same, known))
        if parts or before != (same.step.status, same.step.message):
            advance(run)


def expire_load(load: Load) -> None:
    """Deletes the rows that it keeps in the target."""
    again = None
    try:
        drop_kept_rows(load.plan.target.database, Claim(load.key, load.epoch), has_parts=bool(load.partial))
    except TransientError:
        again = Now() + timedelta(hours=1)
    except (LoadError, RefusedError) as error:
        logger.warning("Could not delete the kept rows of load %s: %s", load.pk, error)
    Load.objects.filter(pk=load.pk, expires_at=load.expires_at).update(expires_at=again)
