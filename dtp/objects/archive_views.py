"""An object's archived slices."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views import View

from console.errors import EXPLAINED
from console.responses import go_to
from console.views import definition_or_404
from dtp.objects.criteria_forms import CriteriaForm
from dtp.objects.header import header
from dtp.objects.moving import ArchiveRows, RestoreRows
from dtp.objects.partition_spec import criteria_of
from dtp.objects.spec import OBJECT, object_plan
from dtp.objects.storing import looking
from engine.partitioned import archiving


def archive(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(OBJECT, pk)
    context = header(definition, "archive")
    try:
        with looking(object_plan(definition)) as (session, storage):
            if storage:
                context["slices"] = list(zip(storage.archived, archiving.archived_rows(session, storage), strict=True))
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "dtp/objects/archive.html", context)


class ArchiveSlice(View):
    """Counts the slice's rows first, and moves them once that very slice is confirmed."""

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        return self._show(CriteriaForm(None))

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        plan, form = object_plan(definition_or_404(OBJECT, pk)), CriteriaForm(request.POST)
        if not form.is_valid():
            return self._show(form)
        try:
            criteria = criteria_of(form.filters(), plan.structure)
            if request.POST.get("confirmed") != criteria.words:
                with looking(plan) as (session, storage):
                    rows = archiving.rows_to_archive(session, storage, criteria) if storage else 0
                return self._show(form, words=criteria.words, rows=rows)
        except EXPLAINED as error:
            form.add_error(None, str(error))
            return self._show(form)
        by = request.user.get_username()
        run = ArchiveRows(integration=plan.name, target=plan, slice=criteria.slice, by=by).start(by)
        return go_to(request, run.get_absolute_url())

    def _show(self, form: CriteriaForm, **more: Any) -> HttpResponse:
        definition = definition_or_404(OBJECT, self.kwargs["pk"])
        return render(self.request, "dtp/objects/_archive_slice.html", {"definition": definition, "form": form, **more})


class RestoreSlice(View):
    def get(self, request: HttpRequest, pk: int, id: UUID) -> HttpResponse:
        return render(request, "dtp/objects/_restore_slice.html")

    def post(self, request: HttpRequest, pk: int, id: UUID) -> HttpResponse:
        plan = object_plan(definition_or_404(OBJECT, pk))
        run = RestoreRows(integration=plan.name, target=plan, slice_id=id).start(request.user.get_username())
        return go_to(request, run.get_absolute_url())
