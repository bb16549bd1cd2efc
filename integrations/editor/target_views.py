"""What the editor's parts for the clear region and the checks ask for."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_POST

from console.choices import lists_choices
from console.errors import RefusedError
from engine import preview
from engine.sources import TableSource
from integrations.column_spec import Column
from integrations.editor import checks
from integrations.editor.draft import Draft
from integrations.members import LABELS, MISSING, option_of
from integrations.region_spec import all_marks


@require_POST
def region_rows(request: HttpRequest) -> HttpResponse:
    return render(request, "integrations/editor/_region_rows.html", {"target": Draft.posted(request.POST).form.target})


@require_POST
def region_state(request: HttpRequest) -> HttpResponse:
    form = Draft.posted(request.POST).form
    constants = [row for row in form.loaded_columns if "value" in row.fields]
    marks = all_marks(
        form.target.marks, [Column(name=row.target_name, value=row.entered("value")) for row in constants]
    )
    clears = form.target.entered("clears")
    context = {
        "marks": marks,
        "mode": form["export_mode"].value(),
        "clears": clears,
        "lacks_period": "period" in marks and clears == "columns" and marks["period"] not in form.target.region_columns,
    }
    return render(request, "integrations/editor/_region_state.html", context)


@lists_choices(LABELS)
def region_members(request: HttpRequest) -> list[str]:
    """Those that the target holds now."""
    draft, column = Draft.posted(request.POST), request.GET.get("column", "")
    target = draft.target()
    if not target or column not in target.columns:
        return [MISSING]
    table = TableSource(draft.target_database(), draft.form.target.entered("table"))
    return [*map(option_of, preview.members(table, settings.INBOX, column, request.POST.get("search", ""))), MISSING]


@require_POST
def new_check(request: HttpRequest) -> HttpResponse:
    entity = Draft.posted(request.POST).form.target.marks.get("entity")
    row = checks.CheckForm.new_row(checks.ROWS, by=[entity] if entity else [], within_percent="10")
    return render(request, "integrations/editor/_check.html", {"check": row})


@lists_choices()
def amount_columns(request: HttpRequest) -> list[str]:
    if amounts := Draft.posted(request.POST).form.target.entered("amounts"):
        return list(amounts)
    raise RefusedError("Choose the target's amounts first.")


urlpatterns = [
    path("editor/region-rows/", region_rows, name="region_rows"),
    path("editor/region/", region_state, name="region_state"),
    path("editor/check/", new_check, name="new_check"),
    path("choices/region-members/", region_members, name="region_members"),
    path("choices/amount-columns/", amount_columns, name="amount_columns"),
]
