"""Partitions that suit the values in a source."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from engine.errors import LoadError
from engine.partitioned.census import Census
from engine.slices import Members, Range, Slice
from engine.split_methods.method import balanced
from engine.types import ColumnType

_MOST_GROUPED = 200  # texts; more than these are cut into ranges


@dataclass(frozen=True)
class Proposal:
    name: str
    slice: Slice
    rows: int


def one_a_year(census: Census, column: str, type_: ColumnType) -> list[Proposal]:
    is_dated = type_.kind in ("date", "timestamp", "timestamptz")
    years: Counter[str] = Counter()
    for value, rows in census.counts:
        if not (year := re.match(r"\d{4}(?=-)" if is_dated else r"[12]\d{3}$", value)):
            raise LoadError(f'"{column}" holds neither dates nor years: it has the value "{value}".')
        years[year[0]] += rows
    if not is_dated:
        return [Proposal(year, Members(column, (year,)), rows) for year, rows in years.items()]
    return [
        Proposal(year, Range(column, f"{year}-01-01", _start_after(year), includes_high=False), rows)
        for year, rows in years.items()
    ]


def one_a_value(census: Census, column: str) -> list[Proposal]:
    return [Proposal(value, Members(column, (value,)), rows) for value, rows in census.counts]


def balanced_groups(census: Census, column: str, type_: ColumnType, count: int) -> list[Proposal]:
    if type_.kind != "text" or len(census.counts) > _MOST_GROUPED or not census.has_every_value:
        return _ranges(census, column, count)
    groups = balanced(census.counts, lambda counted: counted[1], count)
    return [
        Proposal(f"Group {number}", Members(column, tuple(dict(group))), sum(dict(group).values()))
        for number, group in enumerate(groups, 1)
    ]


def _ranges(census: Census, column: str, count: int) -> list[Proposal]:
    """Open at both ends, so that new values have a place."""
    left = sum(rows for _, rows in census.counts)
    starts: list[str | None] = [None]
    sizes = [0]
    for value, rows in census.counts:
        to_come = count - len(sizes)
        if sizes[-1] and to_come and sizes[-1] + rows / 2 > (left + sizes[-1]) / (to_come + 1):
            starts.append(value)
            sizes.append(0)
        sizes[-1] += rows
        left -= rows
    return [
        Proposal(f"Range {number}", Range(column, low, high, includes_high=False), rows)
        for number, ((low, high), rows) in enumerate(zip(pairwise([*starts, None]), sizes, strict=True), 1)
    ]


def _start_after(year: str) -> str | None:
    return None if year == "9999" else f"{int(year) + 1:04}-01-01"
