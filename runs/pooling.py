"""The tasks of a pooled load: list and cut its files, stage each bundle, and publish."""

from django.conf import settings

from engine.monitor import report
from engine.plan import LoadPlan
from engine.pool.bundles import child_name, stage_bundle
from engine.pool.plans import tables_of
from engine.pool.preparing import prepare
from engine.pool.worklist import Receipt, Worklist
from engine.postgres.fence import Fence
from engine.split_methods.method import MAX_CHILDREN
from engine.splitting import Child
from engine.tally import Tally, counted
from runs import outcomes
from runs.child_listings import list_children
from runs.children import recount
from runs.handing_out import carry, fan_out, record_plan
from runs.health import live_workers
from runs.leases import Lease
from runs.publishing import publish_staged


def load_pool(lease: Lease, plan: LoadPlan, fence: Fence) -> None:
    work = Worklist(fence)
    workers = max(1, min(live_workers().count(), plan.parallel_limit or MAX_CHILDREN))
    found = prepare(plan, settings.INBOX, work, workers)
    fields, tables = found.layout.tables[0].staged, range(len(tables_of(plan)))
    packed = [[Child(child_name(plan, at, each), (None,), Tally()) for at in tables] for each in found.bundles]
    files = counted(sum(len(bundle.paths) for bundle in found.bundles), "file")
    with lease.held():
        ids = record_plan(lease, fields, [it for own in packed for it in own], found.notices, said=f"Found {files}.")
        if len(packed) > 1:
            fan_out(lease, plan, packed, ids, f"Packed the files into {len(packed):,} bundles.")
            return
        carry(lease, packed[0], ids)
    receipt = stage_bundle(found.plan, settings.INBOX, work, 0, lease.progress)
    with lease.held() as (run, task):
        if plan.split:  # its children are known only now
            children = [child for own in receipt.children for child in own]
            carry(lease, children, record_plan(lease, fields, children, found.notices, receipt.untaken))
            list_children(run, task.load, found.plan)
        _record(lease, receipt)
    publish_staged(lease, plan, fence)


def stage_files(lease: Lease, plan: LoadPlan, fence: Fence) -> None:
    first = lease.task.load.children.get(pk=lease.task.children[0])
    receipt = stage_bundle(
        plan, settings.INBOX, Worklist(fence), first.position // len(tables_of(plan)), lease.progress
    )
    with lease.held() as (run, task):
        _record(lease, receipt)
        outcomes.bundle_ended(run, task)


def _record(lease: Lease, receipt: Receipt) -> None:
    children = [child for own in receipt.children for child in own]
    with lease.held() as (run, task):
        load = task.load
        recount(load, {child.name: child.tally for child in children})
        report(lease, children)
        if notices := [notice for notice in receipt.notices if notice not in load.notices]:
            load.notices += notices
            load.save(update_fields=["notices"])
        for notice in notices:
            run.log(notice, load)
