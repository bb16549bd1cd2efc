"""Lets a page leave out what its user would be refused."""

from collections.abc import Iterable

from django import template

from console.access import rules
from console.access.rights import Rights
from console.models import Definition

register = template.Library()


@register.filter
def may_open(rights: Rights, url: str) -> bool:
    return rules.allows(rights, url)


@register.filter
def sees(rights: Rights, definition_id: int | None) -> bool:
    return rights.may_edit or definition_id in rights.seen


@register.filter
def seen_by(definitions: Iterable[Definition], rights: Rights) -> list[Definition]:
    return [each for each in definitions if rights.sees(each)]
