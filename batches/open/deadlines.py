"""Files that must have come by a certain time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec
from django.db import transaction

from batches.models import Deadline, OpenFile
from batches.open.folders import Folder
from batches.open.names import folded
from batches.open.spec import Expected
from batches.spec import Batch
from console.errors import EXPLAINED
from console.models import Definition
from engine.inbox import matches
from runs import control
from runs.schedules.timing import checked, latest_turn, turns
from runs.schedules.wording import on_its_clock

_LONGEST_GAP = timedelta(days=400)  # between two deadlines


@dataclass(frozen=True)
class Outlook:
    expected: Expected
    next_at: datetime | None
    has_come: bool  # for that deadline
    overdue: str  # why the batch fails, while the file of the last deadline is missing


def enforce(definition: Definition, batch: Batch, now: datetime) -> None:
    """Records a failed run when deadlines are missed. It commits with the next ones, so that it is recorded once."""
    wanted = {_as_text(each): each for each in batch.expected}
    with transaction.atomic():
        Deadline.objects.filter(batch=definition).exclude(expected__in=wanted).delete()
        stored = {each.expected: each for each in Deadline.objects.select_for_update().filter(batch=definition)}
        problems = []
        for text, expected in wanted.items():
            if not (deadline := stored.get(text)):
                _first(definition, expected, now).save()
            elif deadline.next_at and deadline.next_at <= now:
                timing = checked(expected.by)
                passed = latest_turn(timing, deadline.next_at, now)
                deadline.missed_at = None if _has_come(batch, expected, deadline.since) else passed
                deadline.since, deadline.next_at = passed, next(turns(timing, now), None)
                deadline.save()
                problems += [_in_words(batch, expected, passed)] if deadline.missed_at else []
        if problems:
            control.record_failure(definition, {}, "a deadline", " ".join(problems))


def outlooks(definition: Definition, batch: Batch, now: datetime) -> Iterator[Outlook]:
    stored = {each.expected: each for each in Deadline.objects.filter(batch=definition)}
    for expected in batch.expected:
        deadline = stored.get(_as_text(expected)) or _first(definition, expected, now)
        has_come = _has_come(batch, expected, deadline.since)
        missed_at = None if has_come else deadline.missed_at
        yield Outlook(expected, deadline.next_at, has_come, _in_words(batch, expected, missed_at) if missed_at else "")


def _first(definition: Definition, expected: Expected, now: datetime) -> Deadline:
    timing = checked(expected.by)
    since = latest_turn(timing, now - _LONGEST_GAP, now)
    return Deadline(batch=definition, expected=_as_text(expected), since=since, next_at=next(turns(timing, now), None))


def _has_come(batch: Batch, expected: Expected, since: datetime) -> bool:
    folder, pattern = Folder.of(batch), folded(expected.file)
    taken = OpenFile.objects.filter(folder=folder.key, arrived_at__gt=since).values_list("name", flat=True)
    dropped = []
    with suppress(*EXPLAINED):  # no file can come to a folder that cannot be read
        dropped = [each.name for each in folder.dropped() if each.arrived_at > since]
    names = map(folded, [*dropped, *taken])  # in this order, since a run may be taking the file
    return any(matches(pattern, name) or matches(f"{pattern}.*", name) for name in names)


def _in_words(batch: Batch, expected: Expected, deadline: datetime) -> str:
    when = on_its_clock(deadline, expected.by)
    return f'The expected file "{expected.file}" had not come to {Folder.of(batch).path} by its deadline, {when}.'


def _as_text(expected: Expected) -> str:
    return msgspec.json.encode(expected).decode()
