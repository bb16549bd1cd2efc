"""The folder in which one console keeps everything, and the addresses of its embedded servers."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from console.errors import RefusedError

LOOPBACK = "127.0.0.1"


class NotRunningError(RefusedError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"Splitdeck is not running in {folder}. Start it with `splitdeck serve`, "
            "or set SPLITDECK_HOME to the home of a console that is, or DATABASE_URL and REDIS_URL to its servers."
        )


@dataclass(frozen=True)
class Addresses:
    postgres_port: int
    valkey_port: int
    passwords: dict[str, str] = field(repr=False)  # by PostgreSQL role, and "valkey"

    def postgres_url(self, role: str, database: str) -> str:
        return f"postgresql://{role}:{self.passwords[role]}@{LOOPBACK}:{self.postgres_port}/{database}"

    @property
    def valkey_url(self) -> str:
        return f"redis://:{self.passwords['valkey']}@{LOOPBACK}:{self.valkey_port}/0"


class Home:
    def __init__(self, folder: Path, inbox: Path | None = None) -> None:
        self.folder = folder
        self.inbox = inbox or folder / "inbox"
        self.restoring = folder / "restoring"
        self.logs = folder / "logs"
        self.postgres = folder / "postgres"
        self.children_lock = folder / "children.lock"
        self.commands = folder / "commands.socket"
        self._lock = folder / "serve.lock"
        self._url = folder / "serve.url"
        self._secret_key = folder / "secret-key"
        self._addresses = folder / "servers.json"
        self._version = folder / "version"

    @classmethod
    def from_environment(cls) -> "Home":
        folder = Path(os.environ.get("SPLITDECK_HOME") or "~/.splitdeck").expanduser().resolve()
        inbox = Path(named).expanduser().resolve() if (named := os.environ.get("SPLITDECK_INBOX")) else None
        if inbox and folder.is_relative_to(inbox):
            raise RefusedError(f"SPLITDECK_INBOX must not hold the home, {folder}: users could read the secret key.")
        return cls(folder, inbox)

    def version(self) -> str:
        """Of the Splitdeck that last started it."""
        return _read(self._version)

    def save_version(self, version: str) -> None:
        if version != self.version():
            _write_privately(self._version, version)

    def refuse_half_restored(self) -> None:
        if self.restoring.exists():
            raise RefusedError(f"A restore into {self.folder} has not finished. Empty the folder, and restore again.")

    def save_secret_key(self, key: str) -> None:
        _write_privately(self._secret_key, key)

    def secret_key(self) -> str:
        return _read(self._secret_key)

    def addresses(self) -> Addresses | None:
        if not (text := _read(self._addresses)):
            return None
        try:
            return Addresses(**json.loads(text))
        except (ValueError, TypeError):
            raise RefusedError(f"{self._addresses} is damaged. Restore it from a backup.") from None

    def save_addresses(self, addresses: Addresses) -> None:
        _write_privately(self._addresses, json.dumps(asdict(addresses), indent=2))

    def create(self) -> None:
        """Adds whatever is missing."""
        self.create_inbox()
        self.logs.mkdir(mode=0o700, exist_ok=True)
        self.children_lock.touch(0o600)
        if not self.secret_key():
            import secrets  # with tempfile, a fifth of the time that a command takes to start

            self.save_secret_key(secrets.token_urlsafe(48))

    def create_inbox(self) -> None:
        if self.inbox.is_relative_to(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.inbox.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps any other `serve` out. The system drops the lock when this process ends, however it ends."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._lock.exists() and self._lock.stat().st_uid != os.geteuid():
            raise RefusedError(f"{self.folder} is another user's home. Start Splitdeck as that user.")
        self._lock.touch(0o600)
        with self._lock.open("a") as lock:
            try:
                os.lockf(lock.fileno(), os.F_TLOCK, 0)
            except (BlockingIOError, PermissionError):
                state = f"running at {url}" if (url := _read(self._url)) else "starting"
                raise RefusedError(f"Splitdeck is already {state}, with the home {self.folder}.") from None
            self._url.unlink(missing_ok=True)
            yield

    def announce(self, url: str) -> None:
        _write_privately(self._url, url)

    def announces(self, url: str) -> bool:
        """False once the home has been deleted or moved from under its `serve`."""
        return _read(self._url) == url

    def url(self) -> str:
        """Where the console answers, or nothing while no `serve` has got that far. Not for `serve` itself to ask."""
        with suppress(FileNotFoundError), self._lock.open("r+") as lock:
            try:
                os.lockf(lock.fileno(), os.F_TEST, 0)
            except (BlockingIOError, PermissionError):
                return _read(self._url)
        return ""


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except FileNotFoundError:
        return ""


def _write_privately(path: Path, text: str) -> None:
    """All or nothing, and on disk before anything depends on it."""
    import tempfile

    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(text + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
