from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.urls import reverse_lazy

from console.forms import Picker
from engine.types import DECLARED_TYPES
from integrations.column_spec import Column
from integrations.editor.parts import Part, Text

ROWS = "column"
_TYPES = {"": "Unchanged"} | {name: name for name in (*DECLARED_TYPES, "decimal(18,2)")}


class ColumnForm(Part[Column]):
    included = forms.BooleanField(required=False)
    source = Text(widget=forms.HiddenInput)
    source_type = Text(widget=forms.HiddenInput)  # only shown
    name = Text(widget=Picker("Same name", new="Use", url=reverse_lazy("integrations:target_columns")))
    type = Text(widget=Picker(new="Use", choices=_TYPES))
    is_missing = False

    @property
    def target_name(self) -> str:
        return str(self.entered("name") or self.entered("source"))

    def initial_from(self, stored: Column) -> dict[str, Any]:
        return {"included": True, "source": stored.source or stored.name, "name": stored.name, "type": stored.type}

    def entered_data(self) -> dict[str, Any]:
        source = self.entered("source")
        renamed = source != self.target_name
        return {"name": self.target_name, "from": source if renamed else None, "type": self.entered("type") or None}


def refreshed(rows: Sequence[ColumnForm], found: Mapping[str, str], is_file: bool) -> list[ColumnForm]:
    """The rows for a source that has the columns `found`. One that is loaded stays, even if the source lacks it."""
    if not any(row.entered("included") for row in rows):
        rows = []
    kept = []
    for row in rows:
        source = row.entered("source")
        if row.entered("included") or source in found:
            values = {name: row.entered(name) for name in row.fields}
            shown_type = "" if is_file else found.get(source, "")
            kept.append(ColumnForm(None, str(row.prefix), initial=values | {"source_type": shown_type}))
            kept[-1].is_missing = source not in found
    listed = {row.entered("source") for row in kept}
    # A file's types are proposals to be declared; a table's are its own.
    typed = "type" if is_file else "source_type"
    return kept + [
        ColumnForm.new_row(ROWS, included=not kept, source=name, name=name, **{typed: type_})
        for name, type_ in found.items()
        if name not in listed
    ]
