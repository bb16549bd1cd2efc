"""The editor of the job type Set variable."""

from django import forms

from console.forms import Picker
from integrations.pov.variables import LABELS
from pipelines.job_editor.action_fields import (
    Fields,
    choice,
    connection_field,
    part,
    register_action,
    sql_field,
    text,
    timeout_fields,
)
from pipelines.spec import Pipeline


def _variable(pipeline: Pipeline) -> Fields:
    names = {name: name for name in (*pipeline.custom_variables, *LABELS)}
    variable = forms.CharField(
        label="Variable",
        widget=Picker("Choose one, or type a new name", new="New", choices=names),
        help_text="The jobs after this one see its new value.",
        error_messages={"required": "Choose the variable."},
    )
    return {
        "variable": variable,
        "_source": choice("Set it to", {"value": "A value", "query": "The result of a query"}),
    }


def _query(pipeline: Pipeline) -> Fields:
    query = sql_field("Query", "select max(batch) from ledger")
    return {"connection": connection_field(), "query": query, **timeout_fields(pipeline)}


register_action(
    "set_variable",
    "Set variable",
    "variable",
    part(_variable),
    part(lambda _: {"value": text("New value", "Text, which may hold $NAME", "Enter the value.")}, _source="value"),
    part(_query, _source="query"),
    opening=lambda job: {"_source": "query" if job.query else "value"},
)
