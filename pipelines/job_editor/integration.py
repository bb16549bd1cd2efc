"""The job type Integration."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.conf import settings

from console import definitions
from console.forms import Picker
from engine.forecast import forecast
from integrations.modes import export_mode
from integrations.spec import INTEGRATION
from pipelines.forms import export_mode_field
from pipelines.job_editor.job_types import JobType, Section, register
from pipelines.plans import job_step
from pipelines.spec import Job, Pipeline
from runs.runnables import AT_TURN, BEFORE_PUBLISHING, completed


def _integration_fields(_: Pipeline) -> dict[str, forms.Field]:
    names = {name: name for name in definitions.names(INTEGRATION)}
    field = forms.ChoiceField(
        choices=list(names.items()),
        widget=Picker("Choose an integration"),
        error_messages={"required": "Choose an integration.", "invalid_choice": "That integration no longer exists."},
    )
    return {"integration": field}


def _mode_fields(pipeline: Pipeline) -> dict[str, forms.Field]:
    mode = pipeline.variables.get("EXPORTMODE")
    default = f"the pipeline's ({export_mode(mode).title()})" if mode else "the integration's own"
    return {"export_mode": export_mode_field("Export mode", f"Default: {default}")}


def load_preview(job: Job, variables: Mapping[str, str]) -> dict[str, Any]:
    *_, step = job_step(job, variables).walk()
    if not step.load:
        return {"summary": step.action and step.action.preview()}
    plan = completed(step.load, AT_TURN, BEFORE_PUBLISHING)
    return {"plan": plan, "forecast": forecast(plan, settings.INBOX)}


BASE_INTEGRATION = Section(
    10, "pipelines/editor/_integration.html", _integration_fields, "pipelines/board/_integration.html"
)
EXPORT_MODE = Section(
    90,
    "pipelines/editor/_export_mode.html",
    _mode_fields,
    "pipelines/board/_export_mode.html",
    opening_values=lambda job: {"export_mode": job.export_mode and export_mode(job.export_mode)},
)

register(
    JobType(
        "integration",
        "Integration",
        "transfer",
        (BASE_INTEGRATION, EXPORT_MODE),
        "runs/_forecast.html",
        load_preview,
    )
)
