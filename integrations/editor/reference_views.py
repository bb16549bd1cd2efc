"""What the editor's parts for dimensions and currency ask for: new rows, choices, and the tree."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_POST

from console import definitions
from console.choices import lists_choices
from console.errors import RefusedError
from console.models import Definition
from engine.member_syntax import FUNCTIONS
from integrations.currency.spec import RATE_TABLE
from integrations.dimensions import tree
from integrations.dimensions.spec import DIMENSION
from integrations.editor.currency import OverrideForm
from integrations.editor.dimensions import BindingForm, ValidationForm, by_column
from integrations.editor.draft import Draft
from integrations.models import ExchangeRate
from integrations.spec import INTEGRATION


def new_row(request: HttpRequest, rows: str) -> HttpResponse:
    if rows == OverrideForm.rows_name:
        return render(request, "integrations/editor/_override.html", {"row": OverrideForm.new_row(rows)})
    if not (form := {each.rows_name: each for each in (BindingForm, ValidationForm)}.get(rows)):
        raise Http404
    return render(request, "integrations/editor/_dimension_row.html", {"row": form.new_row(rows)})


@lists_choices()
def dimension_names(request: HttpRequest) -> list[str]:
    if names := definitions.names(DIMENSION):
        return names
    raise RefusedError("There are none yet. Add one under Dimensions.")


@lists_choices()
def rate_table_names(request: HttpRequest) -> list[str]:
    if names := definitions.names(RATE_TABLE):
        return names
    raise RefusedError("There are none yet. Add one under Exchange rates.")


@lists_choices()
def rate_integrations(request: HttpRequest) -> list[str]:
    loading_rates = Definition.objects.filter(kind=INTEGRATION.name, body__target__has_key="rates")
    return list(loading_rates.values_list("name", flat=True))


@lists_choices()
def currency_columns(request: HttpRequest) -> list[str]:
    draft = Draft.posted(request.POST)
    loaded = {row.entered("source") for row in draft.form.loaded_columns}
    return list(dict.fromkeys([*draft.loaded_columns(), *(it for it in draft.source_columns() if it not in loaded)]))


@lists_choices()
def target_currencies(request: HttpRequest) -> list[str]:
    rates = ExchangeRate.objects.filter(table=definitions.find(RATE_TABLE, request.POST.get("currency-rates", "")))
    return list(rates.order_by("target").values_list("target", flat=True).distinct())


@lists_choices()
def dimension_members(request: HttpRequest) -> list[str]:
    members = tree.found(_dimension(request).pk, request.POST.get("search", "")).members
    return [tree.reference(each) for each in members if not each.shared]


@require_POST
def member_tree(request: HttpRequest) -> HttpResponse:
    try:
        context: dict[str, object] = {"definition": _dimension(request), "functions": FUNCTIONS}
    except RefusedError as refusal:
        context = {"problem": str(refusal)}
    return render(request, "integrations/editor/_member_tree.html", context)


def _dimension(request: HttpRequest) -> Definition:
    """The URL names the field that holds the dimension, or a column that is bound to it."""
    if "dimension" in request.GET:
        name, lacking = request.POST.get(request.GET["dimension"]), "Choose the dimension first."
    else:
        name = by_column(BindingForm.pairs(request.POST, {})).get(request.POST.get(request.GET.get("column", ""), ""))
        lacking = "Choose the filter's column, and bind a dimension to it under Source dimensions."
    if not name:
        raise RefusedError(lacking)
    return definitions.find(DIMENSION, name)


urlpatterns = [
    path("editor/reference-rows/<slug:rows>/", new_row, name="new_reference_row"),
    path("editor/member-tree/", member_tree, name="member_tree"),
    path("choices/dimensions/", dimension_names, name="dimension_names"),
    path("choices/dimension-members/", dimension_members, name="dimension_members"),
    path("choices/rate-tables/", rate_table_names, name="rate_table_names"),
    path("choices/rate-integrations/", rate_integrations, name="rate_integrations"),
    path("choices/currency-columns/", currency_columns, name="currency_columns"),
    path("choices/target-currencies/", target_currencies, name="target_currencies"),
]
