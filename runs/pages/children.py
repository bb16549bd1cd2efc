"""The table of a run's child loads, and the panel of one."""

from typing import Any

import django_filters
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce, Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.middleware import HtmxDetails

from console.statuses import Status
from console.tables import SearchFilters, page_of
from runs.models import ChildLoad, Task
from runs.pages.attempts import attempts_of
from runs.pages.overview import Overview, integration_ids
from runs.pages.plans import readable_plan

MAX_IN_PANEL = 50
_IN_ORDER = ("load__step__position", "position")
_ORDERS = {
    "largest": F("planned").desc(),
    "smallest": F("planned").asc(),
    "slowest": (Coalesce("finished_at", Now()) - F("started_at")).desc(nulls_last=True),
}


class ChildFilters(SearchFilters):
    searched = ("name", "message")
    status = django_filters.ChoiceFilter(
        choices=[choice for choice in Status.choices if choice[0] != Status.SKIPPED], empty_label="Any status"
    )
    job = django_filters.ChoiceFilter("load", empty_label="Any job")
    order = django_filters.ChoiceFilter(
        method="ordered", choices=[(name, f"{name.title()} first") for name in _ORDERS], empty_label="In order"
    )
    # A stretch of the bar, counted from 1.
    first = django_filters.NumberFilter("number", "gte", min_value=1, max_value=10**9)
    last = django_filters.NumberFilter("number", "lte", min_value=1, max_value=10**9)

    def search(self, rows: QuerySet[Any], name: str, text: str) -> QuerySet[Any]:
        """A member finds the group that holds it."""
        return super().search(rows, name, text) | rows.filter(members__contains=[text])

    def ordered(self, rows: QuerySet[Any], _: str, order: str) -> QuerySet[Any]:
        return rows.order_by(_ORDERS[order], *_IN_ORDER)


def children_tab(request: HttpRequest, overview: Overview) -> dict[str, Any]:
    children = overview.children.defer("members").alias(number=F("position") + 1)
    filters = ChildFilters(request.GET, children.order_by(*_IN_ORDER))
    listed, chosen = {row.step.pk for row in overview.listed}, request.GET.get("job")
    filters.filters["job"].extra["choices"] = [
        (pk, job.step.title) for pk, job in overview.jobs.items() if job.step.pk in listed or str(pk) == chosen
    ]
    found = filters.qs if filters.is_valid() else children.none()
    return {"filter_form": filters.form, "page": page_of(request, found)}


def panel(request: HttpRequest, pk: int, child_pk: int) -> HttpResponse:
    children = ChildLoad.objects.select_related("load__step__run")
    child = get_object_or_404(children, pk=child_pk, load__step__run=pk)
    load, run = child.load, child.load.step.run
    if not (htmx := HtmxDetails(request)):  # its link was opened in a new tab
        return redirect(f"{run.get_absolute_url()}?job={load.pk}&first={child.position + 1}&last={child.position + 1}")
    tasks = load.tasks.filter(Q(children__contains=[child.pk]) | Q(kind=Task.Kind.PUBLISH))
    lines = load.log_lines.filter(Q(task=None) | Q(task__in=tasks))
    context = {
        "run": run,
        "child": child,
        "split": None if load.action else readable_plan(load).split,
        "integration_id": integration_ids([load.integration]).get(load.integration),
        "attempts": list(attempts_of([load.pk]).filter(task__in=tasks).reverse()[:MAX_IN_PANEL])[::-1],
        "lines": list(lines.reverse()[:MAX_IN_PANEL])[::-1],
        "most": MAX_IN_PANEL,
    }
    return render(request, "runs/_child.html" if htmx.target == "child" else "runs/_child_panel.html", context)
