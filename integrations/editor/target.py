import re
from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse_lazy
from msgspec import structs

from console.errors import RefusedError
from console.forms import MultiPicker, Picker
from engine.regions import Mark
from integrations.editor.parts import Part, Text, Texts
from integrations.editor.region import RegionColumnForm
from integrations.region_spec import MARK_LABELS, entries
from integrations.target_spec import Target

_LOADED_COLUMNS = reverse_lazy("integrations:loaded_columns")
CLEARS = {"": "By the marked columns", "columns": "By chosen columns", "all": "The whole table"}
_AS_ENTERED = ("connection", "table", "key", "amounts", "allow_empty", "allow_clearing_others")


class TargetForm(Part[Target]):
    connection = Text(widget=Picker("Choose a connection"))
    table = Text(
        widget=Picker("Choose one, or type a new name", new="Use", url=reverse_lazy("integrations:target_tables"))
    )
    key = Texts(MultiPicker("None", url=_LOADED_COLUMNS), help_text="The columns that tell target rows apart.")
    amounts = Texts(
        MultiPicker("None", url=_LOADED_COLUMNS), help_text="Summed where keys are equal, and used for control totals."
    )
    clears = Text(
        label="Clear region",
        help_text="What Replace empties before it loads.",
        widget=forms.Select(choices=CLEARS.items()),
    )
    clear_region = Texts(MultiPicker("Choose columns", url=_LOADED_COLUMNS), label="Clear region columns")
    allow_empty = forms.BooleanField(required=False, label="Let Replace go ahead when the source has no rows")
    allow_clearing_others = forms.BooleanField(
        required=False, label="Let Replace clear rows that other integrations loaded"
    )

    def __init__(self, data: QueryDict | None, prefix: str, stored: Target | None) -> None:
        super().__init__(data, prefix, stored)
        for mark, label in MARK_LABELS.items():
            picker = Picker(choices={"": "Not marked"}, url=_LOADED_COLUMNS)
            self.fields[f"mark_{mark}"] = Text(label=f"{label} column", widget=picker)
        before = {entry.column: entry for entry in entries(stored.clear_region)} if stored else {}
        self.region = [RegionColumnForm.of(name, data, before.get(name)) for name in self.region_columns]

    @property
    def mark_fields(self) -> list[forms.BoundField]:
        return [self[f"mark_{mark}"] for mark in MARK_LABELS]

    @property
    def marks(self) -> dict[Mark, str]:
        return {mark: name for mark in MARK_LABELS if (name := self.entered(f"mark_{mark}"))}

    @property
    def region_columns(self) -> list[str]:
        return list(self.entered("clear_region") or ()) if self.entered("clears") == "columns" else []

    def initial_from(self, stored: Target) -> dict[str, Any]:
        columns = [entry.column for entry in entries(stored.clear_region)]
        clears = "all" if stored.clear_region == "all" else "columns" if columns else ""
        marks = {f"mark_{mark}": stored.marks.get(mark) for mark in MARK_LABELS}
        return structs.asdict(stored) | marks | {"clears": clears, "clear_region": columns}

    def is_untouched(self, stored: Target) -> bool:
        return super().is_untouched(stored) and all(row.stored and row.is_untouched(row.stored) for row in self.region)

    def entered_data(self) -> dict[str, Any]:
        region = "all" if self.entered("clears") == "all" else [row.entry() for row in self.region]
        return {name: self.entered(name) for name in _AS_ENTERED} | {"marks": self.marks, "clear_region": region}

    def is_valid(self) -> bool:
        return super().is_valid() and all(row.is_valid() for row in self.region)

    def clean(self) -> None:
        self.require("connection", "Choose a connection.")
        self.require("table", "Choose a table, or type a name for a new one.")
        if self.entered("clears") == "columns":
            self.require("clear_region", "Choose at least one column.")

    def shows(self, refusal: RefusedError) -> bool:
        """Whether the refusal is about the region, which then carries it."""
        if row := re.match(r"target\.clear_region\[(\d+)\]", refusal.field):
            self.region[int(row[1])].add_error(None, str(refusal))
        elif refusal.field == "target.clear_region" and self.entered("clears") != "columns":
            self.add_error("clears", str(refusal))
        else:
            return False
        return True
