"""A run's attempts, as a list and as a timeline."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Case, F, QuerySet, Value, When
from django.http import HttpRequest

from console.tables import page_of
from runs.models import Attempt
from runs.pages.overview import Overview
from runs.pages.timeline import Span, stretches
from runs.pages.wording import work_of

MAX_ON_TIMELINE = 300


def attempts_of(load_ids: Iterable[int]) -> QuerySet[Attempt]:
    return Attempt.objects.filter(task__load__in=list(load_ids)).annotate(
        kind=Case(When(task__load__action="", then="task__kind"), default=Value("")),
        child_count=F("task__children__len"),
        job=F("task__load__step__title"),
    )


def attempts_tab(request: HttpRequest, overview: Overview) -> dict[str, Any]:
    return {"page": page_of(request, attempts_of(overview.jobs))}


def timeline_tab(_: HttpRequest, overview: Overview) -> dict[str, Any]:
    latest: list[Any] = list(attempts_of(overview.jobs).reverse()[: MAX_ON_TIMELINE + 1])
    spans = [
        Span(
            each.worker,
            f"{each.job}: {work_of(each.kind, each.child_count)}",
            each.status,
            each.started_at,
            each.seconds,
        )
        for each in latest[:MAX_ON_TIMELINE]
    ]
    return {"stretches": stretches(spans), "is_cut_short": len(latest) > MAX_ON_TIMELINE, "most": MAX_ON_TIMELINE}
