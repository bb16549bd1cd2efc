"""Turns columns, such as twelve months, into rows. A blank value makes no row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from msgspec.structs import replace

from engine.layout import LINE, Field
from engine.rows.reader import LACKS, NATURE, FileReader, Reader, quoted
from engine.sources import Unpivot

_MAX_PACKAGE_ROWS = 1 << 17


class Unpivoted:
    """The rows that come from one source row follow each other, and share its LINE."""

    def __init__(self, wide: Reader, unpivot: Unpivot) -> None:
        self.label, self.notes = wide.label, wide.notes
        self.columns = [*unpivot.kept(wide.label, wide.columns), unpivot.name, unpivot.value]
        self.key: Sequence[str] = [*wide.key, unpivot.name]
        self.progress = 0.0
        self._wide, self._unpivot = wide, unpivot

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for package in self._wide.packages(wide_columns(self._unpivot, columns)):
            self.progress = self._wide.progress
            yield from self._long(package, columns)
        self.progress = 1.0

    def place(self, row: Mapping[str, Any]) -> str:
        under = row.get(self._unpivot.name)
        return self._wide.place(row) + (f", under {quoted(under)}" if under else "")

    def _long(self, package: pl.DataFrame, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        names, name, value = self._unpivot.columns, self._unpivot.name, self._unpivot.value
        asked = [each for column in columns if column not in (name, value) for each in (column, NATURE + column)]
        kept = [each for each in (*asked, LINE, LACKS) if each in package]
        for rows in package.iter_slices(max(1, _MAX_PACKAGE_ROWS // len(names))):
            cells = pl.int_range(rows.height * len(names), eager=True)
            row, column = cells // len(names), cells % len(names)
            stacked = column * rows.height + row
            values = pl.concat([rows[each] for each in names]).gather(stacked)
            long = rows.select(rows[each] for each in kept)[row]
            long = long.with_columns(pl.Series(name, names).gather(column), values.alias(value))
            if any(NATURE + each in rows for each in names):
                unknown = rows[names[0]].clear(rows.height)
                natures = pl.concat([rows.get_column(NATURE + each, default=unknown) for each in names])
                long = long.with_columns(natures.gather(stacked).alias(NATURE + value))
            is_row = (values != "").fill_null(False)
            if LACKS in long:  # a row that ends early is a problem, not a blank
                is_lacking = long.select(pl.col(LACKS).list.contains(pl.col(name))).to_series()
                lacks = pl.when(is_lacking).then(pl.concat_list(LACKS, pl.lit(value))).otherwise(LACKS)
                long, is_row = long.with_columns(lacks.alias(LACKS)), is_row | is_lacking
            if is_row.any():
                yield long.filter(is_row)


class UnpivotedFile(Unpivoted):
    def __init__(self, wide: FileReader, unpivot: Unpivot) -> None:
        super().__init__(wide, unpivot)
        self.wide, self.source = wide, wide.source
        self.stated_types = {name: type_ for name, type_ in wide.stated_types.items() if name in self.columns}

    def look_ahead(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for package in self.wide.look_ahead(wide_columns(self._unpivot, columns)):
            yield from self._long(package, columns)

    def as_wide(self, fields: Sequence[Field], amounts: Sequence[str]) -> tuple[list[Field], list[str]]:
        """The fields and amounts of a load that took each unpivoted column by itself."""
        unpivot = self._unpivot
        wide = [each for each in fields if {unpivot.name, unpivot.value}.isdisjoint(each.sources)]
        summed = list(amounts)
        for field in fields:
            if field.source == unpivot.value and unpivot.name not in field.sources:
                wide += [replace(field, name=f"{field.name} {each}", source=each) for each in unpivot.columns]
                summed += [f"{field.name} {each}" for each in unpivot.columns if field.name in amounts]
        return wide, summed


def wide_columns(unpivot: Unpivot | None, columns: Iterable[str]) -> list[str]:
    """What must be read for these columns."""
    if not unpivot:
        return list(columns)
    return list(dict.fromkeys([*(c for c in columns if c not in (unpivot.name, unpivot.value)), *unpivot.columns]))
