"""The fields that an open batch adds to the Definition tab, and the forms of its Files tab."""

from typing import Any, get_args

from django import forms

from batches.open.spec import OpenSettings, Separator
from runs.schedules.forms import TimingFields

_SHOWN = ("directory", "separator", "auto_create", "watch")


class OpenFields(forms.Form):
    directory = forms.CharField(label="Open batch directory", required=False, max_length=200)
    separator = forms.ChoiceField(
        label="File name separator", required=False, choices=[(each, each) for each in get_args(Separator)]
    )
    auto_create = forms.BooleanField(
        label="Auto Create Data Rule",
        required=False,
        help_text="Makes the integration Location_Category from the location's template when a file needs it.",
    )
    watch = forms.BooleanField(
        label="Watch the folder", required=False, help_text="Runs the batch as soon as files have arrived."
    )

    @staticmethod
    def open_initial(batch: OpenSettings) -> dict[str, Any]:
        return {key: getattr(batch, key) for key in _SHOWN}

    def open_values(self) -> dict[str, Any]:
        """Without `expected`, which the Files tab edits."""
        return {key: value for key in _SHOWN if (value := self.cleaned_data.get(key))}


class FixForm(forms.Form):
    name = forms.CharField(label="File name", max_length=255, widget=forms.TextInput({"autofocus": True}))
    content = forms.FileField(
        label="Replace it with", required=False, help_text="Optional. The file that it replaces is kept."
    )
    confirmed = forms.BooleanField(label="Load it although its content has been loaded before", required=False)

    def __init__(self, data: Any = None, files: Any = None, initial: Any = None) -> None:
        super().__init__(data, files, initial=initial, auto_id="fix_%s")


class ExpectedForm(TimingFields):
    file = forms.CharField(
        label="File name",
        max_length=200,
        widget=forms.TextInput({"autofocus": True}),
        help_text="* stands for any text, and ? for one character.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, auto_id="expected_%s", **kwargs)
        self.fields["minutes"].label = "Minutes between deadlines"
        self.fields["until"].help_text = "Optional. The last day with a deadline."
