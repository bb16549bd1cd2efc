"""Deletes the files that open batches have finished with. Their records stay, so a repeat is still recognised."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from django.conf import settings

from batches.models import OpenFile
from operations.retention.old_runs import ended_before

_PLACES = {"archive": OpenFile.State.LOADED, "rejected": OpenFile.State.DISCARDED}


def archived_before(cutoff: datetime) -> Iterator[Path]:
    """Goes by the folders that are left, since the records of deleted files grow in number."""
    inbox: Path = settings.INBOX
    for place, state in _PLACES.items():
        names = (folder.name for folder in (inbox / "batches" / place).glob("*"))
        runs = ended_before(cutoff).filter(pk__in=[name for name in names if name.isascii() and name.isdecimal()])
        files = OpenFile.objects.filter(run__in=runs, state=state, moving_from="", path__startswith=f"batches/{place}/")
        for path in files.values_list("path", flat=True):
            if (location := inbox / path).is_file() and location.parent.resolve().is_relative_to(inbox):
                yield location


def delete_archived(cutoff: datetime) -> int:
    locations = list(archived_before(cutoff))
    for location in locations:
        location.unlink(missing_ok=True)
    for folder in {location.parent for location in locations}:
        with suppress(OSError):  # it holds other files
            folder.rmdir()
            folder.parent.rmdir()
    return len(locations)
