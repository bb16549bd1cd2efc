"""A list's column that shows each definition's last run."""

from django.db.models import OuterRef, QuerySet, Subquery

from console.models import Definition
from console.tables import TemplateColumn
from runs.models import Run

_COLUMNS = {"last_run": "pk", "last_status": "status", "last_started_at": "started_at", "last_only": "only"}


def with_last_runs(definitions: QuerySet[Definition]) -> QuerySet[Definition]:
    last = Run.objects.filter(definition=OuterRef("pk"))[:1]
    return definitions.annotate(**{name: Subquery(last.values(column)) for name, column in _COLUMNS.items()})


class LastRunColumn(TemplateColumn):
    def __init__(self) -> None:
        super().__init__(template_name="runs/_last_run_cell.html", verbose_name="Last run")
