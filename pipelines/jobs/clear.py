"""The job type Clear."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from msgspec import structs

from connections.spec import database
from console import definitions
from console.errors import RefusedError
from engine.outcome import Outcome
from engine.plan import LoadPlan, Target
from engine.postgres.clears import clear_first, preview_clear
from engine.postgres.fence import Fence
from engine.postgres.publishing import find_target, locked_target
from engine.postgres.session import Session, connect
from engine.sources import Database, FileSource
from engine.tally import counted
from integrations.region_spec import with_members
from integrations.spec import INTEGRATION
from integrations.target_spec import full_name
from pipelines.jobs.database_job import check_connection, postgresql
from pipelines.jobs.integration import IntegrationJob
from pipelines.jobs.job import Job, register
from pipelines.jobs.region_job import RegionJob, in_words
from runs import actions
from runs.actions import Action, Doing
from runs.runnables import BEFORE_PUBLISHING, StepPlan, completed


@actions.register
class Clear(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Clear"
    has_preview: ClassVar[bool] = True

    plan: LoadPlan  # of a load without a source, so that locks and neighbours are found as they are for any other
    is_left_to_load: bool = False

    @property
    def database(self) -> Database:
        return self.plan.target.database

    @property
    def overwrites(self) -> LoadPlan | None:
        return None if self.is_left_to_load else self.plan

    @property
    def description(self) -> str:
        region, table = self.plan.clears_first, self.plan.target.table
        said = f"Clears {'all' if region == 'all' else 'the'} rows of {table}{in_words(region)}"
        return f"{said}, together with the load that follows." if self.is_left_to_load else f"{said}."

    def preview(self) -> str:
        with connect(self.database) as session:
            if not (target := find_target(session, self.plan)):
                return self._no_table
            cleared, everything = preview_clear(session, self._completed(), target)
        return f"It would clear {cleared.rows:,} of the table's {counted(everything)}.{cleared.whose}"

    def perform(self, doing: Doing) -> Outcome:
        if self.is_left_to_load:
            return Outcome(summary="Left to the load that follows, which clears the region only if it publishes.")

        def clear(session: Session) -> Outcome:
            target = locked_target(session, self.plan, (), lambda reason: doing.log(reason) if reason else None)
            if not target:
                return Outcome(summary="Nothing was cleared.", warnings=(self._no_table,))
            plan = self._completed()
            cleared = clear_first(Fence(session, doing.claim), plan, target)
            summary = f"Cleared {counted(cleared.rows)} of {plan.target.table}{in_words(plan.clears_first)}."
            return Outcome(cleared=cleared.rows, summary=summary + cleared.whose)

        return doing.once(clear)

    @property
    def _no_table(self) -> str:
        return f'There is no table {self.plan.target.table} in "{self.database.name}" yet.'

    def _completed(self) -> LoadPlan:
        return completed(
            structs.replace(self.plan, clears_first=with_members(self.plan.clears_first)), BEFORE_PUBLISHING
        )


@register
class ClearJob(RegionJob, frozen=True, kw_only=True, tag="clear"):
    with_next_load: bool = False

    @property
    def subject(self) -> str:
        return f"Clear {self.table}"

    def check(self) -> None:
        super().check()
        if not self.table:
            raise RefusedError("Choose the table to clear.", "table")
        if not (self.region or self.period_column):
            raise RefusedError("Say what to clear: some columns' members, periods, or the whole table (all).", "region")

    def check_with(self, variables: Mapping[str, str]) -> None:
        check_connection(self.connection)

    def check_followed_by(self, following: Job | None) -> None:
        if self.with_next_load and not self.is_loaded_by(following):
            raise RefusedError(
                f"To commit together with its load, it must be followed in its stage by a load into {self.table}.",
                "with_next_load",
            )
        split = following.split() if isinstance(following, IntegrationJob) else None
        if self.with_next_load and split and split.publish_each:
            raise RefusedError("It cannot commit together with a load that publishes each child.", "with_next_load")

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        target = Target(postgresql(self.connection), self.table or "")
        plan = LoadPlan(
            self.shown_title, FileSource(""), target, "replace", clears_first=self.planned_region(variables)
        )
        return StepPlan(self.id, self.shown_title, action=Clear(plan=plan, is_left_to_load=self.with_next_load))

    def handed_to(self, step: StepPlan, key: str, variables: Mapping[str, str]) -> StepPlan:
        """The step of the job that follows, with the region in the plan of its load, which has that key."""
        if step.key != key or not step.load:
            return replace(step, steps=tuple(self.handed_to(part, key, variables) for part in step.steps))
        if step.load.mode == "no_export":
            raise RefusedError(f'With No Export it loads nothing, so it cannot commit with "{self.shown_title}".')
        region = self.planned_region(variables)
        note = f"As it publishes, {step.title} first clears the rows of {self.table}{in_words(region)}."
        return replace(step, load=structs.replace(step.load, clears_first=region), notes=(*step.notes, note))

    def is_loaded_by(self, job: Job | None) -> bool:
        if not isinstance(job, IntegrationJob):
            return False
        target = definitions.get(INTEGRATION, job.integration).target
        if not target.connection or full_name(target.table) != full_name(self.table or ""):
            return False
        return self.connection == target.connection or (
            database(self.connection).place == database(target.connection).place
        )
