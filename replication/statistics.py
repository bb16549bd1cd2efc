"""Records each range's progress, backlog and lag, and a day's history of them."""

from collections.abc import Mapping, Set
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models.functions import Now

from engine.replication.log import WHOLE_TABLE, Backlog
from replication.models import Follower, Phase, RangeState, Sample

SAMPLE_SECONDS = 10
KEPT = timedelta(days=1)

_GIVEN = "unnest(%(numbers)s::int[], %(changes)s::bigint[], %(lags)s::float8[]) given(number, changes, lag)"
_RECORD = f"""
    insert into replication_rangestate as old (follower_id, number, phase, loaded, applied, backlog, lag)
    select %(follower)s, number, 'following', 0, changes * %(applied)s, changes * (1 - %(applied)s), lag from {_GIVEN}
    on conflict (follower_id, number) do update
    set applied = old.applied + excluded.applied, backlog = excluded.backlog, lag = excluded.lag;

    insert into replication_sample as old (follower_id, at, number, applied, backlog, lag)
    select %(follower)s, to_timestamp(floor(extract(epoch from now()) / {SAMPLE_SECONDS}) * {SAMPLE_SECONDS}),
           number, changes * %(applied)s, changes, lag
    from {_GIVEN} where changes > 0
    on conflict (follower_id, at, number) do update set applied = old.applied + excluded.applied,
        backlog = greatest(old.backlog, excluded.backlog), lag = greatest(old.lag, excluded.lag)
"""


def begin_load(follower: Follower, ranges: int) -> None:
    follower.ranges.filter(number__gt=ranges).delete()
    _store([RangeState(follower=follower, number=number, phase=Phase.WAITING) for number in range(1, ranges + 1)])


def note_progress(follower: Follower, loaded: Mapping[int, int], finished: Set[int]) -> None:
    phases = {number: Phase.STAGED if number in finished else Phase.LOADING for number in loaded}
    _store([RangeState(follower=follower, number=it, phase=phases[it], loaded=rows) for it, rows in loaded.items()])


def record(follower: Follower, ranges: int, backlogs: Mapping[int, Backlog], are_applied: bool) -> None:
    """Changes that wait, or that a round has just applied. A TRUNCATE counts in the first range."""
    found = {number: backlogs.get(number, Backlog()) for number in range(1, ranges + 1)}
    if whole := backlogs.get(WHOLE_TABLE):
        found[1] = Backlog(found[1].changes + whole.changes, max(found[1].lag, whole.lag))
    values: dict[str, Any] = {
        "follower": follower.pk,
        "applied": int(are_applied),
        "numbers": list(found),
        "changes": [each.changes for each in found.values()],
        "lags": [float(each.lag) for each in found.values()],
    }
    with connection.cursor() as cursor:
        cursor.execute(_RECORD, values)


def forget_old_samples() -> None:
    Sample.objects.filter(at__lt=Now() - KEPT).delete()


def _store(states: list[RangeState]) -> None:
    RangeState.objects.bulk_create(
        states, update_conflicts=True, unique_fields=["follower", "number"], update_fields=["phase", "loaded"]
    )
