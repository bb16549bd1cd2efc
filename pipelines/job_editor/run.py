"""The editor of the job type that runs another pipeline, or anything else that is registered with `runs`."""

from collections.abc import Mapping

from django import forms
from django.urls import reverse

from console import definitions
from console.errors import RefusedError
from console.forms import Picker
from pipelines.job_editor.action_fields import Fields, Keys, part, register_action
from pipelines.jobs.job import Job
from pipelines.jobs.run import RunJob, kinds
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
    rows = Rows("pipelines/editor/_given_variable.html", _row_fields, "Give a variable")
    return {"name": what, "variables": rows_field("Its variables", rows, "The others are passed down from this run.")}


def _opening(job: RunJob) -> Keys:
    rows = [{"name": name, "value": value} for name, value in job.variables.items()]
    return {"name": f"{job.kind} {job.name}", "variables": rows}


def _entered(keys: Keys) -> Keys:
    kind, _, name = keys["name"].partition(" ")
    rows = [row for row in keys["variables"] or () if row["name"] or row["value"]]
    variables = {row["name"] or "": (row["value"] or "").strip() for row in rows}
    if len(variables) < len(rows):
        raise RefusedError("A variable is given twice.", "variables")
    return keys | {"kind": kind, "name": name, "variables": variables}


def _preview(job: Job, variables: Mapping[str, str]) -> Keys:
    step = job.step(variables)
    return {"step": step, "jobs": [part for part in step.walk() if not part.steps]}


register_action(
    "run",
    f"Run a {' or '.join(kinds())}",
    "sitemap",
    part(_fields),
    opening=_opening,
    entered=_entered,
    preview=_preview,
)
