"""The job type Integration with Smart Split. A split method that has settings adds a section for them."""

from django import forms
from django.urls import reverse

from console.forms import Picker
from engine.splitting import MAX_CHILDREN, METHODS
from pipelines.job_editor.integration import BASE_INTEGRATION, VARIABLES, load_preview
from pipelines.job_editor.job_types import JobType, Section, register
from pipelines.spec import Pipeline


def _split_fields(_: Pipeline) -> dict[str, forms.Field]:
    return {
        "dimension": forms.CharField(
            label="Split dimension",
            strip=False,
            widget=Picker("Choose a column of the source", url=reverse("pipelines:dimensions")),
            error_messages={"required": "Choose the column to split on."},
        ),
        "method": forms.ChoiceField(
            label="Split method",
            choices=[(name, method.title) for name, method in METHODS.items()],
            initial="single",
            help_text="Single makes a child load for each member. Group makes a few, balanced by their rows.",
        ),
    }


def _group_fields(_: Pipeline) -> dict[str, forms.Field]:
    return {
        "groups": forms.IntegerField(
            label="Number of groups",
            min_value=1,
            max_value=MAX_CHILDREN,
            initial=4,
            error_messages={"required": "Enter the number of groups."},
        )
    }


def _processing_fields(_: Pipeline) -> dict[str, forms.Field]:
    return {
        "processing": forms.ChoiceField(
            label="Processing mode",
            choices=[("parallel", "Parallel"), ("serial", "Serial")],
            initial="parallel",
        )
    }


SPLIT = Section(20, "pipelines/editor/_split.html", _split_fields, "pipelines/board/_split.html")
GROUPS = Section(30, "pipelines/editor/_groups.html", _group_fields, method="group")
PROCESSING = Section(40, "pipelines/editor/_processing.html", _processing_fields)

register(
    JobType(
        "smart_split",
        "Integration with Smart Split",
        "arrows-split-2",
        (BASE_INTEGRATION, SPLIT, GROUPS, PROCESSING, VARIABLES),
        "runs/_forecast.html",
        load_preview,
    )
)
