"""The folder in which one console keeps everything, and the addresses of its embedded servers."""

import json
import os
import secrets
import tempfile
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
            "or set SPLITDECK_HOME to the home of a console that is."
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
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.inbox = folder / "inbox"
        self.logs = folder / "logs"
        self.postgres = folder / "postgres"
        self.children_lock = folder / "children.lock"
        self._lock = folder / "serve.lock"
        self._url = folder / "serve.url"
        self._secret_key = folder / "secret-key"
        self._addresses = folder / "servers.json"

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("SPLITDECK_HOME") or "~/.splitdeck").expanduser().resolve())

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
        for folder in (self.inbox, self.logs):
            folder.mkdir(mode=0o700, exist_ok=True)
        self.children_lock.touch(0o600)
        if not self.secret_key():
            _write_privately(self._secret_key, secrets.token_urlsafe(48))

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
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(text + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
