"""What a schedule will do next, for its pages."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from console.errors import RefusedError
from console.models import Definition
from runs import control
from runs.schedules.firing import variables_of_turn
from runs.schedules.timing import Timing, next_turns
from runs.schedules.wording import on_its_clock

SHOWN = 5


@dataclass(frozen=True)
class Outlook:
    times: list[tuple[datetime, str]]  # each also as the schedule's own clock shows it
    refusal: str  # why the first of them could not start, as things stand


def outlook(timing: Timing, target: Definition | None, variables: Mapping[str, str], now: datetime) -> Outlook:
    times, refusal = next_turns(timing, now, SHOWN), ""
    if times and target:
        try:
            control.unfold(target.kind, target.name, variables_of_turn(variables, timing, times[0]))
        except RefusedError as error:
            refusal = str(error)
    return Outlook([(moment, on_its_clock(moment, timing)) for moment in times], refusal)
