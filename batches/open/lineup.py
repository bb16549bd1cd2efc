"""Puts a folder's files in order, and says for each whether it loads, waits or is rejected. It saves nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from batches.models import OpenFile
from batches.open.names import Reading, folded
from batches.open.planning import FilePlan, Planner
from batches.open.repeats import History
from console.errors import RefusedError
from engine.split_methods.method import natural_order

State = OpenFile.State


@dataclass
class Entry:
    file: OpenFile
    reading: Reading | None = None
    plan: FilePlan | None = None
    replaces: OpenFile | None = None


def turn_of(file: OpenFile) -> tuple[datetime, object, str]:
    return file.taken_at, natural_order(folded(file.name)), file.name


def waiting_for(file: OpenFile) -> str:
    return f'It waits for "{file.name}", an earlier file for its point of view. Fix that one, or discard it.'


class Lineup:
    def __init__(self, planner: Planner, queued: Iterable[OpenFile], obstacles: Iterable[OpenFile]) -> None:
        """`queued` are in the order of their coming. `obstacles` were rejected, or may or may not have been loaded."""
        self._planner = planner
        self._obstacles = list(obstacles)
        self.discarded: list[OpenFile] = []
        self.entries = [self._read(file) for file in queued]
        self._replace_earlier()
        self.entries.sort(key=lambda entry: turn_of(entry.file))

    def plan(self, entries: Sequence[Entry]) -> None:
        """A preview plans only those that it shows."""
        for entry in entries:
            if entry.reading:
                try:
                    entry.plan = self._planner.plan(entry.file, entry.reading)
                except RefusedError as refusal:
                    entry.file.become(State.REJECTED, str(refusal))

    def decide(self) -> None:
        files = [entry.file for entry in self.entries]
        history, queued = History(files), set(map(id, files))
        blockers: dict[str, list[OpenFile]] = {}  # for each point of view, the files that have not loaded
        for file in sorted([*self._obstacles, *files], key=turn_of):
            if file.state == State.WAITING:
                ahead = [it for pov in file.povs for it in blockers.get(pov, ())[-1:] if it.state != State.DISCARDED]
                if len(set(map(id, ahead))) == 1 and id(ahead[0]) not in queued and _supersedes(file, ahead[0]):
                    self._discard(ahead[0], file)
                    for pov in file.povs:
                        blockers[pov] = [it for it in blockers.get(pov, ()) if it is not ahead[0]]
                if first := next((blockers[pov][0] for pov in file.povs if blockers.get(pov)), None):
                    file.become(State.WAITING, first.reason if first.state == State.WAITING else waiting_for(first))
                else:
                    _admit(file, history)
                    continue
            if not file.is_repeat:
                for pov in file.povs:
                    blockers.setdefault(pov, []).append(file)

    def _read(self, file: OpenFile) -> Entry:
        try:
            return Entry(file, self._planner.read(file))
        except RefusedError as refusal:
            file.become(State.REJECTED, str(refusal))
            return Entry(file)

    def _replace_earlier(self) -> None:
        """A file takes the turn of an earlier one with its name, or of a rejected one with its ID and periods."""
        rejected = [file for file in self._obstacles if file.state == State.REJECTED]
        by_name = {folded(file.name): file for file in rejected}
        by_slot = {file.slot: file for file in rejected if file.slot and not file.is_repeat}
        for entry in self.entries:
            file = entry.file
            earlier = by_name.get(folded(file.name)) or by_slot.get(file.slot)
            by_name[folded(file.name)] = file
            if earlier and earlier.state != State.DISCARDED and earlier.taken_at < file.taken_at:
                self._discard(earlier, file)
                entry.replaces, file.taken_at = earlier, earlier.taken_at
        self.entries = [entry for entry in self.entries if entry.file.state != State.DISCARDED]
        self._obstacles = [file for file in self._obstacles if file.state != State.DISCARDED]

    def _discard(self, earlier: OpenFile, successor: OpenFile) -> None:
        earlier.give_way_to(successor.name)
        self.discarded.append(earlier)


def _supersedes(file: OpenFile, earlier: OpenFile) -> bool:
    """Whether it would leave nothing of the earlier file, had that one loaded."""
    is_covered = earlier.integration == file.integration and set(earlier.povs) <= set(file.povs)
    return file.effect == OpenFile.Effect.RESETS and earlier.state == State.REJECTED and is_covered


def _admit(file: OpenFile, history: History) -> None:
    if not file.confirmed_by and (earlier := history.repeated_by(file)):
        done = "subtracted from" if file.effect == OpenFile.Effect.SUBTRACTS else "added to"
        when = f" in run {earlier.run_id}" if earlier.load_id else ""
        file.become(
            State.REJECTED,
            f'Its content is already {done} {earlier.point_of_view} by "{earlier.name}"{when}. '
            "To load this duplicate all the same, confirm it on the batch's Files tab.",
        )
        file.is_repeat = True
    else:
        file.become(State.LOADING)
        history.add(file)
