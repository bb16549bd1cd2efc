"""Saves and deletes definitions, one editor at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import msgspec
from django.db import connection, transaction

from console.definitions.linking import held_by, link_and_check, pass_on_name
from console.definitions.parsing import about
from console.definitions.reading import read
from console.errors import RefusedError
from console.history.recording import touch
from console.kinds import KINDS, Kind, S
from console.models import Definition, Version


def save(kind: Kind[S], spec: S, replacing: Definition | None = None) -> Definition:
    """Creates a definition, or changes `replacing`. A new name is passed on to all that refer to it."""
    with editing():
        before = Definition.objects.get(pk=replacing.pk) if replacing else Definition(kind=kind.name)
        return _save(kind, spec, before, is_whole=False)


def save_whole(kind: Kind[S], spec: S, definition: Definition) -> Definition:
    """As a definitions file would, but under any name. The definition may be one that is not stored yet."""
    with editing():
        return _save(kind, spec, definition, is_whole=True)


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
        link_and_check(stored, about)


def delete(definition: Definition) -> None:
    with editing():
        if users := [*map(str, definition.used_by.all()), *held_by(definition)]:
            raise RefusedError(f"The {definition} is used by {', '.join(users)}.")
        touch(definition.pk, Version.Event.DELETED)
        definition.delete()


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


def _save(kind: Kind[S], spec: S, definition: Definition, *, is_whole: bool) -> Definition:
    name, old_name = kind.name_of(spec), definition.name
    if Definition.objects.filter(kind=kind.name, name=name).exclude(pk=definition.pk or 0).exists():
        raise RefusedError(f'Another {kind.name} is already named "{name}".', kind.identity)
    is_renamed = bool(definition.pk) and old_name != name
    for user in definition.used_by.values_list("pk", flat=True) if is_renamed else ():
        touch(user)
    earlier = _store(kind, spec, definition, is_whole=is_whole)
    if is_renamed:
        pass_on_name(definition, old_name)
        kind.on_rename(old_name, name)
    _follow(definition, earlier, is_from_file=is_whole)
    link_and_check([definition], lambda _: nullcontext())
    return definition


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
