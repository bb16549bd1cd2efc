"""The page of default points of view: the user's own, the applications' and the system's."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views import View
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.forms import show_refusal
from console.models import Definition
from console.responses import go_to
from integrations.pov import defaults
from integrations.pov.applications import APPLICATION, DefaultPov
from integrations.pov.fields import default_pov_fields


class DefaultForm(forms.Form):
    def __init__(self, data: Any, prefix: str, stored: DefaultPov, unset: str) -> None:
        is_sent = data.get("whose") == prefix
        super().__init__(data if is_sent else None, prefix=prefix, initial=structs.asdict(stored))
        self.fields = default_pov_fields(unset)

    def default(self) -> DefaultPov:
        return DefaultPov(**{part: value or None for part, value in self.cleaned_data.items()})


class Defaults(View):
    def get(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        return self._show(*self._forms())

    def post(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        own, system = self._forms()
        form = own if own.is_bound else system
        if form.is_valid():
            try:
                if form is own:
                    defaults.set_user_default(self._user, form.default())
                else:
                    defaults.set_system_default(form.default())
            except RefusedError as refusal:
                show_refusal(form, refusal)
            else:
                whose = "your" if form is own else "the system's"
                messages.success(request, f"Saved {whose} default point of view.")
                return go_to(request, reverse("defaults:list"))
        return self._show(own, system)

    @property
    def _user(self) -> int:
        assert self.request.user.pk
        return self.request.user.pk

    def _forms(self) -> tuple[DefaultForm, DefaultForm]:
        return (
            DefaultForm(self.request.POST, "own", defaults.user_default(self._user), "Not set"),
            DefaultForm(self.request.POST, "system", defaults.system_default(), "Not set"),
        )

    def _show(self, own: DefaultForm, system: DefaultForm) -> HttpResponse:
        listed = Definition.objects.filter(kind=APPLICATION.name)
        applications = [(each, definitions.read(APPLICATION, each).default_pov) for each in listed]
        context = {"own": own, "system": system, "applications": applications}
        return render(self.request, "integrations/pov/defaults.html", context)
