import django_tables2 as tables

from console.models import Definition
from console.tables import NUMBER, ActionsColumn, DefinitionFilters, DefinitionTable, TemplateColumn
from runs.pages.last_runs import LastRunColumn


class PipelineTable(DefinitionTable):
    name = TemplateColumn(template_name="pipelines/_name_cell.html", verbose_name="Pipeline")
    stages = tables.Column(empty_values=(), orderable=False, attrs=NUMBER)
    jobs = tables.Column(empty_values=(), orderable=False, attrs=NUMBER)
    last_run = LastRunColumn()
    actions = ActionsColumn("pipelines/_actions_cell.html")

    def render_stages(self, record: Definition) -> int:
        return len(record.body.get("stages", ()))

    def render_jobs(self, record: Definition) -> int:
        return sum(len(stage.get("jobs", ())) for stage in record.body.get("stages", ()))


class PipelineFilters(DefinitionFilters):
    searched = ("name", "body__name")
