"""Sets of one column's values, on which overlaps can be decided without a database.

Text is in the order of its code points. The stored columns and the filters sent to sources use that order too.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, Self

from engine.errors import LoadError
from engine.slices import And, Members, Not, Or, Range, Slice
from engine.types import ColumnType

_LONGEST_PROVABLE_LIST = 100  # PostgreSQL prunes by no longer IN list
_EXAMPLES = {
    "integer": "a whole number",
    "decimal": "a number, written as in 1234.50",
    "date": "a date, written as in 2026-03-31",
    "timestamp": "a time without a zone, written as in 2026-03-31 18:00",
    "timestamptz": "a time, written as in 2026-03-31 18:00+02",
    "boolean": "true or false",
}


@dataclass(frozen=True, order=True)
class Cut:
    """The gap just before or just after a value."""

    place: tuple[Any, ...]
    value: str | None = field(default=None, compare=False)
    is_after: bool = field(default=False, compare=False)


_FIRST, _LAST = Cut((-1,)), Cut((1,))


@dataclass(frozen=True)
class ValueSet:
    type: ColumnType
    spans: tuple[tuple[Cut, Cut], ...]  # in order, and with gaps between them
    has_null: bool

    @classmethod
    def of(cls, predicate: Slice, type_: ColumnType) -> Self:
        """The values that pass a predicate on one column."""
        match predicate:
            case Members(column, values):
                spans = [_around(column, value, type_) for value in values if value is not None]
                return cls._merged(type_, spans, None in values)
            case Range(column, low, high, includes_low, includes_high):
                start = _FIRST if low is None else _around(column, low, type_)[not includes_low]
                end = _LAST if high is None else _around(column, high, type_)[includes_high]
                return cls._merged(type_, [(start, end)], False)
            case Or(parts):
                return cls.union([cls.of(part, type_) for part in parts], type_)
            case And(parts):
                return ~cls.union([~cls.of(part, type_) for part in parts], type_)
            case Not(part):
                return ~cls.of(part, type_)
        raise LoadError(f'Criteria are values and ranges, so "{predicate.column}" cannot be matched by a pattern.')

    @classmethod
    def union(cls, sets: list[Self], type_: ColumnType) -> Self:
        return cls._merged(type_, [span for each in sets for span in each.spans], any(each.has_null for each in sets))

    @classmethod
    def _merged(cls, type_: ColumnType, spans: Iterable[tuple[Cut, Cut]], has_null: bool) -> Self:
        if type_.kind == "boolean":
            first, last = _around("", "false", type_)[0], _around("", "true", type_)[1]
            spans = [(max(start, first), min(end, last)) for start, end in spans]
        merged: list[tuple[Cut, Cut]] = []
        for start, end in sorted(span for span in spans if span[0] < span[1]):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return cls(type_, tuple(merged), has_null)

    def __bool__(self) -> bool:
        return self.has_null or bool(self.spans)

    def __invert__(self) -> Self:
        cuts = [_FIRST, *(cut for span in self.spans for cut in span), _LAST]
        return self._merged(self.type, zip(cuts[::2], cuts[1::2], strict=True), not self.has_null)

    def __and__(self, other: Self) -> Self:
        return ~self.union([~self, ~other], self.type)

    def meets(self, other: Self) -> bool:
        mine = theirs = 0
        while mine < len(self.spans) and theirs < len(other.spans):
            if self.spans[mine][1] <= other.spans[theirs][0]:
                mine += 1
            elif other.spans[theirs][1] <= self.spans[mine][0]:
                theirs += 1
            else:
                return True
        return self.has_null and other.has_null

    def pieces(self, column: str, as_text: bool = False) -> list[Members | Range]:
        singles: list[str | None] = []
        ranges: list[Members | Range] = []
        for start, end in self.spans:
            if start.value is not None and start.value == end.value:
                singles.append(start.value)
            else:
                ranges.append(Range(column, start.value, end.value, not start.is_after, end.is_after, as_text))
        size = _LONGEST_PROVABLE_LIST
        lists = [Members(column, tuple(singles[at : at + size]), as_text) for at in range(0, len(singles), size)]
        return [*lists, *ranges, *([Members(column, (None,))] if self.has_null else [])]

    def slice(self, column: str) -> Slice:
        """For any source."""
        return Or(tuple(self.pieces(column, as_text=self.type.kind == "text")))

    def check(self, column: str) -> Slice:
        """For the object's own tables. Its SQL is never NULL, which a CHECK would let pass."""
        pieces = Or(tuple(self.pieces(column)))
        return pieces if self.has_null else And((Range(column), pieces))


def _around(column: str, text: str, type_: ColumnType) -> tuple[Cut, Cut]:
    try:
        value, spelled = read_value(text, type_)
    except (ValueError, OverflowError):
        raise LoadError(f'"{text}" is not a value of "{column}", which takes {_EXAMPLES[type_.kind]}.') from None
    # Nothing lies between two whole numbers, days or truth values.
    after = (0, value + 1, False) if isinstance(value, int) else (0, value, True)
    return Cut((0, value, False), spelled), Cut(after, spelled, is_after=True)


def read_value(text: str, type_: ColumnType) -> tuple[Any, str]:
    """What it sorts by, and its one spelling."""
    plain = text.strip()
    match type_.kind:
        case "text":
            return text, text
        case "integer" if re.fullmatch(r"[-+]?[0-9]{1,19}", plain) and -(2**63) <= int(plain) < 2**63:
            return int(plain), str(int(plain))
        case "decimal" if re.fullmatch(r"[-+]?[0-9]{1,60}(\.[0-9]{1,60})?", plain):
            return Decimal(plain), f"{Decimal(plain):f}"
        case "boolean":
            return ("false", "true").index(plain.lower()), plain.lower()
        case "date":
            day = date.fromisoformat(plain)
            return day.toordinal(), str(day)
        case "timestamp" if not (moment := datetime.fromisoformat(plain)).tzinfo:
            return moment, str(moment)
        case "timestamptz":
            moment = datetime.fromisoformat(plain)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
            return moment, str(moment)
    raise ValueError(text)
