"""The job type Integration with Smart Split. A split method that has settings adds a section for them."""

import json
from typing import Any

from django import forms
from django.urls import reverse

from console.forms import MultiPicker, Picker
from engine.split_methods import METHODS
from engine.split_methods.custom import in_label_order
from engine.split_methods.method import MAX_CHILDREN
from engine.split_methods.periods import METHODS_OF
from pipelines.job_editor.integration import BASE_INTEGRATION, VARIABLES, load_preview
from pipelines.job_editor.job_types import JobType, Section, register
from pipelines.job_editor.publish_each import PUBLISH_EACH
from pipelines.row_fields import Rows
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
            widget=forms.Select({"data-methods-of": json.dumps(METHODS_OF)}),
            help_text="Single makes a child load for each member, and Group a few balanced ones. Auto keeps them "
            "within the source's limit.",
        ),
    }


def _group_fields(_: Pipeline) -> dict[str, forms.Field]:
    return {"groups": forms.IntegerField(label="Number of groups", min_value=1, max_value=MAX_CHILDREN, required=False)}


class _LabelsAndValues(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return [{"label": label, "value": value[label]} for label in in_label_order(value)]
        return value

    def to_python(self, value: Any) -> dict[str, str]:
        rows = [((row["label"] or "").strip(), (row["value"] or "").strip()) for row in value or ()]
        pairs = [row for row in rows if any(row)]
        if len(dict(pairs)) < len(pairs):
            raise forms.ValidationError("Two rows have the same label.")
        return dict(pairs)


def _pair_fields(_: str) -> dict[str, forms.Field]:
    return {
        "label": forms.CharField(widget=forms.TextInput({"placeholder": "Label"})),
        "value": forms.CharField(widget=forms.TextInput({"placeholder": "Value"})),
    }


def _value_fields(_: Pipeline) -> dict[str, forms.Field]:
    return {
        "values": _LabelsAndValues(
            label="Labels and values",
            required=False,
            widget=Rows("pipelines/editor/_label_value.html", _pair_fields, "Add a label"),
            help_text="A pattern is Like US*, Between 100-199 or List 100,200,300. A function is ILvl0Descendants(US). "
            "Labels apply in their natural order (FT2 before FT10), and the earlier one wins.",
        )
    }


def _rest_fields(_: Pipeline) -> dict[str, forms.Field]:
    label = "Leave out the members that no pattern takes, rather than load them as Rest"
    return {"leave_out_rest": forms.BooleanField(label=label, required=False)}


def _bound_fields(_: Pipeline) -> dict[str, forms.Field]:
    return {
        "bounds": forms.Field(
            required=False,
            widget=MultiPicker("Type each bound, lowest first", new="Add"),
            help_text="A range ends at its bound. Leave them out, and give a number of groups, for even ranges.",
        )
    }


def _cut_fields(_: Pipeline) -> dict[str, forms.Field]:
    return {
        "cut_by": forms.CharField(
            label="Cut a member that is too large by",
            required=False,
            strip=False,
            widget=Picker("The table's key", choices={"": "The table's key"}, url=reverse("pipelines:dimensions")),
        )
    }


def _qualified_fields(_: Pipeline) -> dict[str, forms.Field]:
    return {"qualified_names": forms.BooleanField(label="Use fully qualified names", required=False)}


def _processing_fields(_: Pipeline) -> dict[str, forms.Field]:
    return {
        "processing": forms.ChoiceField(
            label="Processing mode",
            choices=[("parallel", "Parallel"), ("serial", "Serial")],
            initial="parallel",
        )
    }


SPLIT = Section(20, "pipelines/editor/_split.html", _split_fields, "pipelines/board/_split.html")
SETTINGS = (
    Section(29, "pipelines/editor/_bounds.html", _bound_fields, when={"method": ("range",)}),
    Section(30, "pipelines/editor/_groups.html", _group_fields, when={"method": ("group", "range")}),
    Section(31, "pipelines/editor/_values.html", _value_fields, when={"method": ("pattern", "function")}),
    Section(32, "pipelines/editor/_rest.html", _rest_fields, when={"method": ("pattern",)}),
    Section(33, "pipelines/editor/_cut_by.html", _cut_fields, when={"method": ("auto",)}),
    Section(41, "pipelines/editor/_qualified.html", _qualified_fields),
)
PROCESSING = Section(40, "pipelines/editor/_processing.html", _processing_fields)

register(
    JobType(
        "smart_split",
        "Integration with Smart Split",
        "arrows-split-2",
        (BASE_INTEGRATION, SPLIT, *SETTINGS, PROCESSING, PUBLISH_EACH, VARIABLES),
        "runs/_forecast.html",
        load_preview,
    )
)
