"""Writes a backup. It reads no model, so it also works on a home that has not been migrated to this version."""

import io
import os
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import psycopg

from config.backups import archive
from config.backups.inbox_copy import add_inbox
from config.backups.moment import Moment, held_moment
from config.backups.tools import run_tool
from config.backups.warehouse_facts import facts_of
from config.database_url import database_settings
from config.home import Addresses, Home
from config.serving import embedded
from config.serving.supervisor import supervising
from config.version import present_version, refuse_newer_home
from console.errors import RefusedError
from runs.membership import check_inbox, check_key


def back_up(home: Home, file: Path) -> list[str]:
    """Returns what it had to leave out of the inbox."""
    refuse_newer_home(home)
    if os.path.lexists(file):
        raise RefusedError(f"{file} exists. A backup never overwrites a file.")
    if file.resolve().is_relative_to(home.inbox):
        raise RefusedError("A backup holds the secret key, so it cannot go in the inbox, which users can read.")
    if not (key := os.environ.get("SPLITDECK_SECRET_KEY") or home.secret_key()):
        raise RefusedError(f"{home.folder} has no secret key. Set SPLITDECK_HOME or SPLITDECK_SECRET_KEY.")
    if not file.parent.is_dir():
        raise RefusedError(f"There is no folder {file.parent}.")
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".splitdeck-backup-") as name:
        folder = Path(name)
        with _databases(home) as (console, addresses):
            _check_belonging(console, key, home)
            warehouse = addresses.postgres_url("postgres", "warehouse") if addresses else ""
            with held_moment(console, warehouse, home.inbox) as moment:
                made_at, facts = datetime.now(UTC), facts_of(addresses) if addresses else None
                _dump(console, moment.console, folder / archive.CONSOLE, "--no-privileges")
                if warehouse:
                    _dump(warehouse, moment.warehouse, folder / archive.WAREHOUSE)
        servers = asdict(own) if addresses and (own := home.addresses()) else None  # not a port that was lent
        manifest = archive.Manifest(archive.FORMAT, home.version() or present_version(), made_at, key, servers, facts)
        missed = _pack(draft := folder / "draft", manifest, home.inbox, moment)
        draft.rename(file)
    return missed


@contextmanager
def _databases(home: Home) -> Iterator[tuple[str, Addresses | None]]:
    if url := os.environ.get("DATABASE_URL"):
        database_settings(url)
        yield url, None
    elif not (home.postgres.exists() and (addresses := home.addresses())):
        raise RefusedError(f"{home.folder} has no database to back up. Set SPLITDECK_HOME or DATABASE_URL.")
    elif home.url():
        yield addresses.postgres_url("splitdeck", "splitdeck"), addresses
    else:
        with home.claimed(), supervising(home) as supervisor:
            lent = embedded.start_for_a_moment(home, addresses, supervisor)
            yield lent.postgres_url("splitdeck", "splitdeck"), lent


def _check_belonging(url: str, key: str, home: Home) -> None:
    """With another key or inbox, the backup would prove useless only when it is needed."""
    with psycopg.connect(url) as session:
        tables = session.execute("select to_regclass('runs_load'), to_regclass('runs_deployment')").fetchall()[0]
        if not tables[0]:
            raise RefusedError("The database holds no console yet, so there is nothing to back up.")
        agreed = session.execute("select key_proof, inbox_mark from runs_deployment").fetchall() if tables[1] else []
    for proof, mark in agreed:
        check_key(proof, key)
        if os.environ.get("DATABASE_URL"):
            check_inbox(mark, home.inbox)


def _dump(url: str, snapshot: str, file: Path, *options: str) -> None:
    run_tool("pg_dump", url, "--format=custom", "--compress=1", f"--snapshot={snapshot}", f"--file={file}", *options)


def _pack(draft: Path, manifest: archive.Manifest, inbox: Path, moment: Moment) -> list[str]:
    draft.touch(0o600)
    with draft.open("wb") as file:
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as packed:
            member, text = tarfile.TarInfo(archive.MANIFEST), msgspec.json.encode(manifest)
            member.size, member.mode = len(text), 0o600
            packed.addfile(member, io.BytesIO(text))
            missed = add_inbox(packed, inbox, moment.inbox)
            for dump in sorted(draft.parent.glob("*.dump")):
                dump.chmod(0o600)
                packed.add(dump, dump.name)
        file.flush()
        os.fsync(file.fileno())
    return missed
