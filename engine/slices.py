"""The one predicate type behind filters and splits.

Values are text, and the column's own type gives them meaning. A predicate is true or false for every row, never
unknown, so a slice and its `Not` always cover the source.
"""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import TypeAlias

from msgspec import Struct, structs


class _Predicate(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    pass


class Members(_Predicate, frozen=True):
    """The column has one of these values; None stands for NULL."""

    column: str
    values: tuple[str | None, ...]
    as_text: bool = False  # by spelling, whatever the column's type: a hierarchy's parents need not be numbers


class Range(_Predicate, frozen=True):
    """The column is not NULL and lies between the bounds; a missing bound is open."""

    column: str
    low: str | None = None
    high: str | None = None
    includes_low: bool = True
    includes_high: bool = True
    as_text: bool = False  # by the code points of its spelling, whatever the column's type and collation


class Pattern(_Predicate, frozen=True):
    """The column's whole text matches: `*` or `%` is any run, `?` one character, and `\\` makes the next one plain."""

    column: str
    pattern: str

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """Each character, and whether it is a wildcard (then `*` or `?`)."""
        for escaped, plain in re.findall(r"\\(.)|(.)", self.pattern, re.DOTALL):
            yield (plain.replace("%", "*"), True) if plain in ("*", "%", "?") else (escaped or plain, False)


class Days(_Predicate, frozen=True):
    """The column's date or timestamp falls on one of these days. In a file it may have any spelling."""

    column: str
    first: date
    last: date


class Codes(_Predicate, frozen=True):
    """The column's text, made plain, is one of these."""

    column: str
    codes: tuple[str, ...]

    @staticmethod
    def plain(text: str) -> str | None:
        """Spreadsheets and integer columns drop leading zeros, so those tell no codes apart. None for a blank."""
        return text.strip(" ").lower().lstrip("0") if text.strip(" ") else None


class And(_Predicate, frozen=True):
    parts: tuple["Slice", ...] = ()


class Or(_Predicate, frozen=True):
    parts: tuple["Slice", ...] = ()


class Not(_Predicate, frozen=True):
    part: "Slice"


Slice: TypeAlias = Members | Range | Pattern | Days | Codes | And | Or | Not

EVERYTHING = And()


def conditions(predicate: Slice) -> Iterator[Slice]:
    """Those that are joined by AND."""
    if isinstance(predicate, And):
        for part in predicate.parts:
            yield from conditions(part)
    else:
        yield predicate


def with_columns(predicate: Slice, names: Mapping[str, str]) -> Slice:
    """The same, said of columns that have other names."""
    match predicate:
        case And(parts) | Or(parts):
            return structs.replace(predicate, parts=tuple(with_columns(part, names) for part in parts))
        case Not(part):
            return Not(with_columns(part, names))
        case _:
            return structs.replace(predicate, column=names[predicate.column])


def columns_of(predicate: Slice) -> list[str]:
    match predicate:
        case And(parts) | Or(parts):
            return list(dict.fromkeys(column for part in parts for column in columns_of(part)))
        case Not(part):
            return columns_of(part)
        case _:
            return [predicate.column]
