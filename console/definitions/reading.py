"""Finds definitions by name. A run, or a page that asks for many, can remember what it has found."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import msgspec
from django.db.models import QuerySet

from console.errors import RefusedError
from console.kinds import Kind, S
from console.models import Definition

Memory = dict[str, dict[str, Any]]
_memory: ContextVar[Memory | None] = ContextVar("memory", default=None)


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


def names(kind: Kind[Any]) -> list[str]:
    return list(Definition.objects.filter(kind=kind.name).values_list("name", flat=True))


def only(kind: Kind[Any]) -> Definition | None:
    """Of a kind of which there can be one."""
    return Definition.objects.filter(kind=kind.name).first()


def check_only(kind: Kind[S], spec: S) -> None:
    if others := set(names(kind)) - {kind.name_of(spec)}:
        raise RefusedError(f'There can be only one {kind.name}, and "{min(others)}" is one. Use that name.')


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
    for key, entry in memory_of(Definition.objects.filter(used_by__in=_named(kind, name))).items():
        memory.setdefault(key, entry)
    with remembering(memory):
        yield


def memory_of(found: Iterable[Definition]) -> Memory:
    return {f"{each.kind} {each.name}": _entry(each) for each in found}


def _entry(definition: Definition) -> dict[str, Any]:
    return {"id": definition.pk, "key": str(definition.key), "body": definition.body}


def _named(kind: Kind[Any], name: str) -> QuerySet[Definition]:
    return Definition.objects.filter(kind=kind.name, **{"name__iexact" if kind.any_case else "name": name})
