"""A related table's part of the editor."""

import re
from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse
from django.utils.http import urlencode
from msgspec import structs

from console.errors import RefusedError
from console.forms import MultiPicker, Picker, show_refusal
from integrations.editor.columns import ColumnForm, rows_of
from integrations.editor.parts import Part, Text, Texts
from integrations.editor.target import CLEARS
from integrations.related_spec import Related

ROWS = "related"
_SHARED = (
    *(f"source-{name}" for name in ("kind", "files", "encoding", "decimal_mark", "date_order")),
    *("target-connection", "location", "category"),
)
_LISTS = {
    "record": "records",
    "table": "target_tables",
    **dict.fromkeys(("key", "amounts", "clear_region"), "loaded_columns"),
}


class RelatedForm(Part[Related]):
    record = Text(label="Repeating element", widget=Picker("Choose an element", new="Use"))
    table = Text(widget=Picker("Choose one, or type a new name", new="Use"))
    key = Texts(MultiPicker("None"))
    amounts = Texts(MultiPicker("None"))
    clears = Text(label="Clear region", widget=forms.Select(choices=CLEARS.items()))
    clear_region = Texts(MultiPicker("Choose columns"), label="Clear region columns")

    def __init__(
        self, data: QueryDict | None, prefix: str, stored: Related | None = None, initial: dict[str, Any] | None = None
    ) -> None:
        super().__init__(data, prefix, stored, initial)
        self.columns = ColumnForm.rows(data, rows_of(prefix), stored.columns if stored else ())
        for name, view in _LISTS.items():
            self.fields[name].widget.attrs["data-url"] = f"{reverse(f'integrations:{view}')}?{self.query}"

    @property
    def query(self) -> str:
        """Tells the editor's lists and fragments that they are asked about this table."""
        return urlencode({"related": str(self.prefix)})

    @property
    def loaded_columns(self) -> list[ColumnForm]:
        return [row for row in self.columns if row.entered("included")]

    def initial_from(self, stored: Related) -> dict[str, Any]:
        region = stored.target.clear_region
        clears = "all" if region == "all" else "columns" if region else ""
        shown = {"record": stored.record, "clears": clears, "clear_region": () if region == "all" else region}
        return structs.asdict(stored.target) | shown

    def entered_data(self) -> dict[str, Any]:
        region = {"all": "all", "columns": self.entered("clear_region")}.get(self.entered("clears"), ())
        return {
            "record": self.entered("record"),
            "columns": [row.definition_data() for row in self.loaded_columns],
            "target": {name: self.entered(name) for name in ("table", "key", "amounts")} | {"clear_region": region},
        }

    def definition_data(self) -> dict[str, Any]:
        return self.entered_data()

    def clean(self) -> None:
        self.require("record", "Choose the element that makes a row.")
        self.require("table", "Choose a table, or type a name for a new one.")
        if self.entered("clears") == "columns":
            self.require("clear_region", "Choose at least one column.")
        if self.entered("record") and not self.loaded_columns:
            self.add_error(None, "Add at least one column.")

    def is_valid(self) -> bool:
        return super().is_valid() and all(row.is_valid() for row in self.loaded_columns)

    def refuse(self, refusal: RefusedError) -> None:
        if row := re.search(r"\.columns\[(\d+)\]", refusal.field):
            self.loaded_columns[int(row[1])].add_error(None, str(refusal))
        elif refusal.field.endswith("clear_region") and self.entered("clears") != "columns":
            self.add_error("clears", str(refusal))
        else:
            show_refusal(self, refusal)


def as_own_integration(data: QueryDict, prefix: str) -> QueryDict:
    """What the editor would send if this related table were all that it loads."""
    own = QueryDict("loads=chosen&columns_edited=1", mutable=True)
    sent_as = {name: name for name in data if name in _SHARED or name.startswith(f"{prefix}-")}
    sent_as |= {"source-record": f"{prefix}-record", rows_of(""): rows_of(prefix)}
    sent_as |= {f"target-{name}": f"{prefix}-{name}" for name in ("table", "amounts")}
    for name, sent in sent_as.items():
        if sent in data:
            own.setlist(name, data.getlist(sent))
    return own
