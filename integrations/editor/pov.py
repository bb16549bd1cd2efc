from typing import Any

from django import forms
from django.urls import reverse_lazy

from console.errors import RefusedError
from console.forms import Picker, show_refusal
from engine.standard import mode_title
from integrations.editor.parts import Part, Text
from integrations.modes import IMPORT_MODES, MODES
from integrations.pov.fields import definition_field
from integrations.pov.source_periods import PERIOD_KEYS
from integrations.spec import Integration

KEYS = ("mode", "application", "location", "category", "import_mode", "retention_days")
_SOURCE_COLUMNS = reverse_lazy("integrations:source_columns")
_GIVEN_BY = {"": "The run: one period for all rows", "date": "A date column", "codes": "Period and year codes"}
_KEYS_BY = {"date": ("period_column",), "codes": ("period_code_column", "year_code_column")}


class PovForm(Part[Integration]):
    """The point of view, the mode and the import mode, and the source's keys that give its periods."""

    mode = Text(initial="quick", widget=forms.RadioSelect(choices=list(MODES.items())))
    import_mode = Text(widget=forms.Select(choices=[(mode, mode_title(mode)) for mode in IMPORT_MODES]))
    retention_days = Text(label="Keep rows for (days)", widget=forms.NumberInput({"min": 1, "placeholder": "No limit"}))
    period_by = Text(label="A row's period comes from", widget=forms.Select(choices=_GIVEN_BY.items()))
    period_column = Text(label="Date column", widget=Picker("Choose a column", url=_SOURCE_COLUMNS))
    period_code_column = Text(widget=Picker("Choose a column", url=_SOURCE_COLUMNS))
    year_code_column = Text(
        widget=Picker("None", url=_SOURCE_COLUMNS), help_text="Not needed if the period code holds the year."
    )
    import_modes = IMPORT_MODES

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["location"] = definition_field("location", "None", "Its rules map the members.", new="New:")
        self.fields["category"] = definition_field("category", "None", "Such as Actual.", new="New:")
        self.fields["application"] = definition_field("application", "None")

    def initial_from(self, stored: Integration) -> dict[str, Any]:
        columns = {key: getattr(stored.source, key) for key in PERIOD_KEYS}
        by = next((name for name, keys in _KEYS_BY.items() if columns[keys[0]]), "")
        return {key: getattr(stored, key) for key in KEYS} | columns | {"period_by": by}

    def entered_data(self) -> dict[str, Any]:
        keys = KEYS if self.entered("mode") == "standard" else KEYS[:4]
        data = {key: self.entered(key) for key in keys if self.entered(key)}
        if data.get("import_mode") == "replace" and not (self.stored and self.stored.import_mode):
            del data["import_mode"]  # the default
        return data

    def source_data(self) -> dict[str, Any]:
        shown = _KEYS_BY.get(self.entered("period_by"), ())
        return {key: (key in shown and self.entered(key)) or None for key in PERIOD_KEYS}

    def added_to(self, data: dict[str, Any]) -> dict[str, Any]:
        return data | self.entered_data() | {"source": data["source"] | self.source_data()}

    def shows(self, refusal: RefusedError) -> bool:
        """Whether the refusal is about this part, which then carries it."""
        if is_own := refusal.field.removeprefix("source.") in (*KEYS, *PERIOD_KEYS):
            show_refusal(self, refusal)
        return is_own

    def clean(self) -> None:
        if keys := _KEYS_BY.get(self.entered("period_by")):
            self.require(keys[0], "Choose a column.")
