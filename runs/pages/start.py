"""The dialog that asks for a run's variables, shows what the run would do, and starts it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views import View

from console import definitions
from console.access.rights import Rights, rights_of
from console.errors import EXPLAINED, RefusedError
from console.forms import Picker
from console.models import Definition
from console.requests import as_id, next_url
from console.responses import go_to
from engine.errors import LoadError
from engine.forecast import forecast
from runs import control
from runs.given_variables import check_may_give
from runs.models import Run
from runs.pages.overview import integration_ids
from runs.runnables import AT_TURN, BEFORE_PUBLISHING, ONLY, RUNNABLES, Variable, circumstances, completed, runnable

MAX_UNSEARCHED = 10  # choices


class VariablesForm(forms.Form):
    def __init__(self, definition: Definition, given: QueryDict, rights: Rights) -> None:
        """A variable that is not given has the definition's default."""
        what, user = runnable(definition.kind), rights.user.pk
        if only := {ONLY: str(given[ONLY])} if given.get(ONLY) else {}:
            rights.check_may_edit()  # it runs even a disabled card, and passes over the checks before it
        with definitions.with_all_used(what.kind, definition.name):
            variables = what.asked(definition.name, circumstances(user) | only)
            defaults = what.defaults(definition.name)
        values = {each.name: given.get(each.name, defaults.get(each.name, "")) for each in variables}
        fixed = [each.name for each in variables if each.operators_give == "nothing" and not rights.may_edit]
        values |= {name: defaults.get(name, "") for name in fixed}
        super().__init__(values | only, initial=dict(defaults), auto_id="variable_%s")
        self.fields = {each.name: variable_field(each, str(values[each.name])) for each in variables}
        self.fields |= {name: forms.CharField(widget=forms.HiddenInput) for name in only}
        for name in fixed:
            self.fields[name].disabled, self.fields[name].help_text = True, "Only an administrator can change this."
        self._check_may_give = partial(check_may_give, rights, variables, defaults)

    def variables(self) -> dict[str, str]:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise RefusedError(f"{self.fields[name].label}: {errors[0]}")
        try:
            self._check_may_give(self.cleaned_data)
        except (PermissionDenied, LoadError) as refusal:
            raise RefusedError(str(refusal)) from None
        return self.cleaned_data


def variable_field(variable: Variable, value: str, when_empty: str = "") -> forms.Field:
    """A value that is spelled otherwise than its choice, such as STORE_DATA, stays. Unfolding checks it."""
    choices = {"": when_empty or variable.when_empty, **variable.choices}
    choices.setdefault(value, value)
    listed = Picker(choices=choices) if len(choices) > MAX_UNSEARCHED else forms.Select(choices=choices.items())
    widget = listed if variable.choices else forms.TextInput({"placeholder": when_empty or False})
    if variable.is_file:
        widget = Picker(new="Use", choices=choices, url=reverse("inbox:choices"))
    hint = f"Required. {variable.hint}".strip() if variable.is_required else variable.hint
    return forms.CharField(label=variable.label, help_text=hint, required=False, widget=widget)


class Start(View):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        return self._show(_runnable_or_404(pk), request.GET)

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = _runnable_or_404(pk)
        try:
            run = self._start_once(definition, VariablesForm(definition, request.POST, rights_of(request)).variables())
        except RefusedError as refusal:
            return self._show(definition, request.POST, str(refusal))
        return go_to(request, next_url(request) or run.get_absolute_url())

    def _start_once(self, definition: Definition, variables: Mapping[str, str]) -> Run:
        """The dialog sends the latest run that it knew, so a second click finds the run of the first."""
        by, known = self.request.user.get_username(), as_id(self.request.POST.get("latest_run"))
        if known is None:
            raise RefusedError("This dialog was out of date. Look at the preview, and run again.")
        with transaction.atomic():
            get_object_or_404(Definition.objects.select_for_update(no_key=True), pk=definition.pk)
            if run := definition.runs.filter(pk__gt=known, started_by=by).first():
                messages.info(self.request, f"You had just started run {run.pk}, so no second one was started.")
                return run
            return control.start(definition.kind, definition.name, variables, by, self.request.user.pk)

    def _show(self, definition: Definition, given: QueryDict, refusal: str = "") -> HttpResponse:
        form = VariablesForm(definition, given, rights_of(self.request))
        context = _loads(self.request, definition, form) | {
            "form": form,
            "latest_run": definition.runs.first(),
            "refusal": refusal,
        }
        return render(self.request, "runs/_start.html", context)


def loads(request: HttpRequest, pk: int) -> HttpResponse:
    definition = _runnable_or_404(pk)
    form = VariablesForm(definition, request.GET, rights_of(request))
    return render(request, "runs/_start_loads.html", _loads(request, definition, form))


def load_forecast(request: HttpRequest, pk: int) -> HttpResponse:
    definition = _runnable_or_404(pk)
    try:
        variables = VariablesForm(definition, request.GET, rights_of(request)).variables()
        _, root = control.unfold(definition.kind, definition.name, variables, request.user.pk)
        step = next((step for step in root.walk() if step.key == request.GET.get("step")), None)
        if step and step.action and step.action.has_preview:
            context = {"summary": step.action.preview(), "sql": step.action.preview_sql()}
            return render(request, "runs/_action_preview.html", context)
        if not (plan := step and step.load):
            raise RefusedError("This job has been removed. Open the dialog again.")
        plan = completed(plan, AT_TURN, BEFORE_PUBLISHING)
        return render(request, "runs/_forecast.html", {"plan": plan, "forecast": forecast(plan, settings.INBOX)})
    except EXPLAINED as problem:
        return render(request, "runs/_no_forecast.html", {"problem": problem})


def _loads(request: HttpRequest, definition: Definition, form: VariablesForm) -> dict[str, Any]:
    """Reads no source, so that the dialog opens at once."""
    try:
        variables = form.variables()
        _, root = control.unfold(definition.kind, definition.name, variables, request.user.pk)
    except RefusedError as refusal:
        return {"definition": definition, "problem": str(refusal)}
    stages = {part.key: step.title for step in root.walk() if step is not root for part in step.steps}
    ids = integration_ids([step.load.name for step in root.walk() if step.load])
    jobs = [step for step in root.walk() if not step.steps]
    listed = [(job, stages.get(job.key, ""), job.load and ids.get(job.load.name)) for job in jobs]
    return {"definition": definition, "only": root.only, "loads": listed, "variables": urlencode(variables)}


def _runnable_or_404(pk: int) -> Definition:
    return get_object_or_404(Definition, pk=pk, kind__in=RUNNABLES)
