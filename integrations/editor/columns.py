from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse

from console.forms import Picker
from engine.types import DECLARED_TYPES
from integrations.column_spec import Column
from integrations.editor.expressions import ExpressionForm, kept
from integrations.editor.parts import Part, Text

ROWS = "column"
TYPES = (*DECLARED_TYPES, "decimal(18,2)")
ON_ERROR = {
    "fail": "Fail the load",
    "reject_rows": "Reject them, and load the rest",
    "reject_files": "Reject their files",
}
CONSTANT, BALANCE = "constant", "balance"


def rows_of(related: str) -> str:
    """What the rows of a related table's columns are sent as, or without one the integration's own."""
    return f"{related}-{ROWS}" if related else ROWS


class ColumnForm(Part[Column]):
    """Its template writes the controls out itself: a table may have 1,600 rows, and widgets are slow to render."""

    included = forms.BooleanField(required=False)
    origin = Text()  # CONSTANT, BALANCE, or empty for a source column
    source = Text()
    source_type = Text()  # only shown
    name = Text()
    type = Text()
    is_missing = False

    def __init__(
        self, data: QueryDict | None, prefix: str, stored: Column | None = None, initial: dict[str, Any] | None = None
    ) -> None:
        super().__init__(data, prefix, stored, initial)
        self.expressions = ExpressionForm.rows(data, f"{prefix}-step", stored.expressions if stored else ())
        if self.entered("origin") == CONSTANT:
            self.fields["value"] = Text(widget=forms.TextInput({"list": "column-variables", "placeholder": "Constant"}))
        elif self.entered("origin") == BALANCE:
            for side in ("debit", "credit"):
                url = reverse("integrations:source_columns", query={"related": self.related})
                self.fields[side] = Text(widget=Picker(side.title(), url=url))

    @property
    def related(self) -> str:
        """The prefix of the related table that it belongs to, if any."""
        return str(self.prefix).rpartition(f"-{ROWS}-")[0]

    @property
    def rows_name(self) -> str:
        return rows_of(self.related)

    @property
    def values(self) -> dict[str, Any]:
        return {name: self.entered(name) or "" for name in self.fields}

    @property
    def target_name(self) -> str:
        return str(self.entered("name") or self.entered("source") or "")

    @property
    def sources(self) -> list[str]:
        named = (self.entered(name) for name in ("source", "debit", "credit") if name in self.fields)
        return [name for name in named if name]

    @property
    def lacks_origin(self) -> str:
        """What must still be entered for it to have a value and a name, if anything."""
        if self.entered("origin") == CONSTANT and not self.entered("value"):
            return "Enter the constant, or untick it."
        if self.entered("origin") == BALANCE and len(self.sources) < 2:
            return "Choose the debit column and the credit column."
        return "" if self.target_name else "Give the column a name."

    def initial_from(self, stored: Column) -> dict[str, Any]:
        common = {"included": True, "name": stored.name, "type": stored.type}
        if stored.value is not None:
            return common | {"origin": CONSTANT, "value": stored.value}
        if stored.debit:
            return common | {"origin": BALANCE, "debit": stored.debit, "credit": stored.credit}
        return common | {"source": stored.source or stored.name}

    def entered_data(self) -> dict[str, Any]:
        data = {
            "name": self.target_name,
            "type": self.entered("type") or None,
            "expressions": [each.entered_data() for each in self.expressions],
        }
        if self.entered("origin") == CONSTANT:
            return data | {"value": kept(self.entered("value"), self.stored.value if self.stored else None)}
        if self.entered("origin") == BALANCE:
            return data | {"debit": self.entered("debit"), "credit": self.entered("credit")}
        return data | {"from": self.entered("source") if self.entered("source") != self.target_name else None}

    def is_untouched(self, stored: Column) -> bool:
        is_plain = not (self.expressions or stored.expressions or self.entered("origin"))
        return is_plain and stored.value is None and not stored.debit and super().is_untouched(stored)

    def clean(self) -> None:
        if self.lacks_origin:
            self.add_error(None, self.lacks_origin)
        elif not all(each.is_complete for each in self.expressions):
            self.add_error(None, "Finish the expression, or remove it.")


def unbound(row: ColumnForm, source_type: str = "") -> ColumnForm:
    """The row as it was entered, without errors."""
    again = ColumnForm(None, str(row.prefix), initial=row.values | {"source_type": source_type})
    again.expressions = row.expressions
    return again


def refreshed(rows: Sequence[ColumnForm], found: Mapping[str, str], is_file: bool) -> list[ColumnForm]:
    """The rows for a source that has the columns `found`. One that is loaded stays, even if the source lacks it."""
    if not any(row.entered("included") for row in rows):
        rows = []
    listed = {row.entered("source") for row in rows if row.entered("included")}
    kept_rows = []
    for row in rows:
        source = row.entered("source")
        if row.entered("included") or (source in found and source not in listed):
            listed.add(source)
            shown_type = "" if is_file else found.get(source, "")
            again = unbound(row, shown_type)
            again.is_missing = any(name not in found for name in row.sources)
            kept_rows.append(again)
    # A file's types are proposals to be declared; a table's are its own.
    typed = "type" if is_file else "source_type"
    return kept_rows + [
        ColumnForm.new_row(ROWS, included=not kept_rows, source=name, name=name, **{typed: type_})
        for name, type_ in found.items()
        if name not in listed
    ]
