"""Reads and writes definitions. Forms and definitions files both come through here, so both get the same checks."""

from console.definitions.linking import held_by, renamed
from console.definitions.parsing import about, parse, within
from console.definitions.reading import (
    Memory,
    check_only,
    find,
    get,
    memory_of,
    names,
    only,
    read,
    remembering,
    with_all_used,
)
from console.definitions.saving import change, delete, editing, save, save_all, save_whole, unchanging

__all__ = [
    "Memory",
    "about",
    "change",
    "check_only",
    "delete",
    "editing",
    "find",
    "get",
    "held_by",
    "memory_of",
    "names",
    "only",
    "parse",
    "read",
    "remembering",
    "renamed",
    "save",
    "save_all",
    "save_whole",
    "unchanging",
    "with_all_used",
    "within",
]
