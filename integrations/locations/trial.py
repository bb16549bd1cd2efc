"""Puts one value to a column's rules, as a load would."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from engine.mappings import PRECEDENCE, Rule, conditions
from integrations.locations import store


@dataclass(frozen=True)
class Trial:
    rule: Rule | None  # None if none maps the value
    target: str | None
    is_ignored: bool
    needs_day: bool  # the rule has validity dates, and there is no day to judge them by


def other_columns(location_id: int, column: str) -> list[str]:
    """Those that the column's Multi-dimension rules also look at."""
    multis = store.rules_of(location_id).filter(column=column, precedence=PRECEDENCE["multi"])
    named = {name.casefold(): name for source in multis.values_list("source", flat=True) for name in conditions(source)}
    return sorted(name for key, name in named.items() if key != column.casefold())


def tried(location_id: int, column: str, row: Mapping[str, str], day: date | None) -> Trial:
    import polars as pl  # slow to import, and the command line has no need of it

    from engine.rows.mapper import Mapper
    from engine.rows.values import Values

    candidates = store.may_map(location_id, [row[column].strip()]).filter(column=column)
    if not (rules := [entry.rule for entry in store.entries(candidates)]):
        return Trial(None, None, is_ignored=False, needs_day=False)
    mapper = Mapper(column, rules, row)
    mapped = mapper({name: Values(pl.Series([text])) for name, text in row.items()}, pl.Series([day], dtype=pl.Date))
    rule = None if mapped.ranks[0] is None else mapper.rules[mapped.ranks[0]]
    return Trial(rule, mapped.values.texts[0], mapped.is_ignored[0], bool(rule and rule.is_dated and not day))
