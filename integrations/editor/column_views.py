"""Rows that the editor's columns gain."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from integrations.editor.columns import BALANCE, TYPES, ColumnForm, rows_of
from integrations.editor.expressions import ExpressionForm


def new_column(request: HttpRequest) -> HttpResponse:
    """A constant, a debit and a credit, or a source column once more."""
    given = {name: request.GET.get(name, "") for name in ("origin", "source", "source_type")}
    if given["origin"] == BALANCE:
        given |= {"name": "amount", "type": "decimal"}
    elif given["source"]:
        given["name"] = f"{given['source']}_2"
    rows = [ColumnForm.new_row(rows_of(request.GET.get("related", "")), included=True, **given)]
    return render(request, "integrations/editor/_column_rows.html", {"rows": rows, "types": TYPES})


def new_expression(request: HttpRequest) -> HttpResponse:
    """A row for the list that the URL's `steps` names. Changing a row's operation asks for a new one."""
    steps = request.GET.get("steps", "")
    operation = next((value for name, value in request.GET.items() if name.endswith("-op")), "trim")
    context = {"expression": ExpressionForm.new_row(steps, op=operation), "steps": steps}
    return render(request, "integrations/editor/_expression.html", context)
