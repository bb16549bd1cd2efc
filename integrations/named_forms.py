"""The form of a definition whose entries are edited on its own page, such as a dimension or a rate table."""

from typing import Any

from django import forms

from console.forms import DefinitionForm


class NameForm(DefinitionForm[Any]):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    description = forms.CharField(required=False)

    def initial_from(self, stored: Any) -> dict[str, Any]:
        return {name: getattr(stored, name) for name in ("name", "description")}

    def definition_data(self, stored: Any) -> dict[str, Any]:
        return self.cleaned_data
