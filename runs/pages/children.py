"""The table of a run's child loads, and the panel of one."""

from typing import Any

import django_filters
import django_tables2 as tables
from django.db.models import Case, F, Q, QuerySet, When
from django.db.models.functions import Coalesce, Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.middleware import HtmxDetails

from console.statuses import PUBLISHED, Status
from console.tables import SearchFilters, Table
from console.views import paged
from runs.models import ChildLoad, Task
from runs.pages.attempts import attempts_of
from runs.pages.columns import CountColumn, DurationColumn, StatusColumn
from runs.pages.overview import Overview, integration_ids
from runs.pages.plans import readable_plan

MAX_IN_PANEL = 50


class ChildFilters(SearchFilters):
    searched = ("name", "message")
    status = django_filters.ChoiceFilter(
        choices=[choice for choice in Status.choices if choice[0] != Status.SKIPPED], empty_label="Any status"
    )
    job = django_filters.ChoiceFilter("load", empty_label="Any job")
    # A stretch of the bar, counted from 1.
    first = django_filters.NumberFilter("number", "gte", max_value=10**9)
    last = django_filters.NumberFilter("number", "lte", max_value=10**9)

    def search(self, rows: QuerySet[Any], name: str, text: str) -> QuerySet[Any]:
        """A member finds the group that holds it."""
        return super().search(rows, name, text) | rows.filter(members__contains=[text])


class ChildTable(Table):
    """The id breaks ties, so that no child is on two pages."""

    name = tables.TemplateColumn(template_name="runs/cells/_child.html", verbose_name="Child load", orderable=False)
    status = StatusColumn(orderable=False)
    planned = CountColumn(order_by=("planned", "id"))
    read = CountColumn(order_by=("read", "id"))
    loaded = CountColumn(order_by=("rows_loaded", "id"))
    rejected = CountColumn(order_by=("rejected", "id"))
    ignored = CountColumn(order_by=("ignored", "id"))
    totals = tables.TemplateColumn(
        template_name="runs/cells/_totals.html", orderable=False, attrs={"cell": {"class": "number"}}
    )
    seconds = DurationColumn(verbose_name="Took", order_by=("took", "id"))

    class Meta(Table.Meta):
        row_attrs = {"id": lambda record: f"child-{record.pk}"}


def children_tab(request: HttpRequest, overview: Overview) -> dict[str, Any]:
    children = overview.children.defer("members").alias(
        number=F("position") + 1,
        rows_loaded=Case(When(status__in=PUBLISHED, then=F("read") - F("rejected") - F("ignored")), default=0),
        took=Coalesce("finished_at", Now()) - Coalesce("started_at", "finished_at", Now()),
    )
    filters = ChildFilters(request.GET, children.order_by("load__step__position", "position"))
    filters.filters["job"].extra["choices"] = [(pk, job.step.title) for pk, job in overview.jobs.items()]
    table = ChildTable(filters.qs if filters.is_valid() else children.none())
    return {"filter_form": filters.form, "table": paged(request, table)}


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
