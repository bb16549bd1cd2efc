"""The request monitor, and the dialogs that set a request's overall status or undo it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views import View

from console.errors import EXPLAINED
from console.requests import as_id
from console.responses import go_to
from console.tables import PAGE_SIZE, page_of
from console.views import definition_or_404
from dtp.objects.header import header
from dtp.objects.spec import OBJECT
from dtp.requests.monitor import Requests, one_request
from dtp.requests.releasing import release_requests, set_red
from dtp.requests.undoing import undo_requests, what_goes

_STATUSES = {"": "Any status", "held": "Held", "released": "Released", "failed": "Failed", "undone": "Undone"}


class RequestFilters(forms.Form):
    status = forms.ChoiceField(choices=list(_STATUSES.items()), required=False)
    dtp = forms.CharField(required=False, widget=forms.HiddenInput)


def chosen_ids(values: list[str]) -> list[int]:
    return sorted(set(filter(None, map(as_id, values))))


def requests(request: HttpRequest, pk: int) -> HttpResponse:
    definition, filters = definition_or_404(OBJECT, pk), RequestFilters(request.GET)
    filters.is_valid()  # an unknown status counts as none
    context = header(definition, "requests") | {"filter_form": filters}
    try:
        listed: Any = Requests(definition.name, **filters.cleaned_data)
        context["page"] = page_of(request, listed)
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "dtp/monitor/requests.html", context)


def detail(request: HttpRequest, pk: int, id: int) -> HttpResponse:
    definition = definition_or_404(OBJECT, pk)
    context = header(definition, "requests")
    try:
        shown = one_request(definition.name, id)
    except EXPLAINED as error:
        context["problem"] = str(error)
    else:
        page = page_of(request, range(shown.package_count))
        context |= {"shown": shown, "page": page, "packages": shown.packages(page.start_index(), PAGE_SIZE)}
    return render(request, "dtp/monitor/request.html", context)


class SetStatus(View):
    """Of the requests that the URL names."""

    is_green = True

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        context = {"ids": chosen_ids(request.GET.getlist("request")), "is_green": self.is_green}
        return render(request, "dtp/monitor/_set_status.html", context)

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        name, ids = definition_or_404(OBJECT, pk).name, chosen_ids(request.GET.getlist("request"))
        try:
            run = (release_requests if self.is_green else set_red)(name, ids, request.user.get_username())
        except EXPLAINED as error:
            messages.error(request, str(error))
            return go_to(request, reverse("requests:list", args=[pk]))
        return go_to(request, run.get_absolute_url())


class Undo(View):
    """Undoes only what was shown. If more would go by now, it asks again."""

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        return self._answer(pk, confirmed=None)

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        return self._answer(pk, confirmed=request.POST.get("shown", ""))

    def _answer(self, pk: int, confirmed: str | None) -> HttpResponse:
        request, name = self.request, definition_or_404(OBJECT, pk).name
        ids = chosen_ids(request.GET.getlist("request"))
        context: dict[str, Any] = {"name": name, "ids": ids, "has_changed": confirmed is not None}
        try:
            going = what_goes(name, ids) if ids else []
            shown = " ".join(f"{each.plan.id.hex}:{it.id}" for each in going for it in each.requests)
            if going and confirmed == shown:
                return go_to(request, undo_requests(name, ids, request.user.get_username()).get_absolute_url())
            context |= {"going": going[::-1], "shown": shown}
        except EXPLAINED as error:
            context["problem"] = str(error)
        return render(request, "dtp/monitor/_undo.html", context)
