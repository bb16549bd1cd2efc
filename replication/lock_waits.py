"""Says so when a replication stands still because someone else has locked its target."""

import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django.db.models.functions import Now

from console.errors import EXPLAINED
from engine.postgres.lock_waits import WAITING_FOR_LOCK, lock_wait
from replication.models import Follower
from replication.plans import stored_plan
from replication.turns import HELD
from runs.errands import Errands
from runs.lock_waits import LOOK_EVERY


class LockWatch:
    """A duty of the coordinator."""

    def __init__(self) -> None:
        self._next_look = 0.0

    def look(self, errands: Errands) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + LOOK_EVERY
        Follower.objects.filter(problem__startswith=WAITING_FOR_LOCK).exclude(HELD).update(problem="", is_passing=False)
        slow = Follower.objects.filter(HELD).exclude(applied_at__gt=Now() - timedelta(seconds=LOOK_EVERY))
        for follower in slow.select_related("definition"):
            errands.start(f"the locks of the {follower.definition}", partial(_note_lock_wait, follower))


def _note_lock_wait(follower: Follower) -> None:
    with suppress(*EXPLAINED):
        plan = stored_plan(follower.definition)
        reason = lock_wait(plan.target, plan.key)
        if reason or follower.problem.startswith(WAITING_FOR_LOCK):
            # Not if the turn has recorded its end meanwhile.
            same = {name: getattr(follower, name) for name in ("pk", "turn", "applied_at", "failures")}
            Follower.objects.filter(HELD, **same).update(problem=reason, is_passing=bool(reason), remedy="")
