import re
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from msgspec import structs

from console.forms import DefinitionForm, MultiPicker, Picker
from integrations.editor.parts import Texts
from integrations.pov.calendar import Calendar
from integrations.pov.fields import DateInput
from integrations.pov.fiscal_year import PATTERNS, FiscalYear, first_years, usual_name
from integrations.pov.periods import UNDATED, Period

_LAST_START = date(9990, 1, 1)


class PeriodForm(DefinitionForm[Period]):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True, "placeholder": "Jan-26"}))
    year = forms.CharField(max_length=200, widget=Picker("FY26", new="Use"))
    type = forms.ChoiceField(choices=[("", "With dates"), *UNDATED.items()], required=False)
    start = forms.DateField(required=False, widget=DateInput)
    end = forms.DateField(required=False, widget=DateInput, help_text="The period owns the whole of this day.")
    after = forms.CharField(label="Comes after", required=False, widget=Picker())
    target_period = forms.CharField(
        required=False,
        widget=forms.TextInput({"placeholder": "The name"}),
        help_text="How targets spell it. A renamed period keeps its old name here, so that its rows are still found.",
    )
    source_period = Texts(
        MultiPicker("Only the name", new="Add"),
        label="Source period codes",
        help_text="For sources that give codes. The name is always one.",
    )
    source_year = forms.CharField(
        label="Source year code",
        required=False,
        widget=forms.TextInput({"placeholder": "Only the year"}),
        help_text="The year is always one.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        periods = [entry.period for entry in Calendar.read().entries]
        dated = [(period.name, period.name) for period in periods if period.start]
        self.fields["after"].widget.choices = [("", "The year's last period with dates"), *dated]
        self.fields["year"].widget.choices = [(period.year, period.year) for period in periods]

    def initial_from(self, stored: Period) -> dict[str, Any]:
        return structs.asdict(stored) | {"source_period": stored.source_periods}

    def clean(self) -> None:
        for key in () if self.cleaned_data.get("type") else ("start", "end"):
            if key not in self.errors and not self.cleaned_data[key]:
                self.add_error(key, "Enter a date, or choose a type that has none.")

    def definition_data(self, stored: Period | None) -> dict[str, Any]:
        type_ = self.cleaned_data["type"]
        hidden = {"": ("after",), "adjustment": ("start", "end")}.get(type_, ("start", "end", "after"))
        return {key: value for key, value in self.cleaned_data.items() if value and key not in hidden}


class FiscalYearForm(forms.Form):
    year = forms.CharField(
        label="Year's name",
        max_length=100,
        required=False,
        widget=forms.TextInput({"placeholder": "FY and the year in which it ends"}),
    )
    start = forms.DateField(label="First day", widget=DateInput, error_messages={"required": "Enter the first day."})
    pattern = forms.ChoiceField(label="Periods", choices=list(PATTERNS.items()))
    extra_week = forms.BooleanField(required=False, label="A 53rd week, in the last period")
    adjustment = forms.BooleanField(required=False, label="An adjustment period after the last one")
    balances = forms.BooleanField(required=False, label="BegBalance and EndBalance")
    short_targets = forms.BooleanField(
        required=False, label="Targets spell periods without the year", help_text="Only if they have a year column."
    )
    calendar_codes = forms.BooleanField(
        required=False,
        label="Sources give the calendar's month and year",
        help_text="Otherwise code 01 is the year's first period.",
    )

    @classmethod
    def proposing_next(cls) -> "FiscalYearForm":
        """The year after the calendar's last, made like it."""
        periods = [entry.period for entry in Calendar.read().entries]
        last = next((period for period in reversed(periods) if period.start), None)
        if not (last and last.end):
            return cls({"start": first_years(timezone.localdate())[0].start, "pattern": "months"})
        start = last.end + timedelta(days=1)
        own = [period for period in periods if period.year == last.year]
        spans = [(period.start, period.end) for period in own if period.start and period.end]
        weeks = "".join(f"{((end - first).days + 1) / 7:g}" for first, end in spans[:3])
        proposed = {
            "year": re.sub(r"\d+", lambda number: f"{int(number[0]) + 1:0{len(number[0])}}", last.year),
            "start": start,
            "pattern": weeks if weeks in PATTERNS else "months",
            "adjustment": any(period.type == "adjustment" for period in own),
            "balances": any(period.type == "begin_balance" for period in own),
            "short_targets": bool(last.target_period),
            "calendar_codes": len({period.source_year for period in own}) > 1,
        }
        return cls(proposed)

    def clean_start(self) -> date:
        start: date = self.cleaned_data["start"]
        if start > _LAST_START:
            raise forms.ValidationError(f"A year must start before {_LAST_START.year}.")
        return start

    def fiscal_year(self) -> FiscalYear:
        year = FiscalYear(**self.cleaned_data)
        return replace(year, year=year.year or usual_name(year.start))
