"""The job type Integration."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from django import forms
from django.conf import settings

from connections import inbox
from console import definitions
from console.forms import Picker
from engine.forecast import forecast
from integrations.pov.calendar import Calendar
from integrations.pov.variables import EXPORTMODE, IMPORTMODE, LABELS, STARTPERIOD, value_in_words
from integrations.spec import INTEGRATION
from pipelines.job_editor.job_types import JobType, Section, register
from pipelines.jobs.clear import ClearJob
from pipelines.jobs.job import Job
from pipelines.spec import Pipeline
from pipelines.variable_fields import field_values, variable_choices, variable_fields
from pipelines.variable_text import names_in
from runs.runnables import AT_TURN, BEFORE_PUBLISHING, completed

MAX_LISTED_FILES = 500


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

    fields = variable_fields(LABELS.__getitem__, unset)
    for key, field in fields.items():
        used = {value: value for _, job in pipeline.cards() if names_in(value := getattr(job, key, None) or "")}
        more = (variable_choices(pipeline) | used).items()
        listing: Any = field if isinstance(field, forms.ChoiceField) else field.widget
        listing.choices = [*listing.choices, *more]
    return fields | {
        "files": file_field(variable_choices(pipeline, files=True)),
        "control_total": forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Default: the run's"})),
    }


def file_field(variables: Mapping[str, str]) -> forms.Field:
    paths = sorted((file.path for file in islice(inbox.files(), MAX_LISTED_FILES)), key=str.casefold)
    own_file = {"": "Default: the integration's own"} | dict(variables)
    own_file |= {each: f"{each} (each period's own)" for each in named_for_periods(paths)}
    own_file |= {path.replace("$", "$$"): path for path in paths}
    return forms.CharField(label="File", required=False, widget=Picker(new="Use", choices=own_file))


def named_for_periods(paths: Iterable[str]) -> list[str]:
    """Those that hold a period's name, with the run's period in its place."""
    names = "|".join(re.escape(entry.name) for entry in Calendar.read().entries)
    period = re.compile(rf"(?<![^\W_])(?:{names})(?![^\W_])(?=(_?))", re.IGNORECASE)
    found = (
        period.subn(lambda it: f"${{{STARTPERIOD}}}" if it[1] else f"${STARTPERIOD}", path.replace("$", "$$"))
        for path in (paths if names else ())
    )
    return list(dict.fromkeys(path for path, count in found if count == 1))


def load_preview(job: Job, variables: Mapping[str, str], clear: ClearJob | None = None) -> dict[str, Any]:
    steps = job.step(variables)
    *_, step = (clear.handed_to(steps, job.id, variables) if clear else steps).walk()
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
    opening_values=lambda job: (
        {"files": job.files, "control_total": job.control_total} | field_values(job.own_variables)
    ),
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
