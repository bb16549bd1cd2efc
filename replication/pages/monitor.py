"""A replication's page, and what can be done from it."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views import View
from django.views.decorators.http import require_POST

from console import definitions
from console.errors import EXPLAINED
from console.models import Definition
from console.responses import go_to
from console.views import DefinitionDelete, definition_or_404
from engine.replication.capture import installation_sql
from engine.replication.clauses import where_clauses
from replication import control, removal
from replication.models import Installation
from replication.pages.chart import WINDOWS, charts
from replication.pages.forms import APPLIES_TO
from replication.plans import plan_of
from replication.spec import GROUP, REPLICATION
from replication.state import history, state_of
from runs.health import health
from runs.pages.live import render_live


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(REPLICATION, pk)
    replication = definitions.read(REPLICATION, definition)
    plan, state = plan_of(replication, definition.key), state_of(definition)
    minutes = next((each for each in WINDOWS if str(each) == request.GET.get("minutes")), min(WINDOWS))
    used = {(each.kind, each.name): each for each in definition.uses.all()}
    group = used.get((GROUP.name, replication.group or ""))
    context = {
        "definition": definition,
        "replication": replication,
        "state": state,
        "clauses": list(zip(where_clauses(plan, plan.initial), where_clauses(plan, plan.following), strict=True)),
        "filters": [(each, f"({APPLIES_TO[each.applies_to].lower()})") for each in replication.source.filters],
        "charts": charts(history(definition, minutes)) if state.is_loaded else [],
        "windows": WINDOWS,
        "minutes": minutes,
        "window": WINDOWS[minutes],
        "group": group,
        "group_jobs": group and definitions.read(GROUP, group).max_parallel_jobs,
        "health": health() if state.is_started else None,
        "source_connection": used["connection", replication.source.connection],
        "target_connection": used["connection", replication.target.connection],
    }
    return render_live(request, "replication/detail.html", "replication/_monitor.html", context)


def asked(request: HttpRequest, definition: Definition, work: Callable[[Definition], object]) -> HttpResponse:
    """The definition's page shows how the work goes. A message would still be there when it is no longer true."""
    try:
        work(definition)
    except EXPLAINED as error:
        messages.error(request, str(error))
    return go_to(request, definition.get_absolute_url())


def _installation(definition: Definition) -> dict[str, Any]:
    replication = definitions.read(REPLICATION, definition)
    context = {"definition": definition, "replication": replication, "state": state_of(definition)}
    try:
        return context | {"sql": installation_sql(plan_of(replication, definition.key))}
    except EXPLAINED as error:
        return context | {"problem": str(error)}


def trigger_sql(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "replication/_sql.html", _installation(definition_or_404(REPLICATION, pk)))


def triggers(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "replication/_triggers.html", _installation(definition_or_404(REPLICATION, pk)))


class Start(View):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        return render(request, "replication/_start.html", _installation(definition_or_404(REPLICATION, pk)))

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        return asked(request, definition_or_404(REPLICATION, pk), control.start)


@require_POST
def pause(request: HttpRequest, pk: int) -> HttpResponse:
    return asked(request, definition_or_404(REPLICATION, pk), control.pause)


@require_POST
def catch_up(request: HttpRequest, pk: int) -> HttpResponse:
    return asked(request, definition_or_404(REPLICATION, pk), control.catch_up)


class Remedy(View):
    """Says what it will do, with the SQL, and then has a worker do it."""

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if kwargs["remedy"] not in control.REMEDIES:
            raise Http404
        return super().dispatch(request, *args, **kwargs)

    def get(self, request: HttpRequest, pk: int, remedy: str) -> HttpResponse:
        context = _installation(definition_or_404(REPLICATION, pk)) | {"remedy": remedy}
        return render(request, "replication/_remedy.html", context)

    def post(self, request: HttpRequest, pk: int, remedy: str) -> HttpResponse:
        definition = definition_or_404(REPLICATION, pk)
        return asked(request, definition, lambda it: control.request(it, remedy))


class ReplicationDelete(DefinitionDelete):
    kind = REPLICATION

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = definition_or_404(self.kind, pk)
        installed = list(Installation.objects.filter(follower=definition.pk))
        if definition.used_by.exists() or not installed:
            return super().get(request, pk)
        context = {
            "definition": definition,
            "replication": definitions.read(REPLICATION, definition),
            "state": state_of(definition),
            "installed": [(each, removal.sql_of(each)) for each in installed],
        }
        return render(request, "replication/_delete.html", context)

    def consequence(self, definition: Definition) -> str:
        return "It has installed nothing in its source, so neither database is touched."


class Forget(View):
    """For triggers that cannot be removed from here, such as those in a database that is gone."""

    def get(self, request: HttpRequest, key: str) -> HttpResponse:
        leftover = get_object_or_404(Installation, pk=key, follower=None)
        return render(request, "replication/_forget.html", {"leftover": leftover, "sql": removal.sql_of(leftover)})

    def post(self, request: HttpRequest, key: str) -> HttpResponse:
        if leftover := Installation.objects.filter(pk=key, follower=None).first():
            removal.forget(leftover)
            messages.success(request, "Splitdeck no longer tries to remove them.")
        return go_to(request, reverse("replications:list"))
