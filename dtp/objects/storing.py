"""How pages reach an object's storage."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest

from console.errors import EXPLAINED
from console.models import Definition
from dtp.objects.spec import object_plan
from engine.partitioned.building import ensure
from engine.partitioned.plan import ObjectPlan
from engine.partitioned.storage import Storage, find
from engine.postgres.session import Session, connect

LOOK_SECONDS = 20


@contextmanager
def looking(plan: ObjectPlan) -> Iterator[tuple[Session, Storage | None]]:
    with connect(plan.database) as session, session.transaction():
        session.limit_statements(LOOK_SECONDS)
        yield session, find(session, plan.id)


def build(request: HttpRequest, definition: Definition, success: str) -> None:
    """Brings the storage in line now, and says how that went."""
    plan = object_plan(definition)
    try:
        with connect(plan.database) as session:
            ensure(session, plan)
    except EXPLAINED as error:
        reason = f"The definition is saved, but its storage has not followed it. {error} The next run tries again."
        messages.warning(request, reason)
    else:
        messages.success(request, success)
