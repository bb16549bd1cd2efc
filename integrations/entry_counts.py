"""How many members, rules or rates each definition of a list has."""

from typing import Any

import django_tables2 as tables
from django.db.models import Count, Model, OuterRef, Subquery

from console.tables import NUMBER


class CountColumn(tables.Column):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(default="0", attrs=NUMBER, **options)

    def render(self, value: int) -> str:
        return f"{value:,}"


def count_of(model: type[Model], owner: str) -> Subquery:
    """`owner` is the model's field that holds the definition."""
    entries = model._default_manager.filter(**{owner: OuterRef("pk")}).order_by().values(owner)
    return Subquery(entries.annotate(count=Count("*")).values("count"))
