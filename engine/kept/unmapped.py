"""The members that no rule mapped, or that a rule mapped to a target which takes no data."""

from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from psycopg import sql

from engine.kept.browsing import KeptColumn, KeptSelection, trimmed
from engine.mappings import RULE_TYPES
from engine.postgres.session import compose


class Unmapped(NamedTuple):
    column: str
    value: str | None  # None for a blank
    rows: int
    amounts: list[Decimal]
    periods: list[str | None]


def rows_to_map(kept: KeptSelection, validated: Collection[str]) -> int:
    """Those that hold such a member. `validated` names the columns that must hold members of a dimension."""
    tests = [_has_wrong_target(kept, name) for name in validated]
    if not tests or kept.total("invalid").rows == kept.unmapped_rows:
        return kept.unmapped_rows
    others = kept.with_status("invalid").where(sql.SQL("k.unmapped is null"))
    return kept.unmapped_rows + others.where(sql.SQL(" or ").join(tests)).total().rows


def unmapped_members(
    kept: KeptSelection, validated: Collection[str], offset: int, limit: int
) -> tuple[list[Unmapped], int]:
    """A page of them, by column and value, and how many there are in all."""

    def holding(name: str) -> KeptSelection:
        test = compose("k.unmapped is not null and {}", _is_unmapped(kept, name))
        if name in validated:
            test = compose("({}) or {}", test, _has_wrong_target(kept, name))
        return kept.with_status("invalid").where(test)

    names = [column.name for column in kept.columns if column.side == "input"]
    by_period = [
        holding(name).select(
            compose("{} as place", sql.Literal(place)),
            compose("{} as value, period, count(*)", kept.value(KeptColumn("input", name))),
            kept.sums + sql.SQL(" as sums"),
        )
        + sql.SQL(" group by 2, 3")
        for place, name in enumerate(names)
    ]
    if not by_period:
        return [], 0
    query = compose(
        """select count(*) over (), place, value, sum(count)::bigint, array[{}]::numeric[], array_agg(period)
           from ({}) found group by place, value order by place, value nulls first offset {} limit {}""",
        sql.SQL(", ").join(compose("sum(sums[{}])", sql.Literal(at + 1)) for at in range(len(kept.amounts))),
        sql.SQL(" union all ").join(by_period),
        sql.Literal(offset),
        sql.Literal(limit),
    )
    found = kept.session.execute(query).fetchall()
    return [Unmapped(names[place], *rest) for _, place, *rest in found], found[0][0] if found else 0


def _has_wrong_target(kept: KeptSelection, name: str) -> sql.Composable:
    """Not by a Multi-dimension rule, which maps only some of a member's rows."""
    rule, target = kept.value(KeptColumn("rule", name)), kept.value(KeptColumn("target", name))
    return compose("(not starts_with({}, {}) and {} is null)", rule, sql.Literal(RULE_TYPES["multi"]), target)


def _is_unmapped(kept: KeptSelection, name: str) -> sql.Composable:
    """A value that could not be read reaches no rule either, and only its source cells tell it from a blank."""
    tests: dict[UUID, sql.Composable] = {}
    for load, described in kept.imports.items():
        for field in described.fields:
            if field.name == name and field.is_mapped:
                blanks = [compose("{} is null", trimmed(kept.value(KeptColumn("source", it)))) for it in field.sources]
                tests[load] = compose(
                    "({} is null and (k.unmapped = {} or k.input[{}] is not null or ({})))",
                    kept.value(KeptColumn("rule", name)),
                    sql.Literal(name),
                    sql.Literal(described.mapped.index(name) + 1),
                    sql.SQL(" and ").join(blanks or [compose("false")]),
                )
    return kept.by_load(tests, sql.SQL("false"))
