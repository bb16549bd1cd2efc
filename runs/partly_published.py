"""The account of a load that has published some of its children. Callers hold the run's lock."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec
from django.db.models import Case, F, Sum, Value, When
from django.utils import timezone
from msgspec import structs

from console.errors import RefusedError
from console.statuses import PUBLISHED, Status
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.postgres.part_markers import Marker
from engine.regions import region_columns
from engine.splitting import Child
from engine.tally import counted
from runs.children import mark_staged
from runs.models import Attempt, Load, Run

KEEP_PARTS = timedelta(days=30)  # the target's record of them, after the load has stopped
NOTHING = "Nothing was published."
_SO_FAR = "Published so far:"
_EARLIER = "The rows that an earlier attempt published of it are still in the target."


def mark_published(run: Run, load: Load, children: Sequence[Child], so_far: Outcome) -> None:
    status = Case(When(rejected__gt=0, then=Value(Status.WARNING)), default=Value(Status.SUCCEEDED))
    load.children.filter(name__in=[child.name for child in children]).update(status=status, message="")
    loaded = Sum(F("read") - F("rejected") - F("ignored"), default=0)
    rows = load.children.filter(status__in=PUBLISHED).aggregate(rows=loaded)["rows"]
    known = load.published_part or Outcome()
    latest = max(so_far, known, key=lambda outcome: outcome.sent or 0)  # bundles may report out of turn
    load.partial = msgspec.to_builtins(structs.replace(latest, rows=rows))
    load.save(update_fields=["partial"])
    run.loaded += rows - known.rows
    run.save(update_fields=["loaded"])


def reconcile(run: Run, load: Load, markers: Sequence[Marker], so_far: Outcome) -> None:
    """Makes the children of a load that has stopped agree with what the target says is published."""
    unpublished = load.children.exclude(status__in=PUBLISHED)
    statuses = dict(unpublished.values_list("name", "status"))
    found, outdated = [], []
    for marker in markers:
        if statuses.get(marker.child.name) == Status.FAILED and marker.epoch < load.epoch - 1:
            outdated.append(marker.child.name)
        elif marker.child.name in statuses:
            found.append(marker.child)
    for row in unpublished.filter(name__in=outdated).exclude(message__endswith=_EARLIER).only("message"):
        row.message += f" {_EARLIER}"
        row.save(update_fields=["message"])
    counts = {child.name: child.tally.read for child in found}
    for pk, name, planned in unpublished.filter(name__in=counts).values_list("pk", "name", "planned"):
        if planned != counts[name]:
            load.children.filter(pk=pk).update(planned=counts[name])
    mark_staged(load, found)
    mark_published(run, load, found, so_far)


def with_published(load: Load, message: str) -> str:
    """The message of a load that has stopped, ending in what it has published all the same."""
    if not (so_far := load.published_part):
        return message
    count, every = load.children.filter(status__in=PUBLISHED).count(), load.children.count()
    older = ", besides rows from an earlier attempt" if (so_far.sent or 0) > so_far.rows else ""
    cause = message.replace(NOTHING, "").partition(_SO_FAR)[0].strip()
    return f"{cause} {_SO_FAR} {count:,} of {every:,} children, with {counted(so_far.rows)}{older}."


def refuse_unfit_retry(load: Load, work: object) -> None:
    """Only a load that finds its rows in the same way can complete, or take back, what is published."""
    if load.action or not (load.partial or load.may_have_published) or not (earlier := load.plan).publishes_each:
        return
    if not (isinstance(work, LoadPlan) and work.publishes_each and _manner(work) == _manner(earlier)):
        raise RefusedError(
            f"{earlier.name} has published some of its children, and its target, key, clear region, export mode or "
            "way of publishing has changed since. Change that back, or start a new run."
        )
    recent = Attempt.objects.filter(task__load=load, finished_at__gt=timezone.now() - KEEP_PARTS)
    if load.partial and not recent.exists():
        raise RefusedError(f"The record of what {earlier.name} published has expired. Start a new run instead.")


def _manner(plan: LoadPlan) -> tuple[object, ...]:
    target = plan.target
    region = set(region_columns(target.region)) if plan.mode == "replace" else None
    return target.database.place, target.database.address.get("user"), target.table, plan.mode, set(target.key), region
