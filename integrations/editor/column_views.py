"""Rows that the editor's columns gain."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from integrations.editor import proposals
from integrations.editor.columns import TYPES, ColumnForm, rows_of
from integrations.editor.draft import Draft
from integrations.editor.expressions import ExpressionForm


def new_column(request: HttpRequest) -> HttpResponse:
    """A constant, or a source column once more."""
    given = {name: request.GET.get(name, "") for name in ("origin", "source", "source_type")}
    if given["source"]:
        given["name"] = f"{given['source']}_2"
    return _shown(request, [ColumnForm.new_row(rows_of(request.GET.get("related", "")), included=True, **given)])


@require_POST
def new_balance(request: HttpRequest) -> HttpResponse:
    sides = proposals.debit_and_credit(Draft.asked(request).form.columns)
    return _shown(request, [proposals.balance_row(rows_of(request.GET.get("related", "")), **sides)])


@require_POST
def ledger_columns(request: HttpRequest) -> HttpResponse:
    return _shown(request, proposals.ledger(Draft.posted(request.POST).form).columns)


def _shown(request: HttpRequest, rows: list[ColumnForm]) -> HttpResponse:
    return render(request, "integrations/editor/_column_rows.html", {"rows": rows, "types": TYPES})


def new_expression(request: HttpRequest) -> HttpResponse:
    """A row for the list that the URL's `steps` names. Changing a row's operation asks for a new one."""
    steps = request.GET.get("steps", "")
    operation = next((value for name, value in request.GET.items() if name.endswith("-op")), "trim")
    context = {"expression": ExpressionForm.new_row(steps, op=operation), "steps": steps}
    return render(request, "integrations/editor/_expression.html", context)
