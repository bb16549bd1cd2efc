"""All that an administrator can ask of a replication. The work itself is done in the background."""

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from console.errors import RefusedError
from console.models import Definition
from engine.errors import LoadError
from engine.postgres.session import connect
from engine.replication.shape import checked_shape
from replication.models import Follower
from replication.plans import stored_plan
from replication.spec import REPLICATION
from replication.turns import follower_of
from runs import signals

REMEDIES = {"reinstall": "Reinstall triggers", "adopt": "Adopt columns"}


def start(definition: Definition, check: bool = True) -> None:
    if check:
        _check(definition)
    _ask(definition, is_started=True)


def pause(definition: Definition) -> None:
    """The triggers go on logging. A load that is under way stops, and starts over when it is next wanted."""
    Follower.objects.filter(pk=definition.pk).update(is_started=False, due_at=None)


def catch_up(definition: Definition) -> None:
    _ask(definition)


def request(definition: Definition, remedy: str) -> None:
    if remedy not in REMEDIES:
        raise RefusedError(f'"{remedy}" is not a remedy. Use {" or ".join(REMEDIES)}.')
    _ask(definition, requested=remedy, problem="", remedy="")


def members(group: Definition) -> QuerySet[Definition]:
    return group.used_by.filter(kind=REPLICATION.name)


def start_group(group: Definition) -> None:
    """A table that cannot be replicated turns red, and holds up no other."""
    with transaction.atomic():
        for member in members(group):
            start(member, check=False)


def pause_group(group: Definition) -> None:
    Follower.objects.filter(definition__in=members(group)).update(is_started=False, due_at=None)


def _check(definition: Definition) -> None:
    plan = stored_plan(definition)
    try:
        with connect(plan.source) as session, session.transaction():
            session.limit_statements(10)
            checked_shape(session, plan)
    except LoadError as error:
        raise RefusedError(str(error)) from None


def _ask(definition: Definition, **wishes: object) -> None:
    Follower.objects.filter(pk=follower_of(definition).pk).update(due_at=Now(), failures=0, **wishes)
    signals.send(signals.COORDINATOR)
