"""Works out the load that a file's name asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import msgspec
from msgspec import structs

from batches.models import OpenFile
from batches.open import rules
from batches.open.names import NameReader, Reading, folded
from batches.parameters import job_step
from batches.spec import Batch
from console import definitions
from console.errors import EXPLAINED, RefusedError
from console.models import Definition
from engine.expressions import variables_in
from engine.plan import LoadPlan
from engine.regions import derived_columns
from engine.slices import And
from engine.standard import mode_title
from integrations.pov.calendar import Calendar
from integrations.pov.plans import periods_and_rows
from integrations.pov.source_periods import gives_periods
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, STARTPERIOD, applicable
from integrations.spec import INTEGRATION, Integration
from runs.runnables import StepPlan, check_startable
from runs.steps import target_of

LOAD = "load"  # the key of a file's step, until the file's own is put before it


@dataclass(frozen=True)
class FilePlan:
    """Shared by the files whose names differ only in their IDs."""

    step: StepPlan
    integration: Integration
    is_new: bool  # the integration is made for it
    modes: str  # in words
    effect: str
    has_periods: bool  # whether the periods in the name make a difference to the rows

    @property
    def load(self) -> LoadPlan | None:
        """None for members and exchange rates."""
        return next(step.load for step in self.step.walk() if step.key == LOAD)


class Planner:
    def __init__(self, batch: Batch, variables: Mapping[str, str], creates: bool) -> None:
        """Unless it `creates`, it changes nothing."""
        self._batch, self._variables, self._creates = batch, variables, creates
        self._rules, self._calendar = rules.Rules(), Calendar.read()
        self._periods = {entry.name: entry for entry in self._calendar.entries}
        stored = Definition.objects.filter(kind__in=("location", "category", INTEGRATION.name))
        self._keys = {(kind, name): key.hex for kind, name, key in stored.values_list("kind", "name", "key")}
        self._reader = NameReader(
            batch.separator,
            batch.is_multi_period,
            [name for kind, name in self._keys if kind == "location"],
            [name for kind, name in self._keys if kind == "category"],
            list(self._periods),
            {name: (each.location, each.category) for name, each in self._rules.integrations.items()},
        )
        self._memory: definitions.Memory = {}
        self._plans: dict[object, FilePlan | str] = {}
        self.created: list[str] = []

    def read(self, file: OpenFile) -> Reading:
        """Notes on the file whose data it is."""
        file.point_of_view = file.slot = file.integration = file.target = file.effect = ""
        file.povs = file.cells = []
        reading = self._reader.read(file.name)
        location, category, rule = reading.place
        first, last = (self._periods[name] for name in (reading.periods[0], reading.periods[-1]))
        periods = self._calendar.between(first, last)
        if location and category:
            owner, words = (
                f"{self._keys['location', location]} {self._keys['category', category]}",
                [location, category],
            )
        else:
            owner, words = self._keys[INTEGRATION.name, rule or ""], [rule or ""]
        file.point_of_view = " / ".join([*words, " to ".join(dict.fromkeys(reading.periods))])
        file.povs = file.cells = [f"{owner}/{each.definition.key.hex}" for each in periods]
        file.slot = " ".join([folded(reading.id), file.povs[0], file.povs[-1]])
        return reading

    def plan(self, file: OpenFile, reading: Reading) -> FilePlan:
        """Notes on the file what it does to its target."""
        if (key := (reading.place, reading.periods, reading.modes())) not in self._plans:
            try:
                integration = self._rules.find(reading.place, self._batch.auto_create)
                if is_new := integration.name not in self._rules.integrations:
                    self._make(integration)
                with definitions.remembering(self._memory):
                    self._plans[key] = self._planned(reading, integration, is_new)
            except EXPLAINED as problem:
                self._plans[key] = str(problem)
        if isinstance(plan := self._plans[key], str):
            raise RefusedError(plan)
        file.integration, file.effect = plan.integration.name, plan.effect
        file.target = target_of(load) if (load := plan.load) else ""
        if not plan.has_periods:
            file.cells = [*file.povs, file.povs[0].partition("/")[0]]
        return plan

    def _planned(self, reading: Reading, integration: Integration, is_new: bool) -> FilePlan:
        importing, exporting = reading.modes()
        if importing == "append" and exporting in ("replace", "merge") and not integration.is_standard:
            raise RefusedError(
                f'"{integration.name}" runs in Quick mode, which keeps no rows to append to, so '
                f"{mode_title(exporting)} would overwrite the amounts of earlier files. Start the modes with R if that "
                "is meant, end them with A to add, or switch the integration to Standard mode."
            )
        named = {STARTPERIOD: reading.periods[0], ENDPERIOD: reading.periods[-1]}
        takes_any_period = gives_periods(integration.source) and not integration.is_standard
        variables = {**self._variables, **named, **({IMPORTMODE: importing} if integration.is_standard else {})}
        variables = {name: value for name, value in variables.items() if not (takes_any_period and name in named)}
        step = job_step(self._batch, LOAD, "", integration.name, variables, {EXPORTMODE: exporting}, files="file")
        if takes_any_period:
            step = self._within_periods(step, integration, reading)
        check_startable(step.walk())
        modes = f"{mode_title(importing)}, {mode_title(exporting) if self._batch.export_to_target else 'No Export'}"
        has_periods = takes_any_period or STARTPERIOD in applicable(integration, named, {})[0]
        plan = FilePlan(step, integration, is_new, modes, "", has_periods)
        return replace(plan, effect=_effect(plan.load, importing == "append"))

    def _within_periods(self, step: StepPlan, integration: Integration, reading: Reading) -> StepPlan:
        """Or else one stray row of February, in a file that replaces January, would replace February too."""
        if step.steps:
            steps = (self._within_periods(it, integration, reading) if it.key == LOAD else it for it in step.steps)
            return replace(step, steps=tuple(steps))
        if not ((load := step.load) and load.pov):
            return step
        entries = self._calendar.between(self._periods[reading.periods[0]], self._periods[reading.periods[-1]])
        periods, rows = periods_and_rows(integration, self._calendar, entries)
        # Related tables would keep what belongs to rows that are left out, so there such a row is a bad one.
        wanted = load.filter if load.related else And((load.filter, rows))
        return replace(step, load=structs.replace(load, filter=wanted, pov=structs.replace(load.pov, periods=periods)))

    def _make(self, integration: Integration) -> None:
        if not self._creates:
            stand_in = Definition(
                pk=0, kind=INTEGRATION.name, name=integration.name, body=msgspec.to_builtins(integration)
            )
            self._memory |= definitions.memory_of([stand_in])
        elif rules.create(integration):
            self.created.append(integration.name)


def _effect(load: LoadPlan | None, appends: bool) -> str:
    if not load:
        return ""
    if load.mode == "subtract":
        return OpenFile.Effect.SUBTRACTS
    if appends or load.mode == "accumulate":
        return OpenFile.Effect.ADDS
    return OpenFile.Effect.RESETS if load.mode == "replace" and _clears_whole_pov(load) else ""


def _clears_whole_pov(load: LoadPlan) -> bool:
    """A region by a column that the file fills, such as the entity, leaves the other entities as they are."""
    region = load.target.region
    constants = {it.name for it in load.columns if it.value is not None and "FILE" not in variables_in(it.value)}
    return region == "all" or (len(derived := derived_columns(region)) == len(region) and set(derived) <= constants)


def for_file(step: StepPlan, file: OpenFile) -> StepPlan:
    """The step of a `FilePlan`, reading this file."""

    def reading(load: LoadPlan) -> LoadPlan:
        source = structs.replace(load.source, path=file.path, label=file.name)
        related = tuple(map(reading, load.related))
        # A broken file fails its load, and is set aside by the batch.
        on_error = "fail" if load.on_error == "reject_files" else load.on_error
        return structs.replace(load, source=source, related=related, pool=None, on_error=on_error)

    if step.steps:  # the load follows one of exchange rates
        return replace(
            step, title=file.name, steps=tuple(for_file(it, file) if it.key == LOAD else it for it in step.steps)
        )
    if step.action:
        action = structs.replace(step.action, load=reading(step.action.load))  # type: ignore[attr-defined]
        return replace(step, title=file.name, action=action)
    return replace(step, title=file.name, load=step.load and reading(step.load))
