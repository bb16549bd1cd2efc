from typing import Any

import django_tables2 as tables
from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from msgspec import structs

from console import definitions
from console.forms import DefinitionForm
from console.models import Definition
from console.tables import ActionsColumn, DefinitionTable
from console.views import DefinitionDelete, DefinitionEdit, DefinitionList, definition_or_404
from integrations.models import PovLock
from integrations.pov.categories import CATEGORY, Category


class CategoryForm(DefinitionForm[Category]):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True, "placeholder": "Actual"}))
    description = forms.CharField(required=False)
    target_scenario = forms.CharField(
        required=False,
        widget=forms.TextInput({"placeholder": "The name"}),
        help_text="How targets spell it. A renamed category keeps its old name here, so that its rows are still found.",
    )

    def initial_from(self, stored: Category) -> dict[str, Any]:
        return structs.asdict(stored)

    def definition_data(self, stored: Category | None) -> dict[str, Any]:
        return {key: value for key, value in self.cleaned_data.items() if value}


class CategoryTable(DefinitionTable):
    scenario = tables.Column(verbose_name="Target scenario", orderable=False, empty_values=())
    actions = ActionsColumn("integrations/pov/_actions_cell.html")

    def render_scenario(self, record: Definition) -> str:
        return definitions.read(CATEGORY, record).scenario


class CategoryList(DefinitionList):
    kind = CATEGORY
    template_name = "integrations/pov/categories.html"
    table = CategoryTable


class CategoryEdit(DefinitionEdit[Category]):
    kind = CATEGORY
    form_class = CategoryForm
    template_name = "integrations/pov/category_edit.html"

    def url_after(self, saved: Definition) -> str:
        return reverse("categories:list")


class CategoryDelete(DefinitionDelete):
    kind = CATEGORY

    def consequence(self, definition: Definition) -> str:
        return "Rows that were loaded for it stay in their targets."


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(CATEGORY, pk)
    context = {
        "definition": definition,
        "category": definitions.read(CATEGORY, definition),
        "locks": PovLock.objects.filter(category=definition).count(),
        "users": definition.used_by.all(),
    }
    return render(request, "integrations/pov/category.html", context)
