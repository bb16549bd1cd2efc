"""The editor's row for one check."""

from typing import Any

from django import forms
from django.urls import reverse_lazy
from msgspec import structs

from console.forms import MultiPicker, Picker
from integrations.check_spec import CHECK_TYPES, KEYS, Check
from integrations.editor.parts import Part, Text, Texts

ROWS = "check"
_ON_FAILURE = {"stop": "Stop the load", "warn": "Only warn"}


class CheckForm(Part[Check]):
    type = Text(label="Check", widget=forms.Select(choices=CHECK_TYPES.items()))
    on_failure = Text(label="If it fails", widget=forms.Select(choices=_ON_FAILURE.items()))
    amount = Text(widget=Picker("The only one", url=reverse_lazy("integrations:amount_columns")))
    by = Texts(MultiPicker("The whole load", url=reverse_lazy("integrations:loaded_columns")), label="For each")
    equals = Text(
        label="Must equal",
        help_text="A number, or a variable that each run asks for.",
        widget=forms.TextInput({"placeholder": "1234.50 or $CONTROLTOTAL"}),
    )
    tolerance = Text(widget=forms.TextInput({"placeholder": "0", "inputmode": "decimal"}))
    within_percent = Text(label="Within % of the last load", widget=forms.TextInput({"inputmode": "decimal"}))
    entity: str | None = None  # the marked column, which a balance is by unless it says otherwise

    def initial_from(self, stored: Check) -> dict[str, Any]:
        is_implied = stored.type == "balance" and stored.by is None and self.entity
        return structs.asdict(stored) | ({"by": [self.entity]} if is_implied else {})

    def with_entity(self, entity: str | None) -> "CheckForm":
        self.entity = entity
        if self.stored:
            self.initial = self.initial_from(self.stored)
        return self

    def entered_data(self) -> dict[str, Any]:
        keys = KEYS.get(self.entered("type"), ())
        data = {key: self.entered(key) or None for key in keys} | ({"by": self.entered("by")} if "by" in keys else {})
        return data | {key: self.entered(key) for key in ("type", "on_failure")}
