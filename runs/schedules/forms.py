from typing import Any

import msgspec
from django import forms
from django.contrib.humanize.templatetags.humanize import ordinal
from django.utils import timezone

from console import definitions
from console.errors import RefusedError
from console.forms import DefinitionForm, Picker
from console.models import Definition
from runs.naming import chosen_runnable, runnable_choices
from runs.pages.start import variable_field
from runs.runnables import Variable, circumstances, runnable
from runs.schedules.spec import Schedule
from runs.schedules.timing import KEYS, LAST, MAX_MINUTES, WEEKDAYS, Timing, checked, next_turns, time_zones

_REPEATS = {repeat: repeat.title() for repeat in KEYS} | {"minutes": "Every few minutes"}
_DAYS = {str(day): ordinal(day) for day in range(1, 32)} | {LAST: "Last day"}
_VARIABLE = "variable_"


class TimingFields(forms.Form):
    """The fields of other ways to repeat are hidden, so nothing that they hold may make the form invalid."""

    repeat = forms.ChoiceField(choices=list(_REPEATS.items()), initial="daily", widget=forms.RadioSelect)
    minutes = forms.CharField(
        label="Minutes between runs",
        required=False,
        initial="15",
        widget=forms.NumberInput({"min": 1, "max": MAX_MINUTES}),
    )
    weekdays = forms.MultipleChoiceField(
        label="Days",
        required=False,
        choices=[(day, day[:3].title()) for day in WEEKDAYS],
        widget=forms.CheckboxSelectMultiple,
    )
    day = forms.ChoiceField(
        label="Day of the month",
        required=False,
        choices=list(_DAYS.items()),
        help_text="A shorter month uses its last day.",
    )
    date = forms.CharField(required=False, widget=forms.DateInput({"type": "date"}))
    at = forms.CharField(label="Time", required=False, initial="06:00", widget=forms.TimeInput({"type": "time"}))
    cron = forms.CharField(
        label="Cron expression",
        required=False,
        widget=forms.TextInput({"placeholder": "30 6 * * MON-FRI", "class": "font-monospace"}),
        help_text="Minute, hour, day, month, day of the week.",
    )
    time_zone = forms.CharField(initial="UTC")
    until = forms.CharField(
        label="End date",
        required=False,
        widget=forms.DateInput({"type": "date"}),
        help_text="Optional. The last day on which it runs.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["time_zone"].widget = Picker(choices={zone: zone for zone in time_zones()})
        if not (self.is_bound or "repeat" in self.initial):
            self.fields["time_zone"].widget.attrs["data-browser-zone"] = True

    def timing(self) -> Timing:
        repeat = self["repeat"].value() or ""
        keys = (*KEYS.get(repeat, ()), "time_zone", *(() if repeat == "once" else ("until",)))
        entered = {key: value for key in keys if (value := self[key].value())}
        try:
            return checked(msgspec.convert({"repeat": repeat, **entered}, Timing, strict=False))
        except msgspec.ValidationError:  # all else is text
            raise RefusedError("The number of minutes must be a whole number.", "minutes") from None


class ScheduleForm(TimingFields, DefinitionForm[Schedule]):
    name = forms.CharField(max_length=200)
    run = forms.CharField(label="What to run")
    allow_same_file = forms.BooleanField(
        label="Load an unchanged file into a new period",
        required=False,
        help_text="Otherwise a load fails if its file holds just what was loaded into another period.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["run"].widget = Picker("Choose", choices=runnable_choices())
        self.problem = ""  # why the variables cannot be asked for
        try:
            if self["run"].value():
                self._ask_for_variables(self.target())
        except RefusedError as refusal:
            self.problem = str(refusal)

    def _ask_for_variables(self, target: Definition) -> None:
        what = runnable(target.kind)
        defaults = what.defaults(target.name)
        with definitions.with_all_used(what.kind, target.name):
            asked = {each.name: each for each in what.asked(target.name, circumstances(None))}
        if self.stored and self.stored.run.definition() == target:  # it may set some that no longer make a difference
            asked |= {name: Variable(name, name) for name in self.stored.variables if name not in asked}
        for name, variable in asked.items():
            key = _VARIABLE + name
            value = (self.data if self.is_bound else self.initial).get(key, "")
            default = defaults.get(name, "")
            unset = default and f"As the {target.kind} says ({variable.choices.get(default, default)})"
            self.fields[key] = variable_field(variable, value, unset)

    def variable_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(_VARIABLE)]

    def initial_from(self, stored: Schedule) -> dict[str, Any]:
        variables = {_VARIABLE + name: value for name, value in stored.variables.items()}
        own = {"name": stored.name, "run": str(stored.run.definition().pk), "allow_same_file": stored.allow_same_file}
        return own | _keys(stored.when) | variables

    def target(self) -> Definition:
        return chosen_runnable(self["run"].value() or "", "run")

    def variables(self) -> dict[str, str]:
        entered = {field.name.removeprefix(_VARIABLE): field.value() or "" for field in self.variable_fields()}
        return {name: value.strip() for name, value in entered.items() if value.strip()}

    def definition_data(self, stored: Schedule | None) -> dict[str, Any]:
        target, timing = self.target(), self.timing()
        if not (stored and stored.when == timing) and not next_turns(timing, timezone.now(), 1):
            raise RefusedError("It would never run: no turn is left from now on.", "date" if timing.date else "until")
        return {
            "name": self.cleaned_data["name"],
            "run": {"kind": target.kind, "name": target.name},
            "when": _keys(timing),
            "variables": self.variables(),
            "paused": bool(stored and stored.paused),
            "allow_same_file": self.cleaned_data["allow_same_file"],
        }

    def refuse(self, refusal: RefusedError) -> None:
        is_variable = _VARIABLE + refusal.field in self.fields
        super().refuse(RefusedError(str(refusal), _VARIABLE + refusal.field) if is_variable else refusal)


def _keys(timing: Timing) -> dict[str, Any]:
    keys: dict[str, Any] = msgspec.to_builtins(timing)
    return keys
