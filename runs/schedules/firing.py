"""Takes the turns that are due. The run, the record of the turn and the next time commit together."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from django.db import InterfaceError, OperationalError, transaction

from console import definitions
from console.errors import EXPLAINED
from console.models import Definition
from console.statuses import ACTIVE
from runs import control
from runs.errands import Errands
from runs.models import Run
from runs.runnables import RUNNABLES, circumstances, runnable
from runs.schedules.models import Alarm, Turn
from runs.schedules.spec import SCHEDULE
from runs.schedules.timing import Timing, latest_turn, turns
from runs.schedules.wording import on_its_clock

ON_TIME = timedelta(minutes=1)

logger = logging.getLogger(__name__)


def fire_due(errands: Errands, now: datetime) -> None:
    for pk in due(now):
        errands.start(f"schedule {pk}", partial(fire, pk, now))


def due(now: datetime) -> list[int]:
    alarms = Alarm.objects.filter(next_at__lte=now).exclude(waits_for__status__in=ACTIVE)
    return list(alarms.order_by("next_at").values_list("pk", flat=True))


def fire(pk: int, now: datetime) -> None:
    with definitions.unchanging():
        alarm = Alarm.objects.select_for_update(skip_locked=True).filter(pk=pk, next_at__lte=now).first()
        if not (alarm and (first := alarm.next_at)):
            return
        try:
            with transaction.atomic():
                _take_turn(alarm, first, now)
        except (OperationalError, InterfaceError):
            raise  # the turn is still due
        except Exception as error:
            problem = f"The schedule has stopped until it is saved again. {_explained(error)}"
            alarm.timing = alarm.next_at = alarm.waits_for = None
            run = _refused(alarm.schedule, alarm.schedule.body.get("variables", {}), problem)
            alarm.last_turn = Turn.objects.create(schedule=alarm.schedule, due_at=first, run=run)
        alarm.save()


def variables_of_turn(variables: Mapping[str, str], timing: Timing, due_at: datetime) -> dict[str, str]:
    """The current period is that of the turn's own day, whatever day it is in UTC or when a missed turn is run."""
    return circumstances(None, due_at.astimezone(ZoneInfo(timing.time_zone)).date()) | dict(variables)


def _take_turn(alarm: Alarm, first: datetime, now: datetime) -> None:
    schedule = definitions.read(SCHEDULE, alarm.schedule)
    due_at = latest_turn(schedule.when, first, now)
    when, was_missed = on_its_clock(due_at, schedule.when), now - first >= ON_TIME
    busy = alarm.schedule.turns.filter(run__status__in=ACTIVE).select_related("run").first()
    turn = Turn(schedule=alarm.schedule, due_at=due_at)
    alarm.waits_for = None
    if busy and busy.run and was_missed:  # the same downtime has held that run up, so the turn is not given away
        alarm.waits_for = busy.run
        return
    if busy and busy.run:
        turn.note = f"Skipped, because run {busy.run.pk} of this schedule had not ended."
        busy.run.log(f"The schedule skipped its turn of {when}, because this run had not ended.")
    else:
        turn.run = _start(alarm.schedule, variables_of_turn(schedule.variables, schedule.when, due_at))
        if due_at > first:
            since = on_its_clock(first, schedule.when)
            turn.note = f"Turns since {since} were missed while Splitdeck was down. Only the latest, of {when}, is run."
        elif was_missed:
            turn.note = f"The turn of {when} was missed while Splitdeck was down, and is run late."
        if turn.note:
            turn.run.log(turn.note)
    turn.save()
    alarm.last_turn, alarm.next_at = turn, next(turns(schedule.when, now), None)


def _start(schedule: Definition, variables: Mapping[str, str]) -> Run:
    target = schedule.uses.get(kind__in=RUNNABLES)
    try:
        return control.start(target.kind, target.name, variables, _starter(schedule))
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        return _refused(schedule, variables, f"The run could not start. {_explained(error)}")


def _refused(schedule: Definition, variables: Mapping[str, str], problem: str) -> Run:
    target = schedule.uses.get(kind__in=RUNNABLES)
    with suppress(Exception), transaction.atomic():  # its defaults may be the very thing that is broken
        variables = {**runnable(target.kind).defaults(target.name), **variables}
    return control.record_failure(target, variables, _starter(schedule), problem)


def _starter(schedule: Definition) -> str:
    return f'the schedule "{schedule.name[:180]}"'


def _explained(error: Exception) -> str:
    if isinstance(error, EXPLAINED):
        return str(error)
    logger.error("A schedule met an unexpected error", exc_info=error)
    return f"There was an unexpected {type(error).__name__}. The coordinator's log has the details."
