from decimal import Decimal
from typing import Any

import django_filters
import django_tables2 as tables
from django.db.models import Q, QuerySet

from console.tables import NUMBER, ActionsColumn, DefinitionTable, SearchFilters, Table, TemplateColumn
from integrations.currency.store import trimmed
from integrations.entry_counts import CountColumn
from integrations.models import ExchangeRate


class RateTablesTable(DefinitionTable):
    rates = CountColumn()


class RateColumn(tables.Column):  # type: ignore[misc]
    def render(self, value: Decimal) -> str:
        return f"{trimmed(value):f}"


class RatesTable(Table):
    period = TemplateColumn(template_name="currency/_period_cell.html", order_by=("starts", "period", "id"))
    source = tables.Column("From", order_by=("source", "id"))
    target = tables.Column("To", order_by=("target", "id"))
    average = RateColumn(attrs=NUMBER, order_by=("average", "id"))
    ending = RateColumn(attrs=NUMBER, order_by=("ending", "id"))
    actions = ActionsColumn("currency/_actions_cell.html")


class RateFilters(SearchFilters):
    searched = ("period", "source", "target")
    period = django_filters.ChoiceFilter(empty_label="Any period")
    currency = django_filters.ChoiceFilter(method="involving", label="Currency", empty_label="Any currency")

    def __init__(self, data: Any, rates: QuerySet[ExchangeRate]) -> None:
        super().__init__(data, rates)
        listed = ExchangeRate.objects.filter(pk__in=rates.values("pk")).order_by()
        periods = listed.values_list("period", flat=True).distinct()
        codes = {code for pair in listed.values_list("source", "target").distinct() for code in pair}
        for name, values in {"period": periods, "currency": codes}.items():
            self.filters[name].extra["choices"] = [(value, value) for value in sorted(values)]

    def involving(self, rates: QuerySet[ExchangeRate], _: str, code: str) -> QuerySet[ExchangeRate]:
        return rates.filter(Q(source=code) | Q(target=code))
