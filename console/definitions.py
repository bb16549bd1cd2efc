"""Reads and writes definitions. Forms and definitions files both come through here, so both get the same checks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import msgspec
from django.db import connection, transaction
from django.db.models import PROTECT, ForeignObjectRel, QuerySet

from console.errors import RefusedError
from console.history.recording import touch
from console.kinds import KINDS, Kind, S
from console.models import Definition, Version
from console.references import Rename, rewritten

Memory = dict[str, dict[str, Any]]
_memory: ContextVar[Memory | None] = ContextVar("memory", default=None)


def parse(kind: Kind[S], data: object) -> S:
    """A spec from plain data, in which numbers and booleans may be spelled as text."""
    try:
        spec = msgspec.convert(data, kind.spec, strict=False)
    except msgspec.ValidationError as error:
        raise _in_plain_words(str(error)) from None
    if re.search(rb"(?<!\\)(\\\\)*\\u0000", msgspec.json.encode(spec)):
        raise RefusedError("A value holds a NUL character, which PostgreSQL cannot store.")
    return spec


def read(kind: Kind[S], definition: Definition) -> S:
    return msgspec.convert(definition.body, kind.spec)


def find(kind: Kind[S], name: str) -> Definition:
    memory, key = _memory.get(), f"{kind.name} {name}"
    if memory and key in memory:
        return Definition(kind=kind.name, name=name, **memory[key])
    if not (found := _named(kind, name).first()):
        raise RefusedError(f'There is no {kind.name} named "{name}".')
    if memory is not None:
        memory[key] = _entry(found)
    return found


def get(kind: Kind[S], name: str) -> S:
    return read(kind, find(kind, name))


@contextmanager
def remembering(memory: Memory) -> Iterator[None]:
    """Within the block, a definition is found as `memory` has it; one that it lacks is added to it."""
    token = _memory.set(memory)
    try:
        yield
    finally:
        _memory.reset(token)


@contextmanager
def with_all_used(kind: Kind[Any], name: str) -> Iterator[None]:
    """Within the block, what this definition uses is found without a query each. What is remembered already stays."""
    memory = _memory.get()
    memory = {} if memory is None else memory
    for key, entry in _memory_of(Definition.objects.filter(used_by__in=_named(kind, name))).items():
        memory.setdefault(key, entry)
    with remembering(memory):
        yield


def _memory_of(found: Iterable[Definition]) -> Memory:
    return {f"{each.kind} {each.name}": _entry(each) for each in found}


def _entry(definition: Definition) -> dict[str, Any]:
    return {"id": definition.pk, "key": str(definition.key), "body": definition.body}


def names(kind: Kind[Any]) -> list[str]:
    return list(Definition.objects.filter(kind=kind.name).values_list("name", flat=True))


def save(kind: Kind[S], spec: S, replacing: Definition | None = None) -> Definition:
    """Creates a definition, or changes `replacing`. A new name is passed on to all that refer to it."""
    with editing():
        before = Definition.objects.get(pk=replacing.pk) if replacing else Definition(kind=kind.name)
        return _save(kind, spec, before, is_whole=False)


def save_whole(kind: Kind[S], spec: S, definition: Definition) -> Definition:
    """As a definitions file would, but under any name. The definition may be one that is not stored yet."""
    with editing():
        return _save(kind, spec, definition, is_whole=True)


def _save(kind: Kind[S], spec: S, definition: Definition, *, is_whole: bool) -> Definition:
    name, old_name = kind.name_of(spec), definition.name
    if Definition.objects.filter(kind=kind.name, name=name).exclude(pk=definition.pk or 0).exists():
        raise RefusedError(f'Another {kind.name} is already named "{name}".', kind.identity)
    is_renamed = bool(definition.pk) and old_name != name
    for user in definition.used_by.values_list("pk", flat=True) if is_renamed else ():
        touch(user)
    earlier = _store(kind, spec, definition, is_whole=is_whole)
    if is_renamed:
        _pass_on_name(definition, old_name)
        kind.on_rename(old_name, name)
    _follow(definition, earlier, is_from_file=is_whole)
    _link_and_check([definition], lambda _: nullcontext())
    return definition


def change(kind: Kind[S], definition: Definition, edit: Callable[[S], S]) -> Definition:
    """Edits the latest version of a definition, so that edits to different parts of it all survive."""
    with editing():
        definition.refresh_from_db()
        return save(kind, edit(read(kind, definition)), definition)


def save_all(specs: Sequence[tuple[Kind[Any], Any]]) -> None:
    """Creates or replaces each by name: all of them, or none."""
    with editing():
        stored, earlier = [], []
        named = Definition.objects.filter(name__in=[kind.name_of(spec) for kind, spec in specs])
        present = {(each.kind, each.name): each for each in named}
        for kind, spec in specs:
            name = kind.name_of(spec)
            with about(f'{kind.name} "{name}"'):
                stored.append(present.setdefault((kind.name, name), Definition(kind=kind.name)))
                earlier.append(_store(kind, spec, stored[-1], is_whole=True))
        for definition, spec in zip(stored, earlier, strict=True):
            with about(str(definition)):
                _follow(definition, spec, is_from_file=True)
        _link_and_check(stored, about)


def delete(definition: Definition) -> None:
    with editing():
        if users := [*map(str, definition.used_by.all()), *held_by(definition)]:
            raise RefusedError(f"The {definition} is used by {', '.join(users)}.")
        touch(definition.pk, Version.Event.DELETED)
        definition.delete()


def held_by(definition: Definition) -> list[str]:
    """What is no definition, but would be lost with this one, such as "3 locks"."""
    held = []
    for relation in Definition._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel) and relation.on_delete is PROTECT:
            options = relation.field.model._meta
            if count := relation.field.model._default_manager.filter(**{relation.field.name: definition}).count():
                held.append(f"{count:,} {options.verbose_name if count == 1 else options.verbose_name_plural}")
    return held


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Makes a refusal say which definition it is about."""
    try:
        yield
    except RefusedError as refusal:
        where = f"{subject}, {refusal.field}" if refusal.field else subject
        raise RefusedError(f"In {where}: {refusal}") from None


