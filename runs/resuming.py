"""What a retry means for the jobs that have already succeeded. Callers hold the run's lock."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from django.db.models import Q

from console.errors import RefusedError
from console.statuses import ACTIVE, PUBLISHED, Status
from engine.plan import LoadPlan
from engine.sources import Database, TableSource
from runs.models import Run, Step
from runs.runnables import CONTINUE, StepPlan
from runs.steps import target_of

_RAN_EARLY = "It ran before"


class Resumption:
    """Follows the way that the run takes if all goes well, so a stage that only a failure led to is left as it is."""

    def __init__(self, root: StepPlan, known: Mapping[str, Step], redo: Collection[str]) -> None:
        self._known = dict(known)
        self._jobs = list(_jobs_on_success(root))
        self._due = {job.key for job in self._jobs if job.key in redo or job.key not in known}
        self._stale: list[StepPlan] = []
        self._overtakers: list[tuple[StepPlan, Sequence[StepPlan]]] = []  # each with the due jobs that precede it
        self._visit(root, [], is_beside_due=False)

    def repeated(self) -> set[str]:
        """The keys of the jobs that saw incomplete data, and are harmless to repeat."""
        places = {job.key: place for place, job in enumerate(self._jobs)}
        last_kept = max((places[job.key] for job, _ in self._overtakers), default=-1)
        # A variable keeps its value once a job that stays may have used it, so that the jobs of a run agree.
        return {job.key for job in self._stale if not _sets_variables(job) or places[job.key] > last_kept}

    def refuse_wrong_order(self) -> None:
        for job, earlier in self._overtakers:
            if (plan := _written(job)) and (other := next((it for it in earlier if _clash(plan, _written(it))), None)):
                raise RefusedError(
                    f'"{job.title}" has already changed {plan.target.table}, and "{other.title}" had to come first. '
                    "In the wrong order they could leave other rows. Start a new run instead."
                )

    def refuse_repeating(self, run: Run) -> None:
        """A job may have been run alone since, or by a whole new run."""
        lasting = [job.key for job in self._jobs if job.key in self._due and not _only_reads(job)]
        since = Q(run__gt=run.pk)
        if run.only:  # or by an older run that has been resumed
            since |= Q(finished_at__gt=run.finished_at) | Q(finished_at=None)
        others = Step.objects.filter(since, run__definition=run.definition_id, key__in=lasting).exclude(run=run)
        if step := others.filter(status__in=(*PUBLISHED, *ACTIVE)).first():
            raise RefusedError(
                f'Run {step.run_id} {"is doing" if step.is_active else "has since done"} "{step.title}", which '
                "a retry would repeat. Start a new run, or disable that job first."
            )

    def warn(self, run: Run) -> None:
        """Marks the jobs that stay as they are, though they may have read what is only now to be written."""
        repeated = self.repeated()
        kept = [job for job in self._stale if job.key not in repeated and self._known[job.key].status in PUBLISHED]
        setters = [(job, self._earlier(job)) for job in kept]
        for job, earlier in (*self._overtakers, *setters):
            step = self._known[job.key]
            if _RAN_EARLY not in step.message and (other := next((it for it in earlier if _may_feed(it, job)), None)):
                note = f'{_RAN_EARLY} "{other.title}" had succeeded, and is not repeated. Check whether it needed that.'
                step.move_to(Status.WARNING, f"{step.message} {note}")
                run.log(f"{job.title}: {note}")

    def _earlier(self, job: StepPlan) -> list[StepPlan]:
        return [other for other in self._jobs[: self._jobs.index(job)] if other.key in self._due]

    def _visit(self, step: StepPlan, earlier: Sequence[StepPlan], is_beside_due: bool) -> None:
        for part in _parts_on_success(step):
            if not step.parallel:
                self._visit(part, earlier, is_beside_due)
                if due := self._due_in(part):
                    earlier = [*earlier, *due]
        if step.parallel:
            busy = [part.key for part in step.steps if self._due_in(part)]
            for part in step.steps:
                self._visit(part, earlier, is_beside_due or any(key != part.key for key in busy[:2]))
        if step.steps or step.key in self._due:
            return
        if _only_reads(step):
            if earlier or is_beside_due:
                self._stale.append(step)
        elif earlier and self._known[step.key].status in PUBLISHED:
            self._overtakers.append((step, earlier))

    def _due_in(self, step: StepPlan) -> list[StepPlan]:
        return [job for job in _jobs_on_success(step) if job.key in self._due]


def _parts_on_success(group: StepPlan) -> Iterator[StepPlan]:
    following = CONTINUE
    for part in group.steps:
        if group.parallel or following in (CONTINUE, part.key):
            following = part.on_success
            yield part


def _jobs_on_success(step: StepPlan) -> Iterator[StepPlan]:
    if not step.steps:
        yield step
    for part in _parts_on_success(step):
        yield from _jobs_on_success(part)


def _sets_variables(job: StepPlan) -> bool:
    return bool(job.action and job.action.sets_variables)


def _only_reads(job: StepPlan) -> bool:
    return _sets_variables(job) or bool(job.action and job.action.reads_results)


def _written(job: StepPlan) -> LoadPlan | None:
    return job.action.overwrites if job.action else job.load


def _clash(plan: LoadPlan, other: LoadPlan | None) -> bool:
    if not other or target_of(plan) != target_of(other):
        return False
    return any(each.mode in ("merge", "replace") or each.clears_first for each in (plan, other))


def _may_feed(earlier: StepPlan, later: StepPlan) -> bool:
    """A query or a view can read any table, so the same database is enough."""
    read = later.action.database if later.action else _source_database(later.load)
    if _only_reads(earlier):
        return bool(later.action and not read and not _sets_variables(later))  # it may have taken an export's file
    written = earlier.load.target.database if earlier.load else earlier.action and earlier.action.database
    if not written:
        return True  # files, members and rates can matter to any job
    return bool(read and read.place == written.place)


def _source_database(plan: LoadPlan | None) -> Database | None:
    return plan.source.database if plan and isinstance(plan.source, TableSource) else None
