import re
from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse_lazy
from django.utils.text import format_lazy

from console.errors import RefusedError
from console.forms import MultiPicker, Picker, show_refusal
from integrations.editor.parts import Part, Text, Texts, looks_same
from integrations.editor.source_rows import FIELD_ROWS, FILE_COLUMNS, SKIP_ROWS, FixedFieldForm, SkipForm
from integrations.source_spec import DATABASE_KEYS, FILE_KEYS, Source

_KINDS = {"table": "Table or view", "query": "Query", "file": "File"}
_LAYOUTS = {"delimited": "Delimited", "fixed": "Fixed width"}  # with neither chosen, the file's lines propose one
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

    kind = Text(initial="table", widget=forms.RadioSelect(choices=_KINDS.items()))
    connection = Text(widget=Picker("Choose a connection"))
    table = Text(label="Table or view", widget=Picker("Choose a table", url=reverse_lazy("integrations:source_tables")))
    query = Text(
        help_text="One SELECT, in PostgreSQL. It runs read-only, and can be filtered and split like a table.",
        widget=forms.Textarea({"rows": 5, "spellcheck": "false", "placeholder": "select … from …"}),
    )
    max_rows_per_query = Text(
        help_text="The source's own limit, if it has one. A load that would exceed it must be split.",
        widget=forms.NumberInput({"min": 1, "placeholder": "No limit"}),
    )
    files = Text(  # type: ignore[assignment]  # Django takes declared fields off the class
        label="File",
        help_text="A file in the inbox, or a pattern such as ledger_*.csv for many.",
        widget=Picker("Choose a file", new="Use", url=format_lazy("{}?patterns", reverse_lazy("inbox:choices"))),
    )
    record = Text()  # the tree's radio buttons
    sheet = Text(widget=Picker("The first visible one", url=reverse_lazy("integrations:sheets")))
    layout = Text(widget=forms.RadioSelect(choices=_LAYOUTS.items()))
    separator = Text(widget=Picker(new="Use", choices=SEPARATORS))
    encoding = Text(widget=Picker(new="Use", choices=ENCODINGS))
    decimal_mark = Text(widget=forms.Select(choices=DECIMAL_MARKS.items()))
    date_order = Text(widget=forms.Select(choices=DATE_ORDERS.items()))
    total_rows = forms.BooleanField(
        required=False, initial=True, label="Check total rows against the rows above them, and leave them out"
    )
    unpivots = forms.BooleanField(required=False, label="Unpivot: turn columns, such as months, into rows")
    unpivot_columns = Texts(
        MultiPicker("Choose columns", url=FILE_COLUMNS),
        label="Columns to unpivot",
        help_text="Each value that is not blank becomes a row.",
    )
    unpivot_name = Text(label="New column for their names", initial="period")
    unpivot_value = Text(label="New column for their values", initial="amount")

    def __init__(
        self, data: QueryDict | None, prefix: str, stored: Source | None = None, initial: dict[str, Any] | None = None
    ) -> None:
        super().__init__(data, prefix, stored, initial)
        self.fixed_fields = FixedFieldForm.rows(data, FIELD_ROWS, stored.fixed_width if stored else ())
        self.skip_rules = SkipForm.rows(data, SKIP_ROWS, stored.skip if stored else ())

    @property
    def is_file(self) -> bool:
        return bool(self.entered("kind") == "file")

    @property
    def is_xml(self) -> bool:
        return self.is_file and bool(self.entered("record"))

    @property
    def is_fixed(self) -> bool:
        return self.is_file and self.entered("layout") == "fixed"

    @property
    def is_chosen(self) -> bool:
        return all(map(self.entered, self._needed))

    @property
    def fixed_errors(self) -> bool:
        return self.is_fixed and any(row.errors for row in self.fixed_fields)

    def initial_from(self, stored: Source) -> dict[str, Any]:
        shown = {key: getattr(stored, key) for key in (*DATABASE_KEYS, "files", "record", *FILE_KEYS, "total_rows")}
        if stored.reads_files:
            shown["layout"] = "fixed" if stored.fixed_width else "delimited"
        if stored.unpivot:
            shown |= {f"unpivot_{key}": getattr(stored.unpivot, key) for key in ("columns", "name", "value")}
        kind = "file" if stored.reads_files else "query" if stored.query else "table"
        return shown | {"kind": kind, "unpivots": bool(stored.unpivot)}

    def entered_data(self) -> dict[str, Any]:
        """Without the rules and the unpivoting that are unfinished, which a form that is valid does not have."""
        data = self._settings()
        if self.is_file:
            data["skip"] = [rule.definition_data() for rule in self.skip_rules if rule.is_complete]
        unpivot = {key: self.entered(f"unpivot_{key}") for key in ("columns", "name", "value")}
        return data | {"unpivot": unpivot} if self.entered("unpivots") and all(unpivot.values()) else data

    def _settings(self) -> dict[str, Any]:
        keys = [*self._needed, *(FILE_KEYS if self.is_file else ["max_rows_per_query"])]
        data = {key: self.entered(key) for key in keys if self.entered(key)}
        if self._stays_unnamed:
            data["files"] = ""
        if query := data.get("query"):
            data["query"] = query.replace("\r\n", "\n")
        # A browser sends line breaks in its own way.
        data |= {key: kept for key in data if looks_same(data[key], kept := getattr(self.stored, key, None))}
        if self.is_xml:
            data |= {"record": self.entered("record"), "sheet": None, "separator": None}
        elif self.is_fixed:
            data |= {
                "sheet": None,
                "separator": None,
                "fixed_width": [row.definition_data() for row in self.fixed_fields],
            }
        return data | {"total_rows": self.entered("total_rows")} if self.is_file else data

    def definition_data(self) -> dict[str, Any]:
        return self.entered_data()

    def clean(self) -> None:
        reasons = {"files": "Choose a file.", "connection": "Choose a connection.", "query": "Enter a query."}
        for name in () if self._stays_unnamed else self._needed:
            self.require(name, reasons.get(name, "Choose a table or view."))
        if self.is_fixed and not self.fixed_fields:
            self.add_error(None, "A file of fixed widths needs at least one field.")
        if self.entered("unpivots"):
            self.require("unpivot_columns", "Choose at least one column.")
            for name in ("unpivot_name", "unpivot_value"):
                self.require(name, "Give the column a name.")

    def is_valid(self) -> bool:
        rules = self.skip_rules if self.is_file else []
        return super().is_valid() and not self.fixed_errors and all(rule.is_valid() for rule in rules)

    def refuse(self, refusal: RefusedError) -> None:
        if rule := re.match(r"source\.skip\[(\d+)\]", refusal.field):
            self.skip_rules[int(rule[1])].add_error(None, str(refusal))
        else:
            show_refusal(self, refusal)

    @property
    def _stays_unnamed(self) -> bool:
        """An integration that an open batch has made has no file name, and needs none."""
        return self.is_file and not self.entered("files") and getattr(self.stored, "files", None) == ""

    @property
    def _needed(self) -> tuple[str, ...]:
        return {"file": ("files",), "query": ("connection", "query")}.get(self.entered("kind"), ("connection", "table"))
