"""Finds and rewrites the names by which one definition refers to another."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

from msgspec import Meta, Struct, structs

T = TypeVar("T")
Rename = Callable[[str, str], str]


def rewritten(value: T, rename: Rename, kind: str | None = None) -> T:
    result: Any = value
    if isinstance(value, Struct):
        fields = _referred_kinds(type(value)).items()
        result = structs.replace(value, **{name: rewritten(getattr(value, name), rename, to) for name, to in fields})
    elif isinstance(value, tuple):
        result = tuple(rewritten(item, rename, kind) for item in value)
    elif isinstance(value, dict):
        result = {key: rewritten(item, rename, kind) for key, item in value.items()}
    elif kind and isinstance(value, str):
        result = rename(kind, value)
    return result  # type: ignore[no-any-return]


@cache
def _referred_kinds(spec: type[Struct]) -> dict[str, str | None]:
    hints = get_type_hints(spec, include_extras=True)
    return {name: _referred_kind(hints[name]) for name in spec.__struct_fields__}


def _referred_kind(hint: object) -> str | None:
    if isinstance(hint, Meta):
        return (hint.extra or {}).get("refers_to")
    return next(filter(None, map(_referred_kind, get_args(hint))), None)
