"""The editor's parts for dimensions: those bound to the source, those that validate, and a target that is none."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from django import forms
from django.http import QueryDict
from django.urls import reverse_lazy

from console.forms import Picker
from console.kinds import Spec
from engine.entries import Shape
from integrations.editor.parts import Part, Text
from integrations.metadata.members import LoadMembers
from integrations.metadata.rates import LoadRates
from integrations.spec import Integration

DIMENSION_NAMES = reverse_lazy("integrations:dimension_names")
RATE_TABLE_NAMES = reverse_lazy("integrations:rate_table_names")
EXTRACTS = {"level0": "Level 0 members", "stored": "Level 0 and stored parents", "all": "All members"}
_KINDS = {"table": "Table", "dimension": "Dimension", "rates": "Exchange rates"}


class Pair(Spec, frozen=True, kw_only=True):
    column: str
    dimension: str


class BindingForm(Part[Pair]):
    rows_name = "binding"
    column = Text(widget=Picker("Source column", url=reverse_lazy("integrations:source_columns")))
    dimension = Text(widget=Picker("Dimension", url=DIMENSION_NAMES))

    @classmethod
    def pairs(cls, data: QueryDict | None, stored: Mapping[str, str]) -> list[Self]:
        return cls.rows(data, cls.rows_name, [Pair(column=name, dimension=it) for name, it in stored.items()])

    def initial_from(self, stored: Pair) -> dict[str, Any]:
        return {"column": stored.column, "dimension": stored.dimension}

    def clean(self) -> None:
        self.require("column", "Choose a column, or remove the row.")
        self.require("dimension", "Choose a dimension.")
        prefixes = self.data.getlist(self.rows_name)  # type: ignore[attr-defined]
        earlier = [self.data.get(f"{prefix}-column") for prefix in prefixes[: prefixes.index(self.prefix)]]
        if self.entered("column") and self.entered("column") in earlier:
            self.add_error("column", "This column already has a dimension.")


class ValidationForm(BindingForm):
    rows_name = "validation"
    column = Text(widget=Picker("Target column", url=reverse_lazy("integrations:loaded_columns")))


def by_column(rows: Sequence[BindingForm]) -> dict[str, str]:
    """Of the rows that are complete."""
    pairs = ((row.entered("column"), row.entered("dimension")) for row in rows)
    return {column: dimension for column, dimension in pairs if column and dimension}


class DimensionOptionsForm(Part[Integration]):
    extract = Text(
        initial="level0",
        help_text="What a column without a member filter loads, and what a bare parent in one stands for.",
        widget=forms.Select(choices=EXTRACTS.items()),
    )
    allow_parents = forms.BooleanField(required=False, label="Let stored parents take data too, as in top-down budgets")

    def initial_from(self, stored: Integration) -> dict[str, Any]:
        return {"extract": stored.source.extract, "allow_parents": stored.target.allow_parents}


class DestinationForm(Part[Integration]):
    kind = Text(initial="table", widget=forms.RadioSelect(choices=_KINDS.items()))
    dimension = Text(widget=Picker("Choose a dimension", url=DIMENSION_NAMES))
    rates = Text(label="Rate table", widget=Picker("Choose a rate table", url=RATE_TABLE_NAMES))
    mode = Text(initial="merge", widget=forms.RadioSelect(choices=[("merge", "Merge"), ("replace", "Replace")]))

    @property
    def is_table(self) -> bool:
        return self.shape is None

    @property
    def shape(self) -> Shape | None:
        return {"dimension": LoadMembers.shape, "rates": LoadRates.shape}.get(self.entered("kind"))

    def initial_from(self, stored: Integration) -> dict[str, Any]:
        target = stored.target
        if target.is_table:
            return {}
        kind = "dimension" if target.dimension else "rates"
        return {"kind": kind, "dimension": target.dimension, "rates": target.rates, "mode": stored.export_mode}

    def entered_data(self) -> dict[str, Any]:
        kind = self.entered("kind")
        return {"target": {kind: self.entered(kind)}, "export_mode": self.entered("mode")}

    def clean(self) -> None:
        if not self.is_table:
            self.require(self.entered("kind"), "Choose what to load.")
