"""The summary grid."""

from typing import Any

import django_filters
import django_tables2 as tables
from django import forms
from django.db.models import Count, QuerySet

from batches.groups import BATCH_GROUP
from batches.spec import TYPES
from console.models import Definition
from console.tables import ActionsColumn, DefinitionFilters, DefinitionTable, Table, TemplateColumn
from runs.pages.last_runs import LastRunColumn


class BatchTable(DefinitionTable):
    application = tables.Column("Target application", accessor="body__application", default="")
    type = tables.Column("Type", accessor="body__type")
    group = tables.Column("Batch group", accessor="body__group", default="")
    execution = tables.Column(empty_values=(), orderable=False)
    last_run = LastRunColumn()
    actions = ActionsColumn("batches/_actions_cell.html")

    def render_type(self, record: Definition) -> str:
        return TYPES[record.body["type"]]

    def render_execution(self, record: Definition) -> str:
        return str(record.body.get("execution", "serial")).title() + (
            "" if record.body.get("wait", True) else ", No Wait"
        )


class NarrowBatchTable(Table):
    """Beside the detail area."""

    name = TemplateColumn(template_name="batches/_narrow_cell.html", verbose_name="Batch")


class BatchSearch(DefinitionFilters):
    searched = ("name", "body__description", "body__application", "body__group")


class BatchFilters(BatchSearch):
    type = django_filters.ChoiceFilter("body__type", label="Type", choices=list(TYPES.items()), empty_label="Any type")
    group = django_filters.CharFilter("body__group", label="Batch group", widget=forms.Select)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.form.fields["group"].widget.choices = [("", "Any batch group"), *self.used_names(BATCH_GROUP.name)]


class BatchGroupTable(DefinitionTable):
    batches = TemplateColumn(template_name="batches/_batches_cell.html")
    actions = ActionsColumn("batches/_group_actions_cell.html")


def with_batch_counts(groups: QuerySet[Definition]) -> QuerySet[Definition]:
    return groups.annotate(batches=Count("used_by")).order_by("name")
