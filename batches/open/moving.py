"""Keeps each file in the folder that says what became of it. Callers hold the lock of the folder that it came from."""

import errno
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from django.conf import settings
from django.db import transaction

from batches.models import OpenFile
from batches.open.folders import Folder
from connections.file_operations import Transfer, move
from engine.errors import LoadError

State = OpenFile.State
_PLACES = {
    State.WAITING.value: "waiting",
    State.LOADING.value: "waiting",
    State.LOADED.value: "archive",
    State.REJECTED.value: "rejected",
    State.DISCARDED.value: "rejected",
}


def put_away(folder: Folder, files: Sequence[OpenFile]) -> None:
    """Saves the files, and moves those whose state, run or name has changed."""
    record(files)
    finish_moves(folder)


def record(files: Sequence[OpenFile]) -> None:
    """Only notes the moves, so that it can be part of a transaction."""
    promised: set[str] = set()
    for file in files:
        home = f"batches/{_PLACES[file.state]}/{file.run_id}/{file.batch}"
        folder, _, name = file.path.rpartition("/")
        if name != file.name or home not in (folder, folder.rpartition("-")[0]):
            # One run may take two files of one name. A batch's name holds no hyphen.
            paths = (f"{home}{f'-{number}' if number > 1 else ''}/{file.name}" for number in count(1))
            free = next(it for it in paths if it not in promised and not os.path.lexists(settings.INBOX / it))
            file.moving_from, file.path = file.path, free
            promised.add(free)
    with transaction.atomic():
        OpenFile.save_all(files)


def finish_moves(folder: Folder) -> None:
    """Also those that a crash has cut short."""
    moving = OpenFile.objects.filter(folder=folder.key).exclude(moving_from="")
    left: set[Path] = set()
    for origin, path in moving.values_list("moving_from", "path"):
        source, destination = settings.INBOX / origin, settings.INBOX / path
        if not destination.parent.resolve().is_relative_to(settings.INBOX.resolve()):
            raise LoadError(f'"{origin}" cannot be moved to "{path}", since a link there leads out of the inbox.')
        try:
            if os.path.lexists(source) and not os.path.lexists(destination):
                _move(source, destination)
        except OSError as error:
            raise LoadError(f'"{origin}" cannot be moved to "{path}": {error.strerror}.') from None
        if not origin.startswith("batches/openbatch"):
            left.add(source.parent)
    moving.update(moving_from="")
    for each in left:
        with suppress(OSError):  # it is not empty
            each.rmdir()


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.rename(destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        move([Transfer(source, destination, 0)], overwrite=False, go_on=lambda: None)
