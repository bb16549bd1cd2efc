"""The last job of an open batch: it puts the files away, and fails the run if any was not loaded."""

from collections.abc import Sequence
from uuid import UUID

from django.urls import reverse
from django.utils import timezone

from batches.models import OpenFile
from batches.open.deadlines import outlooks
from batches.open.fates import tidy, wait_for_targets
from batches.open.folders import Folder
from batches.open.lineup import turn_of
from batches.spec import Batch
from console.models import Definition
from engine.errors import LoadError
from engine.outcome import Outcome
from runs.actions import Action, Doing, register
from runs.models import Load

MAX_LISTED = 10
State = OpenFile.State


def listed(texts: Sequence[str], separator: str = ", ") -> str:
    more = [f"and {len(texts) - MAX_LISTED:,} more"] if len(texts) > MAX_LISTED else []
    return separator.join([*texts[:MAX_LISTED], *more])


@register
class PutFilesAway(Action, frozen=True, kw_only=True):
    title = "Put the files away"

    batch: Batch
    batch_id: int
    intake: UUID
    left: list[str]  # warnings of the intake

    @property
    def remedy(self) -> tuple[str, str]:
        return "See the files", f"{reverse('batches:detail', args=[self.batch_id])}?tab=files"

    def perform(self, doing: Doing) -> Outcome:
        folder = Folder.of(self.batch)
        with folder.locked():
            tidy(folder)
            wait_for_targets(folder)
            files = sorted(OpenFile.objects.filter(intake=self.intake), key=turn_of)
        loaded, rejected, waiting, doubtful = (
            [file for file in files if file.state == state]
            for state in (State.LOADED, State.REJECTED, State.WAITING, State.LOADING)
        )
        counts = {"rejected": rejected, "waiting": waiting, "of unknown outcome": doubtful}
        others = "".join(f", {len(own):,} {what}" for what, own in counts.items() if own)
        summary = f"Files: {len(loaded):,} loaded{others}."
        # Files that an earlier run has already failed for do not fail every later one.
        began = Load.objects.get(key=self.intake).step.started_at
        held_up = [file for file in waiting if began and file.taken_at >= began]
        problems = [file.named_reason for file in (*rejected, *([] if rejected else held_up))]
        problems += [f'"{file.name}" stays until its target says whether it has the rows.' for file in doubtful]
        if problems := [*filter(None, [listed(problems, " ")]), *self._overdue()]:
            raise LoadError(" ".join([summary, *problems, *self.left]))
        still = [file.named_reason for file in waiting[:1]]
        return Outcome(summary=summary, warnings=(*still, *self.left))

    def _overdue(self) -> list[str]:
        definition = Definition.objects.filter(pk=self.batch_id).first()
        found = outlooks(definition, self.batch, timezone.now()) if definition else ()
        return [each.overdue for each in found if each.overdue]
