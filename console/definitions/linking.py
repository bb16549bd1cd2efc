"""Keeps track of which definitions name which, and checks them against each other."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager

import msgspec
from django.db.models import PROTECT, ForeignObjectRel

from console.definitions.parsing import about
from console.definitions.reading import find, memory_of, read, remembering
from console.kinds import KINDS, Kind, S
from console.models import Definition
from console.references import Rename, rewritten


def link_and_check(changed: list[Definition], naming: Callable[[str], AbstractContextManager[None]]) -> None:
    """Records what they use, and checks them and their users. The queries do not grow with what they use."""
    named = [_names_in(each) for each in changed]
    linked: defaultdict[int, set[int | None]] = defaultdict(set)
    for pk, used in Definition.objects.filter(pk__in=[it.pk for it in changed]).values_list("pk", "uses"):
        linked[pk] |= {used} - {None}
    users = list(Definition.objects.filter(uses__in=changed).exclude(pk__in=list(linked)).distinct())
    wanted = Definition.objects.filter(name__in={name for names in named for _, name in names})
    with remembering(memory_of([*wanted, *Definition.objects.filter(used_by__in=users).distinct()])):
        for definition, names in zip(changed, named, strict=True):
            with naming(str(definition)):
                if (uses := {find(KINDS[kind], name).pk for kind, name in names}) != linked[definition.pk]:
                    definition.uses.set(uses)
        for definition in changed:
            with naming(str(definition)):
                _check(definition)
        for user in users:
            with about(str(user)):
                _check(user)


def pass_on_name(used: Definition, old_name: str) -> None:
    def rename(kind: str, name: str) -> str:
        is_same = name.lower() == old_name.lower() if KINDS[kind].any_case else name == old_name
        return used.name if kind == used.kind and is_same else name

    for user in used.used_by.all():
        user.body = msgspec.to_builtins(renamed(KINDS[user.kind], read(KINDS[user.kind], user), rename))
        user.save()


def renamed(kind: Kind[S], spec: S, rename: Rename) -> S:
    return kind.relinked(rewritten(spec, rename), rename)


def held_by(definition: Definition) -> list[str]:
    """What is no definition, but would be lost with this one, such as "3 locks"."""
    held = []
    for relation in Definition._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel) and relation.on_delete is PROTECT:
            options = relation.field.model._meta
            if count := relation.field.model._default_manager.filter(**{relation.field.name: definition}).count():
                held.append(f"{count:,} {options.verbose_name if count == 1 else options.verbose_name_plural}")
    return held


def _names_in(definition: Definition) -> list[tuple[str, str]]:
    kind = KINDS[definition.kind]
    found = []

    def note(used: str, name: str) -> str:
        found.append((used, name))
        return name

    renamed(kind, read(kind, definition), note)
    return found


def _check(definition: Definition) -> None:
    kind = KINDS[definition.kind]
    spec = read(kind, definition)
    kind.check(spec)
    for attachment in kind.attachments:
        attachment.check(definition.pk, spec)
