from collections.abc import Sequence
from typing import Any

import django_filters
from django.db.models import QuerySet

from console.tables import DefinitionTable, SearchFilters
from engine.mappings import PRECEDENCE, RULE_TYPES
from integrations.entry_counts import CountColumn
from integrations.models import MappingRule


class LocationTable(DefinitionTable):
    rules = CountColumn(verbose_name="Mapping rules")


class RuleFilters(SearchFilters):
    searched = ("source", "target", "description")
    column = django_filters.ChoiceFilter(empty_label="Any column")
    type = django_filters.ChoiceFilter(
        method="of_type", choices=list(RULE_TYPES.items()), label="Type", empty_label="Any type"
    )

    def __init__(self, data: Any, rules: QuerySet[MappingRule], columns: Sequence[str]) -> None:
        super().__init__(data, rules)
        self.filters["column"].extra["choices"] = [(name, name) for name in columns]

    def of_type(self, rules: QuerySet[MappingRule], _: str, name: Any) -> QuerySet[MappingRule]:
        return rules.filter(precedence=PRECEDENCE[name])
