"""What a location's rules make of a load's unmapped members now."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

import polars as pl

from console.models import Definition
from engine.mappings import IGNORE, PRECEDENCE, Rule
from engine.rows.mapper import Mapper
from engine.rows.validation import member_fault
from engine.rows.values import Values
from integrations.dimensions.store import hierarchy
from integrations.locations import store
from integrations.models import MappingRule
from integrations.pov.calendar import Calendar
from integrations.target_spec import Target

Member = tuple[str, str | None]  # a column, and a value in it
Periods = Sequence[str | None]  # in which a member has rows


class Present(NamedTuple):
    rule: Rule
    fault: str = ""  # why the target that it gives takes no data
    stored: MappingRule | None = None  # if there is a fault


def present_rules(
    location: Definition | None, target: Target, members: Mapping[Member, Periods]
) -> dict[Member, Present]:
    """Of those that a rule maps in each of their periods."""
    if not location:
        return {}
    ends: dict[str | None, date | None] = {entry.name: entry.period.end for entry in Calendar.read().entries}
    cases: dict[str, list[tuple[str | None, date | None]]] = {}
    for (column, value), periods in members.items():
        cases.setdefault(column, []).extend((value, ends.get(period)) for period in periods)
    return {
        (column, value): present
        for column in cases
        for value, present in _tried(location, target, column, cases[column])
    }


def target_faults(target: Target, column: str, names: Iterable[str | None]) -> dict[str | None, str]:
    """Of those that the column does not take."""
    if not (dimension := target.dimensions.get(column)):
        return {}
    tree = hierarchy(dimension)
    return {
        name: f'"{name}" {fault}.' if name else f"The target is blank, and {fault}."
        for name in names
        if (fault := member_fault(tree, name, target.allow_parents))
    }


def _tried(
    location: Definition, target: Target, column: str, cases: Sequence[tuple[str | None, date | None]]
) -> Iterator[tuple[str | None, Present]]:
    """Multi-dimension rules are left out, since they map only some of a member's rows. A value's faults come last."""
    values, days = [value for value, _ in cases], [day for _, day in cases]
    stored = store.may_map(location.pk, [(value or "").strip() for value in values]).filter(column__iexact=column)
    if not (rules := [it.rule for it in store.entries(stored.exclude(precedence=PRECEDENCE["multi"]))]):
        return
    mapper = Mapper(column, rules, [column])
    mapped = mapper({column: Values(pl.Series(values, dtype=pl.String))}, pl.Series(days, dtype=pl.Date))
    missed = {value for value, rank in zip(values, mapped.ranks, strict=True) if rank is None}
    faults = target_faults(target, column, mapped.values.texts)
    wrong = []
    for value, rank, name in zip(values, mapped.ranks, mapped.values.texts, strict=True):
        if value not in missed:
            if name in faults and mapper.rules[rank].target != IGNORE:
                wrong.append((value, mapper.rules[rank], faults[name]))
            else:
                yield value, Present(mapper.rules[rank])
    rows = {row.planned: row for row in stored.filter(source__in=[rule.source for _, rule, _ in wrong])}
    yield from ((value, Present(rule, fault, rows.get(rule))) for value, rule, fault in wrong)
