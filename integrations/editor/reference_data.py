"""Joins the editor's parts for dimensions and currency to the rest of an integration."""

import re
from typing import Any

from django import forms
from django.http import QueryDict

from console.errors import RefusedError
from console.forms import show_refusal
from integrations.editor.currency import ConversionForm, ExtractRatesForm
from integrations.editor.dimensions import (
    BindingForm,
    DestinationForm,
    DimensionOptionsForm,
    ValidationForm,
    by_column,
)
from integrations.metadata.checks import KEYS_OF_METADATA
from integrations.spec import Integration


class ReferenceParts:
    def __init__(self, data: QueryDict | None, stored: Integration | None, destination: dict[str, str] | None) -> None:
        self.destination = DestinationForm(data, "destination", stored, destination)
        self.options = DimensionOptionsForm(data, "members", stored)
        self.bindings = BindingForm.pairs(data, stored.source.dimensions if stored else {})
        self.validations = ValidationForm.pairs(data, stored.target.dimensions if stored else {})
        self.conversion = ConversionForm(data, stored.currency if stored else None)
        self.extraction = ExtractRatesForm(data, "rates", stored)

    @property
    def source_data(self) -> dict[str, Any]:
        return {"dimensions": by_column(self.bindings), "extract": self.options.entered("extract") or "level0"}

    @property
    def target_data(self) -> dict[str, Any]:
        return {"dimensions": by_column(self.validations), "allow_parents": self.options.entered("allow_parents")}

    def added_to(self, data: dict[str, Any]) -> dict[str, Any]:
        """Without what the editor hides, if the target is no table."""
        data = data | {"source": data["source"] | self.source_data}
        if not self.destination.is_table:
            return {key: data[key] for key in KEYS_OF_METADATA if key in data} | self.destination.entered_data()
        return data | {
            "target": data["target"] | self.target_data | {"dimension": None, "rates": None},
            "currency": self.conversion.conversion_data(),
            "extract_rates": self.extraction.entered("extract_rates") or None,
        }

    def is_valid(self) -> bool:
        parts: list[forms.Form] = [self.destination, *self.bindings]
        if self.destination.is_table:
            parts += [*self.validations, self.conversion]
        return all(part.is_valid() for part in parts)

    def shows(self, refusal: RefusedError) -> bool:
        """Whether the refusal is about one of these parts, which then carries it."""
        if row := re.match(r"currency\.overrides\[(\d+)\]", refusal.field):
            self.conversion.overrides[int(row[1])].add_error(None, str(refusal))
        elif refusal.field.startswith("currency"):
            show_refusal(self.conversion, refusal)
        elif refusal.field == "extract_rates":
            show_refusal(self.extraction, refusal)
        elif refusal.field == "target.dimensions" and self.validations:
            self.validations[0].add_error(None, str(refusal))
        elif refusal.field.startswith(("target", "export_mode")) and not self.destination.is_table:
            self.destination.add_error(None, str(refusal))
        else:
            return False
        return True
