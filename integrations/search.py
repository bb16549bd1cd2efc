"""Finds a code, such as an account, among the mapping rules and the members of all locations and dimensions."""

from collections.abc import Iterator, Sequence

from django.db.models import Q
from django.utils.http import urlencode

from console.access.rights import Rights
from console.search.finders import Hit
from integrations.models import DimensionMember, MappingRule


def find_rules(rights: Rights, words: Sequence[str], most: int) -> Iterator[Hit]:
    text, spellings = " ".join(words), _spellings(words)
    rules = MappingRule.objects.filter(Q(source__in=spellings) | Q(target__in=spellings))
    for rule in rules.filter(location__in=rights.definitions).select_related("location")[:most]:
        url = f"{rule.location.get_absolute_url()}?{urlencode({'q': text})}"
        yield Hit(str(rule), url, context=f"{rule.type_label} rule of {rule.location.name}")


def find_members(rights: Rights, words: Sequence[str], most: int) -> Iterator[Hit]:
    text, spellings = " ".join(words), _spellings(words)
    members = DimensionMember.objects.filter(Q(name__in=spellings) | Q(alias__in=spellings), shared=False)
    for member in members.filter(dimension__in=rights.definitions).select_related("dimension")[:most]:
        url = f"{member.dimension.get_absolute_url()}?{urlencode({'q': text})}"
        place = f"Under {member.parent} in" if member.parent else "At the top of"
        yield Hit(member.name, url, member.alias, f"{place} {member.dimension.name}")


def _spellings(words: Sequence[str]) -> set[str]:
    """Comparing with a few is many times quicker than folding the case of every rule."""
    text = " ".join(words)
    return {text, text.upper(), text.lower(), text.title(), text.capitalize()}
