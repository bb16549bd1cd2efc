"""The filter editor. Another app subclasses `FilterForm`, and names the views that list its columns and values."""

from functools import cached_property
from typing import Any, ClassVar, cast

from django import forms
from django.http import QueryDict
from django.urls import reverse

from console.forms import MultiPicker, Picker
from integrations.editor.parts import Part, Text, Texts
from integrations.filters import OPERATORS, Condition, Filter
from integrations.members import LABELS, member_of, option_of

_FIELDS_OF_OPERATOR = {
    "in": ("values",),
    "not in": ("values",),
    "members": ("members",),
    "between": ("value", "high"),
    "is null": (),
    "is not null": (),
}
_JOINS = {"": "Any of these (OR)", "all": "All of these (AND)"}


class ConditionForm(Part[Condition]):
    op = Text(label="Operator", initial="=", widget=forms.Select)
    value = Text(widget=Picker("Value", new="Use", labels=LABELS, searches=True))
    high = Text(label="Upper value", widget=Picker("Value", new="Use", labels=LABELS, searches=True))
    values = Texts(MultiPicker("Values", new="Use", labels=LABELS, searches=True))
    members = Texts(MultiPicker("Members or functions", new="Use", searches=True))

    def within(self, editor: "type[FilterForm]") -> "ConditionForm":
        self.filter_prefix = str(self.prefix).rpartition("-")[0]
        self.fields["op"].widget.choices = list(editor.operators.items())
        column = {"column": f"{self.filter_prefix}-column"}
        for name in ("value", "high", "values"):
            self.fields[name].widget.attrs["data-url"] = reverse(f"{editor.namespace}:members", query=column)
        if "members" in editor.operators:
            listing = reverse(f"{editor.namespace}:dimension_members", query=column)
            self.fields["members"].widget.attrs["data-url"] = listing
            self.tree_url = reverse(f"{editor.namespace}:member_tree", query=column)
        return self

    @property
    def value_fields(self) -> tuple[str, ...]:
        return _FIELDS_OF_OPERATOR.get(self.entered("op"), ("value",))

    @property
    def is_complete(self) -> bool:
        return all(map(self.entered, self.value_fields))

    def initial_from(self, stored: Condition) -> dict[str, Any]:
        op = stored.op.lower()
        options = [*map(option_of, stored.values)]
        if (fields := _FIELDS_OF_OPERATOR.get(op)) in (("values",), ("members",)):
            return {"op": op, fields[0]: options}
        return {"op": op} | dict(zip(("value", "high"), options, strict=False))

    def entered_data(self) -> dict[str, Any]:
        data = {"op": self.entered("op")}
        match self.value_fields:
            case ("value",):
                data["value"] = member_of(self.entered("value"))
            case (listing,):
                data["value"] = [member_of(option) for option in self.entered(listing)]
            case ("value", "high"):
                data["value"] = [member_of(self.entered(name)) for name in self.value_fields]
        return data

    def clean(self) -> None:
        for name in self.value_fields:
            self.require(name, "Choose a value.")


class FilterForm(Part[Filter]):
    namespace: ClassVar[str] = "integrations"  # of the URLs `members` and `new_condition`, and of `columns_view`
    columns_view: ClassVar[str] = "source_columns"
    operators: ClassVar[dict[str, str]] = OPERATORS
    rows_name = "filter"

    column = Text(widget=Picker("Column"))
    join = Text(widget=forms.Select(choices=_JOINS.items()))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["column"].widget.attrs["data-url"] = reverse(f"{self.namespace}:{self.columns_view}")
        self.new_condition_url = reverse(f"{self.namespace}:new_condition", query={"filter": self.prefix})

    @classmethod
    def new_condition(cls, filter_prefix: str) -> ConditionForm:
        return ConditionForm.new_row(filter_prefix).within(cls)

    @property
    def further_fields(self) -> list[forms.BoundField]:
        """Those that a subclass adds."""
        return [field for field in self if field.name not in FilterForm.base_fields]

    @cached_property
    def conditions(self) -> list[ConditionForm]:
        data = cast(QueryDict, self.data) if self.is_bound else None
        rows = ConditionForm.rows(data, str(self.prefix), self.stored.conditions if self.stored else ())
        return [row.within(type(self)) for row in rows] or [self.new_condition(str(self.prefix))]

    @property
    def is_complete(self) -> bool:
        return bool(self.entered("column")) and all(condition.is_complete for condition in self.conditions)

    def initial_from(self, stored: Filter) -> dict[str, Any]:
        return {"column": stored.column, "join": "all" if stored.all else ""}

    def is_untouched(self, stored: Filter) -> bool:
        kept = tuple(row.stored for row in self.conditions if row.stored and row.is_untouched(row.stored))
        return super().is_untouched(stored) and kept == stored.conditions and len(kept) == len(self.conditions)

    def entered_data(self) -> dict[str, Any]:
        conditions = [condition.definition_data() for condition in self.conditions]
        joined = {"all" if self.entered("join") else "any": conditions}
        return {"column": self.entered("column")} | (conditions[0] if len(conditions) == 1 else joined)

    def is_valid(self) -> bool:
        return super().is_valid() and all(condition.is_valid() for condition in self.conditions)

    def clean(self) -> None:
        self.require("column", "Choose a column, or remove the filter.")
