import re
from typing import Any

import msgspec
from django import forms

from console.forms import DefinitionForm
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, LABELS, STARTPERIOD
from pipelines.jobs.integration import VARIABLE_KEYS
from pipelines.spec import Pipeline
from pipelines.variable_fields import field_values, variable_fields
from pipelines.variable_rows import custom_field, declared_by, rows_of
from runs.pages.start import variable_field
from runs.runnables import COMMON_VARIABLES

_UNSET = {
    IMPORTMODE: "Each integration's own",
    EXPORTMODE: "Each integration's own",
    STARTPERIOD: "The default period",
    ENDPERIOD: "The start period",
}


class PipelineForm(DefinitionForm[Pipeline]):
    edited_elsewhere = ("stages",)

    code = forms.CharField(
        required=False,
        max_length=200,
        widget=forms.TextInput({"placeholder": "Made from the name"}),
        help_text="Names the pipeline on the command line: letters, digits, underscores, dots and hyphens.",
    )
    name = forms.CharField(
        required=False, max_length=200, widget=forms.TextInput({"autofocus": True, "placeholder": "Month-end close"})
    )
    max_parallel_jobs = forms.IntegerField(
        label="Maximum parallel jobs",
        required=False,
        min_value=1,
        widget=forms.NumberInput({"placeholder": "As many as there are workers"}),
        help_text="Bounds the jobs of a Parallel stage, and the queries of a Smart Split, that run at one time.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= variable_fields(lambda name: f"{LABELS[name]} ({name})", _UNSET.__getitem__)
        for name, variable in COMMON_VARIABLES.items():
            self.fields[name] = variable_field(variable, self.initial.get(name, ""))
        self.fields["variables"] = custom_field()

    def clean_code(self) -> str:
        made = "" if self.stored else re.sub(r"\W+", "_", self["name"].value() or "").strip("_").upper()
        if not (code := self.cleaned_data["code"] or made):
            raise forms.ValidationError("Enter a code." if self.stored else "Enter a name or a code.")
        return str(code)

    def clean_variables(self) -> dict[str, Any]:
        return declared_by(self.cleaned_data["variables"] or ())

    def initial_from(self, stored: Pipeline) -> dict[str, Any]:
        return {
            **stored.defaults,
            "variables": rows_of(stored),
            "code": stored.code,
            "name": stored.name,
            "max_parallel_jobs": stored.max_parallel_jobs,
            **field_values(stored.defaults),
        }

    def definition_data(self, stored: Pipeline | None) -> dict[str, Any]:
        entered = self.cleaned_data
        kept: dict[str, Any] = msgspec.to_builtins(stored) if stored else {}
        variables = {name: entered[key] for name, key in VARIABLE_KEYS.items() if entered[key]}
        variables |= {name: entered[name] for name in COMMON_VARIABLES if entered[name]} | entered["variables"]
        kept.pop("variable_order", None)
        return kept | {key: entered[key] for key in ("code", "name", "max_parallel_jobs")} | {"variables": variables}
