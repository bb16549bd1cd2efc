"""The editor's page opens without touching the source or target. Its fragments ask them afterwards."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from connections.spec import database
from console.choices import chosen_column, lists_choices
from console.errors import EXPLAINED, RefusedError
from console.forms import DefinitionForm
from console.models import Definition
from console.views import DefinitionEdit, definition_or_404
from engine import preview
from engine.postgres.session import connect
from engine.replication.capture import installation_sql
from engine.replication.clauses import where_clauses
from engine.replication.plan import MAX_RANGES
from engine.replication.previews import even_bounds, range_counts
from engine.replication.shape import refusals
from engine.sources import Database
from integrations.members import LABELS, option_of
from replication.pages.forms import DRAFT_KEY, ReplicationForm
from replication.plans import plan_of
from replication.spec import REPLICATION, Replication
from replication.state import state_of


class ReplicationEdit(DefinitionEdit[Replication]):
    kind = REPLICATION
    form_class = ReplicationForm
    template_name = "replication/editor/page.html"

    def show(self, form: DefinitionForm[Replication]) -> HttpResponse:
        state = self.definition and state_of(self.definition)
        return render(self.request, self.template_name, {"form": form, "definition": self.definition, "state": state})

    def _save(self, form: DefinitionForm[Replication]) -> Definition:
        saved = super()._save(form)
        if isinstance(form, ReplicationForm) and form.unchecked:
            messages.warning(self.request, f"The source could not check the filters and bounds. {form.unchecked}")
        return saved


def chosen_database(request: HttpRequest, field: str) -> Database:
    if not (name := request.POST.get(field)):
        raise RefusedError("Choose the connection first.")
    return database(name)


@lists_choices()
def source_tables(request: HttpRequest) -> list[str]:
    """Also those that cannot be replicated, since the preview says why."""
    with connect(chosen_database(request, "source_connection")) as session:
        return list(refusals(session))


@lists_choices()
def target_tables(request: HttpRequest) -> list[str]:
    return preview.table_names(chosen_database(request, "target_connection"), writable=True)


@lists_choices()
def source_columns(request: HttpRequest) -> list[str]:
    return list(preview.source_columns(ReplicationForm(request.POST).source(), settings.INBOX))


@lists_choices(LABELS)
def members(request: HttpRequest) -> list[str]:
    column = chosen_column(request)
    source = ReplicationForm(request.POST).source()
    return [*map(option_of, preview.members(source, settings.INBOX, column, request.POST.get("search", "")))]


@require_POST
def proposed_bounds(request: HttpRequest) -> HttpResponse:
    form = ReplicationForm(request.POST)
    bounds, note = form["ranges_bounds"].value(), ""
    column, count = form.entered("ranges_column"), form.entered("range_count")
    try:
        if not column:
            raise RefusedError("Choose the column first.")
        if count not in map(str, range(2, MAX_RANGES + 1)):
            raise RefusedError(f"Ask for 2 to {MAX_RANGES} ranges.")
        found = even_bounds(form.source(), column, int(count), form.draft().source.rows("initial_load"))
    except EXPLAINED as error:
        note = str(error)
    else:
        bounds = [*map(option_of, found)] or bounds
        if len(found) + 1 < int(count):
            note = f'The rows that pass the filters have too few different values of "{column}" for {count} ranges.'
    context = {"form": ReplicationForm(initial={"ranges_bounds": bounds}), "note": note}
    return render(request, "replication/editor/_bounds.html", context)


@require_POST
def ranges_preview(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """For a saved replication also with its triggers, since saving may replace them at once."""
    form = ReplicationForm(request.POST)
    context: dict[str, Any] = {"unfinished": sum(not row.is_complete for row in form.filters)}
    if form.entered("source_connection") and form.entered("source_table"):
        try:
            form.sort_bounds()
            form.check_source()
            context |= _counted_ranges(draft := form.draft())
            if pk:
                context["sql"] = installation_sql(plan_of(draft, definition_or_404(REPLICATION, pk).key))
        except EXPLAINED as error:
            context["problem"] = str(error)
    return render(request, "replication/editor/_preview.html", context)


@require_POST
def target_state(request: HttpRequest) -> HttpResponse:
    if not (request.POST.get("target_connection") and (table := request.POST.get("target_table"))):
        return HttpResponse()
    context: dict[str, object] = {}
    try:
        context["target"] = preview.target_columns(chosen_database(request, "target_connection"), table)
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "replication/editor/_target_state.html", context)


def _counted_ranges(draft: Replication) -> dict[str, Any]:
    plan = plan_of(draft, DRAFT_KEY)
    counts = range_counts(plan)
    clauses = where_clauses(plan, plan.initial), where_clauses(plan, plan.following)
    return {
        "ranges": list(zip(plan.ranges, counts.rows, *clauses, strict=True)),
        "total": sum(counts.rows),
        "most": max(1, *counts.rows),
        "is_estimate": counts.is_estimate,
    }
