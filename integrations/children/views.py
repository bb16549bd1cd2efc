"""The dialogs that run a child integration alone, and that remove child integrations."""

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views import View

from console.access.rights import rights_of
from console.errors import EXPLAINED, RefusedError
from console.models import Definition
from console.responses import go_to
from console.statuses import ACTIVE
from console.views import definition_or_404
from engine.forecast import forecast
from engine.tally import counted
from integrations.children.alone import find_child, plan_alone, start_alone
from integrations.children.listing import filter_in_words
from integrations.spec import INTEGRATION
from runs.child_listings import child_integrations, listings
from runs.models import ChildLoad, Run
from runs.runnables import AT_TURN, BEFORE_PUBLISHING, CHILD, HIDDEN, completed
from runs.visibility import sees_children


class RunAlone(View):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        return self._show(definition_or_404(INTEGRATION, pk))

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        base = definition_or_404(INTEGRATION, pk)
        try:
            return go_to(request, self._start_once(base).get_absolute_url())
        except RefusedError as refusal:
            return self._show(base, str(refusal))

    def _start_once(self, base: Definition) -> Run:
        """A second click finds the run of the first."""
        child = _child(self.request, base)
        if self.request.POST.get("made_at") != child.load.listing.made_at.isoformat():
            raise RefusedError("A run has made this child anew. Look at the preview, and run it again.")
        with transaction.atomic():
            Definition.objects.select_for_update(no_key=True).filter(pk=base.pk).first()
            if run := base.runs.filter(status__in=ACTIVE, variables__contains={CHILD: child.name}).first():
                messages.info(self.request, f"{child.name} is already running, so no second run was started.")
                return run
            return start_alone(child, {}, self.request.user.get_username())

    def _show(self, base: Definition, refusal: str = "") -> HttpResponse:
        context: dict[str, object] = {"base": base, "name": self.request.GET.get("name", ""), "refusal": refusal}
        try:
            child = _child(self.request, base)
            listing = child.load.listing
            shown = {name: value for name, value in listing.variables.items() if not name.startswith(HIDDEN)}
            context |= {"listing": listing, "filter": filter_in_words(child, listing), "variables": shown}
            plan_alone(child, {})
        except RefusedError as problem:
            context["problem"] = str(problem)
        return render(self.request, "integrations/children/_run_alone.html", context)


def preview(request: HttpRequest, pk: int) -> HttpResponse:
    base = definition_or_404(INTEGRATION, pk)
    try:
        plan = completed(plan_alone(_child(request, base), {}), AT_TURN, BEFORE_PUBLISHING)
        return render(request, "runs/_forecast.html", {"plan": plan, "forecast": forecast(plan, settings.INBOX)})
    except EXPLAINED as problem:
        return render(request, "runs/_no_forecast.html", {"problem": problem})


class Remove(View):
    """One base's, or without `pk` all."""

    def get(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        base = None if pk is None else definition_or_404(INTEGRATION, pk)
        return render(request, "integrations/children/_remove.html", {"base": base, "children": _counted(base)})

    def post(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        base = None if pk is None else definition_or_404(INTEGRATION, pk)
        messages.success(request, f"Removed {_counted(base)}. The history of their runs stays.")
        listings(base).delete()
        return go_to(request, base.get_absolute_url() if base else reverse("integrations:list"))


def _counted(base: Definition | None) -> str:
    names = child_integrations(base).order_by().values("load__listing__base", "name").distinct()
    return counted(names.count(), "child integration")


def _child(request: HttpRequest, base: Definition) -> ChildLoad:
    name = request.GET.get("name", "")
    child = None if "\0" in name else find_child(name, base)
    if not (child and sees_children(rights_of(request), child.load.listing)):
        raise RefusedError(f"{base.name} no longer has this child. Run its pipeline to make its children anew.")
    return child


urlpatterns = [
    path("children/remove/", Remove.as_view(), name="remove_all_children"),
    path("<int:pk>/children/remove/", Remove.as_view(), name="remove_children"),
    path("<int:pk>/children/run/", RunAlone.as_view(), name="run_child"),
    path("<int:pk>/children/preview/", preview, name="preview_child"),
]
