"""The fields that an open batch adds to the Definition tab."""

from typing import Any, get_args

from django import forms

from batches.open.spec import OpenSettings, Separator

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
