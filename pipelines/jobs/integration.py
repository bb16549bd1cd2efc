"""The job type Integration."""

from collections.abc import Mapping
from typing import Annotated, Self

from msgspec import structs

from console import definitions
from console.errors import RefusedError, refusing
from console.kinds import refers_to
from console.references import Rename
from engine.inbox import check_path
from engine.plan import Split
from integrations.check_spec import plain_number
from integrations.modes import export_mode, import_mode
from integrations.plans import step_plan
from integrations.pov.plans import modes_of
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, STARTPERIOD, applicable, control_totals
from integrations.spec import INTEGRATION
from pipelines.jobs.job import Job, register, renamed_period
from pipelines.variable_text import filled_or_unset, names_in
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
    files: str | None = None
    control_total: str | None = None

    @property
    def subject(self) -> str:
        return self.integration

    @property
    def own_variables(self) -> dict[str, str]:
        return {name: value for name, key in VARIABLE_KEYS.items() if (value := getattr(self, key))}

    @property
    def runs(self) -> tuple[str, str]:
        return INTEGRATION.name, self.integration

    def texts(self) -> list[tuple[str, str | None]]:
        return [(key, getattr(self, key)) for key in (*VARIABLE_KEYS.values(), "files", "control_total")]

    def needs(self, variables: Mapping[str, str]) -> set[str]:
        integration = definitions.get(INTEGRATION, self.integration)
        applying = applicable(integration, dict.fromkeys(VARIABLE_KEYS, ""), {})[0].keys() - self.own_variables.keys()
        totals = [] if self.control_total else control_totals([integration])
        return {*self.references(), *applying, *totals}

    def split(self) -> Split | None:
        return None

    def check(self) -> None:
        if self.import_mode and not names_in(self.import_mode):
            import_mode(self.import_mode)
        if self.export_mode and not names_in(self.export_mode):
            export_mode(self.export_mode)
        if self.control_total and not names_in(self.control_total):
            plain_number(self.control_total, "The control total")
        self._checked(self.files)

    def check_with(self, variables: Mapping[str, str]) -> None:
        integration = definitions.get(INTEGRATION, self.integration)
        if self.files and not integration.source.reads_files:
            raise RefusedError(f'"{self.integration}" does not read a file.', "files")
        if self.control_total and len(control_totals([integration])) != 1:
            reason = f'This needs "{self.integration}" to have one control total that it takes from a variable.'
            raise RefusedError(reason, "control_total")
        # What a variable will hold is known only in a run.
        if not any(names_in(mode or "") for mode in (self.import_mode, self.export_mode)):
            own = {name: value for name, value in self.own_variables.items() if value != f"${name}"}
            modes_of(integration, applicable(integration, variables, own)[0])

    def relinked(self, rename: Rename) -> Self:
        start, end = (renamed_period(period, rename) for period in (self.start_period, self.end_period))
        return structs.replace(self, start_period=start, end_period=end)

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        own = {name: filled_or_unset(it, variables) for name, it in self.own_variables.items() if it != f"${name}"}
        if self.control_total:
            total = filled_or_unset(self.control_total, variables)
            variables = {
                **variables,
                **dict.fromkeys(control_totals([definitions.get(INTEGRATION, self.integration)]), total),
            }
        own = {name: value for name, value in own.items() if value}
        files = self._checked(filled_or_unset(self.files, variables))
        return step_plan(self.id, self.shown_title, self.integration, variables, self.split(), own, files)

    @staticmethod
    def _checked(files: str | None) -> str | None:
        if files:
            with refusing("files"):
                check_path(files)
        return files
