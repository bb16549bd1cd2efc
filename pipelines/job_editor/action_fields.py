"""What the editors of the jobs that are not loads are made of. Their fields' names start with the type's."""

from collections.abc import Callable, Mapping
from typing import Any

from django import forms
from django.urls import reverse
from msgspec import structs

from connections.spec import CONNECTION
from console import definitions
from console.errors import EXPLAINED
from console.forms import Picker
from pipelines.job_editor.job_types import JobType, Section, register
from pipelines.jobs.database_job import DEFAULT_TIMEOUT
from pipelines.jobs.job import Job
from pipelines.spec import Pipeline

Fields = dict[str, forms.Field]
Keys = dict[str, Any]
Part = tuple[Callable[[Pipeline], Fields], dict[str, tuple[str, ...]]]

_HALVES = {"timeout", "tolerance", "on_failure", "start_period", "end_period", "period_column", "year_column"}


def part(fields: Callable[[Pipeline], Fields], **when: str | tuple[str, ...]) -> Part:
    """Fields that are shown while those named in `when` have one of these values."""
    return fields, {key: (values,) if isinstance(values, str) else values for key, values in when.items()}


def register_action(
    name: str,
    label: str,
    icon: str,
    *parts: Part,
    opening: Callable[[Any], Keys] = lambda _: {},  # values other than the job's keys as they are
    entered: Callable[[Keys], Keys] = dict,  # the reverse
    preview: Callable[[Job, Mapping[str, str]], Keys] | None = None,
) -> None:
    """A field whose name starts with an underscore only switches others, and is no key of the job."""
    prefix = f"{name}_"

    def prefixed(named: Mapping[str, Any]) -> Keys:
        return {prefix + key: value for key, value in named.items()}

    def section(number: int, fields: Callable[[Pipeline], Fields], when: Mapping[str, tuple[str, ...]]) -> Section:
        return Section(
            100 + number,
            "pipelines/editor/_fields.html",
            lambda pipeline: prefixed(fields(pipeline)),
            "" if number else f"pipelines/board/jobs/_{name}.html",
            opening_values=lambda job: prefixed(structs.asdict(job) | opening(job)),
            when=prefixed(when),
            halves=frozenset(prefix + key for key in _HALVES),
        )

    def keys(values: Keys) -> Keys:
        own = entered({key.removeprefix(prefix): value for key, value in values.items()})
        return {key: value for key, value in own.items() if not key.startswith("_")}

    sections = tuple(section(number, *each) for number, each in enumerate(parts))
    register(JobType(name, label, icon, sections, "pipelines/editor/_action.html", preview or _preview, prefix, keys))


def _preview(job: Job, variables: Mapping[str, str]) -> Keys:
    step = job.step(variables)
    assert step.action
    try:
        return {"step": step, "finding": step.action.has_preview and step.action.preview()}
    except EXPLAINED as obstacle:  # an earlier job may yet make the table or the file
        return {"step": step, "obstacle": str(obstacle)}


def choice(label: str, choices: Mapping[str, str], **options: Any) -> forms.Field:
    return forms.ChoiceField(label=label, choices=list(choices.items()), initial=next(iter(choices)), **options)


def text(label: str, placeholder: str = "", needed: str = "", help_text: str = "") -> forms.Field:
    """`needed` is what to say if it is left empty, where it may not be."""
    widget = forms.TextInput({"placeholder": placeholder or False, "autocomplete": "off"})
    return _field(label, widget, needed, help_text)


def picked(label: str, view: str, placeholder: str, needed: str = "", help_text: str = "") -> forms.Field:
    """From what a view lists, or typed, since an earlier job may yet make it."""
    unset = {} if needed else {"": placeholder}
    return _field(label, Picker(placeholder, new="Use", choices=unset, url=reverse(view)), needed, help_text)


def switch(label: str, help_text: str = "") -> forms.Field:
    return forms.BooleanField(label=label, required=False, help_text=help_text)


class _SqlField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


def sql_field(label: str, placeholder: str, rows: int = 5) -> forms.Field:
    attributes = {"rows": rows, "class": "font-monospace", "spellcheck": "false", "placeholder": placeholder}
    return _SqlField(
        label=label,
        widget=forms.Textarea(attributes),
        help_text="Write a variable as $NAME, without quotes.",
        error_messages={"required": f"Write the {label.lower()}."},
    )


def connection_field(label: str = "Connection", unset: str = "") -> forms.Field:
    names = {name: name for name in definitions.names(CONNECTION)}
    picker = Picker("Choose a connection", choices=({"": unset} if unset else {}) | names)
    return _field(label, picker, "" if unset else "Choose a connection.", "")


def table_field() -> forms.Field:
    return picked("Table", "pipelines:job_tables", "Choose a table", needed="Choose a table.")


def timeout_fields(_: Pipeline) -> Fields:
    field = forms.IntegerField(label="Timeout in seconds", min_value=1, max_value=86_400, initial=DEFAULT_TIMEOUT)
    return {"timeout": field}


def _field(label: str, widget: forms.Widget, needed: str, help_text: str) -> forms.Field:
    return forms.CharField(
        label=label, widget=widget, required=bool(needed), help_text=help_text, error_messages={"required": needed}
    )
