"""Publishes a load's children as they finish, and narrows a refusal down to the children at fault."""

from collections.abc import Sequence
from itertools import takewhile

import msgspec
from django.db.models.functions import Now

from console.statuses import Status
from engine.errors import FencedError, LoadError, TransientError
from engine.layout import Field
from engine.parts import UnsafePartError
from engine.plan import LoadPlan
from engine.postgres.fence import Fence
from engine.postgres.part_markers import PartMarkers
from engine.postgres.publishing_parts import Published, publish_part
from engine.postgres.staging import Staging
from engine.splitting import Child
from engine.table_load import MAX_NARROWED
from engine.tally import counted
from runs.children import named
from runs.leases import Lease
from runs.models import Load, Run
from runs.partly_published import NOTHING, mark_published
from runs.runnables import BEFORE_PUBLISHING, completed

REPEATED = "Children whose rows had changed since an earlier attempt published them were published again."


def begin_parts(lease: Lease, fence: Fence, children: Sequence[Child]) -> None:
    with fence.session.transaction():
        fence.hold_unpublished()
        is_cut_anew = PartMarkers(fence).keep_only(children)
    if is_cut_anew:
        with lease.held() as (run, task):
            _give_notice(run, task.load, "The source or the split has changed since an earlier attempt published part.")


def publish_bundle(lease: Lease, plan: LoadPlan, fence: Fence, bundle: Sequence[Child]) -> bool:
    """Returns whether the bundles after it may go on."""
    if not plan.publishes_each:
        return True
    is_whole = publish_finished(lease, plan, fence, Staging(fence).signed(bundle)) == len(bundle)
    return is_whole or not (plan.split and plan.split.serial)


def publish_finished(lease: Lease, plan: LoadPlan, fence: Fence, children: Sequence[Child]) -> int:
    """Those of them that have no bad row. Returns how many it published."""
    is_serial = bool(plan.split and plan.split.serial)
    sound = list((takewhile if is_serial else filter)(lambda child: not child.tally.problem, children))
    with lease.held() as (_, task):
        task.load.may_have_published |= bool(sound)
        task.load.save(update_fields=["may_have_published"])
    plan, fields = completed(plan, BEFORE_PUBLISHING), msgspec.convert(task.load.fields, list[Field])
    pending, patience, count = [sound] if sound else [], 1 if is_serial else MAX_NARROWED, 0
    while pending and patience:
        part = pending.pop()
        try:
            published = publish_part(fence, plan, fields, part, lease.waiting)
        except (TransientError, FencedError, UnsafePartError):
            raise
        except LoadError as error:
            if half := len(part) // 2:
                pending += [part[half:], part[:half]]
            else:
                patience -= 1
                _record_refused(lease, part[0], str(error).removesuffix(f" {NOTHING}"))
        else:
            record_part(lease, published)
            count += len(part)
    if count < len(children):
        with lease.held() as (_, task):
            left = task.load.children.filter(name__in=[child.name for child in children], status=Status.STAGED)
            left.update(status=Status.CANCELLED, message="Not published, because children before it failed.")
    return count


def record_part(lease: Lease, published: Published) -> None:
    with lease.held() as (run, task):
        load = task.load
        mark_published(run, load, published.children, published.so_far)
        kept = {child.name for child in published.kept}
        if sent := [child for child in published.children if child.name not in kept]:
            run.log(f"Published {counted(sum(it.tally.loaded for it in sent))} of {named(sent)}.", load, task)
        if kept:
            run.log(f"Left {named(published.kept)} as published earlier: the rows have not changed.", load, task)
        if published.repeated:
            _give_notice(run, load, REPEATED)


def _record_refused(lease: Lease, child: Child, reason: str) -> None:
    with lease.held() as (run, task):
        task.load.children.filter(name=child.name).update(status=Status.FAILED, message=reason, finished_at=Now())
        run.log(f"{child.name}: {reason}", task.load, task, is_error=True)


def _give_notice(run: Run, load: Load, notice: str) -> None:
    if notice not in load.notices:
        load.notices.append(notice)
        load.save(update_fields=["notices"])
        run.log(notice, load)
