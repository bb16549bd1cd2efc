"""The editor's row for one column of a clear region."""

from hashlib import sha256
from typing import Any, Self

from django import forms
from django.http import QueryDict
from django.urls import reverse, reverse_lazy
from django.utils.http import urlencode

from console.forms import MultiPicker, Picker
from integrations.editor.parts import Part, Text, Texts
from integrations.members import LABELS, member_of, option_of
from integrations.region_spec import RegionColumn

_KINDS = {"derived": "From the data", "members": "Fixed members", "function": "Member function"}


class RegionColumnForm(Part[RegionColumn]):
    kind = Text(widget=forms.Select(choices=_KINDS.items()))
    members = Texts(MultiPicker("Members", new="Add", labels=LABELS, searches=True))
    dimension = Text(widget=Picker("Dimension", url=reverse_lazy("integrations:dimension_names")))
    function = Text(widget=Picker("Such as Children(Europe)", new="Use"))
    column: str

    @classmethod
    def of(cls, column: str, data: QueryDict | None, stored: RegionColumn | None) -> Self:
        """The prefix comes from the column, so that a row keeps its values as other columns come and go."""
        row = cls(data, f"region-{sha256(column.encode()).hexdigest()[:12]}", stored)
        row.column = column
        url = f"{reverse('integrations:region_members')}?{urlencode({'column': column})}"
        row.fields["members"].widget.attrs["data-url"] = url
        return row

    @property
    def tree_url(self) -> str:
        return f"{reverse('integrations:member_tree')}?dimension={self.add_prefix('dimension')}"

    def initial_from(self, stored: RegionColumn) -> dict[str, Any]:
        return {
            "kind": "members" if stored.members else "function" if stored.function else "derived",
            "members": [option_of(member) for member in stored.members or ()],
            "dimension": stored.dimension,
            "function": stored.function,
        }

    def entered_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"column": self.column}
        if self.entered("kind") == "members":
            data["members"] = [member_of(option) for option in self.entered("members")]
        elif self.entered("kind") == "function":
            data |= {"function": self.entered("function"), "dimension": self.entered("dimension") or None}
        return data

    def entry(self) -> dict[str, Any] | str:
        data = self.definition_data()
        return data if len(data) > 1 else self.column

    def clean(self) -> None:
        if self.entered("kind") == "members":
            self.require("members", "Choose at least one member.")
        elif self.entered("kind") == "function":
            self.require("function", "Pick a member function from the tree, or type one.")
