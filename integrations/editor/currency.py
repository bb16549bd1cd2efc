from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse_lazy
from msgspec import structs

from console.forms import MultiPicker, Picker
from integrations.currency.conversion import MAX_DECIMALS, Conversion, Override
from integrations.editor.dimensions import DIMENSION_NAMES, RATE_TABLE_NAMES
from integrations.editor.parts import Part, Text, Texts
from integrations.spec import Integration

_LOADED_COLUMNS = reverse_lazy("integrations:loaded_columns")
_RATE_TYPES = {"average": "Average", "ending": "Ending"}
ACCOUNT_DIMENSION = {"dimension": "currency-account_dimension"}


class OverrideForm(Part[Override]):
    rows_name = "override"
    rate_type = Text(initial="ending", widget=forms.Select(choices=_RATE_TYPES.items()))
    like = Texts(MultiPicker("Patterns, such as 1*", new="Use"))
    members = Texts(
        MultiPicker(
            "Members",
            new="Use",
            searches=True,
            url=reverse_lazy("integrations:dimension_members", query=ACCOUNT_DIMENSION),
        )
    )
    tree_url = reverse_lazy("integrations:member_tree", query=ACCOUNT_DIMENSION)

    def initial_from(self, stored: Override) -> dict[str, Any]:
        return {"rate_type": stored.rate_type, "like": stored.patterns, "members": stored.expressions}

    def entered_data(self) -> dict[str, Any]:
        return {name: self.entered(name) for name in self.fields}


class ConversionForm(Part[Conversion]):
    """All of a conversion but its overrides."""

    rates = Text(label="Rate table", widget=Picker(choices={"": "No conversion"}, url=RATE_TABLE_NAMES))
    column = Text(
        label="Currency column", widget=Picker("Choose a column", url=reverse_lazy("integrations:currency_columns"))
    )
    to = Text(
        label="Target currency",
        widget=Picker("Such as USD", new="Use", url=reverse_lazy("integrations:target_currencies")),
    )
    rate_type = Text(initial="average", widget=forms.Select(choices=_RATE_TYPES.items()))
    decimals = Text(initial=2, widget=forms.NumberInput({"min": 0, "max": MAX_DECIMALS}))
    amounts = Texts(MultiPicker("All of the target's amounts", url=_LOADED_COLUMNS), label="Amounts to convert")
    account_column = Text(widget=Picker(choices={"": "None"}, url=_LOADED_COLUMNS))
    account_dimension = Text(widget=Picker(choices={"": "None"}, url=DIMENSION_NAMES))

    def __init__(self, data: QueryDict | None, stored: Conversion | None) -> None:
        super().__init__(data, "currency", stored)
        self.overrides = OverrideForm.rows(data, OverrideForm.rows_name, stored.overrides if stored else ())

    def initial_from(self, stored: Conversion) -> dict[str, Any]:
        shown = structs.asdict(stored) | {"decimals": str(stored.decimals)}
        del shown["overrides"]
        return shown

    def entered_data(self) -> dict[str, Any]:
        return {name: self.entered(name) for name in self.fields if self.entered(name)}

    def conversion_data(self) -> dict[str, Any] | None:
        if not self.entered("rates"):
            return None
        return self.definition_data() | {"overrides": [row.definition_data() for row in self.overrides]}

    def clean(self) -> None:
        if self.entered("rates"):
            self.require("column", "Choose the column that holds each row's currency.")
            self.require("to", "Give the currency to convert into.")


class ExtractRatesForm(Part[Integration]):
    extract_rates = Text(
        label="Extract rates first",
        help_text="An integration that loads exchange rates. It runs as a step before each load.",
        widget=Picker(choices={"": "No"}, url=reverse_lazy("integrations:rate_integrations")),
    )

    def initial_from(self, stored: Integration) -> dict[str, Any]:
        return {"extract_rates": stored.extract_rates}
