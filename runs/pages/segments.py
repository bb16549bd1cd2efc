"""The run's bar: a segment for each child, or for each stretch of children where there are too many to draw."""

from collections import defaultdict
from dataclasses import dataclass, replace
from math import ceil

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, F, Min, Q
from django.db.models.functions import Mod

from console.statuses import Status
from runs.pages.overview import Overview

MAX_SEGMENTS = 200
# A stretch takes the first of these that any of its children has, so a failure is never hidden.
_URGENCY = (Status.FAILED, Status.RUNNING, Status.CANCELLED, Status.WAITING, Status.HELD, Status.WARNING)


@dataclass(frozen=True)
class Segment:
    status: Status
    label: str  # the slice, without the integration's name
    title: str
    link: str = ""  # relative to the run's page; a load that has no children yet has none
    is_child: bool = False


def segments(overview: Overview) -> list[Segment]:
    size = max(1, ceil(overview.child_count / MAX_SEGMENTS))
    stretches = (
        overview.children.alias(place=Mod("position", size))
        .values("load", stretch=F("position") / size)
        .annotate(
            count=Count("pk"),
            first_id=Min("pk"),
            first_name=Min("name", filter=Q(place=0)),
            statuses=ArrayAgg("status", distinct=True),
        )
        .order_by("stretch")
        .values_list("load", "stretch", "count", "first_id", "first_name", "statuses")
    )
    found: defaultdict[int, list[Segment]] = defaultdict(list)
    for load_id, stretch, count, child_id, name, statuses in stretches:
        present = [status for status in dict.fromkeys((*_URGENCY, *Status)) if status in statuses]
        job = overview.jobs[load_id]
        assert job.load
        label = job.step.title if name == job.load.integration else name.removeprefix(f"{job.load.integration}-")
        if count == 1:
            segment = Segment(present[0], label, f"{name}: {present[0]}", f"children/{child_id}/", is_child=True)
        else:
            title = f"{name} and the next {count - 1:,}: {', '.join(present)}"
            link = f"?job={load_id}&first={stretch * size + 1}&last={stretch * size + count}#details"
            segment = Segment(present[0], label, title, link)
        found[load_id].append(segment)
    listed = []
    for load_id, job in overview.jobs.items():
        step = job.step
        listed += found[load_id] or [Segment(Status(step.status), step.title, f"{step.title}: {step.status}")]
    return listed if len(listed) <= 2 * MAX_SEGMENTS else _thinned(listed)


def _thinned(segments: list[Segment]) -> list[Segment]:
    """For thousands of jobs: the most urgent of each stretch stands for it."""
    size, order = ceil(len(segments) / MAX_SEGMENTS), [*_URGENCY, *Status]
    stretches = (segments[start : start + size] for start in range(0, len(segments), size))
    chosen = ((min(own, key=lambda it: order.index(it.status)), len(own) - 1) for own in stretches)
    return [replace(it, title=f"{it.title}, among {others:,} more") if others else it for it, others in chosen]
