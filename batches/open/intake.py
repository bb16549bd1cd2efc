"""The first job of an open batch: it empties the folder, and adds the loads of its files to the run."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Self

from django.utils import timezone
from msgspec import structs

from batches.models import OpenFile
from batches.open.account import PutFilesAway, listed
from batches.open.fates import tidy, wait_for_targets
from batches.open.folders import Dropped, Folder, holding, in_inbox
from batches.open.lanes import Lanes
from batches.open.lineup import Lineup, turn_of
from batches.open.moving import finish_moves, put_away, record
from batches.open.planning import Planner
from batches.open.preview import in_words
from batches.open.repeats import digest_of
from batches.spec import Batch
from console.errors import RefusedError
from console.statuses import ACTIVE
from engine.outcome import Outcome
from engine.tally import counted
from runs.actions import Action, Doing, NotYetError, register
from runs.found_steps import add_found, found_by
from runs.models import Load, Step
from runs.runnables import FOUND, SUMMARY, StepPlan

State = OpenFile.State


@register
class TakeFiles(Action, frozen=True, kw_only=True):
    title = "Take the files"
    has_preview = True
    finds_steps = True

    batch: Batch
    batch_id: int
    variables: dict[str, str]

    @property
    def description(self) -> str:
        return f"Loads the files that are in {Folder.of(self.batch).path} when its turn comes."

    def bounded(self, limit: int) -> Self:
        if not self.batch.is_parallel:
            return self
        batch = structs.replace(self.batch, parallel_jobs=min(limit, self.batch.parallel_jobs or limit))
        return structs.replace(self, batch=batch)

    def preview(self) -> str:
        return in_words(self.batch, self.variables)

    def perform(self, doing: Doing) -> Outcome:
        own, folder = Load.objects.select_related("step__run").get(key=doing.claim.load), Folder.of(self.batch)
        with folder.locked():
            tidy(folder)
            if not found_by(own.step).filter(status__in=ACTIVE).exists():  # or an earlier attempt got this far
                _Intake(self, doing, own, folder).take()
        taken = OpenFile.objects.filter(intake=own.key).exclude(state__in=(State.LOADED, State.DISCARDED)).count()
        return Outcome(summary=f"Took {counted(taken, 'file')}." if taken else f"There was no file in {folder.path}.")


class _Intake:
    def __init__(self, action: TakeFiles, doing: Doing, own: Load, folder: Folder) -> None:
        self._action, self._doing, self._own, self._folder = action, doing, own, folder
        self._files = OpenFile.objects.filter(folder=folder.key)
        self._warnings: list[str] = []

    def take(self) -> None:
        if busy := self._files.filter(state=State.LOADING, load__step__status__in=ACTIVE).first():
            raise NotYetError(f"Waiting for run {busy.run_id}, which is loading earlier files of this folder.")
        wait_for_targets(self._folder)
        self._folder.create()
        complete, growing = self._folder.settled()
        planner = Planner(self._action.batch, self._action.variables, creates=True)
        waited = set(self._files.filter(state=State.WAITING, requeued_at=None).values_list("pk", flat=True))
        queued = self._queue(self._arrivals(planner, complete, growing))
        lineup = Lineup(planner, queued, self._files.filter(state__in=(State.REJECTED, State.LOADING)))
        lineup.plan(lineup.entries)
        for entry in lineup.entries:
            if problem := _read_content(entry.file):
                entry.file.become(State.REJECTED, problem)
        self._warn_of_overwritten(lineup, waited)
        with holding("splitdeck open batches"):  # another folder may hold the same content
            lineup.decide()
            with self._doing.in_console():
                self._add_steps(lineup, planner.created)
        finish_moves(self._folder)

    def _arrivals(self, planner: Planner, complete: Iterable[Dropped], growing: Iterable[Dropped]) -> list[OpenFile]:
        """A file that is still being written stays in the folder, and so do the later ones for its point of view."""
        now = timezone.now()
        found = [(self._new(each, now), each) for each in complete]
        unfinished = [(self._new(each, now), None) for each in growing]
        arrivals, held, left = [], set[str](), []
        for file, dropped in sorted([*found, *unfinished], key=lambda pair: turn_of(pair[0])):
            with suppress(RefusedError):
                if unfinished:
                    planner.read(file)
            if dropped and held.isdisjoint(file.povs):
                file.path = in_inbox(_under_storable_name(dropped))
                arrivals.append(file)
            else:
                held.update(file.povs)
                left.append(f'"{file.name}" {"comes after such a file" if dropped else "is still being written"}')
        if left:
            self._warnings.append(f"Left in the folder for the next run: {listed(left, '; ')}.")
        return arrivals

    def _new(self, dropped: Dropped, now: datetime) -> OpenFile:
        return OpenFile(folder=self._folder.key, name=dropped.name, arrived_at=dropped.arrived_at, taken_at=now)

    def _queue(self, arrivals: Sequence[OpenFile]) -> list[OpenFile]:
        """A retry gives the files that the run has rejected another chance."""
        earlier = self._files.filter(state=State.WAITING) | self._files.filter(
            state=State.REJECTED, intake=self._own.key
        )
        queued = [*earlier.order_by("taken_at", "pk"), *arrivals]
        for file in queued:
            file.become(State.WAITING)
            file.run, file.batch, file.intake = self._own.step.run, self._action.batch.name, self._own.key
            file.load = file.requeued_at = None
        self._doing.progress(0)
        put_away(self._folder, queued)
        for file in queued:
            file.moving_from = ""
        return queued

    def _warn_of_overwritten(self, lineup: Lineup, waited: set[int]) -> None:
        """Such a file had not failed, so the new one may be another delivery rather than its correction."""
        lost = [
            f'"{entry.file.name}"'
            for entry in lineup.entries
            if entry.replaces and entry.replaces.pk in waited and entry.replaces.digest != entry.file.digest
        ]
        if lost:
            self._warnings.append(
                f"Other content has come under the name of a waiting file, and has taken its place: {listed(lost)}. "
                "If both are to be loaded, requeue the earlier one."
            )

    def _add_steps(self, lineup: Lineup, created: Sequence[str]) -> None:
        action, finder = self._action, Step.objects.select_related("run").get(pk=self._own.step_id)
        run, prefix = finder.run, f"{finder.key}{FOUND}{self._doing.claim.epoch} "
        if loading := [entry for entry in lineup.entries if entry.file.state == State.LOADING]:
            lanes = Lanes(action.batch, prefix)
            add_found(run, finder, lanes.group(loading))
            for key, load_id in found_by(finder).exclude(load=None).values_list("key", "load"):
                for file in lanes.files.get(key, ()):
                    file.load_id = load_id
        if lineup.entries or self._warnings or action.batch.expected:
            account = PutFilesAway(
                batch=action.batch, batch_id=action.batch_id, intake=self._own.key, left=self._warnings
            )
            add_found(run, finder, StepPlan(f"{prefix}{SUMMARY}", account.title, action=account))
        record([*(entry.file for entry in lineup.entries), *lineup.discarded])
        notes = [f'Created the integration "{name}".' for name in created]
        notes += [note for entry in loading if entry.plan for note in entry.plan.step.notes]
        notes += [f'"{file.name}", which had not been loaded, is discarded. {file.reason}' for file in lineup.discarded]
        for note in dict.fromkeys(notes):
            run.log(note, self._own)


def _under_storable_name(dropped: Dropped) -> Path:
    """A name that is not UTF-8 can be neither stored nor shown."""
    readable = dropped.location.with_name(dropped.name)
    if readable != dropped.location and not readable.exists():
        dropped.location.rename(readable)
    return readable


def _read_content(file: OpenFile) -> str:
    """Returns why it cannot be read, if it cannot."""
    if file.location.is_symlink():
        return "It is a link. Put the file itself in the folder."
    try:
        digest = digest_of(file.location)
    except OSError as error:
        return f"It cannot be read: {error.strerror}."
    if digest != file.digest:
        file.digest, file.confirmed_by = digest, ""
    return ""
