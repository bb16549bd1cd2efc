"""The fields for modes and periods, which a pipeline has as variables and a job card as its own keys."""

from collections.abc import Callable, Mapping

from django import forms

from integrations.modes import EXPORT_MODES, IMPORT_MODES, export_mode, import_mode
from integrations.pov.calendar import Calendar
from integrations.pov.fields import mode_field, period_field
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, STARTPERIOD
from pipelines.jobs.integration import VARIABLE_KEYS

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
    return {
        key: _CANONICAL.get(name, str)(variables[name]) for name, key in VARIABLE_KEYS.items() if variables.get(name)
    }
