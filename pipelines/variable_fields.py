"""The fields for modes and periods, which a pipeline has as variables and a job card as its own keys."""

from collections.abc import Callable, Mapping

from django import forms

from integrations.modes import EXPORT_MODES, IMPORT_MODES, export_mode, import_mode
from integrations.pov.calendar import Calendar
from integrations.pov.fields import mode_field, period_field
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, STARTPERIOD
from pipelines.jobs.integration import VARIABLE_KEYS
from pipelines.jobs.set_variable import SetVariableJob
from pipelines.spec import Pipeline
from pipelines.variable_text import names_in
from pipelines.variables import built_in

_CANONICAL: dict[str, Callable[[str], str]] = {IMPORTMODE: import_mode, EXPORTMODE: export_mode}


def variable_fields(label: Callable[[str], str], unset: Callable[[str], str]) -> dict[str, forms.Field]:
    """By job key. Both functions get the variable's name."""
    calendar = Calendar.read()
    fields = {
        IMPORTMODE: mode_field(label(IMPORTMODE), IMPORT_MODES, unset(IMPORTMODE)),
        EXPORTMODE: mode_field(label(EXPORTMODE), EXPORT_MODES, unset(EXPORTMODE)),
        STARTPERIOD: period_field(label(STARTPERIOD), unset(STARTPERIOD), calendar),
        ENDPERIOD: period_field(label(ENDPERIOD), unset(ENDPERIOD), calendar),
    }
    return {VARIABLE_KEYS[name]: field for name, field in fields.items()}


def field_values(variables: Mapping[str, str]) -> dict[str, str]:
    """With each mode spelled as its choice is."""
    given = ((name, key, variables.get(name)) for name, key in VARIABLE_KEYS.items())
    return {key: value if names_in(value) else _CANONICAL.get(name, str)(value) for name, key, value in given if value}


def variable_names(pipeline: Pipeline) -> list[str]:
    """Those that some card can take."""
    set_by_jobs = (job.variable for _, job in pipeline.cards() if isinstance(job, SetVariableJob))
    return list(dict.fromkeys([*pipeline.custom_variables, *set_by_jobs, *built_in()]))


def variable_choices(pipeline: Pipeline, files: bool = False) -> dict[str, str]:
    """Its own variables, as the choices of a field that takes either a file or something else."""
    own = pipeline.custom_variables
    names = (name for name in variable_names(pipeline) if name not in built_in())
    return {f"${name}": f"${name}" for name in names if name not in own or (own[name].type == "file") == files}
