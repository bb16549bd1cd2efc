"""Fills an empty home, and an empty database, from a backup."""

import gzip
import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import psycopg

from config.backups import archive
from config.backups.tools import run_tool
from config.backups.warehouse_facts import create_roles, sign_again
from config.database_url import database_settings
from config.home import Addresses, Home
from config.serving import embedded
from config.serving.supervisor import supervising
from config.version import refuse_newer
from console.errors import RefusedError

if sys.version_info < (3, 11, 4):  # as on Debian 12, whose tarfile has no filters
    from backports import tarfile
else:
    import tarfile

_USED = "select exists (select from pg_tables where schemaname not in ('pg_catalog', 'information_schema'))"
_NOTE = f"""
    delete from runs_process;
    drop table if exists {archive.NOTE_TABLE};
    create table {archive.NOTE_TABLE} as
    select %s::timestamptz as made_at, %s::integer as warehouse_port, %s::boolean as resumes
"""


def restore(home: Home, file: Path, resumes: bool, without_warehouse: bool) -> archive.Manifest:
    url = os.environ.get("DATABASE_URL", "")
    manifest = _manifest(file)
    _refuse_unfit(home, url, manifest, without_warehouse)
    with home.claimed(), _all_or_nothing(home) as folder:
        with _opened(file) as (packed, stream):
            packed.extractall(folder, filter=_private)
            while stream.read(2**20):  # its checksum is at the very end
                pass
        home.save_secret_key(manifest.secret_key)
        home.save_version(manifest.version)
        home.create()
        for entry in (folder / archive.INBOX).glob("*"):
            shutil.move(entry, home.inbox / entry.name)
        if url:
            _restore_console(url, folder, manifest, resumes)
        else:
            _restore_embedded(home, folder, manifest, resumes, without_warehouse)
    return manifest


def _manifest(file: Path) -> archive.Manifest:
    with _opened(file) as (packed, _):
        if not ((first := packed.next()) and first.name == archive.MANIFEST and (text := packed.extractfile(first))):
            raise tarfile.ReadError("it has no manifest")
        found = msgspec.json.decode(text.read(2**24), type=dict[str, object])
        refuse_newer(str(found.get("version", "")), f"The backup {file}")
        if found.get("format") != archive.FORMAT:
            raise RefusedError(f"The backup {file} is from a newer version of Splitdeck. Install that version.")
        return msgspec.convert(found, archive.Manifest)


@contextmanager
def _opened(file: Path) -> Iterator[tuple[tarfile.TarFile, gzip.GzipFile]]:
    try:
        with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r|") as packed:
            yield packed, stream
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, msgspec.MsgspecError) as error:
        raise RefusedError(f"{file} is damaged, or is no backup of Splitdeck: {error}") from None


def _private(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo:
    return tarfile.data_filter(member, folder).replace(mode=0o700 if member.isdir() else 0o600, deep=False)


def _refuse_unfit(home: Home, url: str, manifest: archive.Manifest, without_warehouse: bool) -> None:
    for folder in (home.folder, home.inbox):
        if folder.exists() and any(entry.name != "lost+found" for entry in folder.iterdir()):
            raise RefusedError(f"{folder} is not empty, and a restore never overwrites. Choose a new folder.")
    if os.environ.get("SPLITDECK_SECRET_KEY") not in (None, "", manifest.secret_key):
        raise RefusedError("SPLITDECK_SECRET_KEY is not the backup's key. Unset it: the home gets the backup's.")
    if not url:
        return
    if manifest.warehouse and not without_warehouse:
        raise RefusedError(
            "The backup has the built-in warehouse, for which there is no place with DATABASE_URL. "
            "Add --without-warehouse to leave it out."
        )
    database_settings(url)
    with psycopg.connect(url) as session:
        if session.execute(_USED).fetchall()[0][0]:
            raise RefusedError("The database in DATABASE_URL has tables, and a restore never overwrites.")


@contextmanager
def _all_or_nothing(home: Home) -> Iterator[Path]:
    """The folder stays if the process is killed, and then keeps the home from being started."""
    home.restoring.mkdir(mode=0o700)
    try:
        yield home.restoring
    except BaseException:
        for folder in (home.inbox, home.folder):
            for entry in folder.glob("*"):
                if entry.name != "lost+found":
                    shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        raise
    shutil.rmtree(home.restoring)


def _restore_embedded(
    home: Home, folder: Path, manifest: archive.Manifest, resumes: bool, without_warehouse: bool
) -> None:
    if manifest.addresses:
        home.save_addresses(Addresses(**manifest.addresses))
    facts = None if without_warehouse else manifest.warehouse
    with supervising(home) as supervisor:
        addresses = embedded.settle_addresses(home)
        # Records may name a dropped table by its OID, which no restored table must then get.
        embedded.start_postgres(home, addresses, supervisor, first_oid=facts.next_oid if facts else None)
        if facts:
            create_roles(addresses, facts)
            _load(addresses.postgres_url("postgres", "warehouse"), folder / archive.WAREHOUSE)
            sign_again(addresses, facts)
        _restore_console(addresses.postgres_url("splitdeck", "splitdeck"), folder, manifest, resumes)


def _restore_console(url: str, folder: Path, manifest: archive.Manifest, resumes: bool) -> None:
    _load(url, folder / archive.CONSOLE, "--no-owner", "--no-comments")
    port = manifest.addresses["postgres_port"] if manifest.addresses else None
    with psycopg.connect(url, cursor_factory=psycopg.ClientCursor) as session:
        session.execute(_NOTE, [manifest.made_at, port, resumes])


def _load(url: str, dump: Path, *options: str) -> None:
    run_tool("pg_restore", url, "--single-transaction", *options, dump)
