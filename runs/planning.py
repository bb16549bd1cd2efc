"""A load's first task: finds its children, then moves them itself or hands them out in bundles."""

import time
from collections.abc import Sequence
from dataclasses import replace

from django.conf import settings

from console.statuses import Status
from engine.bundles import bundles
from engine.direct_load import can_write_directly, write_directly
from engine.file_load import stage_file
from engine.kept.loading import reads_kept_rows, stage_kept
from engine.layout import Field
from engine.monitor import report
from engine.plan import LoadPlan
from engine.pool.plans import is_pooled
from engine.postgres.fence import Fence
from engine.postgres.source import Snapshot, snapshot
from engine.sources import StreamedSource, TableSource
from engine.split_methods.method import MAX_CHILDREN
from engine.splitting import Child
from engine.table_load import TableLoad
from runs import signals
from runs.child_listings import list_children
from runs.children import end_unfinished, mark_staged
from runs.handing_out import carry, fan_out, record_plan
from runs.health import live_workers
from runs.leases import Lease
from runs.models import Load
from runs.pooling import load_pool
from runs.publishing import announce_publishing, publish_staged, record_published
from runs.publishing_parts import begin_parts, publish_bundle, publish_finished
from runs.runnables import AT_TURN, BEFORE_PUBLISHING, completed
from runs.schedules.same_file import check_file_is_new
from runs.sealed_plans import freeze, thaw

HANDOVER_SECONDS = 8


def plan_at_turn(lease: Lease) -> LoadPlan:
    """Stored, so that every bundle works from the same hierarchies and rates."""
    frozen = thaw(lease.task.load.sealed_plan, LoadPlan)
    plan = completed(frozen, AT_TURN)
    if plan is not frozen:
        with lease.held() as (_, task):
            task.load.completed_plan = freeze(plan)
            task.load.save(update_fields=["completed_plan"])
    return plan


def plan_load(lease: Lease, plan: LoadPlan, fence: Fence) -> None:
    if outcome := fence.move():
        record_published(lease, outcome)
        return
    check_file_is_new(lease, plan)
    if reads_kept_rows(plan):
        kept = stage_kept(plan, fence, lease)
        _record_read(lease, kept.fields, [kept.child], kept.notices)
        publish_staged(lease, plan, fence, kept.parts)
    elif is_pooled(plan):
        load_pool(lease, plan, fence)
    elif isinstance(plan.source, StreamedSource):
        _load_file(lease, plan, plan.source, fence)
    elif _load_table(lease, plan, plan.source, fence):
        publish_staged(lease, plan, fence)


def _load_file(lease: Lease, plan: LoadPlan, source: StreamedSource, fence: Fence) -> None:
    if lease.task.load.children.exists():
        lease.log(f"The source is read in one pass, so all of its children are {_redone(plan)}.")
    scan = stage_file(plan, source, settings.INBOX, fence, lease)
    children = scan.children()
    with lease.held() as (run, task):
        _record_read(lease, scan.fields, children, scan.notices, scan.left_out.ignored)
        list_children(run, task.load, scan.plan)
    if plan.publishes_each:
        begin_parts(lease, fence, children)
        publish_finished(lease, plan, fence, children)
    publish_staged(lease, plan, fence)


def _record_read(
    lease: Lease, fields: Sequence[Field], children: Sequence[Child], notices: list[str], ignored: int = 0
) -> None:
    """For children that are known only once their rows have been read."""
    with lease.held():
        carry(lease, children, record_plan(lease, fields, children, notices, ignored))
        report(lease, children)


def _load_table(lease: Lease, plan: LoadPlan, source: TableSource, fence: Fence) -> bool:
    """Returns whether publishing is left for this task to do."""
    is_first_plan = not lease.task.load.fields
    with snapshot(source, lease.claim.label) as table:
        mover = TableLoad(plan, table, fence, lease)
        found = mover.survey()
        is_direct = not (found.unchanged or lease.task.load.left_out) and can_write_directly(mover, found)
        with lease.held() as (run, task):
            ids = record_plan(lease, found.fields, found.children, found.notices, found.left_out.ignored)
            list_children(run, task.load, found.plan)
            wanted = _leave_out_unchosen(lease, found.children)
            if is_direct:
                carry(lease, wanted, ids)
                announce_publishing(task.load, plan)
        if is_direct:
            if outcome := write_directly(replace(mover, plan=completed(found.plan, BEFORE_PUBLISHING)), found):
                record_published(lease, outcome)
                return False
            lease.waiting("The target refused the rows as they are. Staging them, to add up keys or find the fault.")
        workers = min(live_workers().count(), plan.parallel_limit or MAX_CHILDREN)
        packed = bundles(plan, wanted, workers)
        kept = mover.open_staging(found)
        if not is_first_plan:
            _record_kept(lease, plan, kept)
        if plan.publishes_each:  # a child that was kept stays in its bundle, which sees to it that it is published
            begin_parts(lease, fence, found.children)
        elif names := {child.name for child in kept}:
            packed = bundles(plan, [child for child in wanted if child.name not in names], workers)
        if len(packed) > 1 and table.can_be_shared and _hand_over(lease, table):
            said = f"Packed the children into {len(packed):,} bundles that share one snapshot."
            fan_out(lease, found.plan, packed, ids, said)
            return False
        carry(lease, [child for bundle in packed for child in bundle], ids)
        for bundle in packed:
            mover.stage(found.fields, bundle)
            if not publish_bundle(lease, plan, fence, bundle):
                break
    return True


def _leave_out_unchosen(lease: Lease, children: list[Child]) -> list[Child]:
    left_out = set(lease.task.load.left_out)
    if left_out:
        with lease.held() as (_, task):
            end_unfinished(task.load.children.filter(name__in=left_out), Status.CANCELLED, "Not part of this retry.")
    return [child for child in children if child.name not in left_out]


def _redone(plan: LoadPlan) -> str:
    return "read again, and published unless the target has those very rows" if plan.publishes_each else "redone"


def _record_kept(lease: Lease, plan: LoadPlan, kept: Sequence[Child]) -> None:
    with lease.held() as (run, task):
        if kept:
            mark_staged(task.load, kept, "Kept from the last attempt: its rows have not changed.")
            run.log(
                f"Kept {len(kept):,} of the staged children, whose rows have not changed, and redid the rest.",
                task.load,
            )
        else:
            redone = _redone(plan)
            run.log(
                f"No staged child is provably unchanged in the source and the plan, so all are {redone}.", task.load
            )


def _hand_over(lease: Lease, table: Snapshot) -> bool:
    """Has the coordinator hold the snapshot, so that no worker is tied up while bundles wait in the queue."""
    offer = table.export()
    with lease.held() as (_, task):
        load = Load.objects.filter(pk=task.load_id, epoch=task.epoch)
        load.update(offered_snapshot=offer)
        signals.send(signals.COORDINATOR)
    deadline = time.monotonic() + HANDOVER_SECONDS
    while time.monotonic() < deadline and not lease.is_lost:
        if load.exclude(snapshot="").exists():
            return True
        time.sleep(0.005)
    lease.log("The coordinator did not take over the snapshot, so this worker reads every bundle itself.")
    return False
