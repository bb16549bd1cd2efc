"""The list of objects, and deleting one."""

import django_filters
import django_tables2 as tables
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views import View

from console import definitions
from console.errors import EXPLAINED, RefusedError
from console.models import Definition
from console.responses import go_to
from console.statuses import ACTIVE
from console.tables import NUMBER, ActionsColumn, DefinitionFilters, DefinitionTable, TemplateColumn
from console.views import DefinitionList, definition_or_404
from dtp.objects.spec import KINDS, OBJECT, object_plan
from dtp.objects.storing import changing
from engine.partitioned.building import drop
from runs.models import Run
from runs.pages.last_runs import LastRunColumn, with_last_runs


class ObjectTable(DefinitionTable):
    kind = tables.Column(accessor="body__kind", verbose_name="Kind")
    relation = TemplateColumn(
        template_name="dtp/objects/_relation_cell.html", verbose_name="Reports query", order_by="body__table"
    )
    partitions = tables.Column(empty_values=(), orderable=False, attrs=NUMBER)
    last_run = LastRunColumn()
    actions = ActionsColumn("dtp/objects/_actions_cell.html")

    def render_kind(self, value: str) -> str:
        return KINDS[value]

    def render_partitions(self, record: Definition) -> int:
        return len(record.body.get("partitions", ())) + 1


class ObjectFilters(DefinitionFilters):
    searched = (*DefinitionFilters.searched, "body__table")
    kind = django_filters.ChoiceFilter("body__kind", choices=list(KINDS.items()), label="Kind", empty_label="Any kind")


class ObjectList(DefinitionList):
    kind = OBJECT
    template_name = "dtp/objects/list.html"
    table = ObjectTable
    filters = ObjectFilters

    def rows(self) -> QuerySet[Definition]:
        return with_last_runs(super().rows())


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect("dtps:screen", pk)


class ObjectDelete(View):
    """Its rows stay, unless they are to be dropped too."""

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = definition_or_404(OBJECT, pk)
        context = {"users": definition.used_by.all(), "held_by": definitions.held_by(definition)}
        template = "console/_delete.html" if any(context.values()) else "dtp/objects/_delete.html"
        return render(request, template, context | {"definition": definition})

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = definition_or_404(OBJECT, pk)
        plan, url, drops = object_plan(definition), definition.get_absolute_url(), "drop" in request.POST
        try:
            with definitions.editing():  # so that a refusal to drop keeps the definition too
                at_work = Q(definition=definition) | Q(steps__load__sealed_plan__target__id=str(plan.id))
                if run := Run.objects.filter(at_work, status__in=ACTIVE).first():
                    raise RefusedError(f"Run {run.pk} is still at work on it. Wait for that, or cancel it.")
                definitions.delete(definition)
                if drops:
                    with changing(plan) as session:
                        drop(session, plan)
        except EXPLAINED as error:
            messages.error(request, f"Nothing was deleted. {error}")
            return go_to(request, url)
        outcome = "and dropped its rows" if drops else f"but kept {plan.table} and its rows"
        messages.success(request, f"Deleted the {definition}, {outcome}.")
        return go_to(request, reverse("partitioned_objects:list"))
