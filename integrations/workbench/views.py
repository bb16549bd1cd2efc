from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from console.access.rights import Rights, rights_of
from console.choices import lists_choices
from console.errors import EXPLAINED, RefusedError
from console.models import Definition
from engine import preview
from engine.kept.unmapped import rows_to_map
from engine.mappings import IGNORE
from engine.spreadsheets import FORMATS
from engine.tally import counted
from integrations.granted_rows import check_sees_whole_table, granted_loads, sees_whole_table
from integrations.members import LABELS, MISSING, option_of
from integrations.plans import load_plan
from integrations.row_query import NewFilterForm, refuse_nul
from integrations.streamed_files import streamed_file
from integrations.workbench import members
from integrations.workbench.downloads import MAX_WORKBOOK_ROWS, as_file
from integrations.workbench.drill import Drill, drill
from integrations.workbench.filters import STATUSES, Filters
from integrations.workbench.next_steps import go_on, next_step
from integrations.workbench.scopes import Bench, Scope, chosen_load, integration_or_404, loads_of, opened
from integrations.workbench.side_by_side import side_by_side
from runs.models import Load
from runs.runnables import AT_TURN, circumstances, completed

LISTED_LOADS = 10


def workbench(request: HttpRequest, pk: int) -> HttpResponse:
    definition, integration = integration_or_404(pk)
    rights = rights_of(request)
    recent = _loads(rights, definition).defer("sealed_plan", "completed_plan", "step__run__remembered")[:LISTED_LOADS]
    context: dict[str, Any] = {"definition": definition, "integration": integration, "loads": recent}
    context["sees_whole_table"] = sees_whole_table(rights, definition)
    try:
        with _looked_at(rights, pk, request.GET) as (bench, scope, drilled):
            location = members.location_of(integration.location, scope)
            if request.method == "POST":
                try:
                    return _save(request, bench, scope, location)
                except RefusedError as refusal:
                    context["refusal"] = str(refusal)
            context |= {
                "scope": scope,
                "drill": drilled,
                "location": location,
                "address": urlencode(scope.address, doseq=True),
                "here": _pinned(request.GET, scope),
                "categories": bench.categories,
                "periods": bench.periods,
                "next_step": next_step(bench, scope) if rights.may_edit else None,
            } | _rows(request, bench, scope, location)
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "integrations/workbench/page.html", context)


def download(request: HttpRequest, pk: int, ending: str) -> HttpResponseBase:
    definition, _ = integration_or_404(pk)
    if ending not in FORMATS:
        raise Http404
    name = f"{definition.name} {'rejects' if request.GET.get('status') == 'invalid' else 'rows'}.{ending}"
    try:
        return streamed_file(_file(rights_of(request), pk, request.GET, ending), name, FORMATS[ending].content_type)
    except EXPLAINED as error:
        messages.error(request, str(error))
        return redirect(f"{reverse('integrations:workbench', args=[pk])}?{request.GET.urlencode()}")


def first_rows(request: HttpRequest, pk: int) -> HttpResponse:
    definition, _ = integration_or_404(pk)
    context: dict[str, object] = {}
    try:
        plan = completed(load_plan(definition.name, circumstances(request.user.pk)), AT_TURN)
        context["sample"] = preview.loaded_sample(plan, settings.INBOX)
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "integrations/workbench/_first_rows.html", context)


@lists_choices(LABELS)
def values(request: HttpRequest, pk: int) -> list[str]:
    search = request.POST.get("search", "")
    with _looked_at(rights_of(request), pk, request.POST) as (_, scope, _):
        if not (column := request.POST.get("column")):  # the last of them is the one being added
            raise RefusedError("Choose the column first.")
        found = scope.kept.suggestions(column, search, preview.SUGGESTIONS) if scope.kept else []
    return [*map(option_of, found), MISSING]


@lists_choices(members.LABELS)
def targets(request: HttpRequest, pk: int) -> list[str]:
    _, integration = integration_or_404(pk)
    _refuse_nul(request.GET, request.POST)
    if not (columns := request.GET.getlist("column") or members.ticked_columns(request.POST)):
        raise RefusedError("Tick the members first.")
    location = Definition.objects.filter(kind="location", name=request.POST.get("location")).first()
    search = request.POST.get("search", "")
    known = [it for column in columns for it in members.known_targets(location, integration.target, column, search)]
    return [IGNORE, *dict.fromkeys(known)]


