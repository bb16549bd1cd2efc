"""The three tabs of a batch, as one form."""

from typing import Any

import msgspec
from django import forms
from django.urls import reverse_lazy
from msgspec import structs

from batches.groups import BatchGroup
from batches.open.forms import OpenFields
from batches.parameters import as_date
from batches.spec import PARALLEL_KEYS, PARAMETERS, TYPES, Batch, keys_of_other_types
from console.forms import DefinitionForm, Picker
from integrations.modes import EXPORT_MODES, IMPORT_MODES
from integrations.pov.calendar import Calendar
from integrations.pov.fields import DateInput, definition_field, mode_field, period_field

_EDGES = ("start", "end")
_AS_JOBS_SAY = "As each job says"


def _switch(label: str, help_text: str, initial: bool = False) -> forms.Field:
    return forms.BooleanField(label=label, required=False, help_text=help_text, initial=initial)


def _choice(label: str, choices: dict[str, str]) -> forms.Field:
    first = next(iter(choices))
    return forms.ChoiceField(label=label, choices=choices, initial=first, required=False, widget=forms.RadioSelect)


class BatchForm(OpenFields, DefinitionForm[Batch]):
    edited_elsewhere = ("expected",)
    use_required_attribute = False  # a browser cannot point at a field on another tab

    name = forms.CharField(max_length=200, help_text="Letters, digits and the underscore.")
    description = forms.CharField(required=False)
    type = forms.ChoiceField(choices=list(TYPES.items()), initial="data")
    execution = _choice("Execution mode", {"serial": "Serial", "parallel": "Parallel"})
    parallel_jobs = forms.IntegerField(
        label="Number of parallel jobs",
        min_value=1,
        required=False,
        widget=forms.NumberInput({"placeholder": "One for each worker"}),
    )
    wait = _choice("Wait for completion", {"true": "Wait", "false": "No Wait"})
    timeout = forms.CharField(
        required=False,
        widget=forms.TextInput({"placeholder": "None"}),
        help_text="Such as 30S or 10M, for the whole batch. Started jobs finish, and no more start.",
    )
    import_from_source = _switch("Import From Source", "Off: exports the rows that Standard mode has kept.", True)
    export_to_target = _switch("Export To Target", "Off: Standard mode keeps the rows, and no target changes.", True)
    pov_period = _switch("POV Period", "The default period: yours, the target application's, or the system's.")
    start_date = forms.DateField(label="Or start date", required=False, widget=DateInput)
    end_date = forms.DateField(label="Or end date", required=False, widget=DateInput)
    import_mode = mode_field("Import mode", IMPORT_MODES, _AS_JOBS_SAY)
    export_mode = mode_field("Export mode", EXPORT_MODES, _AS_JOBS_SAY)
    extract_exchange_rate = _switch(
        "Extract Exchange Rate", "Loads the rates afresh before each job that converts currencies. Not for files."
    )
    plan_type = forms.CharField(
        required=False,
        widget=Picker(choices={"": _AS_JOBS_SAY}, url=reverse_lazy("batches:plan_types")),
        help_text="Jobs of the target application load into this plan type.",
    )
    jobs = forms.Field(required=False, widget=forms.MultipleHiddenInput)
    new_job = forms.CharField(
        label="Add a job", required=False, widget=Picker("Choose one", url=reverse_lazy("batches:job_choices"))
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        calendar = Calendar.read()
        self.fields |= {
            f"{edge}_period": period_field(f"{edge.title()} period", "Not set", calendar) for edge in _EDGES
        }
        self.fields["application"] = definition_field("application", "None")
        self.fields["application"].label = "Target application"
        self.fields["group"] = definition_field("batch group", "None")

    def initial_from(self, stored: Batch) -> dict[str, Any]:
        initial = structs.asdict(stored) | self.open_initial(stored) | {"wait": str(stored.wait).lower()}
        for edge in _EDGES:
            if day := as_date(initial[f"{edge}_period"]):
                initial |= {f"{edge}_period": "", f"{edge}_date": day}
        return initial

    def definition_data(self, stored: Batch | None) -> dict[str, Any]:
        """The fields that the chosen type or execution hides are left out."""
        entered = self.cleaned_data
        keys = ("name", "description", "application", "group", "type", "execution", "jobs", *PARAMETERS, *PARALLEL_KEYS)
        data = {key: entered[key] for key in keys} | self.open_values()
        data["expected"] = msgspec.to_builtins(stored.expected) if stored else ()
        for edge in _EDGES:
            if day := entered[f"{edge}_date"]:
                data[f"{edge}_period"] = day.isoformat()
        hidden = [*keys_of_other_types(entered["type"])]
        hidden += ["timeout"] if entered["wait"] == "false" else []
        hidden += PARALLEL_KEYS if entered["execution"] != "parallel" else ()
        return {key: value for key, value in data.items() if key not in hidden and value not in (None, "", [], ())}

    @property
    def open_tab(self) -> str:
        """The first that has an error."""
        tabs = {"jobs": "jobs"} | dict.fromkeys((*PARAMETERS, "start_date", "end_date"), "parameters")
        return next((tabs.get(name, "definition") for name in self.errors), "")


class BatchGroupForm(DefinitionForm[BatchGroup]):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    description = forms.CharField(required=False)

    def initial_from(self, stored: BatchGroup) -> dict[str, Any]:
        return structs.asdict(stored)

    def definition_data(self, stored: BatchGroup | None) -> dict[str, Any]:
        return self.cleaned_data
