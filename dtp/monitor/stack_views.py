"""The error stack: its rows are corrected or given up here, and the error DTP posts them."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views import View
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from console.errors import EXPLAINED
from console.responses import go_to
from console.tables import page_of
from console.views import definition_or_404
from dtp.monitor.request_views import chosen_ids
from dtp.objects.header import header
from dtp.objects.spec import OBJECT
from dtp.requests import error_stack
from engine.tally import counted
from integrations.editor.parts import looks_same


def stack(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(OBJECT, pk)
    only = next(iter(chosen_ids(request.GET.getlist("request"))), None)
    context = header(definition, "stack") | {"only": only}
    try:
        listed: Any = error_stack.StackedRows(definition.name, only)
        page = page_of(request, listed)
        context |= {"page": page, "rows": [(row, row.values.items()) for row in page]}
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "dtp/monitor/stack.html", context)


class Correct(View):
    def get(self, request: HttpRequest, pk: int, id: int) -> HttpResponse:
        return self._answer(pk, id, is_posted=False)

    def post(self, request: HttpRequest, pk: int, id: int) -> HttpResponse:
        return self._answer(pk, id, is_posted=True)

    def _answer(self, pk: int, id_: int, is_posted: bool) -> HttpResponse:
        request, name = self.request, definition_or_404(OBJECT, pk).name
        by, context = request.user.get_username(), dict[str, Any]()
        try:
            context["row"] = row = error_stack.stacked_row(name, id_)
            # A field that is left as it is keeps its line breaks, and stays empty or missing.
            typed = {column: request.POST.get(f"value-{at}") for at, column in enumerate(row.values)}
            changed = {c: it or None for c, it in typed.items() if it is not None and not looks_same(it, row.values[c])}
            context["values"] = list((row.values | changed).items())
            at_fault = (at for at, column in enumerate(row.values) if f'column "{column}"' in row.problem)
            context["at_fault"] = next(at_fault, 0)
            if is_posted:
                if changed:
                    error_stack.correct(name, id_, changed, by)
                if "run" in request.POST:
                    return go_to(request, error_stack.start_error_dtp(name, by).get_absolute_url())
                if changed:
                    messages.success(request, "Saved. Run the error DTP to load it, and correct the source too.")
                return HttpResponseClientRefresh()
        except EXPLAINED as error:
            context["problem"] = str(error)
        return render(request, "dtp/monitor/_correct.html", context)


class Remove(View):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        return render(request, "dtp/monitor/_remove_rows.html", {"ids": chosen_ids(request.GET.getlist("row"))})

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        name, ids = definition_or_404(OBJECT, pk).name, chosen_ids(request.GET.getlist("row"))
        try:
            removed = error_stack.remove(name, ids, request.user.get_username())
        except EXPLAINED as error:
            messages.error(request, str(error))
        else:
            messages.success(request, f"Removed {counted(removed)} from the error stack.")
        return go_to(request, reverse("requests:stack", args=[pk]))


@require_POST
def run_error_dtp(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        return redirect(error_stack.start_error_dtp(definition_or_404(OBJECT, pk).name, request.user.get_username()))
    except EXPLAINED as error:
        messages.error(request, str(error))
        return redirect("requests:stack", pk)
