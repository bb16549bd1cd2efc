"""Which files of an open batch an operator may drop, replace, rename or discard."""

from django.core.exceptions import PermissionDenied

from batches.models import OpenFile
from batches.open.planning import Planner
from batches.spec import BATCH, Batch
from connections.granted_files import FILE_CHECKS, FOLDER_READERS
from console import definitions
from console.access.rights import Rights
from console.errors import RefusedError
from console.models import Definition


def check_name_is_granted(rights: Rights, batch: Batch, name: str, *, must_be_readable: bool = True) -> None:
    """A name says whose data a file replaces. Whoever is granted locations keeps to them.

    A name that cannot be read today may be readable once a period has been added, so a new one must be readable.
    """
    if rights.has_everything or "location" not in rights.seen.values():
        return
    try:
        place = Planner(batch, {}, creates=False).read(OpenFile(name=name)).place
    except RefusedError as refusal:
        if must_be_readable:
            raise PermissionDenied(str(refusal)) from None
        return
    seen = set(rights.definitions.values_list("kind", "name"))
    if not seen & {("location", place.location), ("integration", place.rule)}:
        raise PermissionDenied(f'"{name}" is for {place}, which you have not been granted.')


def _open_folders() -> list[tuple[Definition, str]]:
    batches = Definition.objects.filter(kind=BATCH.name, body__type__startswith="open")
    return [(each, definitions.read(BATCH, each).folder) for each in batches]


def _check_dropped(rights: Rights, path: str) -> None:
    folder, _, name = path.rpartition("/")
    for definition, own in _open_folders():
        if own.casefold() == folder.casefold():
            check_name_is_granted(rights, definitions.read(BATCH, definition), name)


FOLDER_READERS.append(_open_folders)
FILE_CHECKS.append(_check_dropped)
