"""Adds a pipeline whose one job splits an integration."""

from typing import Any

from django import forms
from django.urls import reverse_lazy

from console import definitions
from console.forms import Picker
from console.views import definition_or_404
from integrations.spec import INTEGRATION
from pipelines.forms import PipelineForm
from pipelines.job_editor.integration import file_field, named_for_periods
from pipelines.spec import Pipeline
from pipelines.views import PipelineEdit


class SplittingForm(PipelineForm):
    integration = forms.CharField(strip=False, widget=forms.HiddenInput)
    dimension = forms.CharField(
        label="Split by",
        strip=False,
        widget=Picker("Choose a column of the source", url=reverse_lazy("pipelines:dimensions")),
        help_text="Each member becomes a child load. The job card has other ways to split.",
        error_messages={"required": "Choose the column to split on."},
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.initial["reads_files"]:
            self.fields["job_files"] = file_field({})
            self.fields["job_files"].help_text = "With a name such as TB $STARTPERIOD.xlsx, each period reads its own."

    def definition_data(self, stored: Pipeline | None) -> dict[str, Any]:
        entered = self.cleaned_data
        job = {"type": "smart_split", "method": "single", "files": entered.get("job_files") or None}
        job |= {key: entered[key] for key in ("integration", "dimension")}
        return super().definition_data(stored) | {"stages": [{"name": "Load", "jobs": [job]}]}


class PipelineThatSplits(PipelineEdit):
    form_class = SplittingForm
    original = None  # the URL names the integration

    def initial(self) -> dict[str, Any]:
        integration = definitions.read(INTEGRATION, definition_or_404(INTEGRATION, self.kwargs["pk"]))
        entity, source = integration.target.marks.get("entity"), integration.source
        sources = {each.name: each.source or each.name for each in integration.columns if each.value is None}
        return {
            "name": integration.name,
            "integration": integration.name,
            "dimension": sources.get(entity or "") if integration.columns else entity,
            "reads_files": source.reads_files,
            "job_files": next(iter(named_for_periods([source.files or ""] if integration.is_standard else [])), ""),
        }
