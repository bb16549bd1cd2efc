from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.models import Definition
from console.responses import go_to
from console.tables import ActionsColumn, DefinitionFilters, Table, TemplateColumn, page_of
from console.views import DefinitionDelete, DefinitionEdit, DefinitionList, definition_or_404
from runs.naming import chosen_runnable
from runs.pages.live import render_live
from runs.runnables import RUNNABLES
from runs.schedules.forms import ScheduleForm
from runs.schedules.outlook import outlook
from runs.schedules.spec import SCHEDULE, Schedule
from runs.schedules.wording import in_words


class ScheduleTable(Table):
    name = TemplateColumn(template_name="runs/schedules/_name_cell.html")
    when = TemplateColumn(template_name="runs/schedules/_when_cell.html", orderable=False)
    next = TemplateColumn(template_name="runs/schedules/_next.html", order_by="alarm__next_at")
    last_result = TemplateColumn(template_name="runs/schedules/_last_cell.html", orderable=False)
    actions = ActionsColumn("runs/schedules/_actions_cell.html")


class ScheduleFilters(DefinitionFilters):
    searched = ("name", "body__run__name")


class ScheduleList(DefinitionList):
    kind = SCHEDULE
    template_name = "runs/schedules/list.html"
    table = ScheduleTable
    filters = ScheduleFilters

    def rows(self) -> QuerySet[Definition]:
        rows = super().rows().select_related("alarm__last_turn__run").defer("alarm__last_turn__run__remembered")
        return rows.order_by(F("alarm__next_at").asc(nulls_last=True), "name")


class ScheduleEdit(DefinitionEdit[Schedule]):
    kind = SCHEDULE
    form_class = ScheduleForm
    template_name = "runs/schedules/edit.html"

    def initial(self) -> dict[str, Any]:
        if "run" not in self.request.GET:
            return {}
        initial = {"run": self.request.GET["run"]}
        with suppress(RefusedError):  # the form says why
            target = chosen_runnable(initial["run"], "run")
            initial["name"] = target.body.get("name") or target.name
        return initial


class ScheduleDelete(DefinitionDelete):
    kind = SCHEDULE

    def consequence(self, definition: Definition) -> str:
        return "Its list of turns goes with it. The runs that it started stay, and one that is under way goes on."


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(SCHEDULE, pk)
    schedule, target = definitions.read(SCHEDULE, definition), definition.uses.get(kind__in=RUNNABLES)
    turns = definition.turns.select_related("run").defer("run__remembered")
    context = {
        "definition": definition,
        "schedule": schedule,
        "target": target,
        "page": page_of(request, turns),
    }
    if definition.alarm.next_at and not request.headers.get("HX-Request"):
        context["outlook"] = outlook(schedule.when, target, schedule.variables, timezone.now())
    return render_live(request, "runs/schedules/detail.html", "runs/schedules/_turns.html", context)


@require_POST
def pause(request: HttpRequest, pk: int, paused: bool) -> HttpResponse:
    definition = definition_or_404(SCHEDULE, pk)
    try:
        definitions.change(SCHEDULE, definition, lambda schedule: structs.replace(schedule, paused=paused))
    except RefusedError as refusal:
        messages.error(request, str(refusal))
    else:
        done = f"Paused the {definition}." if paused else f"Resumed the {definition}. Missed turns are not run."
        messages.success(request, done)
    return go_to(request, reverse("schedules:list") if "list" in request.GET else definition.get_absolute_url())


@require_POST
def variables(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    form = _entered(request, pk)
    form.errors.clear()  # nothing is being saved yet
    return render(request, "runs/schedules/_variables.html", {"form": form})


@require_POST
def preview(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    form = _entered(request, pk)
    try:
        timing, target = form.timing(), form.target() if form["run"].value() else None
        context = {"words": in_words(timing), "outlook": outlook(timing, target, form.variables(), timezone.now())}
        context["allows_same_file"] = form["allow_same_file"].value()
    except RefusedError as refusal:
        context = {"problem": str(refusal)}
    return render(request, "runs/schedules/_outlook.html", context)


def _entered(request: HttpRequest, pk: int | None) -> ScheduleForm:
    stored = definitions.read(SCHEDULE, definition_or_404(SCHEDULE, pk)) if pk else None
    return ScheduleForm(request.POST, stored=stored)
