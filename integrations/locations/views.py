"""The list of locations, and the page of one with its rules."""

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.choices import lists_choices
from console.models import Definition
from console.tables import page_of
from console.views import DefinitionDelete, DefinitionEdit, DefinitionList, definition_or_404
from integrations.entry_counts import count_of
from integrations.locations import store, trial
from integrations.locations.forms import LocationForm, TrialForm
from integrations.locations.spec import LOCATION, Location
from integrations.locations.tables import LocationTable, RuleFilters
from integrations.models import MappingRule


class LocationList(DefinitionList):
    kind = LOCATION
    template_name = "locations/list.html"
    table = LocationTable

    def rows(self) -> QuerySet[Definition]:
        return super().rows().annotate(rules=count_of(MappingRule, "location"))


class LocationEdit(DefinitionEdit[Location]):
    kind = LOCATION
    form_class = LocationForm
    template_name = "locations/_edit.html"


class LocationDelete(DefinitionDelete):
    kind = LOCATION

    def consequence(self, definition: Definition) -> str:
        count = store.rules_of(definition.pk).count()
        return f"Its mapping rules ({count:,}) are removed with it. Rows that were loaded with them stay."


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(LOCATION, pk)
    columns = store.columns_of(pk)
    filters = RuleFilters(request.GET, store.rules_of(pk), columns)
    context = {
        "definition": definition,
        "users": definition.used_by.all(),
        "template": definition.uses.filter(kind="integration").first(),
        "columns": columns,
        "filter_form": filters.form,
        "page": page_of(request, filters.qs),
    }
    return render(request, "locations/detail.html", context)


def try_value(request: HttpRequest, pk: int) -> HttpResponse:
    definition_or_404(LOCATION, pk)
    columns = store.columns_of(pk)
    column = next((each for each in columns if each == request.GET.get("column")), "".join(columns[:1]))
    dated = store.rules_of(pk).filter(Q(valid_from__isnull=False) | Q(valid_to__isnull=False), column=column)
    form = TrialForm(request.GET.dict() | {"column": column}, columns, trial.other_columns(pk, column), dated.exists())
    context: dict[str, object] = {"form": form}
    if "value" in request.GET and form.is_valid():
        context["trial"] = trial.tried(pk, column, form.row(), form.cleaned_data.get("day"))
    return render(request, "locations/_trial.html", context)


@lists_choices()
def columns(request: HttpRequest, pk: int) -> list[str]:
    """Those that have rules, and those that the location's integrations name."""
    found = store.columns_of(pk)
    for user in definition_or_404(LOCATION, pk).used_by.filter(kind="integration"):
        target = user.body.get("target", {})
        named = [*(column["name"] for column in user.body.get("columns", ())), *target.get("key", ())]
        found += [name for name in named if name not in target.get("amounts", ())]
    return list(dict.fromkeys(found))