@contextmanager
def _looked_at(rights: Rights, pk: int, query: QueryDict) -> Iterator[tuple[Bench, Scope, Drill | None]]:
    definition, integration = integration_or_404(pk)
    loads = _loads(rights, definition)
    _refuse_nul(query)
    load = chosen_load(loads, query)
    if not (load or rights.sees(definition)):
        load = loads.first()
    if "cell" in query and not load:
        check_sees_whole_table(rights, definition)
    with opened(definition, integration, load, rights) as bench:
        drilled = drill(bench, query) if "cell" in query and not load else None
        yield bench, drilled.scope if drilled else bench.scope(query, load), drilled


def _loads(rights: Rights, definition: Definition) -> QuerySet[Load]:
    """Whoever is granted only a batch or a pipeline sees the rows of its loads, and no others."""
    loads = loads_of(definition).filter(granted_loads(rights))
    if not (rights.sees(definition) or loads.exists()):
        raise Http404
    return loads


def _save(request: HttpRequest, bench: Bench, scope: Scope, location: Definition | None) -> HttpResponse:
    """The rules stay even if the run is refused."""
    _refuse_nul(request.POST)
    if count := members.save_rules(location, bench.integration.target, request.POST):
        messages.success(request, f"Saved {counted(count, 'rule')} in {location and location.name}.")
    elif "go_on" not in request.POST:
        raise RefusedError("Choose a target for at least one member.")
    if "go_on" in request.POST:
        try:
            return redirect(go_on(bench, scope, request.user.get_username()))
        except RefusedError as refusal:
            messages.error(request, str(refusal))
    return redirect(request.get_full_path())


def _rows(request: HttpRequest, bench: Bench, scope: Scope, location: Definition | None) -> dict[str, Any]:
    if not (scope.kept and scope.kept.total().rows):
        return {}
    filters, page = Filters.of(request.GET), request.GET.get("page", "")
    pk, target, kept = bench.definition.pk, bench.integration.target, filters.applied(scope.kept)
    to_map = rows_to_map(scope.kept, target.dimensions)
    statuses = [STATUSES["invalid"]] if scope.plan and not scope.plan.standard else STATUSES.values()
    context: dict[str, Any] = {
        "filters": filters,
        "amounts": kept.amounts,
        "has_unmapped": bool(to_map),
        "rejects": scope.kept.total("invalid").rows,
        "totals": [(status, kept.total(status.value)) for status in statuses],
        "most_in_workbook": MAX_WORKBOOK_ROWS,
    }
    if to_map and not (filters or request.GET.get("tab") == "rows"):
        context["otherwise_invalid"] = context["rejects"] - to_map
        return context | {"unmapped": members.listing(pk, kept, location, target, page, request.POST or None)}
    titles = {str(column): column.title for column in kept.columns}
    form = NewFilterForm()
    form.fields["column"].widget.choices = [*titles.items()]
    form.fields["value"].widget.attrs["data-url"] = reverse("integrations:workbench_values", args=[pk])
    chips = [chip | {"title": titles[str(chip["column"])]} for chip in filters.values.chips]
    return context | {"table": side_by_side(kept, filters.status, page, location), "form": form, "chips": chips}


def _pinned(query: QueryDict, scope: Scope) -> QueryDict:
    """So that a link keeps to the same rows, even if they were shown by default and another load has come since."""
    pinned = query.copy()
    for name, listed in scope.address.items():
        pinned.setlist(name, listed)
    return pinned


def _refuse_nul(*queries: QueryDict) -> None:
    refuse_nul(value for query in queries for _, values in query.lists() for value in values)


def _file(rights: Rights, pk: int, query: QueryDict, ending: str) -> Generator[bytes, None, None]:
    with _looked_at(rights, pk, query) as (_, scope, _):
        if not scope.kept:
            raise RefusedError("There are no kept rows to download.")
        filters = Filters.of(query)
        yield from as_file(filters.applied(scope.kept), filters.status, ending)
