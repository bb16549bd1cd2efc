"""Keeps a load's child loads in step with what the engine plans and stages."""

from collections.abc import Mapping, Sequence

import msgspec
from django.db import connection
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce, Now

from console.statuses import ACTIVE, Status
from engine.splitting import Child
from engine.tally import Tally
from runs.models import ChildLoad, Load


def replace_children(load: Load, children: Sequence[Child]) -> dict[str, int]:
    """Stores a new plan's children. One that a past plan also had keeps its id, and so its attempts and log."""
    known = dict(load.children.values_list("name", "pk"))
    rows = [
        ChildLoad(
            pk=known.pop(child.name, None),
            load=load,
            position=position,
            name=child.name,
            members=list(child.members),
            planned=child.tally.read,
            totals=msgspec.to_builtins(child.tally.totals),
        )
        for position, child in enumerate(children)
    ]
    if known:
        load.children.filter(pk__in=known.values()).delete()
    replaced = [field.name for field in ChildLoad._meta.concrete_fields if not field.primary_key]
    ChildLoad.objects.bulk_create(rows, 1000, update_conflicts=True, unique_fields=["id"], update_fields=replaced)
    return {row.name: row.pk for row in rows}


def named(children: Sequence[Child]) -> str:
    return children[0].name if len(children) == 1 else f"{len(children):,} children"


def as_planned(child: ChildLoad) -> Child:
    totals = child.tally.totals
    return Child(child.name, tuple(child.members), Tally(child.planned, totals=totals))


def mark_running(children: QuerySet[ChildLoad]) -> None:
    children.filter(status=Status.WAITING).update(status=Status.RUNNING, message="", started_at=Now())


def mark_staged(load: Load, children: Sequence[Child], message: str = "") -> None:
    tallies = {child.name: child.tally for child in children}
    rows = load.children.filter(name__in=tallies)
    rows.update(
        status=Status.STAGED,
        message=message,
        read=F("planned"),
        started_at=Coalesce("started_at", Now()),
        finished_at=Now(),
    )
    # Converted rows are tallied only as they are read.
    retallied = [row for row in rows.defer("members") if row.tally != tallies[row.name]]
    for row in retallied:
        tally = tallies[row.name]
        row.rejected, row.ignored, row.totals = tally.rejected, tally.ignored, msgspec.to_builtins(tally.totals)
    ChildLoad.objects.bulk_update(retallied, ["rejected", "ignored", "totals"], 200)


def recount(load: Load, tallies: Mapping[str, Tally]) -> None:
    """For children whose rows could not be counted beforehand."""
    for name, tally in tallies.items():
        load.children.filter(name=name).update(
            planned=tally.read,
            read=tally.read,
            rejected=tally.rejected,
            ignored=tally.ignored,
            totals=msgspec.to_builtins(tally.totals),
        )


def mark_published(load: Load) -> int:
    """Returns how many rows were rejected."""
    with connection.cursor() as cursor:
        cursor.execute(
            """with published as (
                   update runs_childload
                   set status = case when rejected > 0 then 'warning' else 'succeeded' end, message = '',
                       read = planned, finished_at = coalesce(finished_at, statement_timestamp())
                   where load_id = %s returning rejected
               ) select coalesce(sum(rejected), 0) from published""",
            [load.pk],
        )
        return int(cursor.fetchone()[0])


def end_unfinished(children: QuerySet[ChildLoad], status: Status, message: str) -> None:
    children.filter(status__in=ACTIVE).update(status=status, message=message, finished_at=Now())
