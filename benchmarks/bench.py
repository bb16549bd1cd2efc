"""The servers that every contender uses, and the timing of one contender."""

import os
import shutil
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from config.serving.programs import installed_programs
from tests.support.consoles import SPLITDECK, Console
from tests.support.databases import query

PEERS = Path(__file__).parents[1] / ".venv" / "peers" / "bin" / "python"
_NO_TELEMETRY = {"RUNTIME__DLTHUB_TELEMETRY": "false"}


@dataclass(frozen=True)
class Contender:
    name: str
    command: Sequence[str | Path]
    before: str = ""  # SQL for the emptied target, outside the timing
    expected: str = ""  # a query on the source, if the target's count and sum should differ from the ledger's
    table: str = "ledger"  # in the target


@dataclass
class Bench:
    console: Console
    source: str
    target: str
    rows: int
    repeats: int

    def splitdeck(self, name: str, kind: str, definition: str, **more: str) -> Contender:
        return Contender(name, [SPLITDECK, "run", kind, definition], **more)

    def dlt(self, source: str | Path) -> Contender:
        return Contender("dlt", [PEERS, Path(__file__).with_name("peers") / "with_dlt.py", source, self.target])

    def compare(self, title: str, contenders: Sequence[Contender]) -> dict[str, float]:
        """Contenders take turns, so that a noisy minute hurts them alike. Prints a table, and returns the medians."""
        results: dict[str, list[tuple[float, int]]] = {each.name: [] for each in contenders}
        for _ in range(self.repeats):
            for each in contenders:
                results[each.name].append(self._timed(each))
        print(f"\n{title}\n\n| Contender | Median | Range | Peak memory |\n|---|---|---|---|")
        medians = {}
        for name, runs in results.items():
            seconds, memory = zip(*runs, strict=True)
            medians[name] = statistics.median(seconds)
            spread = f"{min(seconds):.2f} to {max(seconds):.2f} s"
            print(f"| {name} | {medians[name]:.2f} s | {spread} | {max(memory) / 2**20:.0f} MB |", flush=True)
        return medians

    def _timed(self, contender: Contender) -> tuple[float, int]:
        query(self.target, f"drop schema public cascade; create schema public; {contender.before}")
        query(self.target, "checkpoint")
        is_ours = contender.command[0] == SPLITDECK
        workers = [psutil.Process(each["pid"]) for each in self.console.report("status")["workers"]] if is_ours else []
        began = time.perf_counter()
        process = psutil.Popen(contender.command, env=self.console.environment | _NO_TELEMETRY, stdout=subprocess.PIPE)
        with _watching_memory(workers or [process]) as peak:
            output = process.communicate()[0]
            seconds = time.perf_counter() - began
        if process.returncode:
            raise SystemExit(f"{contender.name} failed: {output.decode()}")
        totals = "select count(*), sum(amount) from "
        wanted = query(self.source, contender.expected or totals + "ledger")
        if (got := query(self.target, totals + contender.table)) != wanted:
            raise SystemExit(f"{contender.name} loaded {got} instead of {wanted}")
        return seconds, peak()


@contextmanager
def bench(rows: int, repeats: int) -> Iterator[Bench]:
    console = Console(workers=2)
    try:
        with data_server() as server:
            console.start()
            console.apply({"connections": [{"name": name, "url": server + name} for name in ("source", "target")]})
            yield Bench(console, server + "source", server + "target", rows, repeats)
    finally:
        console.remove()


@contextmanager
def data_server(*settings: str) -> Iterator[str]:
    """Apart from the console's, with PostgreSQL's own durability and WAL level."""
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)

        def call(program: str, *words: str) -> None:
            command = [str(installed_programs() / program), "-D", "data", *words]
            subprocess.run(command, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale")
        options = f"-p {port} -k {folder} -c listen_addresses=127.0.0.1 -c shared_buffers=1GB -c max_wal_size=8GB"
        options += "".join(f" -c {setting}" for setting in settings)
        call("pg_ctl", "-l", "log", "-o", options, "start")
        try:
            server = f"postgresql://postgres:unused@127.0.0.1:{port}/"
            for name in ("source", "target"):
                query(server + "postgres", f"create database {name}")
            yield server
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def _watching_memory(processes: Sequence[psutil.Process]) -> Iterator[Callable[[], int]]:
    """The largest resident size of any one of them."""
    sizes, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            with suppress(psutil.NoSuchProcess):
                sizes.extend(process.memory_info().rss for process in processes)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: max(sizes)
    finally:
        done.set()
