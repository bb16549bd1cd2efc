"""Keeps the console's processes running, and stops them in order."""

import ctypes
import fcntl
import os
import pwd
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from config.home import Home
from console.errors import RefusedError

LOG_LIMIT = 20 * 2**20
_START_SECONDS = 600  # PostgreSQL may have gigabytes of write-ahead log to replay
_STOP_SECONDS = 10
_STEADY_SECONDS = 10
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Service:
    name: str
    command: Sequence[str | Path]
    environment: Mapping[str, str]
    folder: Path | None = None
    account: pwd.struct_passwd | None = None  # None keeps the present user
    secret_input: str = ""  # on standard input, which other users cannot read as they can a command line
    shared_files: tuple[int, ...] = ()
    stop_signal: signal.Signals = signal.SIGTERM
    stop_seconds: float = _STOP_SECONDS

    @property
    def popen_options(self) -> dict[str, Any]:
        options = {"args": self.command, "env": self.environment, "cwd": self.folder, "text": True}
        if self.account:
            return options | {"user": self.account.pw_uid, "group": self.account.pw_gid, "extra_groups": []}
        return options


class Child:
    """A service's process, and its successors."""

    def __init__(self, service: Service, log: Path, lock: int) -> None:
        self.service, self.log, self._lock = service, log, lock
        self._pause = 0.0
        self._restart_at: float | None = None
        self._start()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                **self.service.popen_options,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=(self._lock, *self.service.shared_files),
                start_new_session=True,  # Ctrl-C reaches only `serve`, which stops the databases last
                preexec_fn=_stopping_with_parent(self.service.stop_signal),
            )
        assert self.process.stdin
        with suppress(BrokenPipeError), self.process.stdin as secret_input:
            secret_input.write(self.service.secret_input)

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        while not is_ready():
            if self.process.poll() is not None or time.monotonic() > self._started_at + _START_SECONDS:
                ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-8:])
                raise RefusedError(f"The {self.service.name} process did not start. {self.log} ends:\n{ending}")
            time.sleep(0.03)

    def revive(self) -> None:
        now = time.monotonic()
        if self._restart_at is None and (code := self.process.poll()) is not None:
            self._kill_group()
            keeps_failing = code >= 0 and now < self._started_at + _STEADY_SECONDS
            self._pause = min(self._pause * 2 or 0.25, 4) if keeps_failing else 0
            self._restart_at = now + self._pause
            cause = f"signal {-code}" if code < 0 else f"exit code {code}"
            _warn(f"Restarting {self.service.name}, which ended with {cause}. Its log is {self.log}")
        if self._restart_at is not None and now >= self._restart_at:
            self._restart_at = now + _STEADY_SECONDS  # stands if the start fails
            self._start()
            self._restart_at = None

    def rotate_log(self) -> None:
        if self.log.exists() and self.log.stat().st_size > LOG_LIMIT:
            shutil.copyfile(self.log, self.log.with_suffix(".log.1"))
            os.truncate(self.log, 0)

    def ask_to_stop(self) -> None:
        self.process.send_signal(self.service.stop_signal)

    def finish(self, asked_at: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(asked_at + self.service.stop_seconds - time.monotonic())
        if self._restart_at is None:
            self._kill_group()
        self.process.wait()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)


class Supervisor:
    def __init__(self, logs: Path, lock: int) -> None:
        self._logs, self._lock = logs, lock
        self._tiers: list[list[Child]] = []

    def start(self, *services: Service) -> list[Child]:
        """Services that start together stop together, before those that started earlier."""
        self._tiers.append(tier := [])
        for service in services:
            tier.append(Child(service, self._logs / f"{service.name}.log", self._lock))
        return tier

    def run_to_end(self, tool: Service) -> subprocess.CompletedProcess[str]:
        """If `serve` is killed meanwhile, the tool finishes, and the next `serve` waits for it."""
        return subprocess.run(
            **tool.popen_options, input=tool.secret_input, capture_output=True, pass_fds=(self._lock,)
        )

    def tend(self) -> None:
        for tier in self._tiers:
            for child in tier:
                try:
                    child.revive()
                    child.rotate_log()
                except OSError as error:  # a full disk, say, must not take the other processes down
                    _warn(f"Cannot look after {child.service.name}: {error}")

    def stop(self) -> None:
        for tier in reversed(self._tiers):
            asked_at = time.monotonic()
            for child in tier:
                child.ask_to_stop()
            for child in tier:
                child.finish(asked_at)


@contextmanager
def supervising(home: Home) -> Iterator[Supervisor]:
    # Every child inherits this lock, so it is free only when all that a killed `serve` left behind have ended.
    with home.children_lock.open("a") as lock:
        _wait_for_lock(lock.fileno())
        supervisor = Supervisor(home.logs, lock.fileno())
        try:
            yield supervisor
        finally:
            supervisor.stop()


def _wait_for_lock(lock: int) -> None:
    """Gives up quietly: a frozen worker holds nothing that the next start needs."""
    deadline = time.monotonic() + 2 * _STOP_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.05)
    return None


def _stopping_with_parent(stop_signal: signal.Signals) -> Callable[[], object] | None:
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(stop_signal))


def _warn(text: str) -> None:
    with suppress(OSError):  # the terminal may be gone
        print(text, file=sys.stderr, flush=True)
