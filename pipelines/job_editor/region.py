"""The fields for a region of a table, which Clear and Check share."""

from django import forms
from django.urls import reverse
from django.utils.http import urlencode

from console.forms import MultiPicker, Picker
from integrations.members import LABELS, member_of, option_of
from integrations.pov.calendar import Calendar
from integrations.pov.variables import period_choices
from pipelines.job_editor.action_fields import Fields, Keys, picked
from pipelines.jobs.region_job import RegionJob
from pipelines.row_fields import Row, Rows, rows_field
from pipelines.spec import Pipeline
from pipelines.variable_fields import variable_choices


def _row_fields(prefix: str) -> Fields:
    members = f"{reverse('pipelines:job_members')}?{urlencode({'row': prefix})}"
    return {
        "column": forms.CharField(widget=Picker("Choose a column", new="Use", url=reverse("pipelines:job_columns"))),
        "kind": forms.ChoiceField(choices=[("members", "is one of"), ("function", "is in a member function")]),
        "members": forms.Field(
            widget=MultiPicker("Members, or $NAME", "Add", labels=LABELS, url=members, searches=True)
        ),
        "dimension": forms.CharField(widget=Picker("Dimension", url=reverse("integrations:dimension_names"))),
        "function": forms.CharField(widget=forms.TextInput({"placeholder": "ILvl0Descendants(Europe)"})),
    }


def region_fields(pipeline: Pipeline) -> Fields:
    periods = variable_choices(pipeline) | period_choices(Calendar.read())

    def period(label: str, unset: str) -> forms.Field:
        return forms.CharField(label=label, required=False, widget=Picker(choices={"": unset} | periods))

    return {
        "region": rows_field(
            "Only the rows where", Rows("pipelines/editor/_region_row.html", _row_fields, "Add column")
        ),
        "period_column": picked("Period column", "pipelines:job_columns", "Any period"),
        "year_column": picked("Year column", "pipelines:job_columns", "None"),
        "start_period": period("From period", "The run's"),
        "end_period": period("To period", "Its end"),
    }


def opening_region(job: RegionJob) -> Keys:
    rows = [
        {
            "column": each.column,
            "kind": "function" if each.function else "members",
            "members": [option_of(member) for member in each.members or ()],
            "dimension": each.dimension,
            "function": each.function,
        }
        for each in job.columns
    ]
    return {"region": rows}


def entered_region(keys: Keys) -> Keys:
    """A row that is half filled in is refused, never dropped: that would widen the region."""
    rows = [row for row in keys.get("region") or () if row["column"] or row["members"] or row["function"]]
    return keys | {"region": [*map(_entered_column, rows)]}


def _entered_column(row: Row) -> Keys:
    if row["kind"] == "function":
        return {"column": row["column"], "function": row["function"] or None, "dimension": row["dimension"] or None}
    members = [member_of(option) for option in row["members"]]
    return {"column": row["column"], "members": members or None}
