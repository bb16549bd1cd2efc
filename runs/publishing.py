"""The last part of a load's work."""

from collections.abc import Sequence

import msgspec

from console.statuses import Status
from engine.kept.versions import Part
from engine.layout import Field
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.pool.plans import is_pooled
from engine.pool.publishing import publish_pool
from engine.pool.worklist import Worklist
from engine.postgres.fence import Fence
from engine.postgres.publishing import publish
from engine.postgres.publishing_parts import complete
from engine.tally import total
from runs import outcomes
from runs.leases import Lease
from runs.models import Load
from runs.runnables import BEFORE_PUBLISHING, completed
from runs.tasks import end_task


def publish_staged(lease: Lease, plan: LoadPlan, fence: Fence, seen: Sequence[Part] | None = None) -> None:
    with lease.held() as (run, task):
        load = task.load
        if outcomes.unfinished(load):
            outcomes.bundle_ended(run, task)
            return
        expected = total(child.tally for child in load.children.defer("members"))
        announce_publishing(load, plan)
    plan = completed(plan, BEFORE_PUBLISHING)
    fields = msgspec.convert(load.fields, list[Field])
    if is_pooled(plan):
        record_published(lease, publish_pool(Worklist(fence), plan, lease.waiting))
    elif plan.publishes_each:
        record_published(lease, complete(fence, plan, fields, expected, lease.waiting))
    else:
        record_published(lease, publish(fence, plan, fields, expected, lease.waiting, seen))


def announce_publishing(load: Load, plan: LoadPlan) -> None:
    """From here on, a cancel has to ask the target whether it came too late."""
    load.may_have_published = True
    load.save(update_fields=["may_have_published"])
    load.step.move_to(Status.RUNNING, f"Publishing to {plan.target.table}.")


def record_published(lease: Lease, outcome: Outcome) -> None:
    with lease.held() as (run, task):
        end_task(task, Status.SUCCEEDED)
        outcomes.published(run, task.load, outcome)
