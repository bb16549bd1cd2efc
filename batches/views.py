from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_tables2 import RequestConfig

from batches.forms import BatchForm, BatchGroupForm
from batches.groups import BATCH_GROUP, BatchGroup
from batches.spec import BATCH, TYPES, Batch
from batches.tables import (
    BatchFilters,
    BatchGroupTable,
    BatchSearch,
    BatchTable,
    NarrowBatchTable,
    with_batch_counts,
)
from console import definitions
from console.access.rights import rights_of
from console.choices import lists_choices
from console.errors import RefusedError
from console.forms import DefinitionForm
from console.models import Definition
from console.views import DefinitionDelete, DefinitionEdit, DefinitionList
from integrations.pov.applications import APPLICATION
from integrations.spec import INTEGRATION
from runs.pages.last_runs import with_last_runs

BESIDE_DETAIL = 12  # rows of the grid


class BatchList(DefinitionList):
    kind = BATCH
    template_name = "batches/list.html"
    table = BatchTable
    filters = BatchFilters

    def rows(self) -> QuerySet[Definition]:
        return with_last_runs(super().rows())


class BatchEdit(DefinitionEdit[Batch]):
    kind = BATCH
    form_class = BatchForm
    template_name = "batches/detail.html"

    def initial(self) -> dict[str, Any]:
        return {"name": f"{self.original.name}_copy"} if self.copies and self.original else {}

    def get(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        if rights_of(request).may_edit or not self.definition:
            return super().get(request, pk)
        batch = definitions.read(BATCH, self.definition)
        context = {"definition": self.definition, "batch": batch, "type": TYPES[batch.type]}
        return render(request, "batches/read_only.html", context | {"jobs": _jobs(batch.type, list(batch.jobs))})

    def show(self, form: DefinitionForm[Batch]) -> HttpResponse:
        assert isinstance(form, BatchForm)
        search = BatchSearch(self.request.GET, with_last_runs(Definition.objects.filter(kind=BATCH.name)))
        selected = self.definition and self.definition.pk
        table = NarrowBatchTable(search.qs, row_attrs={"aria-current": lambda record: record.pk == selected and "true"})
        RequestConfig(self.request, paginate={"per_page": BESIDE_DETAIL}).configure(table)
        context = {
            "form": form,
            "definition": self.definition,
            "batch": form.stored if self.definition else None,
            "filter_form": search.form,
            "table": table,
            "jobs": _jobs(form["type"].value(), form["jobs"].value() or []),
            "tab": form.open_tab or self._tab(form.stored),
        }
        return render(self.request, self.template_name, context)

    def url_after(self, saved: Definition) -> str:
        tab = self.request.POST.get("tab")
        return saved.get_absolute_url() + (f"?tab={tab}" if tab in ("parameters", "jobs") else "")

    def _tab(self, stored: Batch | None) -> str:
        is_open = stored and stored.is_open
        tabs = ("parameters", "files" if is_open and self.definition else "jobs")
        return tab if (tab := self.request.GET.get("tab", "")) in tabs else "definition"


def _jobs(batch_type: str, names: list[str]) -> list[tuple[str, Definition | None]]:
    kind = BATCH if batch_type == "batch" else INTEGRATION
    found = {each.name: each for each in Definition.objects.filter(kind=kind.name, name__in=names)}
    return [(name, found.get(name)) for name in names]


class BatchDelete(DefinitionDelete):
    kind = BATCH

    def consequence(self, definition: Definition) -> str:
        what = "Its folder and files" if definitions.read(BATCH, definition).is_open else "Its jobs"
        return f"{what}, the rows that it loaded and its past runs stay."


@lists_choices()
def job_choices(request: HttpRequest) -> list[str]:
    holds_batches = request.POST.get("type") == "batch"
    taken = {*request.POST.getlist("jobs"), request.POST.get("name") if holds_batches else None}
    return [name for name in definitions.names(BATCH if holds_batches else INTEGRATION) if name not in taken]


@lists_choices()
def plan_types(request: HttpRequest) -> list[str]:
    if not (application := request.POST.get("application")):
        raise RefusedError("Choose the target application first, under Definition.")
    return [each.name for each in definitions.get(APPLICATION, application).plan_types]


class BatchGroupList(DefinitionList):
    kind = BATCH_GROUP
    template_name = "batches/groups.html"
    table = BatchGroupTable

    def rows(self) -> QuerySet[Definition]:
        return with_batch_counts(super().rows())


class BatchGroupEdit(DefinitionEdit[BatchGroup]):
    kind = BATCH_GROUP
    form_class = BatchGroupForm
    template_name = "batches/group_edit.html"

    def url_after(self, saved: Definition) -> str:
        return reverse("batch_groups:list")


class BatchGroupDelete(DefinitionDelete):
    kind = BATCH_GROUP

    def consequence(self, definition: Definition) -> str:
        return "No batch belongs to it."
