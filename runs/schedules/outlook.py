"""What a schedule will do next, for its pages."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from console.errors import RefusedError
from console.models import Definition
from runs import control
from runs.schedules.firing import variables_of_turn
from runs.schedules.same_file import file_and_period
from runs.schedules.timing import Timing, next_turns
from runs.schedules.wording import on_its_clock

SHOWN = 5
_OVER_A_PERIOD = timedelta(days=36)


@dataclass(frozen=True)
class Outlook:
    times: list[tuple[datetime, str]]  # each also as the schedule's own clock shows it
    refusal: str  # why the first of them could not start, as things stand
    reread_files: list[str]  # that each turn would load into another period


def outlook(timing: Timing, target: Definition | None, variables: Mapping[str, str], now: datetime) -> Outlook:
    times, refusal, reread = next_turns(timing, now, SHOWN), "", list[str]()
    if times and target:
        try:
            reread = _reread_files(target, variables, timing, times)
        except RefusedError as error:
            refusal = str(error)
    return Outlook([(moment, on_its_clock(moment, timing)) for moment in times], refusal, reread)


def _reread_files(target: Definition, variables: Mapping[str, str], timing: Timing, times: list[datetime]) -> list[str]:
    """Plans the next turn, and compares it with one in the period after and one in the period before."""
    first, reread = _periods_of_files(target, variables_of_turn(variables, timing, times[0])), set[str]()
    for shift in (_OVER_A_PERIOD, -_OVER_A_PERIOD) if first and times[1:] else ():
        with suppress(RefusedError):  # the calendar may end on that side
            other = _periods_of_files(target, variables_of_turn(variables, timing, times[0] + shift))
            reread |= {path for (key, path), period in first.items() if other.get((key, path), period) != period}
    return sorted(reread)


def _periods_of_files(target: Definition, variables: Mapping[str, str]) -> dict[tuple[str, str], str]:
    """By step and path, for each named file whose rows take the run's period."""
    _, root = control.unfold(target.kind, target.name, variables)
    return {
        (step.key, found[0]): found[1] for step in root.walk() if step.load and (found := file_and_period(step.load))
    }
