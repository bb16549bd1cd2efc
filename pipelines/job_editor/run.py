"""The editors of the job types that run a batch, another pipeline, or anything else that is registered with `runs`."""

from collections.abc import Mapping

from django import forms
from django.urls import reverse

from console import definitions
from console.errors import RefusedError
from console.forms import Picker
from pipelines.job_editor.action_fields import Fields, Keys, part, register_action
from pipelines.jobs.job import Job
from pipelines.jobs.run import RunJob, RunningJob, kinds
from pipelines.row_fields import Rows, rows_field
from pipelines.spec import PIPELINE, Pipeline
from runs.runnables import RUNNABLES


def _row_fields(_: str) -> Fields:
    return {
        "name": forms.CharField(label="Variable", widget=Picker("Variable", url=reverse("pipelines:job_variables"))),
        "value": forms.CharField(widget=forms.TextInput({"placeholder": "A value, or $NAME"})),
    }


def _fields(pipeline: Pipeline) -> Fields:
    choices = {
        f"{kind} {name}": f"{kind.capitalize()} {name}"
        for kind in kinds()
        for name in definitions.names(RUNNABLES[kind].kind)
        if (kind, name) != (PIPELINE.name, pipeline.code)
    }
    what = forms.CharField(
        label="What to run",
        widget=Picker("Choose one", choices=choices),
        error_messages={"required": "Choose what to run."},
    )
    return {"name": what, "variables": _variables_field()}


def _batch_fields(_: Pipeline) -> Fields:
    names = definitions.names(RUNNABLES["batch"].kind)
    picker = Picker("Choose a batch", choices={name: name for name in names})
    batch = forms.CharField(label="Batch", widget=picker, error_messages={"required": "Choose a batch."})
    return {"batch": batch, "variables": _variables_field()}


def _variables_field() -> forms.Field:
    rows = Rows("pipelines/editor/_given_variable.html", _row_fields, "Give a variable")
    return rows_field("Its variables", rows, "The others are passed down from this run.")


def _opening(job: RunJob) -> Keys:
    return {"name": f"{job.kind} {job.name}"} | _opening_variables(job)


def _opening_variables(job: RunningJob) -> Keys:
    return {"variables": [{"name": name, "value": value} for name, value in job.variables.items()]}


def _entered(keys: Keys) -> Keys:
    kind, _, name = keys["name"].partition(" ")
    return _entered_variables(keys) | {"kind": kind, "name": name}


def _entered_variables(keys: Keys) -> Keys:
    rows = [row for row in keys["variables"] or () if row["name"] or row["value"]]
    variables = {row["name"] or "": (row["value"] or "").strip() for row in rows}
    if len(variables) < len(rows):
        raise RefusedError("A variable is given twice.", "variables")
    return keys | {"variables": variables}


def _preview(job: Job, variables: Mapping[str, str]) -> Keys:
    step = job.step(variables)
    return {"step": step, "jobs": [part for part in step.walk() if not part.steps]}


register_action(
    "batch",
    "Batch",
    "stack-2",
    part(_batch_fields),
    opening=_opening_variables,
    entered=_entered_variables,
    preview=_preview,
)
register_action(
    "run",
    "Run something else",
    "sitemap",
    part(_fields),
    opening=_opening,
    entered=_entered,
    preview=_preview,
)
