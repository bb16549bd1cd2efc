"""The editor's page opens without touching the source or target. Its fragments ask them afterwards."""

from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from console.errors import EXPLAINED
from console.views import DefinitionEdit
from integrations.editor import columns, proposals
from integrations.editor.draft import Draft
from integrations.editor.filters import FilterForm
from integrations.editor.form import IntegrationForm
from integrations.spec import INTEGRATION, Integration


class IntegrationEdit(DefinitionEdit[Integration]):
    kind = INTEGRATION
    form_class = IntegrationForm
    template_name = "integrations/editor/page.html"

    def initial(self) -> dict[str, Any]:
        if not self.original and (path := self.request.GET.get("file")):
            name = path.partition("/*")[0].rpartition("/")[2].removesuffix(".gz").removesuffix(".zip").rsplit(".", 1)[0]
            return {"name": name, "source": {"kind": "file", "files": path}}
        for kind in ("dimension", "rates"):
            if not self.original and (loaded := self.request.GET.get(kind)):
                destination = {"kind": kind, kind: loaded}
                return {"name": f"Load {loaded}", "source": {"kind": "file"}, "destination": destination}
        return super().initial()


def new_filter(request: HttpRequest, form: type[FilterForm] = FilterForm) -> HttpResponse:
    return render(request, "integrations/editor/_filter.html", {"filter": form.new_row(form.rows_name)})


def new_condition(request: HttpRequest, form: type[FilterForm] = FilterForm) -> HttpResponse:
    condition = form.new_condition(request.GET.get("filter", ""))
    return render(request, "integrations/editor/_condition.html", {"condition": condition})


@require_POST
def column_rows(request: HttpRequest) -> HttpResponse:
    data = request.POST.copy()
    if "afresh" in data:
        data["columns_edited"] = ""
    draft = Draft.posted(data)
    source, edited = draft.form.source, draft.form["columns_edited"].value()
    rows = draft.form.columns if edited else []
    context: dict[str, object] = {"is_xml": source.is_xml}
    if source.is_chosen:
        try:
            if source.is_xml:
                rows = [columns.unbound(row) for row in rows if row.entered("included")] or draft.xml_columns()
            else:
                rows = columns.refreshed(rows, draft.source_columns(), source.is_file)
        except EXPLAINED as error:
            context["problem"] = str(error)
    proposed = "chosen" if source.is_xml or (rows and (source.is_file or "afresh" in data)) else "all"
    if (fixed := data.getlist("fixed_columns")) and rows and not edited:  # the target takes these, and no others
        for row in rows:
            row.initial.update(included=row.target_name in fixed, type="")
        proposed = "all" if "afresh" not in data and {row.target_name for row in rows} >= {*fixed} else "chosen"
    destination = draft.form.reference.destination
    if destination.entered("kind") == "dimension" and not (edited or source.is_xml):
        by_source = {row.entered("source"): row for row in rows}
        for column, name in proposals.member_columns([*by_source], destination.entered("dimension") or "").items():
            if name != column.casefold():
                by_source[column].initial["name"], proposed = name, "chosen"
    loads = draft.form["loads"].value() if edited and not source.is_xml else proposed
    form = IntegrationForm(initial={"loads": loads, "columns_edited": edited})
    return render(request, "integrations/editor/_columns.html", context | {"form": form, "rows": rows})


@require_POST
def sample(request: HttpRequest) -> HttpResponse:
    draft = Draft.asked(request)
    context: dict[str, object] = {"unfinished": sum(not row.is_complete for row in draft.form.filters)}
    if draft.form.source.is_chosen and (draft.form.source.is_xml or "related" not in request.GET):
        try:
            context["sample"] = draft.sample()
            if shape := draft.form.reference.destination.shape:
                shape.matched(draft.loaded_columns())
        except EXPLAINED as error:
            context["problem"] = str(error)
    return render(request, "integrations/editor/_sample.html", context)


@require_POST
def target_state(request: HttpRequest) -> HttpResponse:
    draft = Draft.posted(request.POST)
    if not (draft.form.target.entered("connection") and draft.form.target.entered("table")):
        return HttpResponse()
    context: dict[str, object] = {}
    try:
        context["target"] = target = draft.target()
    except EXPLAINED as error:
        context["problem"] = str(error)
    else:
        context["ledger"] = not target and proposals.ledger(draft.form)
        context["is_standard"] = draft.form.pov.entered("mode") == "standard"
        with suppress(*EXPLAINED):  # the preview says what is wrong with the source
            context["lacking"] = target and [name for name in draft.loaded_columns() if name not in target.columns]
    return render(request, "integrations/editor/_target_state.html", context)
