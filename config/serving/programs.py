"""Installs the embedded servers' programs from conda-forge, once for all of a user's homes."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

from console.errors import RefusedError

POSTGRES_VERSION = "18.6"
VALKEY_VERSION = "9.1.0"


def cache_folder() -> Path:
    if chosen := os.environ.get("SPLITDECK_CACHE"):
        return Path(chosen).expanduser().resolve()
    if os.geteuid() == 0:  # the servers drop root's privileges, and then cannot enter /root
        return Path("/var/cache/splitdeck")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "splitdeck"


def installed_programs() -> Path:
    """The folder that holds `postgres`, `initdb` and `valkey-server`."""
    prefix = cache_folder() / f"postgresql-{POSTGRES_VERSION}-valkey-{VALKEY_VERSION}"
    # Packages embed their own path, so the folder cannot be renamed into place. This file is written last instead.
    finished = prefix / "finished"
    if not finished.exists():
        umask = os.umask(0o022)
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with (prefix.parent / "install.lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not finished.exists():
                    _install(prefix)
                    finished.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def _install(prefix: Path) -> None:
    import rattler

    async def download() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [f"postgresql={POSTGRES_VERSION}", f"valkey-server={VALKEY_VERSION}"],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())

    downloads = prefix.with_name("downloads")
    print(f"Installing PostgreSQL {POSTGRES_VERSION} and Valkey {VALKEY_VERSION} in {prefix.parent}", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(download())
    except Exception as error:  # rattler's errors share no base class
        raise RefusedError(
            f"PostgreSQL and Valkey could not be installed from conda-forge: {error}\n"
            "Check the network, or set DATABASE_URL and REDIS_URL to use servers of your own."
        ) from error
    shutil.rmtree(downloads)
