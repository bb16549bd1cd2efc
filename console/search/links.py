"""Which definitions one uses, and which use it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Model, Q

from console.models import Definition


@dataclass(frozen=True)
class Link:
    """Rows that each tie two definitions together, by the fields `user` and `used`."""

    rows: type[Model]
    user: str
    used: str


LINKS = [Link(Definition.uses.through, "from_definition", "to_definition")]


def users_of(these: Sequence[Definition]) -> Q:
    """Picks the definitions that use any of these."""
    return Q(*(_tied(link.rows, link.used, these, link.user) for link in LINKS), _connector=Q.OR)


def used_by(these: Sequence[Definition]) -> Q:
    """Picks those that any of these use."""
    return Q(*(_tied(link.rows, link.user, these, link.used) for link in LINKS), _connector=Q.OR)


def _tied(rows: type[Model], near: str, these: Sequence[Definition], far: str) -> Q:
    return Q(pk__in=rows._default_manager.filter(**{f"{near}__in": these}).values(far))
