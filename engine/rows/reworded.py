"""Source columns that expressions reword before they are read as numbers or dates, such as `EUR 1.234,50`.

They join the file's own columns, so that its formats and its total rows are found in them as in any other.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from engine.layout import Field
from engine.rows.expressions import reworded
from engine.rows.reader import NATURE, FileReader
from engine.types import TEXT


def is_reworded(field: Field) -> bool:
    return bool(field.rewording) and field.first_read_as != TEXT


def readings(field: Field) -> list[Field]:
    """The field's columns, as they are read before anything is computed."""
    if not field.is_computed:
        return [field]
    names = [_name(field)] if is_reworded(field) else [name for name in (field.source, field.credit) if name]
    read_as = field.first_read_as
    # The target's decimals say nothing about those of a number that is yet to be scaled, rounded or converted.
    keeps_size = read_as.is_exact_number and field.read_as.is_exact_number and not field.is_resized
    types = (field.read_as, field.type) if keeps_size else (read_as, read_as)
    return [Field(field.name, name, field.source_type, *types, required=False) for name in names]


def with_reworded(package: pl.DataFrame, fields: Sequence[Field]) -> pl.DataFrame:
    for field in filter(is_reworded, fields):
        texts = package.get_column(field.source)
        for expression in field.rewording:
            texts = reworded(expression, texts, package)
        package = package.with_columns(texts.alias(_name(field)))
        if (natures := package.get_column(NATURE + field.source, default=None)) is not None:
            is_changed = texts.ne_missing(package.get_column(field.source)) & natures.eq_missing("number")
            package = package.with_columns(natures.set(is_changed, None).alias(NATURE + _name(field)))
    return package


class RewordedFile:
    def __init__(self, file: FileReader, fields: Sequence[Field]) -> None:
        self._file = file
        self._fields = {_name(field): field for field in fields if is_reworded(field)}
        self.label, self.key, self.notes, self.progress = file.label, file.key, file.notes, file.progress
        self.source, self.stated_types = file.source, file.stated_types
        self.columns = [
            name
            for column in file.columns
            for name in [name for name, field in self._fields.items() if field.source == column] or [column]
        ]

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (self._completed(package, columns) for package in self._file.packages(self._behind(columns)))

    def look_ahead(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (self._completed(package, columns) for package in self._file.look_ahead(self._behind(columns)))

    def place(self, row: Mapping[str, Any]) -> str:
        return self._file.place(row)

    def _behind(self, columns: Sequence[str]) -> list[str]:
        needed = (self._fields[name].sources if name in self._fields else [name] for name in columns)
        return list(dict.fromkeys(name for names in needed for name in names))

    def _completed(self, package: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        return with_reworded(package, [self._fields[name] for name in columns if name in self._fields])


def _name(field: Field) -> str:
    return f"{field.name} (computed)"
