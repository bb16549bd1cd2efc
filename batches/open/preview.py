"""What the next run would do with each file, found without moving or saving anything."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from django.utils import timezone

from batches.models import OpenFile
from batches.open.folders import Folder, in_inbox
from batches.open.lineup import Entry, Lineup
from batches.open.planning import Planner
from batches.open.repeats import digest_of
from batches.spec import Batch
from engine.tally import counted

MAX_COMPARED_BYTES = 200 * 2**20  # read to find repeated content; a run reads all
MAX_DESCRIBED = 100
State = OpenFile.State


def next_run(batch: Batch, variables: Mapping[str, str]) -> Lineup:
    folder, now = Folder.of(batch), timezone.now()
    taken = OpenFile.objects.filter(folder=folder.key).order_by("taken_at", "pk")
    dropped = [
        OpenFile(name=each.name, path=in_inbox(each.location.with_name(each.name)), taken_at=now)
        for each in folder.dropped()
    ]
    queued = [*taken.filter(state=State.WAITING), *dropped]
    return Lineup(Planner(batch, variables, creates=False), queued, taken.filter(state=State.REJECTED))


def look_closely(lineup: Lineup, entries: Sequence[Entry]) -> None:
    lineup.plan(entries)
    room = MAX_COMPARED_BYTES
    for file in (entry.file for entry in entries if entry.file.effect and not entry.file.digest):
        with suppress(OSError):
            if not file.location.is_symlink() and (room := room - file.location.stat().st_size) >= 0:
                file.digest = digest_of(file.location)
    lineup.decide()


def in_words(batch: Batch, variables: Mapping[str, str]) -> str:
    lineup = next_run(batch, variables)
    if not lineup.entries:
        return "The folder has no file now."
    look_closely(lineup, lineup.entries[:MAX_DESCRIBED])
    states = Counter(entry.file.state for entry in lineup.entries)
    fates = {State.LOADING: "to load", State.WAITING: "to wait", State.REJECTED: "to be rejected"}
    told = ", ".join(f"{states[state]:,} {fate}" for state, fate in fates.items() if states[state])
    problems = [entry.file.named_reason for entry in lineup.entries if entry.file.reason]
    return " ".join([f"It has {counted(len(lineup.entries), 'file')} now: {told}.", *problems[:3]])
