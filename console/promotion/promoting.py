"""Moves chosen definitions from one console to another, saying first what would change."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Q

from console import definitions
from console.definitions_file import Specs
from console.errors import RefusedError
from console.kinds import KINDS
from console.models import Definition
from console.overwriting import digest
from console.search.links import used_by

Content = dict[str, Any] | None


@dataclass(frozen=True)
class Arrival:
    """One definition of a file, as it is here and as it would be."""

    subject: str
    before: Content
    after: Content
    is_chosen: bool
    is_compared: bool

    @property
    def is_same(self) -> bool:
        return self.is_compared and self.before == self.after


def with_dependencies(chosen: Iterable[Definition]) -> list[Definition]:
    found = {each.pk: each for each in chosen}
    added = list(found.values())
    while added := list(Definition.objects.filter(used_by(added) | _mentioned_by(added)).exclude(pk__in=found)):
        found |= {each.pk: each for each in added}
    return sorted(found.values(), key=lambda each: (each.kind, each.name))


def _mentioned_by(these: Iterable[Definition]) -> Q:
    mentions = {it for each in these if (bulk := KINDS[each.kind].bulk) for it in bulk.mentions(each.pk)}
    return Q(*(Q(kind=kind, name=name) for kind, name in mentions), _connector=Q.OR)


def usual_choice(specs: Specs) -> set[str]:
    """All but those of this console's own surroundings that it has already, such as production's connections."""
    own = {str(each) for each in _stored(specs) if specs[str(each)][0].is_local}
    return specs.keys() - own


def rehearse(specs: Specs, chosen: Collection[str]) -> tuple[list[Arrival], str]:
    """Changes nothing. Also gives the reason why the chosen ones would be refused, if they would."""
    before = _contents(specs)
    after, problem = _tried({subject: specs[subject] for subject in specs if subject in chosen})
    if len(after) < len(specs):
        after = _tried(specs)[0] | after
    arrivals = [Arrival(each, before.get(each), after.get(each), each in chosen, each in after) for each in specs]
    return arrivals, problem


def seen_in(contents: Mapping[str, Content]) -> str:
    """A digest of what definitions are here, so that an import can tell that they have been changed since."""
    return digest({subject: content for subject, content in contents.items() if content})


def promote(specs: Specs, chosen: Collection[str], seen: str) -> int | None:
    """Returns how many were added or changed, or None if nothing was imported. A rehearsal then says why."""
    before, wanted = _contents(specs), {subject: specs[subject] for subject in specs if subject in chosen}
    if seen != seen_in(before):
        return None
    try:
        definitions.save_all(list(wanted.values()))
    except RefusedError:
        return None
    return sum(content != before.get(subject) for subject, content in _contents(wanted).items())


def _tried(specs: Specs) -> tuple[dict[str, Content], str]:
    try:
        with transaction.atomic():
            definitions.save_all(list(specs.values()))
            after = _contents(specs)
            transaction.set_rollback(True)
    except RefusedError as refusal:
        return {}, str(refusal)
    return after, ""


def _contents(specs: Specs) -> dict[str, Content]:
    return {str(each): each.exported() for each in _stored(specs)}


def _stored(specs: Specs) -> list[Definition]:
    names = {kind.name_of(spec) for kind, spec in specs.values()}
    return [each for each in Definition.objects.filter(name__in=names) if str(each) in specs]