@contextmanager
def within(path: str) -> Iterator[None]:
    """Makes a refusal about a part of a spec name its key from the top."""
    try:
        yield
    except RefusedError as refusal:
        raise RefusedError(str(refusal), f"{path}.{refusal.field}" if refusal.field else path) from None


@contextmanager
def editing() -> Iterator[None]:
    # One editor at a time, so that a reference cannot be added while what it names is being deleted.
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("select pg_advisory_xact_lock(hashtext('splitdeck definitions'))")
        yield


@contextmanager
def unchanging() -> Iterator[None]:
    """A transaction during which no definition is saved, renamed or deleted. Many can be open at once."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("select pg_advisory_xact_lock_shared(hashtext('splitdeck definitions'))")
        yield


def _store(kind: Kind[S], spec: S, definition: Definition, *, is_whole: bool) -> S | None:
    """Returns the spec that it has replaced."""
    name = kind.name_of(spec)
    if name != name.strip() or not name.isprintable():
        raise RefusedError("A name cannot hold line breaks, or start or end with a space.", kind.identity)
    earlier = read(kind, definition) if definition.pk else None
    body = msgspec.to_builtins(kind.prepare(spec, earlier))
    if kind.bulk:
        body.pop(kind.bulk.field, None)
    if kind.attachments or kind.is_saved_unchanged or _spelled(body) != _spelled(definition.body):
        if earlier:
            touch(definition.pk)
        definition.name, definition.body = name, body
        definition.save()
    if not earlier:
        touch(definition.pk, Version.Event.CREATED)
    if kind.bulk and is_whole:
        kind.bulk.store(definition.pk, spec)
    return earlier


def _spelled(body: object) -> bytes:
    return msgspec.json.encode(body, order="sorted")


def _follow(definition: Definition, earlier: object, *, is_from_file: bool) -> None:
    kind = KINDS[definition.kind]
    for attachment in kind.attachments:
        kept = attachment.follow(definition.pk, earlier, read(kind, definition), is_from_file)
        definition.body = msgspec.to_builtins(kept)
        definition.save()


def _check(definition: Definition) -> None:
    kind = KINDS[definition.kind]
    spec = read(kind, definition)
    kind.check(spec)
    for attachment in kind.attachments:
        attachment.check(definition.pk, spec)


def _link_and_check(changed: list[Definition], naming: Callable[[str], AbstractContextManager[None]]) -> None:
    """Records what they use, and checks them and their users. The queries do not grow with what they use."""
    named = [_names_in(each) for each in changed]
    linked: defaultdict[int, set[int | None]] = defaultdict(set)
    for pk, used in Definition.objects.filter(pk__in=[it.pk for it in changed]).values_list("pk", "uses"):
        linked[pk] |= {used} - {None}
    users = list(Definition.objects.filter(uses__in=changed).exclude(pk__in=list(linked)).distinct())
    wanted = Definition.objects.filter(name__in={name for names in named for _, name in names})
    with remembering(_memory_of([*wanted, *Definition.objects.filter(used_by__in=users).distinct()])):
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


def _names_in(definition: Definition) -> list[tuple[str, str]]:
    kind = KINDS[definition.kind]
    found = []

    def note(used: str, name: str) -> str:
        found.append((used, name))
        return name

    renamed(kind, read(kind, definition), note)
    return found


def _pass_on_name(used: Definition, old_name: str) -> None:
    def rename(kind: str, name: str) -> str:
        is_same = name.lower() == old_name.lower() if KINDS[kind].any_case else name == old_name
        return used.name if kind == used.kind and is_same else name

    for user in used.used_by.all():
        user.body = msgspec.to_builtins(renamed(KINDS[user.kind], read(KINDS[user.kind], user), rename))
        user.save()


def renamed(kind: Kind[S], spec: S, rename: Rename) -> S:
    return kind.relinked(rewritten(spec, rename), rename)


def _named(kind: Kind[Any], name: str) -> QuerySet[Definition]:
    return Definition.objects.filter(kind=kind.name, **{"name__iexact" if kind.any_case else "name": name})


_PLAIN_WORDS = {
    r"Object contains unknown field `(.*)`": r'"\1" is not a known key.',
    r"Object missing required field `(.*)`": r'The key "\1" is missing.',
    r"Invalid (?:enum )?value '?(.*?)'?": r'"\1" is not one of the allowed values.',
    r"Expected `str` of length >= 1": "This cannot be empty.",
    r"Expected `str` of length <= (\d+)": r"This can be at most \1 characters long.",
    r"Expected `int` >= (\d+)": r"This must be at least \1.",
    r"Expected `int` <= (\d+)": r"This must be at most \1.",
    r"Expected `int.*": "This must be a whole number.",
    r"Invalid RFC3339 encoded date": "This must be a date, written as in 2026-03-31.",
    r"Expected `bool.*": "This must be true or false.",
    r"Expected `array.*`, got .*": "This must be a list.",
    r"Expected `object.*": "This must be a set of keys and values.",
    r"Expected `str( \| null)?`, got .*": "This must be one value.",
}


def _in_plain_words(message: str) -> RefusedError:
    reason, _, path = message.partition(" - at `$")
    for pattern, words in _PLAIN_WORDS.items():
        if found := re.fullmatch(pattern, reason, re.DOTALL):
            reason = found.expand(words)
            break
    return RefusedError(reason, path.strip(".`"))
