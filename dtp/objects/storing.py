"""How pages reach an object's storage."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest
from psycopg.errors import LockNotAvailable

from console.errors import EXPLAINED, RefusedError
from console.models import Definition
from dtp.objects.moving import ChangeStorage
from dtp.objects.spec import object_plan
from engine.partitioned.building import ensure, is_in_line
from engine.partitioned.contents import holds_more_than
from engine.partitioned.plan import ObjectPlan
from engine.partitioned.storage import Storage, find, try_lock
from engine.postgres.session import Session, connect
from runs.models import Run

LOOK_SECONDS = 20
WAIT_FOR_LOADS = "3s"
MOST_ROWS_FOR_A_PAGE = 10_000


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


def build(request: HttpRequest, definition: Definition, success: str) -> Run | None:
    """Brings the storage in line, and says how that went. Returns the run that does so, if that may take long."""
    plan = object_plan(definition)
    try:
        with changing(plan) as session:
            if is_quick := _is_quick_to_change(session, plan):
                ensure(session, plan)
    except EXPLAINED as error:
        reason = f"The definition is saved, but its storage has not followed it. {error} The next run tries again."
        messages.warning(request, reason)
        return None
    messages.success(request, success if is_quick else "The definition is saved. This run changes the storage.")
    return None if is_quick else ChangeStorage(integration=plan.name, target=plan).start(request.user.get_username())


def _is_quick_to_change(session: Session, plan: ObjectPlan) -> bool:
    if not (storage := find(session, plan.id)) or is_in_line(session, storage, plan):
        return True
    return try_lock(session, plan.id) and not holds_more_than(session, storage, MOST_ROWS_FOR_A_PAGE)
