from typing import Any

import msgspec
from django import forms

from console.forms import DefinitionForm
from integrations.modes import EXPORT_MODES, export_mode
from pipelines.spec import Pipeline


def export_mode_field(label: str, unset: str, help_text: str = "") -> forms.ChoiceField:
    choices = [("", unset), *((mode, mode.title()) for mode in EXPORT_MODES)]
    return forms.ChoiceField(label=label, choices=choices, required=False, help_text=help_text)


class PipelineForm(DefinitionForm[Pipeline]):
    code = forms.CharField(
        max_length=200,
        widget=forms.TextInput({"autofocus": True, "placeholder": "MONTH_END"}),
        help_text="Names the pipeline on the command line: letters, digits, underscores, dots and hyphens.",
    )
    name = forms.CharField(required=False, max_length=200, widget=forms.TextInput({"placeholder": "Month-end close"}))
    export_mode = export_mode_field(
        "Default export mode (EXPORTMODE)", "Each integration's own", "For every job that does not choose its own."
    )

    def initial_from(self, stored: Pipeline) -> dict[str, Any]:
        mode = stored.variables.get("EXPORTMODE")
        return {"code": stored.code, "name": stored.name, "export_mode": mode and export_mode(mode)}

    def definition_data(self, stored: Pipeline | None) -> dict[str, Any]:
        entered = self.cleaned_data
        kept: dict[str, Any] = msgspec.to_builtins(stored) if stored else {}
        variables = kept.get("variables", {}) | {"EXPORTMODE": entered["export_mode"]}
        if not entered["export_mode"]:
            del variables["EXPORTMODE"]
        return kept | {"code": entered["code"], "name": entered["name"], "variables": variables}
