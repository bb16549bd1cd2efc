"""Form fields that choose modes and parts of a point of view."""

from collections.abc import Iterable

from django import forms

from console.forms import Picker
from console.models import Definition
from engine.standard import mode_title
from integrations.pov.calendar import Calendar
from integrations.pov.variables import period_choices


class DateInput(forms.DateInput):
    input_type = "date"


def mode_field(label: str, modes: Iterable[str], unset: str) -> forms.Field:
    choices = [("", unset), *((mode, mode_title(mode)) for mode in modes)]
    return forms.ChoiceField(label=label, choices=choices, required=False)


def period_field(label: str, unset: str, calendar: Calendar) -> forms.Field:
    return forms.CharField(label=label, required=False, widget=Picker(choices={"": unset} | period_choices(calendar)))


def definition_field(kind: str, unset: str, help_text: str = "", new: str = "") -> forms.Field:
    names = Definition.objects.filter(kind=kind).values_list("name", flat=True)
    picker = Picker(new=new, choices={"": unset} | {name: name for name in names})
    return forms.CharField(label=kind.capitalize(), required=False, widget=picker, help_text=help_text)


def default_pov_fields(unset: str) -> dict[str, forms.Field]:
    return {
        "location": definition_field("location", unset),
        "category": definition_field("category", unset),
        "period": period_field("Period", unset, Calendar.read()),
    }
