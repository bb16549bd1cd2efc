"""The editor of the job type that sets the overall status of requests."""

from django import forms

from console import definitions
from console.forms import Picker
from console.kinds import KINDS
from pipelines.job_editor.action_fields import Fields, choice, part, register_action, switch
from pipelines.spec import Pipeline


def _fields(_: Pipeline) -> Fields:
    names = {name: name for name in definitions.names(KINDS["object"])}
    target = forms.CharField(
        label="Partitioned object",
        widget=Picker("Choose an object", choices=names),
        help_text="The job acts on each of its requests that waits for an overall status.",
        error_messages={"required": "Choose the object."},
    )
    return {"object": target, "status": choice("Overall status", {"green": "Green: release them", "red": "Red"})}


register_action(
    "request_status",
    "Set request status",
    "circle-check",
    part(_fields),
    part(lambda _: {"also_red": switch("Also release those whose technical or overall status is red")}, status="green"),
)
