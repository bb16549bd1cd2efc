"""The files of the inbox that an operator may use: those that granted definitions read, and nothing else does."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied

from connections import inbox
from console.access.rights import Rights
from console.models import Definition
from engine.inbox import matches

# Each gives definitions that read whatever is dropped in a folder, and their folders.
FOLDER_READERS: list[Callable[[], list[tuple[Definition, str]]]] = []
# By kind, the paths that a stored definition names. Such a file is closed to those who are not granted it.
FILE_NAMERS: dict[str, Callable[[dict[str, Any]], list[str]]] = {}
# Each may refuse a path although what reads it is granted.
FILE_CHECKS: list[Callable[[Rights, str], None]] = []


def usable_by(rights: Rights) -> Callable[[str], bool]:
    """Asks the database once, for any number of paths."""
    if rights.may_edit:
        return lambda _: True
    patterns, folders = inbox.read_patterns(), [pair for find in FOLDER_READERS for pair in find()]
    patterns += [
        (each, path)
        for each in Definition.objects.filter(kind__in=FILE_NAMERS).exclude(pk__in=rights.seen)
        for path in FILE_NAMERS[each.kind](each.body)
    ]

    def is_usable(path: str) -> bool:
        readers = [each for each, folder in folders if folder.casefold() == path.rpartition("/")[0].casefold()]
        readers += [each for each, pattern in patterns if matches(pattern, path)]
        return bool(readers) and all(map(rights.sees, readers))

    return is_usable


def check_may_use(rights: Rights, path: str) -> None:
    rights.check_may_run()
    if not rights.may_edit:
        inbox.check_names(path)
        if not usable_by(rights)(path):
            raise PermissionDenied(f'"{path}" is not a file of what you have been granted.')
        for check in FILE_CHECKS:
            check(rights, path)
