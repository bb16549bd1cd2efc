"""Which definitions one uses, and which use it."""

from dataclasses import dataclass

from django.db.models import Model, Q, QuerySet

from console.models import Definition


@dataclass(frozen=True)
class Link:
    """Rows that each tie two definitions together, by the fields `user` and `used`."""

    rows: type[Model]
    user: str
    used: str


LINKS = [Link(Definition.uses.through, "from_definition", "to_definition")]


def used_by(definition: Definition, among: QuerySet[Definition]) -> QuerySet[Definition]:
    return _linked(definition, among, [(link.rows, link.used, link.user) for link in LINKS])


def uses(definition: Definition, among: QuerySet[Definition]) -> QuerySet[Definition]:
    return _linked(definition, among, [(link.rows, link.user, link.used) for link in LINKS])


def _linked(
    definition: Definition, among: QuerySet[Definition], ways: list[tuple[type[Model], str, str]]
) -> QuerySet[Definition]:
    ends = (Q(pk__in=rows._default_manager.filter(**{near: definition}).values(far)) for rows, near, far in ways)
    return among.filter(Q(*ends, _connector=Q.OR)).defer("body")
