"""Whether the disks that the console itself writes to have room."""

import os
from contextlib import suppress

from django.conf import settings

LEAST_FREE = 32 * 2**20  # PostgreSQL takes its write-ahead log 16 MB at a time, and stops if it cannot


def full_disks() -> list[str]:
    """A sentence for each. It asks no database, since a full disk may be why that does not answer."""
    found = []
    for name, folder in ("Splitdeck's home", settings.HOME), ("the inbox", settings.INBOX):
        with suppress(OSError):
            disk = os.statvfs(folder)
            if (disk.f_blocks and disk.f_bavail * disk.f_frsize < LEAST_FREE) or (disk.f_files and not disk.f_favail):
                found.append(name)
    return [f"The disk that holds {name} is full." for name in found]
