from collections.abc import Sequence
from typing import Any

from django import forms
from django.urls import reverse

from console.forms import Day, Picker
from console.models import Definition
from engine.mappings import RULE_TYPES, Rule
from integrations.locations.checks import MAX_ORDER, Entry
from integrations.named_forms import NameForm

IMPORT_MODES = {
    "merge": "Keep the other rules",
    "replace": "Remove the other rules of the file's columns",
}


class LocationForm(NameForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        reading_files = Definition.objects.filter(kind="integration", body__source__has_key="files")
        self.fields["template"] = forms.CharField(
            label="Template integration",
            help_text="An open batch copies it when a file names a category that has no integration here yet.",
            required=False,
            empty_value=None,
            widget=Picker(choices={"": "None"} | {name: name for name in reading_files.values_list("name", flat=True)}),
        )

    def initial_from(self, stored: Any) -> dict[str, Any]:
        return super().initial_from(stored) | {"template": stored.template}


class _ColumnForm(forms.Form):
    use_required_attribute = False

    def __init__(self, location_id: int, data: Any = None, files: Any = None, initial: Any = None) -> None:
        super().__init__(data, files, initial=initial, auto_id="rule_%s")
        self.fields["column"].widget.attrs["data-url"] = reverse("locations:columns", args=[location_id])


class RuleForm(_ColumnForm):
    """What is missing or wrong is for `checks` to say, as it does for files."""

    column = forms.CharField(label="Target column", required=False, widget=Picker("Choose or type", new="Use"))
    type = forms.ChoiceField(choices=list(RULE_TYPES.items()))
    source = forms.CharField(required=False)
    target = forms.CharField(required=False)
    flip_sign = forms.BooleanField(required=False, label="Flip the sign of the row's amounts")
    order = forms.IntegerField(required=False, min_value=-MAX_ORDER, max_value=MAX_ORDER)
    valid_from = Day()
    valid_to = Day()
    description = forms.CharField(required=False)

    def entry(self) -> Entry:
        values: dict[str, Any] = self.cleaned_data | {"order": self.cleaned_data["order"] or 0}
        return Entry(values["column"], Rule(*(values[name] for name in Rule.__struct_fields__)), values["description"])


class ImportForm(_ColumnForm):
    file = forms.FileField(
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
        widget=forms.FileInput({"accept": ".xlsx,.csv,.txt"}),
    )
    column = forms.CharField(
        label="Target column",
        help_text="Only for a file that names none, such as Oracle's.",
        required=False,
        widget=Picker("As the file says", new="Use"),
    )
    mode = forms.ChoiceField(label="Rules that the file lacks", choices=list(IMPORT_MODES.items()))


class TrialForm(forms.Form):
    """Gains a field for each column that the chosen one's Multi-dimension rules look at."""

    use_required_attribute = False

    column = forms.ChoiceField()
    value = forms.CharField(required=False, widget=forms.TextInput({"autocomplete": "off"}))
    day = Day(label="Last day of the period")

    def __init__(self, data: Any, columns: Sequence[str], others: Sequence[str], has_dates: bool) -> None:
        super().__init__(data, auto_id="trial_%s")
        self.fields["column"] = forms.ChoiceField(choices=[(name, name) for name in columns])
        self._others = {f"with-{name.encode().hex()}": name for name in others}
        self.fields |= {key: forms.CharField(label=name, required=False) for key, name in self._others.items()}
        if not has_dates:
            del self.fields["day"]

    def row(self) -> dict[str, str]:
        others = {name: self.cleaned_data[key] for key, name in self._others.items()}
        return {self.cleaned_data["column"]: self.cleaned_data["value"], **others}
