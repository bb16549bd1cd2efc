"""The job type Integration."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.conf import settings

from console import definitions
from console.forms import Picker
from engine.forecast import forecast
from integrations.pov.variables import EXPORTMODE, IMPORTMODE, LABELS, value_in_words
from integrations.spec import INTEGRATION
from pipelines.job_editor.job_types import JobType, Section, register
from pipelines.jobs.job import Job
from pipelines.spec import Pipeline
from pipelines.variable_fields import field_values, variable_fields
from runs.runnables import AT_TURN, BEFORE_PUBLISHING, completed


def _integration_fields(_: Pipeline) -> dict[str, forms.Field]:
    names = {name: name for name in definitions.names(INTEGRATION)}
    field = forms.ChoiceField(
        choices=list(names.items()),
        widget=Picker("Choose an integration"),
        error_messages={"required": "Choose an integration.", "invalid_choice": "That integration no longer exists."},
    )
    return {"integration": field}


def _variable_fields(pipeline: Pipeline) -> dict[str, forms.Field]:
    def unset(name: str) -> str:
        if value := pipeline.defaults.get(name):
            return f"Default: the pipeline's ({value_in_words(name, value)})"
        return "Default: the integration's own" if name in (IMPORTMODE, EXPORTMODE) else "Default: the run's"

    return variable_fields(LABELS.__getitem__, unset)


def load_preview(job: Job, variables: Mapping[str, str]) -> dict[str, Any]:
    *_, step = job.step(variables).walk()
    if not step.load:
        return {"summary": step.action and step.action.preview()}
    plan = completed(step.load, AT_TURN, BEFORE_PUBLISHING)
    return {"plan": plan, "forecast": forecast(plan, settings.INBOX)}


BASE_INTEGRATION = Section(
    10, "pipelines/editor/_integration.html", _integration_fields, "pipelines/board/_integration.html"
)
VARIABLES = Section(
    90,
    "pipelines/editor/_variables.html",
    _variable_fields,
    "pipelines/board/_variables.html",
    opening_values=lambda job: field_values(job.own_variables),
)

register(
    JobType(
        "integration",
        "Integration",
        "transfer",
        (BASE_INTEGRATION, VARIABLES),
        "runs/_forecast.html",
        load_preview,
    )
)
