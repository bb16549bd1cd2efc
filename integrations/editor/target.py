from typing import Any

from django import forms
from django.urls import reverse_lazy
from msgspec import structs

from console.forms import MultiPicker, Picker
from integrations.editor.parts import Part, Text, Texts
from integrations.target_spec import Target

_LOADED_COLUMNS = reverse_lazy("integrations:loaded_columns")
_CLEARS = {"": "Not set", "columns": "Rows with the load's values in chosen columns", "all": "The whole table"}


class TargetForm(Part[Target]):
    connection = Text(widget=Picker("Choose a connection"))
    table = Text(
        widget=Picker("Choose one, or type a new name", new="Use", url=reverse_lazy("integrations:target_tables"))
    )
    key = Texts(MultiPicker("None", url=_LOADED_COLUMNS), help_text="The columns that tell target rows apart.")
    amounts = Texts(
        MultiPicker("None", url=_LOADED_COLUMNS), help_text="Summed where keys are equal, and used for control totals."
    )
    clears = Text(
        label="Clear region",
        help_text="What Replace empties before it loads.",
        widget=forms.Select(choices=_CLEARS.items()),
    )
    clear_region = Texts(
        MultiPicker("Choose columns", url=_LOADED_COLUMNS),
        label="Clear region columns",
        help_text="With a period column, only the periods in the load are cleared.",
    )
    allow_empty = forms.BooleanField(required=False, label="Let Replace go ahead when the source has no rows")

    def initial_from(self, stored: Target) -> dict[str, Any]:
        if stored.clear_region == "all":
            return structs.asdict(stored) | {"clears": "all", "clear_region": ()}
        return structs.asdict(stored) | {"clears": "columns" if stored.clear_region else ""}

    def entered_data(self) -> dict[str, Any]:
        regions = {"all": "all", "columns": self.entered("clear_region")}
        data = {name: self.entered(name) for name in ("connection", "table", "key", "amounts", "allow_empty")}
        return data | {"clear_region": regions.get(self.entered("clears"), ())}

    def clean(self) -> None:
        self.require("connection", "Choose a connection.")
        self.require("table", "Choose a table, or type a name for a new one.")
        if self.entered("clears") == "columns":
            self.require("clear_region", "Choose at least one column.")
