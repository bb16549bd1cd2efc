"""The job type Integration."""

from collections.abc import Mapping
from typing import Annotated, Self

from msgspec import structs

from console import definitions
from console.kinds import refers_to
from console.references import Rename
from engine.plan import Split
from integrations.modes import export_mode, import_mode
from integrations.plans import step_plan
from integrations.pov import periods
from integrations.pov.plans import modes_of
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, STARTPERIOD, applicable
from integrations.spec import INTEGRATION
from pipelines.jobs.job import Job, register
from runs.runnables import StepPlan

# The keys by which a job overrides the pipeline's variables.
VARIABLE_KEYS = {
    IMPORTMODE: "import_mode",
    EXPORTMODE: "export_mode",
    STARTPERIOD: "start_period",
    ENDPERIOD: "end_period",
}


@register
class IntegrationJob(Job, frozen=True, kw_only=True, tag="integration"):
    integration: Annotated[str, refers_to("integration")]
    import_mode: str | None = None
    export_mode: str | None = None
    start_period: str | None = None
    end_period: str | None = None

    @property
    def subject(self) -> str:
        return self.integration

    @property
    def own_variables(self) -> dict[str, str]:
        return {name: value for name, key in VARIABLE_KEYS.items() if (value := getattr(self, key))}

    def split(self) -> Split | None:
        return None

    def check(self) -> None:
        if self.import_mode:
            import_mode(self.import_mode)
        if self.export_mode:
            export_mode(self.export_mode)

    def check_with(self, variables: Mapping[str, str]) -> None:
        integration = definitions.get(INTEGRATION, self.integration)
        modes_of(integration, applicable(integration, variables, self.own_variables)[0])

    def relinked(self, rename: Rename) -> Self:
        start, end = (periods.renamed(period, rename) for period in (self.start_period, self.end_period))
        return structs.replace(self, start_period=start, end_period=end)

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        return step_plan(self.id, self.shown_title, self.integration, variables, self.split(), self.own_variables)
