from typing import Any

from django import forms
from django.urls import reverse
from msgspec import structs

from console.forms import Day, Picker
from engine.hierarchy import Member
from engine.hierarchy_checks import MAX_NAME_CHARACTERS


class MemberForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_CHARACTERS, widget=forms.TextInput({"autofocus": True}))
    parent = forms.CharField(
        required=False,
        help_text="Another parent moves the member with its branch.",
        widget=Picker(choices={"": "None: it is at the top"}, searches=True),
    )
    alias = forms.CharField(required=False, max_length=MAX_NAME_CHARACTERS)
    shared = forms.BooleanField(required=False, label="Shared: a further place for the member of this name")
    calculated = forms.BooleanField(required=False, label="Calculated: its value is worked out, not stored")
    valid_from = Day()
    valid_to = Day()

    def __init__(self, dimension_id: int, data: Any = None, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial, auto_id="member_%s")
        self.fields["parent"].widget.attrs["data-url"] = reverse("dimensions:names", args=[dimension_id])

    def member(self) -> Member:
        return structs.replace(Member(**self.cleaned_data), parent=self.cleaned_data["parent"] or None)


class NodesForm(forms.Form):
    """Which members of the tree a page asks for."""

    q = forms.CharField(required=False)
    parent = forms.CharField(required=False, strip=False)
    after = forms.IntegerField(required=False, min_value=0)
