from typing import Any

from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from console import definitions
from console.models import Definition
from console.views import DefinitionDelete, DefinitionEdit, DefinitionList
from pipelines.forms import PipelineForm
from pipelines.spec import PIPELINE, Pipeline
from pipelines.tables import PipelineFilters, PipelineTable
from runs.pages.last_runs import with_last_runs


class PipelineList(DefinitionList):
    kind = PIPELINE
    template_name = "pipelines/list.html"
    table = PipelineTable
    filters = PipelineFilters

    def rows(self) -> QuerySet[Definition]:
        return with_last_runs(super().rows())


class PipelineEdit(DefinitionEdit[Pipeline]):
    kind = PIPELINE
    form_class = PipelineForm
    template_name = "pipelines/edit.html"


class PipelineCopy(PipelineEdit):
    copies = True

    def initial(self) -> dict[str, Any]:
        assert self.original
        name = self.original.body.get("name")
        return {"code": f"{self.original.name}_COPY", "name": f"{name} copy" if name else ""}


class PipelineDelete(DefinitionDelete):
    kind = PIPELINE

    def consequence(self, definition: Definition) -> str:
        pipeline = definitions.read(PIPELINE, definition)
        stages, jobs = len(pipeline.stages), len(list(pipeline.cards()))
        said = (
            f"Its {stages} stage card{pluralize(stages)} and {jobs} job card{pluralize(jobs)} are removed. "
            "The integrations, the rows that they loaded and its past runs stay."
        )
        last = definition.runs.first()
        return f"{said} {last} goes on, and cannot be retried." if last and last.is_active else said
