"""A page of kept rows, with their source values beside their target values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.core.paginator import Page, Paginator

from console.models import Definition
from console.tables import PAGE_SIZE
from engine.kept.browsing import KeptColumn, KeptRow, KeptSelection
from engine.mappings import RULE_TYPES
from integrations.locations import store
from integrations.models import MappingRule
from integrations.workbench.filters import STATUSES, RowStatus

_ARROW = " → "


class TargetValue(NamedTuple):
    text: str | None
    is_amount: bool
    is_unmapped: bool
    label: str | None  # of the rule that mapped it
    rule: MappingRule | None  # None once it has been changed or deleted


class Line(NamedTuple):
    row: KeptRow
    status: RowStatus
    sources: list[str | None]
    targets: list[TargetValue]


@dataclass(frozen=True)
class SideBySide:
    page: "Page[int]"
    sources: list[KeptColumn]
    targets: list[KeptColumn]
    lines: list[Line]


def side_by_side(kept: KeptSelection, status: str, number: str | None, location: Definition | None) -> SideBySide:
    page = Paginator(range(kept.total(status).rows), PAGE_SIZE).get_page(number or 1)
    rows = kept.rows(status, (page.number - 1) * PAGE_SIZE, PAGE_SIZE) if page else []
    sources, targets = ([it for it in kept.columns if it.side == side] for side in ("source", "target"))
    rules = _rules(location, rows) if location else {}

    def target_value(row: KeptRow, column: KeptColumn) -> TargetValue:
        label = row.values.get(of_rule := KeptColumn("rule", column.name))
        is_unmapped = of_rule in row.values and not label and row.status == "invalid"
        rule = rules.get((column.name.casefold(), label or ""))
        return TargetValue(row.values[column], column.name in kept.amounts, is_unmapped, label, rule)

    lines = [
        Line(row, STATUSES[row.status], [row.values[it] for it in sources], [target_value(row, it) for it in targets])
        for row in rows
    ]
    return SideBySide(page, sources, targets, lines)


def _rules(location: Definition, rows: Sequence[KeptRow]) -> dict[tuple[str, str], MappingRule]:
    """A kept row names its rule by a label, which is its type, its source, an arrow and its target."""
    labels = {label for row in rows for column, label in row.values.items() if column.side == "rule" and label}
    sources = {
        label[len(title) + 1 :].rpartition(_ARROW)[0]
        for label in labels
        for title in RULE_TYPES.values()
        if label.startswith(f"{title} ")
    }
    return {
        (rule.column.casefold(), rule.planned.label): rule
        for rule in store.rules_of(location.pk).filter(source__in=sources)
    }
