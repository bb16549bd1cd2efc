from typing import Any

import django_filters
import django_tables2 as tables
from django.db.models import QuerySet

from connections.spec import CONNECTION
from console.models import Definition
from console.tables import ActionsColumn, DefinitionFilters, DefinitionTable, TemplateColumn
from engine.standard import mode_title
from integrations.modes import EXPORT_MODES


class PlaceColumn(TemplateColumn):
    def __init__(self, key: str) -> None:
        super().__init__(
            template_name="integrations/_place_cell.html",
            accessor=f"body__{key}",
            verbose_name=key.title(),
            order_by=(f"body__{key}__table", f"body__{key}__files"),
        )


class IntegrationTable(DefinitionTable):
    source = PlaceColumn("source")
    target = PlaceColumn("target")
    pov = TemplateColumn(
        template_name="integrations/_pov_cell.html",
        verbose_name="Mode",
        order_by=("body__location", "body__category"),
    )
    mode = tables.Column(accessor="body__export_mode", verbose_name="Export mode")
    actions = ActionsColumn("integrations/_actions_cell.html")

    def render_mode(self, value: str) -> str:
        return mode_title(value)


class IntegrationFilters(DefinitionFilters):
    searched = (
        *DefinitionFilters.searched,
        "body__location",
        "body__category",
        "body__application",
        "body__source__table",
        "body__source__files",
        "body__target__table",
        "body__target__dimension",
        "body__target__rates",
    )
    connection = django_filters.ChoiceFilter(method="using", label="Connection", empty_label="Any connection")
    mode = django_filters.ChoiceFilter(
        "body__export_mode",
        choices=[(mode, mode_title(mode)) for mode in EXPORT_MODES],
        label="Export mode",
        empty_label="Any export mode",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.filters["connection"].extra["choices"] = self.used_names(CONNECTION.name)

    def using(self, rows: QuerySet[Definition], _: str, connection: str) -> QuerySet[Any]:
        return rows.filter(uses__kind=CONNECTION.name, uses__name=connection)
