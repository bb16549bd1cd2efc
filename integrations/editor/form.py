import re
from typing import Any

from django import forms

from connections.spec import CONNECTION
from console import definitions
from console.errors import RefusedError
from console.forms import DefinitionForm, show_refusal
from integrations.editor import checks, columns, related
from integrations.editor.filters import FilterForm
from integrations.editor.parts import Text, looks_same
from integrations.editor.pov import PovForm
from integrations.editor.reference_data import ReferenceParts
from integrations.editor.source import SourceForm
from integrations.editor.target import TargetForm
from integrations.modes import EXPORT_MODES
from integrations.spec import Integration

_LOADS = {"all": "All columns, as they are", "chosen": "Chosen columns"}
_ON_CHANGED_FILE = {
    "ask": "Reject it, and ask",
    "replace": "A correction",
    "add": "A new delivery",
}


class IntegrationForm(DefinitionForm[Integration]):
    use_required_attribute = False

    name = forms.CharField(max_length=200, error_messages={"required": "Give the integration a name."})
    description = Text(widget=forms.Textarea({"rows": 1}))
    loads = Text(initial="all", widget=forms.RadioSelect(choices=_LOADS.items()))
    # Until someone edits the columns, they follow the source.
    columns_edited = forms.BooleanField(required=False, widget=forms.HiddenInput)
    on_error = Text(initial="fail", widget=forms.RadioSelect(choices=columns.ON_ERROR.items()))
    on_changed_file = Text(initial="ask", widget=forms.RadioSelect(choices=_ON_CHANGED_FILE.items()))
    column_types = columns.TYPES
    export_mode = forms.ChoiceField(
        choices=list(EXPORT_MODES.items()),
        widget=forms.RadioSelect,
        error_messages={"required": "Choose how the rows reach the target."},
    )

    def __init__(
        self, data: Any = None, *, stored: Integration | None = None, initial: dict[str, Any] | None = None
    ) -> None:
        super().__init__(data, stored=stored, initial=initial)
        self.source = SourceForm(data, "source", stored.source if stored else None, self.initial.get("source"))
        self.filters = FilterForm.rows(data, FilterForm.rows_name, stored.source.filters if stored else ())
        self.columns = columns.ColumnForm.rows(data, columns.ROWS, stored.columns if stored else ())
        self.target = TargetForm(data, "target", stored.target if stored else None)
        self.related = related.RelatedForm.rows(data, related.ROWS, stored.related if stored else ())
        entity = stored.target.marks.get("entity") if stored else None
        self.checks = [
            it.with_entity(entity) for it in checks.CheckForm.rows(data, checks.ROWS, stored.checks if stored else ())
        ]
        self.pov = PovForm(data, "", stored)
        self.reference = ReferenceParts(data, stored, self.initial.get("destination"))
        self.fields["export_mode"].required = self.reference.destination.is_table
        connections = [(name, name) for name in definitions.names(CONNECTION)]
        for part in (self.source, self.target):
            part.fields["connection"].widget.choices = connections
        if len(connections) == 1:
            self.target.initial.setdefault("connection", connections[0][0])

    @property
    def loaded_columns(self) -> list[columns.ColumnForm]:
        """None where all of the source's pass through."""
        return [row for row in self.columns if row.entered("included")] if self["loads"].value() == "chosen" else []

    @property
    def loaded_related(self) -> list[related.RelatedForm]:
        return self.related if self.source.is_xml and self.reference.destination.is_table else []

    def initial_from(self, stored: Integration) -> dict[str, Any]:
        return {
            "name": stored.name,
            "description": stored.description,
            "loads": "chosen" if stored.columns else "all",
            "columns_edited": True,
            "export_mode": stored.export_mode,
            "on_error": stored.on_error,
            "on_changed_file": stored.on_changed_file or "ask",
        }

    def definition_data(self, stored: Integration | None) -> dict[str, Any]:
        description = self.cleaned_data["description"]
        if stored and looks_same(description, stored.description):
            description = stored.description
        data = {
            "name": self.cleaned_data["name"],
            "description": description,
            "source": self.source.definition_data() | {"filters": [row.definition_data() for row in self.filters]},
            "columns": [row.definition_data() for row in self.loaded_columns],
            "target": self.target.definition_data(),
            "related": [each.definition_data() for each in self.loaded_related],
            "export_mode": self.cleaned_data["export_mode"],
            "on_error": self.cleaned_data["on_error"] or "fail",
            "checks": [row.definition_data() for row in self.checks],
        }
        if self.source.is_file and self.reference.destination.is_table:
            data["on_changed_file"] = self.cleaned_data["on_changed_file"].replace("ask", "") or None
        return self.reference.added_to(self.pov.added_to(data))

    def clean(self) -> None:
        if self["loads"].value() == "chosen" and not self.loaded_columns:
            self.add_error("loads", "Tick at least one column, or load all of them.")

    def is_valid(self) -> bool:
        parts: list[forms.Form] = [self.source, self.pov, *self.filters, *self.loaded_columns, *self.loaded_related]
        if self.reference.destination.is_table:
            parts += [self.target, *self.checks]
        return super().is_valid() and self.reference.is_valid() and all(part.is_valid() for part in parts)

    def refuse(self, refusal: RefusedError) -> None:
        if self.pov.shows(refusal) or self.reference.shows(refusal) or self.target.shows(refusal):
            return
        if row := re.match(r"(source\.filters|columns)\[(\d+)\]", refusal.field):
            rows = self.loaded_columns if row[1] == "columns" else self.filters
            rows[int(row[2])].add_error(None, str(refusal))
        elif row := re.match(r"related\[(\d+)\]", refusal.field):
            self.related[int(row[1])].refuse(refusal)
        elif row := re.match(r"checks\[(\d+)\]", refusal.field):
            self.checks[int(row[1])].add_error(None, str(refusal))
        elif refusal.field.partition(".")[0] == "source":
            self.source.refuse(refusal)
        else:
            show_refusal(self.target if refusal.field.partition(".")[0] == "target" else self, refusal)
