"""Finds the values of bound source columns that their dimensions lack."""

from collections.abc import Sequence

import polars as pl

from engine.bindings import MAX_EXAMPLES, Unknown, beside_members
from engine.layout import Field
from engine.plan import LoadPlan
from engine.rows.filtering import compiled
from engine.rows.formats import Formats
from engine.slices import EVERYTHING, Slice


class LeftOut:
    """Counts the rows that a member filter leaves out because their value is no member at all."""

    def __init__(self, plan: LoadPlan, filter: Slice, fields: Sequence[Field], formats: Formats) -> None:
        self._known = {
            each.column: pl.Series(list(plan.hierarchies[each.dimension].originals), dtype=pl.String).implode()
            for each in plan.bindings
            if each.filters and filter != EVERYTHING
        }
        others = beside_members(filter, plan.bindings, plan.hierarchies) if self._known else EVERYTHING
        self._passes_others = compiled(others, fields, formats)
        self.found: dict[str, Unknown] = {}  # by column, in all packages so far

    def count(self, package: pl.DataFrame) -> None:
        for column, known in self._known.items():
            lacking = package.filter(~package[column].is_in(known).fill_null(False))
            if lacking.height and len(values := lacking[column].filter(self._passes_others(lacking).fill_null(True))):
                examples = tuple(values.unique(maintain_order=True).head(MAX_EXAMPLES + 1))
                self.found[column] = self.found.get(column, Unknown()) + Unknown(len(values), examples)
