"""Copies the inbox as it was laid out at one moment, though jobs go on moving its files."""

import os
import stat
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from config.backups.archive import INBOX
from runs.membership import MARKS

Layout = dict[str, int]  # each path's inode
_LEFT_OUT = (MARKS, ".upload-")


def layout(inbox: Path) -> Layout:
    return dict(_entries(str(inbox), ""))


def add_inbox(archive: tarfile.TarFile, inbox: Path, listed: Layout) -> list[str]:
    """Returns the paths that could not be added, each with the reason."""
    missed, moved = [], dict[int, str]()
    for path, inode in sorted(listed.items()):
        problem = _add(archive, inbox, path, path, inode)
        if problem is None and inode in moved:
            problem = _add(archive, inbox, path, moved[inode], inode)
        if problem is None:
            moved = {number: place for place, number in layout(inbox).items()}
            problem = _add(archive, inbox, path, moved.get(inode, path), inode if inode in moved else None)
        if problem != "":
            missed.append(f"{path}: {problem or 'it was deleted meanwhile'}")
    return missed


def _entries(folder: str, prefix: str) -> Iterator[tuple[str, int]]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith(_LEFT_OUT):
                if entry.is_dir(follow_symlinks=False):
                    yield f"{prefix}{entry.name}/", 0
                    yield from _entries(entry.path, f"{prefix}{entry.name}/")
                else:
                    with suppress(FileNotFoundError):
                        yield prefix + entry.name, entry.stat(follow_symlinks=False).st_ino


def _add(archive: tarfile.TarFile, inbox: Path, name: str, present: str, inode: int | None) -> str | None:
    """None if the file is not there, or else why it is left out, if it is."""
    member, location = tarfile.TarInfo(f"{INBOX}/{name}"), inbox / present
    if name.endswith("/"):
        member.type, member.mode = tarfile.DIRTYPE, 0o700
        archive.addfile(member)
        return ""
    try:
        mode = location.lstat().st_mode
        if stat.S_ISLNK(mode) and location.resolve().is_relative_to(inbox):
            member.type, member.linkname = tarfile.SYMTYPE, os.path.relpath(location.resolve(), (inbox / name).parent)
            archive.addfile(member)
            return ""
        if not stat.S_ISREG(mode):
            return "it is no file of the inbox"
        file = location.open("rb")
    except FileNotFoundError:
        return None
    with file:
        status = os.fstat(file.fileno())
        if inode not in (None, status.st_ino):
            return None
        member.size, member.mtime, member.mode = status.st_size, status.st_mtime, 0o600
        archive.addfile(member, file)
    return ""
