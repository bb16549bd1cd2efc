"""The forms of a template, of a DTP's settings and of its filter."""

from typing import Any

from django import forms

from console import definitions
from console.forms import Day, DefinitionForm, Picker
from console.models import Definition
from dtp.generation.dtp_templates import STANDARD_TEMPLATE, TEMPLATE, Template
from dtp.generation.settings import KEYS, LABELS, MAX_ERRORS, MAX_PACKAGE_SIZE, WORDS, Values, values_of
from dtp.objects.spec import OBJECT
from integrations.editor.filters import FilterForm
from integrations.filters import OPERATORS
from integrations.spec import INTEGRATION


def _choice(key: str, help_text: str) -> forms.Field:
    choices = [(value or "", words) for value, words in WORDS[key].items()]
    return forms.ChoiceField(label=LABELS[key], choices=choices, required=None not in WORDS[key], help_text=help_text)


class SettingsForm(forms.Form):
    use_required_attribute = False

    extraction = _choice("extraction", "A delta needs a partitioned object or pooled files as its source.")
    read_from = _choice("read_from", "For a source that is a partitioned object.")
    package_size = forms.IntegerField(min_value=1, max_value=MAX_PACKAGE_SIZE, help_text="Rows read at a time.")
    key_date = Day(help_text="For dated mapping rules and members. Empty means the row's period, or today.")
    currency_conversion = forms.BooleanField(required=False, label="Convert currencies, as the source says")
    error_handling = _choice(
        "error_handling",
        "No update: a bad row fails its DTP. Valid records: it goes to the error stack, to be corrected.",
    )
    max_errors = forms.IntegerField(
        label=LABELS["max_errors"], min_value=0, max_value=MAX_ERRORS, help_text="One more fails the request."
    )
    status_on_warnings = _choice("status_on_warnings", "Of a request that ends with warnings.")
    overall_status = _choice("overall_status", "If manual, a request waits for a person or a pipeline job.")
    filter = _choice("filter", "Either way, a row never lands in the wrong partition.")

    def values(self) -> Values:
        return {key: None if self.cleaned_data[key] == "" else self.cleaned_data[key] for key in KEYS}


class TemplateForm(SettingsForm, DefinitionForm[Template]):
    name = forms.CharField(
        max_length=200,
        widget=forms.TextInput({"autofocus": True}),
        error_messages={"required": "Give the template a name."},
    )
    description = forms.CharField(required=False)
    folder = forms.CharField(required=False, max_length=200)

    def __init__(
        self, data: Any = None, *, stored: Template | None = None, initial: dict[str, Any] | None = None
    ) -> None:
        super().__init__(
            data, stored=stored, initial=({} if stored else values_of(STANDARD_TEMPLATE)) | (initial or {})
        )
        known = {"": "No folder"} | {name: name for name in folders()}
        self.fields["folder"].widget = Picker(new="New folder", choices=known)

    def initial_from(self, stored: Template) -> dict[str, Any]:
        return values_of(stored) | {"name": stored.name, "description": stored.description, "folder": stored.folder}

    def definition_data(self, stored: Template | None) -> dict[str, Any]:
        return self.cleaned_data | self.values()


class FolderForm(forms.Form):
    name = forms.CharField(
        required=False,
        max_length=200,
        widget=forms.TextInput({"autofocus": True}),
        help_text="The name of another folder joins the two. An empty one takes the templates out of the folder.",
    )


class DtpFilterForm(FilterForm):
    namespace = "dtps"
    operators = {op: words for op, words in OPERATORS.items() if op != "members"}


def new_source_missing_rows_field() -> forms.Field:
    """Left as it is, it gives None: the source that is chosen with it decides."""
    choices = {"": "Delete them, if it is a table or a DataStore", "true": "Delete them", "false": "Keep them"}
    return forms.NullBooleanField(
        label="Rows that the source no longer has",
        widget=forms.Select(choices=choices.items()),
        help_text="Keep them if the source holds only the new and changed rows.",
    )


class NamedSourceForm(forms.Form):
    delete_missing_rows = new_source_missing_rows_field()

    def __init__(self, data: Any, target: str) -> None:
        super().__init__(data)
        choices = {
            f"{kind.name} {name}": f"{name} ({kind.name})"
            for kind in (OBJECT, INTEGRATION)
            for name in definitions.names(kind)
            if (kind, name) != (OBJECT, target)
        }
        self.fields["source"] = forms.ChoiceField(
            label="Another object, or an integration",
            choices=list(choices.items()),
            widget=Picker("Choose one"),
            help_text="An integration brings its source, filters, columns, mappings and currency, but not its target.",
            error_messages={"required": "Choose an object or an integration."},
        )


def folders() -> list[str]:
    named = Definition.objects.filter(kind=TEMPLATE.name).values_list("body__folder", flat=True)
    return sorted({name for name in named if name}, key=str.casefold)
