from typing import Any

import django_tables2 as tables
from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse_lazy
from msgspec import structs

from connections.spec import CONNECTION, database
from console import definitions
from console.choices import lists_choices
from console.errors import RefusedError
from console.forms import DefinitionForm, Picker
from console.models import Definition
from console.tables import ActionsColumn, DefinitionTable
from console.views import DefinitionDelete, DefinitionEdit, DefinitionList, definition_or_404
from engine import preview
from integrations.editor.parts import Part, Text
from integrations.pov.applications import APPLICATION, Application, PlanType
from integrations.pov.defaults import PARTS
from integrations.pov.fields import default_pov_fields
from integrations.spec import INTEGRATION

_ROWS = "plan_type"


class PlanTypeForm(Part[PlanType]):
    table = Text(widget=Picker("Choose one, or type a new name", new="Use", url=reverse_lazy("applications:tables")))
    name = Text(label="Plan type", widget=forms.TextInput({"placeholder": "The table's name"}))

    def initial_from(self, stored: PlanType) -> dict[str, Any]:
        return structs.asdict(stored)

    def entered_data(self) -> dict[str, Any]:
        return {"name": (self.entered("name") or "").strip() or self.entered("table"), "table": self.entered("table")}

    def clean(self) -> None:
        self.require("table", "Choose a table.")


class ApplicationForm(DefinitionForm[Application]):
    use_required_attribute = False

    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    description = forms.CharField(required=False)
    connection = forms.CharField(widget=Picker("Choose a connection"))

    def __init__(
        self, data: Any = None, *, stored: Application | None = None, initial: dict[str, Any] | None = None
    ) -> None:
        super().__init__(data, stored=stored, initial=initial)
        self.fields["connection"].widget.choices = [(name, name) for name in definitions.names(CONNECTION)]
        self.fields |= default_pov_fields("As the system's")
        self.plan_types = PlanTypeForm.rows(data, _ROWS, stored.plan_types if stored else ())
        if not self.plan_types:
            self.plan_types.append(PlanTypeForm.new_row(_ROWS))

    def initial_from(self, stored: Application) -> dict[str, Any]:
        return structs.asdict(stored) | (structs.asdict(stored.default_pov) if stored.default_pov else {})

    def is_valid(self) -> bool:
        return super().is_valid() and all(row.is_valid() for row in self.plan_types if row.is_bound)

    def definition_data(self, stored: Application | None) -> dict[str, Any]:
        entered = self.cleaned_data
        return {key: entered[key] for key in ("name", "description", "connection")} | {
            "plan_types": [row.entered_data() for row in self.plan_types if row.is_bound],
            "default_pov": {part: entered[part] for part in PARTS if entered[part]} or None,
        }


class ApplicationTable(DefinitionTable):
    connection = tables.Column("Connection", accessor="body__connection")
    plan_types = tables.Column(accessor="body__plan_types", verbose_name="Plan types", orderable=False)
    actions = ActionsColumn("integrations/pov/_actions_cell.html")

    def render_plan_types(self, value: list[dict[str, str]]) -> str:
        return ", ".join(each["name"] for each in value)


class ApplicationList(DefinitionList):
    kind = APPLICATION
    template_name = "integrations/pov/applications.html"
    table = ApplicationTable


class ApplicationEdit(DefinitionEdit[Application]):
    kind = APPLICATION
    form_class = ApplicationForm
    template_name = "integrations/pov/application_edit.html"


class ApplicationDelete(DefinitionDelete):
    kind = APPLICATION

    def consequence(self, definition: Definition) -> str:
        return "Its default point of view goes with it. Its tables and their rows stay."


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(APPLICATION, pk)
    application = definitions.read(APPLICATION, definition)
    loaders: dict[PlanType | None, list[Definition]] = {each: [] for each in application.plan_types}
    for user in definition.used_by.filter(kind=INTEGRATION.name):
        target = definitions.read(INTEGRATION, user).target
        loaders[application.plan_type(target.connection or "", target.table)].append(user)
    context = {"definition": definition, "application": application, "plan_types": list(loaders.items())}
    return render(request, "integrations/pov/application.html", context)


def new_plan_type(request: HttpRequest) -> HttpResponse:
    return render(request, "integrations/pov/_plan_type.html", {"row": PlanTypeForm.new_row(_ROWS)})


@lists_choices()
def table_names(request: HttpRequest) -> list[str]:
    if not (connection := request.POST.get("connection")):
        raise RefusedError("Choose the connection first.")
    return preview.table_names(database(connection), writable=True)
