"""What becomes of a file once its load has ended. Only the load's own record decides that."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from batches.models import OpenFile
from batches.open.folders import Folder
from batches.open.lineup import turn_of, waiting_for
from batches.open.moving import finish_moves, put_away
from batches.open.planning import for_file
from batches.open.pools import as_later_file
from console.errors import EXPLAINED
from console.statuses import ACTIVE, Status
from engine.outcome import FileCounts
from engine.postgres.fence import Claim
from engine.postgres.settling import settle
from runs.actions import NotYetError
from runs.found_steps import add_after
from runs.models import Load, Run, Step
from runs.outcomes import OUTCOME_UNKNOWN
from runs.runnables import CONTINUE, StepPlan
from runs.steps import supersede

State = OpenFile.State
_HAS_ENDED = Q(state=State.LOADING, load__may_have_published=False) & ~Q(load__step__status__in=ACTIVE)


def untidy_folders() -> list[Folder]:
    keys = OpenFile.objects.filter(Q(state=State.LOADING) | ~Q(moving_from="")).filter(_HAS_ENDED | ~Q(moving_from=""))
    return [Folder(key) for key in keys.values_list("folder", flat=True).distinct()]


def tidy(folder: Folder) -> None:
    """Call with the folder's lock."""
    finish_moves(folder)
    put_away(folder, list(_with_fates(OpenFile.objects.filter(_HAS_ENDED, folder=folder.key))))


def wait_for_targets(folder: Folder) -> None:
    """Call after `tidy`. After a load has failed in publishing, the coordinator asks the target if it got through."""
    ended = OpenFile.objects.filter(folder=folder.key, state=State.LOADING).exclude(load__step__status__in=ACTIVE)
    if ended.filter(Q(load__settle_at__lte=Now()) | Q(load__may_have_published=False)).exists():
        raise NotYetError("Waiting to hear from the target whether a failed load has committed.")


def counts(run: Run) -> FileCounts:
    """For the run's report, which may be asked for before the files are put away."""
    states = Counter(run.open_files.exclude(_HAS_ENDED).values_list("state", flat=True))
    states.update(file.state for file in _with_fates(run.open_files.filter(_HAS_ENDED)))
    return FileCounts(states[State.LOADED], states[State.REJECTED], states[State.WAITING], states[State.WAITING])


def keep_order(run: Run, load: Load) -> None:
    """Once a file has failed, the later ones for its point of view do not start."""
    if load.published_at and not load.sealed_plan.get("pool"):
        return
    files = sorted(load.open_files.filter(state=State.LOADING), key=turn_of)
    if len(files) > 1 and _has_not_published(load):
        _load_one_by_one(run, load, files)
    elif not files:  # the exchange rates that go before a file
        for file in OpenFile.objects.filter(load__step__parent=load.step.parent_id, state=State.LOADING):
            _hold_back_after(file)
    elif failed := next((file for file in _judged(load, files) if file.state != State.LOADED), None):
        _hold_back_after(failed)


def _has_not_published(load: Load) -> bool:
    """Asks the target at once where only it can tell, unless it has just been found not to answer."""
    if load.may_have_published and OUTCOME_UNKNOWN not in load.step.message:
        with suppress(*EXPLAINED):
            if not settle(load.plan.target.database, Claim(load.key, load.epoch), keep_for_retry=False)[0]:
                load.may_have_published = False
                load.save(update_fields=["may_have_published"])
    return not (load.published_at or load.may_have_published)


def _load_one_by_one(run: Run, load: Load, files: list[OpenFile]) -> None:
    """A pool has been refused as a whole. That does not tell which file is at fault, nor spare those before."""
    step = load.step
    first = StepPlan("", "", plan := load.plan, on_failure=CONTINUE)
    later = replace(first, load=as_later_file(plan, plan.pool.later_mode if plan.pool else None))
    jobs = {f"{step.key} {file.pk}": file for file in files}
    steps = tuple(for_file(first if file is files[0] else later, file).within(key) for key, file in jobs.items())
    supersede(load, "Its files are loaded one by one.")
    add_after(run, step, StepPlan(f"{step.key} one by one", "One by one", steps=steps, on_failure=CONTINUE))
    for key, load_id in Load.objects.filter(step__run=run, step__key__in=jobs).values_list("step__key", "pk"):
        jobs[key].load_id = load_id
    OpenFile.save_all(files)


def _hold_back_after(failed: OpenFile) -> None:
    """A waiting file that spans more periods holds up those too."""
    later = OpenFile.objects.filter(intake=failed.intake, state=State.LOADING, load__step__status=Status.WAITING)
    povs, seen, steps = set(failed.povs), 0, list[int]()
    while seen < len(povs):
        seen, blocked, steps = len(povs), set(failed.povs), []
        sharing = later.filter(povs__overlap=list(povs)).order_by("load__step__position")
        for step, own in sharing.values_list("load__step", "povs"):
            if blocked.intersection(own):
                blocked.update(own)
                steps.append(step)
        povs |= blocked
    Step.objects.filter(pk__in=steps).update(status=Status.SKIPPED, message=waiting_for(failed))


def _with_fates(files: QuerySet[OpenFile]) -> Iterator[OpenFile]:
    loads = Load.objects.filter(pk__in=files.values("load")).select_related("step")
    ended = {load.pk: load for load in loads.defer("sealed_plan", "completed_plan", "fields")}
    for load_id, own in groupby(files.filter(load__in=ended).order_by("load"), lambda file: file.load_id or 0):
        yield from _judged(ended[load_id], sorted(own, key=turn_of))


def _judged(load: Load, files: Iterable[OpenFile]) -> Iterator[OpenFile]:
    step, outcome = load.step, load.published
    reasons = outcome.files.reasons if outcome and outcome.files else {}
    without_rows = set(outcome.files.without_rows if outcome and outcome.files else ())
    rejected = None
    for file in files:
        reason = reasons.get(file.path, "") if outcome else step.message
        if rejected:
            file.become(State.WAITING, waiting_for(rejected))
        elif outcome and not reason:
            file.become(State.LOADED)
            has_rows = outcome.rows and file.path not in without_rows
            file.effect = file.effect if has_rows or file.effect == OpenFile.Effect.RESETS else ""
        elif outcome or (step.status == Status.FAILED and step.started_at):
            file.become(State.REJECTED, reason.replace(file.path, file.name))
            rejected = file
        else:
            file.become(State.WAITING, reason)
        yield file
