"""Browsing and downloading an integration's target table."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from connections.spec import database
from console import definitions
from console.access.rights import rights_of
from console.choices import lists_choices
from console.errors import EXPLAINED, RefusedError
from console.models import Definition
from console.tables import PAGE_SIZE, page_of
from console.views import definition_or_404
from engine import preview
from engine.postgres.browse import Selection
from engine.postgres.catalog import find_table
from engine.postgres.session import connect
from engine.sample import Sample
from engine.sources import TableSource
from integrations.granted_rows import check_sees_whole_table
from integrations.members import LABELS, MISSING, option_of
from integrations.related_spec import related_integrations
from integrations.row_query import NewFilterForm, RowQuery, refuse_nul
from integrations.spec import INTEGRATION
from integrations.streamed_files import streamed_file
from integrations.target_spec import Target

MAX_ADDRESS = 3000  # characters
MAX_GROUPS = 500


def rows(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(INTEGRATION, pk)
    target, query = _target(request, pk), RowQuery.of(request.GET)
    context: dict[str, object] = {"definition": definition, "target": target, "query": query}
    context["tables"] = [each.table for each in _targets(request, definition)]
    try:
        with _selected(target, query) as selection:
            if selection:
                context |= _page(request, pk, selection, target)
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "integrations/rows.html", context)


def download(request: HttpRequest, pk: int) -> HttpResponseBase:
    target = _target(request, pk)
    try:
        return streamed_file(_csv(target, RowQuery.of(request.GET)), f"{target.table}.csv", "text/csv; charset=utf-8")
    except EXPLAINED as error:
        messages.error(request, str(error))
        return redirect("integrations:rows", pk)


@lists_choices(LABELS)
def members(request: HttpRequest, pk: int) -> list[str]:
    target = _target(request, pk)
    if not (column := request.POST.get("column")):  # the last of them is the one being added
        raise RefusedError("Choose the column first.")
    table = TableSource(database(target.connection or ""), target.table)
    return [*map(option_of, preview.members(table, settings.INBOX, column, request.POST.get("search", ""))), MISSING]


def _target(request: HttpRequest, pk: int) -> Target:
    definition = definition_or_404(INTEGRATION, pk)
    targets, wanted = _targets(request, definition), request.GET.get("table")
    target = next((each for each in targets if each.table == wanted), None) if wanted else targets[0]
    if not (target and target.is_table):
        raise Http404
    check_sees_whole_table(rights_of(request), definition)
    return target


def _targets(request: HttpRequest, definition: Definition) -> list[Target]:
    """Grants are checked against the first table only, so the related ones are for those who see everything."""
    own = definitions.read(INTEGRATION, definition)
    return [each.target for each in (own, *(related_integrations(own) if rights_of(request).has_everything else ()))]


@contextmanager
def _selected(target: Target, query: RowQuery) -> Iterator[Selection | None]:
    refuse_nul(text for pair in query.pairs for text in pair)
    with connect(database(target.connection or "")) as session:
        # One snapshot, so that a load that publishes meanwhile cannot make the rows and their totals disagree.
        session.execute("begin isolation level repeatable read read only; set local lock_timeout = '10s'")
        table = find_table(session, target.table)
        yield Selection(session, table, query.filter, query.order) if table else None


def _page(request: HttpRequest, pk: int, selection: Selection, target: Target) -> dict[str, object]:
    count, totals = selection.count_and_totals(target.amounts)
    page = page_of(request, range(count))
    columns = selection.table.columns
    types = [column.type.sql for column in columns.values()]
    form = NewFilterForm()
    form.fields["column"].widget.choices = [(name, name) for name in columns]
    table = f"?{urlencode({'table': target.table})}" if "table" in request.GET else ""
    form.fields["value"].widget.attrs["data-url"] = reverse("integrations:row_members", args=[pk]) + table
    found = selection.rows((page.number - 1) * PAGE_SIZE, PAGE_SIZE)
    workbench = reverse("integrations:workbench", args=[pk])
    drills = [f"{workbench}?{_cell(target, dict(zip(columns, row, strict=True)))}" for row in found]
    return {
        **_groups(selection, request.GET.get("by", ""), target),
        "groupable": [name for name in columns if name not in totals],
        "page": page,
        "sample": Sample(list(columns), types, found),
        "drills": () if table else drills,  # the workbench has no rows of a related table
        "totals": [(name, f"{total:,f}") for name, total in totals.items()],
        "form": form,
    }


def _groups(selection: Selection, column: str, target: Target) -> dict[str, object]:
    """The rows and totals of each of the column's values, with the filter that leads to its rows."""
    found = selection.totals_by(column, target.amounts, MAX_GROUPS + 1) if column else []
    groups = [
        {"value": value, "rows": count, "totals": totals}
        | {"filter": urlencode({"column": column, "value": option_of(value)})}
        for value, count, totals in found[:MAX_GROUPS]
    ]
    return {"by": column, "groups": groups, "has_more_groups": len(found) > MAX_GROUPS}


def _cell(target: Target, row: Mapping[str, str | None]) -> str:
    """Its key, or without one all but its amounts, as far as an address can hold them."""
    address = "cell=&is="
    for name in target.key or [name for name in row if name not in target.amounts]:
        value = row.get(name)
        pair = urlencode({"cell": name, "is": option_of(value)})
        if len(address) + len(pair) < MAX_ADDRESS:
            address += f"&{pair}"
    return address.removeprefix("cell=&is=&")


def _csv(target: Target, query: RowQuery) -> Generator[bytes, None, None]:
    with _selected(target, query) as selection:
        if not selection:
            raise RefusedError(f"The table {target.table} does not exist yet.")
        yield from selection.as_csv()
