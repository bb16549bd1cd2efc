from typing import Any

from django import forms

from console.forms import Picker
from console.models import Definition
from engine.currency import Rate


class RateForm(forms.Form):
    period = forms.CharField(widget=Picker("Choose a period"))
    source = forms.CharField(label="From currency", widget=forms.TextInput({"placeholder": "EUR"}))
    target = forms.CharField(label="To currency", widget=forms.TextInput({"placeholder": "USD"}))
    average = forms.DecimalField(required=False, label="Average rate", widget=forms.TextInput({"inputmode": "decimal"}))
    ending = forms.DecimalField(required=False, label="Ending rate", widget=forms.TextInput({"inputmode": "decimal"}))

    def __init__(self, data: Any = None, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial, auto_id="rate_%s")
        periods = Definition.objects.filter(kind="period").order_by("body__start", "name")
        self.periods = [(name, name) for name in periods.values_list("name", flat=True)]
        self.fields["period"].widget.choices = self.periods

    def rate(self) -> Rate:
        return Rate(**self.cleaned_data)
