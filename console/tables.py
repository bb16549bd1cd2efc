"""What all lists share: their look, their search box, and the columns of any definition."""

from collections.abc import Iterator
from typing import Any, cast

import django_filters
import django_tables2 as tables
from django import forms
from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from console.models import Definition

PAGE_SIZE = 50
NUMBER = {"cell": {"class": "number"}}  # the attributes of a column of numbers


def page_of(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> "Page[Any]":
    """For a list that is no `Table`."""
    return Paginator(rows, size).get_page(request.GET.get("page"))


class Table(tables.Table):  # type: ignore[misc]
    class Meta:
        template_name = "console/_table.html"
        per_page = PAGE_SIZE

    def lines(self) -> Iterator[tuple[Any, list[tuple[str, Any]]]]:
        """Each row with its cells. A column's attributes are the same in every row, so they are spelled once."""
        attributes = {column.name: column.attrs["td"].as_html() for column in self.columns}
        for row in self.paginated_rows:
            yield row, [(spelled, row.get_cell(name)) for name, spelled in attributes.items()]


class TemplateColumn(tables.TemplateColumn):  # type: ignore[misc]
    def render(self, **cell: Any) -> str:
        """In the page's own context. The library would build a new one for each cell."""
        context = cell["table"].context
        template = context.template.engine.get_template(self.template_name)
        with context.push(self.get_context_data(**cell)):
            return cast(str, template.render(context))


class TimeColumn(TemplateColumn):
    def __init__(self, **options: Any) -> None:
        super().__init__(template_name="console/_time_cell.html", **options)


class ActionsColumn(TemplateColumn):
    def __init__(self, template_name: str) -> None:
        super().__init__(
            template_name=template_name, verbose_name="Actions", orderable=False, attrs={"cell": {"class": "actions"}}
        )


class DefinitionTable(Table):
    name = TemplateColumn(template_name="console/_name_cell.html")
    updated_at = TimeColumn(verbose_name="Changed")

    def __init__(self, *args: Any, **options: Any) -> None:
        last = [name for name in ("updated_at", "actions") if name in self.base_columns]
        super().__init__(*args, sequence=["name", "...", *last], **options)


class SearchFilters(django_filters.FilterSet):  # type: ignore[misc]
    """A search box over the `searched` fields. Each further filter shows beside it."""

    searched: tuple[str, ...] = ("name",)
    q = django_filters.CharFilter(method="search", label="Search", widget=forms.SearchInput)

    def search(self, rows: QuerySet[Any], _: str, text: str) -> QuerySet[Any]:
        return rows.filter(Q(*((f"{name}__icontains", text) for name in self.searched), _connector=Q.OR))


class DefinitionFilters(SearchFilters):
    searched: tuple[str, ...] = ("name", "body__description")

    class Meta:
        model = Definition
        fields = ()

    def used_names(self, kind: str) -> list[tuple[str, str]]:
        """As choices. Only those that the listed definitions use, so that a filter gives no others away."""
        used = Definition.objects.filter(kind=kind, used_by__in=self.queryset.values("pk"))
        return list(used.values_list("name", "name").distinct())
