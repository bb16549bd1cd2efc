"""The rows in which a pipeline's settings declare its own variables."""

from collections.abc import Sequence
from typing import Any

from django import forms
from msgspec import structs

from console.forms import MultiPicker
from pipelines.row_fields import Row, Rows, rows_field
from pipelines.spec import Pipeline
from pipelines.variables import built_in

_TYPES = {"text": "Text", "list": "List", "file": "File in the inbox"}


def _fields(_: str) -> dict[str, forms.Field]:
    return {
        "name": forms.CharField(label="Variable", widget=forms.TextInput({"placeholder": "REGION"})),
        "label": forms.CharField(),
        "type": forms.ChoiceField(label="Kind", choices=list(_TYPES.items())),
        "values": forms.Field(widget=MultiPicker("Type each value", new="Add")),
        "default": forms.CharField(),
        "required": forms.BooleanField(),
    }


def custom_field() -> forms.Field:
    hint = "The run dialog asks for them, and job cards take them as $NAME."
    return rows_field(
        "Its own variables", Rows("pipelines/editor/_custom_variable.html", _fields, "Add variable"), hint
    )


def rows_of(pipeline: Pipeline) -> list[Row]:
    return [structs.asdict(custom) | {"name": name} for name, custom in pipeline.custom_variables.items()]


def declared_by(rows: Sequence[Row]) -> dict[str, Any]:
    """As a definitions file would say it. It raises ValidationError."""
    declared: dict[str, Any] = {}
    for row in rows:
        name, default, label = ((row[key] or "").strip() for key in ("name", "default", "label"))
        values = row["values"] if row["type"] == "list" else []
        if not (name or default or label or values):
            continue
        if (name := name.removeprefix("$").upper()) in (*declared, *built_in()):
            raise forms.ValidationError(f"There already is a variable named {name}.")
        long = {"type": row["type"], "label": label, "required": row["required"], "default": default, "values": values}
        declared[name] = long if row["type"] != "text" or label or row["required"] else default
    return declared
