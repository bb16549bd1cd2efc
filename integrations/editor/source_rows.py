"""The parts of a source that come in rows: fixed-width fields, and rules for rows to skip."""

from typing import Any

from django import forms
from django.urls import reverse_lazy
from msgspec import structs

from integrations.editor.filters import FilterForm
from integrations.editor.parts import Part, Text
from integrations.source_spec import FixedField

FIELD_ROWS, SKIP_ROWS = "fixed", "skip"
FILE_COLUMNS = reverse_lazy("integrations:unshaped_columns")


class FixedFieldForm(Part[FixedField]):
    name = Text()
    start = Text(widget=forms.NumberInput({"min": 1}))
    width = Text(widget=forms.NumberInput({"min": 1, "placeholder": "To the end"}))

    def initial_from(self, stored: FixedField) -> dict[str, Any]:
        return structs.asdict(stored)

    def entered_data(self) -> dict[str, Any]:
        return {"name": self.entered("name"), "start": self.entered("start"), "width": self.entered("width") or None}

    def clean(self) -> None:
        self.require("name", "Give it a name.")
        self.require("start", "Say where it starts.")


class SkipForm(FilterForm):
    columns_view = "unshaped_columns"
    rows_name = SKIP_ROWS
