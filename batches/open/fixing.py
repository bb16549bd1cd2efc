"""What an administrator can do with a file that has not been loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from batches.models import OpenFile
from batches.open.fates import tidy
from batches.open.folders import Folder, in_inbox
from batches.open.moving import finish_moves, put_away, record
from connections import inbox
from console.errors import RefusedError

State = OpenFile.State
UNLOADED = (State.WAITING, State.REJECTED, State.DISCARDED)


def check_name(name: str) -> None:
    if "/" in name:
        raise RefusedError("A file's name cannot hold a slash.")
    inbox.check_names(name)


def requeue(
    folder: Folder, pk: int, name: str, content: "UploadedFile[bytes] | None" = None, confirmed_by: str = ""
) -> None:
    """It keeps its turn. New content is a file of its own, so that the rejected one stays as it was."""
    with _unloaded(folder, pk) as file:
        if name != file.name:
            check_name(name)
        if content:
            _replace(file, name, content)
            finish_moves(folder)
            return
        if not file.location.exists():
            raise RefusedError(f'"{file.path}" is no longer in the inbox. Give a file in its place, or discard it.')
        file.become(State.WAITING)
        file.name, file.requeued_at, file.confirmed_by = name, timezone.now(), confirmed_by
        put_away(folder, [file])


def requeue_rejected(folder: Folder) -> int:
    with folder.locked():
        tidy(folder)
        files = list(OpenFile.objects.filter(folder=folder.key, state=State.REJECTED, is_repeat=False))
        for file in files:
            file.become(State.WAITING)
            file.requeued_at = timezone.now()
        put_away(folder, files)
    return len(files)


def discard(folder: Folder, pk: int, by: str) -> None:
    with _unloaded(folder, pk) as file:
        file.become(State.DISCARDED, f"Discarded by {by}.")
        put_away(folder, [file])
        behind = OpenFile.objects.filter(folder=folder.key, state=State.WAITING, povs__overlap=file.povs)
        behind.update(requeued_at=Now())


def rename_dropped(folder: Folder, old_name: str, name: str) -> None:
    check_name(name)
    with folder.locked():
        source = _dropped(folder, old_name)
        if (destination := source.with_name(name)) != source and destination.exists():
            raise RefusedError(f'The inbox already has "{in_inbox(destination)}".')
        source.rename(destination)


def delete_dropped(folder: Folder, name: str) -> None:
    with folder.locked():
        _dropped(folder, name).unlink()


def _dropped(folder: Folder, name: str) -> Path:
    if found := next((each.location for each in folder.dropped() if each.name == name), None):
        return found
    raise RefusedError(f'"{name}" is no longer in the folder. A run may have taken it.')


@contextmanager
def _unloaded(folder: Folder, pk: int) -> Iterator[OpenFile]:
    with folder.locked():
        tidy(folder)
        if not (file := OpenFile.objects.filter(pk=pk, folder=folder.key, state__in=UNLOADED).first()):
            raise RefusedError("A run has taken this file meanwhile.")
        yield file


def _replace(file: OpenFile, name: str, content: "UploadedFile[bytes]") -> None:
    now = timezone.now()
    successor = OpenFile(folder=file.folder, name=name, arrived_at=now, taken_at=file.taken_at, requeued_at=now)
    successor.run_id, successor.batch, successor.intake = file.run_id, file.batch, file.intake
    file.give_way_to(name)
    with transaction.atomic():
        record([file, successor])
        inbox.store(successor.path, content, content.size or 0, replace=False)
