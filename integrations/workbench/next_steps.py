"""What brings a load's invalid rows into the target once they are mapped, without sending the others twice."""

from dataclasses import dataclass, field
from typing import Literal

from django.utils.http import urlencode

from console.errors import RefusedError
from engine.kept.exporting import ADDING_MODES
from engine.kept.versions import point_of_view
from engine.plan import LoadPlan
from engine.standard import mode_title
from integrations.plans import load_plan
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, STARTPERIOD, asked_for
from integrations.workbench.scopes import Bench, Scope, has_rejected_files, loads_of
from runs import control
from runs.models import Run
from runs.runnables import HIDDEN


@dataclass(frozen=True)
class NextStep:
    explanation: str
    action: Literal["Retry", "Map and Validate", "Run again"] | None = None
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def query(self) -> str:
        """For the run dialog."""
        return urlencode({name: value for name, value in self.variables.items() if not name.startswith(HIDDEN)})


def next_step(bench: Bench, scope: Scope) -> NextStep | None:
    load, plan = scope.load, scope.plan
    if load and load.step.can_retry:
        if not (load.step.run.can_retry and load.step.run.definition_id):
            return NextStep(f"{load.step.run} cannot be retried now.")
        return NextStep(
            f"Retry reads the source again, and redoes what run {load.step.run_id} left unfinished.", "Retry"
        )
    if not (scope.kept and scope.kept.total("invalid").rows):
        return None
    if not (load and plan):
        return NextStep(
            "Run the integration with the import mode Map and Validate, and the export mode that it last had."
        )
    if plan.standard and plan.on_error == "reject_files" and has_rejected_files(load) and not scope.version:
        return _import_rejected_files(bench, load.step.run, plan)
    if plan.standard:
        return _map_and_validate(bench, scope)
    mode = mode_title(plan.mode)
    if plan.mode in ADDING_MODES:
        return NextStep(
            f"The valid rows are in the target, and running {mode} again would send them a second time. Download the "
            "rejects and load them by themselves. In Standard mode, Map and Validate would send only these."
        )
    if loads_of(bench.definition).filter(published_at__gt=load.published_at).exists():
        return NextStep("The integration has loaded again since, and may have brought these rows in.")
    variables = _variables_of(bench, load.step.run) | {EXPORTMODE: plan.mode}
    if plan.pov and len(plan.pov.periods) == 1:
        variables[STARTPERIOD] = plan.pov.periods[0].name
    return NextStep(
        f"Running again reads the source as it is now, and {mode} counts no row twice.", "Run again", variables
    )


def go_on(bench: Bench, scope: Scope, by: str) -> Run:
    step = next_step(bench, scope)
    if step and step.action == "Map and Validate":
        return control.start("integration", bench.definition.name, step.variables, by)
    if step and step.action == "Retry" and scope.load:
        control.retry(scope.load.step.run_id, by)
        return scope.load.step.run
    raise RefusedError(step.explanation if step else "There are no invalid rows left here.")


def _import_rejected_files(bench: Bench, run: Run, plan: LoadPlan) -> NextStep:
    """Their rows are not kept, so Map and Validate would not reach them."""
    periods = point_of_view(plan).periods
    modes = {IMPORTMODE: "append", EXPORTMODE: plan.mode, STARTPERIOD: periods[0].name, ENDPERIOD: periods[-1].name}
    explanation = "Running again with the import mode Append reads the rejected files, and skips the imported ones."
    return NextStep(explanation, "Run again", _variables_of(bench, run) | modes)


def _map_and_validate(bench: Bench, scope: Scope) -> NextStep:
    """It repeats the last export mode: Merge after Accumulate would overwrite what earlier loads have added."""
    assert scope.load
    held = [it for it in bench.versions if any(part.load == scope.load.key for part in it.parts)]
    held = [scope.version] if scope.version else sorted(held, key=lambda it: bench.periods.index(it.period))
    if not held:
        return NextStep("These rows have been replaced, so there is nothing to send.")
    last = [*loads_of(bench.definition).filter(key__in=[version.load for version in held])]
    if len(last) != 1 or (
        not scope.version and scope.plan and scope.plan.pov and len(held) < len(scope.plan.pov.periods)
    ):
        return NextStep("Some of this load's periods have been loaded again since. Choose one period to go on.")
    mode, (first, final) = last[0].sealed_plan["mode"], (held[0], held[-1])
    variables = _variables_of(bench, last[0].step.run) | {
        IMPORTMODE: "map_and_validate",
        EXPORTMODE: mode,
        STARTPERIOD: first.period,
        ENDPERIOD: final.period,
    }
    try:
        plan = load_plan(bench.definition.name, variables)
    except RefusedError as refusal:
        return NextStep(str(refusal))
    if not plan.pov or plan.pov.category != first.category:
        return NextStep(f"The integration no longer loads the category {first.category}, so it cannot send these rows.")
    periods = first.period if first is final else f"{first.period} to {final.period}"
    export = f"exports them with {mode_title(mode)}"
    if mode in ADDING_MODES:
        export = f"exports with {mode_title(mode)} only those that were not sent before"
    elif mode == "no_export":
        export = "exports nothing, like the last load"
    explanation = f"Map and Validate puts the kept rows of {periods} through the present rules, and {export}."
    return NextStep(explanation, "Map and Validate", variables)


def _variables_of(bench: Bench, run: Run) -> dict[str, str]:
    """Its defaults and its control totals."""
    asked = {each.name for each in asked_for([bench.integration], run.variables)} - {IMPORTMODE, ENDPERIOD}
    return {name: value for name, value in run.variables.items() if name in asked or name.startswith(HIDDEN)}
