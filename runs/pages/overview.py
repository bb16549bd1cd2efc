"""A run's tree of steps with the counts of their children, in a fixed number of queries."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
from django.db.models import Count, QuerySet, Sum

from console.models import Definition
from console.statuses import Status
from engine.outcome import FileCounts, all_files
from engine.tally import Tally
from runs.actions import ACTIONS
from runs.models import ChildLoad, Load, Run, Step
from runs.runnables import FOUND, SUMMARY

MAX_FOUND_ROWS = 100


@dataclass
class StepRow:
    step: Step
    depth: int
    load: Load | None
    integration_id: int | None = None  # None once the integration is deleted
    counts: dict[str, int] = field(default_factory=dict)  # of children, by status
    planned: int = 0
    tally: Tally = field(default_factory=Tally)

    @property
    def card(self) -> str:
        """The key of the job that it is, or is nested in."""
        return self.step.key.partition("/")[0]

    @property
    def content(self) -> str:
        """Differs whenever the row would be drawn otherwise."""
        step, load = self.step, self.load and (self.load.key, self.load.undone_at, self.load.outcome)
        state = step.pk, step.title, step.parallel, step.status, step.message, step.seconds
        return repr((state, load, self.depth, self.integration_id, self.links, self.counts, self.planned, self.tally))

    @property
    def child_count(self) -> int:
        return sum(self.counts.values())

    @cached_property
    def remedy(self) -> tuple[str, str] | None:
        is_failed_summary = self.step.status == Status.FAILED and self.step.key.endswith(SUMMARY)
        return self.load.planned_action.remedy if self.load and is_failed_summary else None

    @cached_property
    def links(self) -> list[tuple[str, str]]:
        action = ACTIONS.get(self.load.action) if self.load else None
        return action.links(self.load.integration, bool(self.tally.rejected)) if self.load and action else []

    @cached_property
    def files(self) -> FileCounts | None:
        """Of a pool."""
        found = self.load and (self.load.outcome or {}).get("files")
        return msgspec.convert(found, FileCounts) if found else None


class Overview:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.rows: list[StepRow] = []
        depths: dict[int | None, int] = {None: -1}
        large = ("load__sealed_plan", "load__completed_plan", "load__fields", "load__left_out")
        for step in run.steps.select_related("load").defer(*large):
            depths[step.pk] = depth = depths.get(step.parent_id, 0) + 1
            load = getattr(step, "load", None)
            if load or depth:  # the root of a tree is the run itself
                self.rows.append(StepRow(step, max(depth - 1, 0), load))
        self.jobs = {row.load.pk: row for row in self.rows if row.load}  # by the id of their load
        for job in self.jobs.values():
            job.tally = Tally(job.load.untaken, ignored=job.load.untaken) if job.load else job.tally
        self._count_children()
        self._find_integrations()

    @cached_property
    def listed(self) -> list[StepRow]:
        """A job may have added thousands of others. Of those, the ones that need a look come first."""
        found = [row for row in self.jobs.values() if FOUND in row.step.key and not row.step.key.endswith(SUMMARY)]
        found.sort(key=lambda row: row.step.status not in (Status.RUNNING, Status.FAILED, Status.WARNING))
        unlisted = {row.step.pk for row in found[MAX_FOUND_ROWS:]}
        return [row for row in self.rows if row.step.pk not in unlisted]

    @property
    def unlisted(self) -> int:
        return len(self.rows) - len(self.listed)

    @property
    def children(self) -> QuerySet[ChildLoad]:
        return ChildLoad.objects.filter(load__in=list(self.jobs))

    @cached_property
    def counts(self) -> dict[str, int]:
        return dict(sum((Counter(job.counts) for job in self.jobs.values()), Counter[str]()))

    @property
    def child_count(self) -> int:
        return sum(self.counts.values())

    @property
    def undone(self) -> list[StepRow]:
        return [job for job in self.jobs.values() if job.load and job.load.undone_at]

    @cached_property
    def files(self) -> FileCounts | None:
        pools = [job.files for job in self.jobs.values() if job.files and job.files.has_ledger]
        return all_files(pools) if pools else None

    @property
    def pooled(self) -> list[StepRow]:
        return [job for job in self.jobs.values() if job.integration_id and job.files and job.files.has_ledger]

    @property
    def fixable(self) -> list[StepRow]:
        """The loads that may have invalid rows for the workbench to show."""
        loads = [job for job in self.jobs.values() if job.load and not (job.load.action or job.load.undone_at)]
        faulty = [job for job in loads if job.tally.rejected or job.counts.get(Status.FAILED)]
        return [job for job in faulty if job.integration_id and not job.step.is_active]

    @property
    def moves_rows(self) -> bool:
        """Otherwise it has only jobs such as checks, and counts of rows would say nothing."""
        return any(job.load and (job.load.integration or not job.load.action) for job in self.jobs.values())

    def _count_children(self) -> None:
        sums = (Count("pk"), Sum("planned"), Sum("read"), Sum("rejected"), Sum("ignored"))
        for load_id, status, count, planned, *tally in self.children.values_list("load", "status").annotate(*sums):
            job = self.jobs[load_id]
            job.counts[status] = count
            job.planned += planned
            job.tally += Tally(*tally)

    def _find_integrations(self) -> None:
        ids = integration_ids([row.load.integration for row in self.rows if row.load])
        for row in self.rows:
            if row.load and not row.links:  # an integration that was run by itself is found even under a new name
                is_own = self.run.kind == "integration"
                row.integration_id = self.run.definition_id if is_own else ids.get(row.load.integration)


def integration_ids(names: list[str]) -> dict[str, int]:
    return dict(Definition.objects.filter(kind="integration", name__in=names).values_list("name", "pk"))
