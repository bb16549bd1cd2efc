from typing import Any

from django import forms
from django.urls import reverse_lazy
from msgspec import structs

from console.forms import Picker
from integrations.editor.parts import Part, Text
from integrations.source_spec import FILE_KEYS, TABLE_KEYS, Source

_DETECT = "Detect"
SEPARATORS = {"": _DETECT, ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar"}
ENCODINGS = {
    "": _DETECT,
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western European (cp1252)",
    "cp1250": "Central European (cp1250)",
    "cp1251": "Cyrillic (cp1251)",
    "cp932": "Japanese (cp932)",
    "gb18030": "Chinese (gb18030)",
}
DECIMAL_MARKS = {"": _DETECT, "point": "Point: 1,234.50", "comma": "Comma: 1.234,50"}
DATE_ORDERS = {"": _DETECT, "day_first": "Day first: 31/12/2026", "month_first": "Month first: 12/31/2026"}


class SourceForm(Part[Source]):
    """All of a source but its filters."""

    kind = Text(initial="table", widget=forms.RadioSelect(choices=[("table", "Table or view"), ("file", "File")]))
    connection = Text(widget=Picker("Choose a connection"))
    table = Text(label="Table or view", widget=Picker("Choose a table", url=reverse_lazy("integrations:source_tables")))
    max_rows_per_query = Text(
        help_text="The source's own limit, if it has one. A load that would exceed it must be split.",
        widget=forms.NumberInput({"min": 1, "placeholder": "No limit"}),
    )
    files = Text(  # type: ignore[assignment]  # Django takes declared fields off the class
        label="File",
        help_text="A file in the inbox, or a pattern such as ledger_*.csv that matches one file.",
        widget=Picker("Choose a file", new="Use", url=reverse_lazy("integrations:files")),
    )
    separator = Text(widget=Picker(new="Use", choices=SEPARATORS))
    encoding = Text(widget=Picker(new="Use", choices=ENCODINGS))
    decimal_mark = Text(widget=forms.Select(choices=DECIMAL_MARKS.items()))
    date_order = Text(widget=forms.Select(choices=DATE_ORDERS.items()))
    total_rows = forms.BooleanField(
        required=False, initial=True, label="Check total rows against the rows above them, and leave them out"
    )

    @property
    def is_file(self) -> bool:
        return bool(self.entered("kind") == "file")

    @property
    def is_chosen(self) -> bool:
        return bool(self.entered("files") if self.is_file else self.entered("connection") and self.entered("table"))

    def initial_from(self, stored: Source) -> dict[str, Any]:
        shown = structs.asdict(stored)
        del shown["filters"], shown["dimensions"], shown["extract"]
        return shown | {"kind": "file" if stored.files else "table"}

    def entered_data(self) -> dict[str, Any]:
        keys = ("files", *FILE_KEYS) if self.is_file else TABLE_KEYS
        data = {key: self.entered(key) for key in keys if self.entered(key)}
        return data | {"total_rows": self.entered("total_rows")} if self.is_file else data

    def clean(self) -> None:
        if self.is_file:
            self.require("files", "Choose a file.")
        else:
            self.require("connection", "Choose a connection.")
            self.require("table", "Choose a table or view.")
