"""A replication's present state and recent history, from the console's database alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import F, Max, Sum, Value
from django.db.models.functions import Extract, Floor
from django.utils import timezone

from console import definitions
from console.models import Definition
from console.statuses import Status
from engine.postgres.lock_waits import WAITING_FOR_LOCK
from engine.replication.plan import named_ranges
from replication.models import Follower, Phase, RangeState, Sample
from replication.spec import REPLICATION
from replication.statistics import SAMPLE_SECONDS

_LOADS = (Phase.LOADING, Phase.ALIGNING)


@dataclass(frozen=True)
class RangeStatus:
    number: int
    name: str
    phase: Phase
    loaded: int
    applied: int
    backlog: int
    lag: float  # seconds
    throughput: float  # changes a second, over the last minute


@dataclass(frozen=True)
class State:
    status: Status
    word: str
    is_started: bool
    is_loaded: bool
    phase: Phase
    problem: str
    remedy: str
    requested: str
    added_columns: list[str]
    backlog: int
    lag: float
    throughput: float
    applied_at: datetime | None
    measured_at: datetime | None
    ranges: list[RangeStatus]


@dataclass(frozen=True)
class Point:
    at: datetime
    throughput: float
    backlog: int
    lag: float


def state_of(definition: Definition) -> State:
    return states([definition])[definition.pk]


def states(replications: Sequence[Definition]) -> dict[int, State]:
    pks = [each.pk for each in replications]
    followers = Follower.objects.in_bulk(pks)
    ranges = {(each.follower_id, each.number): each for each in RangeState.objects.filter(follower__in=pks)}
    since = _sample_start(timezone.now()) - timedelta(minutes=1)
    seconds = (timezone.now() - since).total_seconds()
    recent = Sample.objects.filter(follower__in=pks, at__gte=since).order_by().values_list("follower", "number")
    rates = {(pk, number): applied / seconds for pk, number, applied in recent.annotate(changes=Sum("applied"))}
    found = {}
    for definition in replications:
        follower = followers.get(definition.pk) or Follower()
        phase, cut = _phase(follower), definitions.read(REPLICATION, definition).ranges
        statuses = []
        for number, name in enumerate(named_ranges(cut.column, cut.bounds) if cut else named_ranges(None, ()), 1):
            own, rate = ranges.get((definition.pk, number)) or RangeState(), rates.get((definition.pk, number), 0)
            own_phase = phase if phase not in _LOADS or own.phase == Phase.LOADING else Phase(own.phase)
            statuses.append(
                RangeStatus(
                    number, name, own_phase, own.loaded, own.applied, own.backlog, round(own.lag, 2), round(rate, 1)
                )
            )
        found[definition.pk] = _state(follower, phase, statuses)
    return found


def history(definition: Definition, minutes: int = 60, points: int = 60) -> dict[int, list[Point]]:
    """By range number. A point covers a whole number of samples, so there may be fewer than asked for."""
    step = timedelta(seconds=SAMPLE_SECONDS * -(-minutes * 60 // (points * SAMPLE_SECONDS)))
    points = max(1, timedelta(minutes=minutes) // step)
    now = timezone.now()
    first = _sample_start(now) + timedelta(seconds=SAMPLE_SECONDS) - step * points
    samples = Sample.objects.filter(follower=definition.pk, at__gte=first).order_by()
    place = Floor(Extract(F("at") - Value(first), "epoch") / step.total_seconds())
    found = {
        (number, int(place)): figures
        for number, place, *figures in samples.values_list("number", place).annotate(
            changes=Sum("applied"), most=Max("backlog"), longest=Max("lag")
        )
    }

    def point(number: int, place: int) -> Point:
        at, (applied, backlog, lag) = first + step * place, found.get((number, place), (0, 0, 0.0))
        return Point(at, applied / max(min(step, now - at).total_seconds(), 1), backlog, lag)

    cut = definitions.read(REPLICATION, definition).ranges
    numbers = range(1, len(cut.bounds) + 2 if cut else 2)
    return {number: [point(number, place) for place in range(points)] for number in numbers}


def _sample_start(moment: datetime) -> datetime:
    return datetime.fromtimestamp(moment.timestamp() // SAMPLE_SECONDS * SAMPLE_SECONDS, UTC)


def _phase(follower: Follower) -> Phase:
    """A load that no turn holds has been cut short."""
    is_held = follower.lease_until and follower.lease_until > timezone.now()
    if follower.phase == Phase.FOLLOWING or (follower.phase in _LOADS and is_held):
        return Phase(follower.phase)
    return Phase.WAITING if follower.is_started or follower.due_at or follower.applied_at else Phase.NEW


def _state(follower: Follower, phase: Phase, ranges: list[RangeStatus]) -> State:
    status, word = _status(follower, phase)
    return State(
        status=status,
        word=word,
        is_started=follower.is_started,
        is_loaded=bool(follower.applied_at),
        phase=phase,
        problem=follower.problem,
        remedy=follower.remedy or ("adopt" if follower.added_columns and not follower.requested else ""),
        requested="" if follower.problem else follower.requested,
        added_columns=follower.added_columns,
        backlog=sum(each.backlog for each in ranges),
        lag=max(each.lag for each in ranges),
        throughput=round(sum(each.throughput for each in ranges), 1),
        applied_at=follower.applied_at,
        measured_at=follower.measured_at,
        ranges=ranges,
    )


def _status(follower: Follower, phase: Phase) -> tuple[Status, str]:
    if phase in _LOADS:
        return Status.RUNNING, phase.label
    if follower.problem.startswith(WAITING_FOR_LOCK):
        return Status.WARNING, WAITING_FOR_LOCK
    if follower.problem:
        is_retried = follower.is_passing and follower.due_at
        return (Status.WARNING, "Trying again") if is_retried else (Status.FAILED, "Failed")
    if follower.due_at and (follower.requested or phase == Phase.WAITING):
        return Status.WAITING, Phase.WAITING.label
    if not follower.is_started:
        return Status.SKIPPED, "Paused" if follower.applied_at else "Not started"
    if phase == Phase.WAITING:
        return Status.WAITING, phase.label
    return Status.WARNING if follower.added_columns else Status.SUCCEEDED, phase.label
