"""Columns that the tables of a run share."""

from typing import Any

import django_tables2 as tables

from runs.pages.wording import duration, number


class CountColumn(tables.Column):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(attrs={"cell": {"class": "number"}}, **options)

    def render(self, value: Any) -> str:
        return number(value)


class DurationColumn(CountColumn):
    def render(self, value: Any) -> str:
        return duration(value)


class StatusColumn(tables.TemplateColumn):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(template_name="runs/cells/_status.html", **options)
