"""What the coordinator does for open batches: it watches folders and deadlines, and puts files away."""

import time
from contextlib import suppress
from functools import partial
from hashlib import sha256

from django.db.models import Q
from django.utils import timezone

from batches.models import Deadline, OpenFile, Watch
from batches.open import deadlines
from batches.open.fates import tidy, untidy_folders
from batches.open.folders import Folder
from batches.spec import BATCH, Batch
from console import definitions
from console.errors import EXPLAINED
from console.models import Definition
from console.statuses import ACTIVE
from engine.errors import LoadError
from engine.pool.arrivals import QUIET_SECONDS
from runs import control
from runs.errands import Errands

LULL_SECONDS = 2 * QUIET_SECONDS  # without a new file, so that one delivery makes one run
PATIENCE_SECONDS = 60  # for which a file waits for such a lull
STARTER = "its watched folder"


class Watcher:
    """A duty of the coordinator. Each folder has an errand of its own, since a shared one may be slow to answer."""

    def __init__(self) -> None:
        self._next_look = 0.0

    def __call__(self, errands: Errands) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + QUIET_SECONDS
        for folder in untidy_folders():
            errands.start(f"the files of {folder.path}", partial(_put_away, folder))
        attended = Q(body__watch=True) | Q(body__expected__0__isnull=False) | Q(pk__in=Deadline.objects.values("batch"))
        for definition in Definition.objects.filter(attended, kind=BATCH.name):
            errands.start(f"the {definition}", partial(_attend_if_readable, definition))


def _put_away(folder: Folder) -> None:
    with suppress(LoadError), folder.locked():  # a file that cannot be moved fails the folder's next run
        tidy(folder)


def _attend_if_readable(definition: Definition) -> None:
    with suppress(*EXPLAINED):  # a folder that cannot be read is shown on the batch's page
        attend(definition)


def attend(definition: Definition) -> None:
    batch = definitions.read(BATCH, definition)
    deadlines.enforce(definition, batch, timezone.now())
    if batch.watch and not definition.runs.filter(status__in=ACTIVE).exists():
        _watch(definition, batch)


def _watch(definition: Definition, batch: Batch) -> None:
    """Starts one run for each state of the folder, so that files which a run leaves there start no more."""
    folder = Folder.of(batch)
    folder.create()
    dropped = folder.dropped()
    ages = [abs(time.time() - each.arrived_ns / 1e9) for each in dropped]
    if ages and min(ages) < LULL_SECONDS and max(ages) < PATIENCE_SECONDS:
        return
    complete = sorted(
        str(each) for each, age in zip(dropped, ages, strict=True) if age >= LULL_SECONDS and not each.is_open
    )
    requeued = OpenFile.objects.filter(folder=folder.key, state=OpenFile.State.WAITING).exclude(requeued_at=None)
    if not (news := [*complete, *requeued.order_by("pk").values_list("pk", "requeued_at")]):
        return
    seen = sha256(ascii(news).encode()).hexdigest()
    with definitions.unchanging():
        watch, _ = Watch.objects.select_for_update().get_or_create(batch=definition)
        if watch.seen != seen:
            watch.seen = seen
            watch.save()
            try:
                control.start(BATCH.name, definition.name, {}, STARTER)
            except EXPLAINED as problem:
                control.record_failure(definition, {}, STARTER, f"The run could not start. {problem}")
