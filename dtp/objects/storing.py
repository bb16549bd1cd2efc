"""How pages reach an object's storage."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest
from psycopg.errors import LockNotAvailable

from console.errors import EXPLAINED, RefusedError
from console.models import Definition
from dtp.objects.spec import object_plan
from engine.partitioned.building import ensure
from engine.partitioned.plan import ObjectPlan
from engine.partitioned.storage import Storage, find
from engine.postgres.session import Session, connect

LOOK_SECONDS = 20
WAIT_FOR_LOADS = "3s"


@contextmanager
def looking(plan: ObjectPlan) -> Iterator[tuple[Session, Storage | None]]:
    with connect(plan.database) as session, session.transaction():
        session.limit_statements(LOOK_SECONDS)
        yield session, find(session, plan.id)


@contextmanager
def changing(plan: ObjectPlan) -> Iterator[Session]:
    """One transaction. A load may hold the object's lock for hours, and a page cannot wait for that."""
    with connect(plan.database) as session:
        try:
            with session.transaction():
                session.execute("select set_config('lock_timeout', %s, true)", [WAIT_FOR_LOADS])
                yield session
        except LockNotAvailable:
            raise RefusedError(f'"{plan.name}" is being loaded or changed. Try again when that has ended.') from None


def build(request: HttpRequest, definition: Definition, success: str) -> None:
    """Brings the storage in line now, and says how that went."""
    plan = object_plan(definition)
    try:
        with changing(plan) as session:
            ensure(session, plan)
    except EXPLAINED as error:
        reason = f"The definition is saved, but its storage has not followed it. {error} The next run tries again."
        messages.warning(request, reason)
    else:
        messages.success(request, success)
