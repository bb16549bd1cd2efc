"""Times contenders side by side, and checks what each has loaded."""

import statistics
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import psutil

from benchmarks.data_server import data_server
from benchmarks.goals import WORKER_MEGABYTES, Gap, Goal
from benchmarks.visitor import Visitor
from config.home import Home
from config.serving.programs import installed_programs
from tests.support.consoles import SPLITDECK, Console
from tests.support.databases import query

PEERS = Path(__file__).parents[1] / ".venv" / "peers" / "bin" / "python"
INTERFACES = COMMAND, PAGE, API = ("command", "page", "api")
_NO_TELEMETRY = {"RUNTIME__DLTHUB_TELEMETRY": "false"}

Act = Sequence[str | Path] | Callable[[], object]  # a command, which is timed as a whole process, or a function


@dataclass(frozen=True)
class Contender:
    name: str
    act: Act | Mapping[str, Act]  # Splitdeck's has one for each interface that offers it
    before: str | Callable[[], object] = ""  # outside the timing: SQL for the target, or a function
    expected: str = ""  # a query on the source, if the target's count and sum should differ from the ledger's
    table: str = "ledger"  # in the target. Empty if it loads nothing, and checks its own result.
    empties_target: bool = True  # ahead of `before`

    @property
    def is_ours(self) -> bool:
        return isinstance(self.act, Mapping)

    def by_command_only(self) -> "Contender":
        """For a load that a second turn would not repeat."""
        return replace(self, act=self.acts([COMMAND]))

    def acts(self, interfaces: Sequence[str]) -> dict[str, Act]:
        """By interface. What none of those offers goes through its first."""
        if not isinstance(self.act, Mapping):
            return {COMMAND: self.act}
        return {each: self.act[each] for each in interfaces if each in self.act} or dict([next(iter(self.act.items()))])


@dataclass
class Bench:
    console: Console
    visitor: Visitor
    source: str
    target: str
    rows: int
    repeats: int
    interfaces: Sequence[str]
    gaps: list[Gap] = field(default_factory=list)

    @property
    def own_database(self) -> str:
        addresses = Home(self.console.home).addresses()
        assert addresses
        return addresses.postgres_url("splitdeck", "splitdeck")

    def definition_id(self, kind: str, name: str) -> int:
        found = "select id from console_definition where kind = %s and name = %s"
        return query(self.own_database, found, [kind, name])[0][0]

    def splitdeck(
        self, name: str, kind: str, definition: str, variables: Mapping[str, str] | None = None, **more: Any
    ) -> Contender:
        """Runs a definition, which must exist by now."""
        given, dialog = dict(variables or {}), f"/runs/start/{self.definition_id(kind, definition)}/"
        acts: dict[str, Act] = {
            COMMAND: [SPLITDECK, "run", kind, definition, *(f"--var={key}={value}" for key, value in given.items())],
            PAGE: lambda: self.visitor.run_by_page(dialog, given | {"latest_run": self.visitor.latest_run()}),
            API: lambda: self.visitor.run_by_api(kind, definition, given),
        }
        return Contender(name, acts, **more)

    def peer(self, name: str, script: str, *words: str | Path, **more: Any) -> Contender:
        return Contender(name, [PEERS, Path(__file__).with_name("peers") / script, *words], **more)

    def dlt(self, source: str | Path, table: str = "ledger", **more: Any) -> Contender:
        return self.peer("dlt", "with_dlt.py", source, self.target, table, **more)

    def psql(self, name: str, statement: str, **more: Any) -> Contender:
        """In the target."""
        command = [installed_programs() / "psql", self.target, "-v", "ON_ERROR_STOP=1", "-c", statement]
        return Contender(name, command, **more)

    def compare(self, title: str, contenders: Sequence[Contender], goals: Sequence[Goal] = ()) -> dict[str, float]:
        """Contenders take turns, so that a noisy minute hurts them alike. Returns their first interface's medians."""
        seconds: dict[str, dict[str, list[float]]] = {each.name: defaultdict(list) for each in contenders}
        memory: dict[str, float] = defaultdict(float)
        for _ in range(self.repeats):
            for each in contenders:
                for interface, act in each.acts(self.interfaces).items():
                    took, peak = self._timed(each, act)
                    seconds[each.name][interface].append(took)
                    memory[each.name] = max(memory[each.name], peak / 2**20)
        _print_table(title, seconds, memory)
        medians = {name: statistics.median(next(iter(runs.values()))) for name, runs in seconds.items()}
        for goal in goals:
            interface, runs = max(seconds[goal.ours].items(), key=lambda item: statistics.median(item[1]))
            what = f"{title}. {goal.ours} ({interface}), at most {goal.times:.2g} times the time of: {goal.beside}"
            self.gaps.append(Gap(what, statistics.median(runs), medians[goal.beside] * goal.times))
        if ours := [memory[each.name] for each in contenders if each.is_ours and each.table]:
            self.gaps.append(Gap(f"{title}. A worker's memory", max(ours), WORKER_MEGABYTES, "MB"))
        return medians

    def perform(self, act: Act, started: Callable[[psutil.Process], object] = lambda _: None) -> None:
        if callable(act):
            act()
            return
        process = psutil.Popen(act, env=self.console.environment | _NO_TELEMETRY, stdout=subprocess.PIPE)
        started(process)
        output = process.communicate()[0]
        if process.returncode:
            raise SystemExit(f"{act} failed: {output.decode()}")

    def _timed(self, contender: Contender, act: Act) -> tuple[float, int]:
        if contender.empties_target:
            query(self.target, "drop schema public cascade; create schema public")
        if callable(contender.before):
            contender.before()
        elif contender.before:
            query(self.target, contender.before)
        query(self.target, "checkpoint")
        workers = self.console.report("status")["workers"] if contender.is_ours else []
        watched = [psutil.Process(each["pid"]) for each in workers]
        with _watching_memory(watched) as peak:
            began = time.perf_counter()
            self.perform(act, watched.append)
            seconds = time.perf_counter() - began
        if contender.table:
            totals = "select count(*), sum(amount) from "
            wanted = query(self.source, contender.expected or totals + "ledger")
            if (got := query(self.target, totals + contender.table)) != wanted:
                raise SystemExit(f"{contender.name} loaded {got} instead of {wanted}")
        return seconds, peak()


@contextmanager
def bench(rows: int, repeats: int, interfaces: Sequence[str] = (COMMAND,)) -> Iterator[Bench]:
    console = Console(workers=2)
    try:
        with data_server() as server:
            console.start()
            console.apply({"connections": [{"name": name, "url": server + name} for name in ("source", "target")]})
            visitor = Visitor.administrator(console)
            yield Bench(console, visitor, server + "source", server + "target", rows, repeats, interfaces)
    finally:
        console.remove()


def _print_table(title: str, seconds: Mapping[str, Mapping[str, list[float]]], memory: Mapping[str, float]) -> None:
    used = [each for each in INTERFACES if any(each in runs for runs in seconds.values())]
    print(f"\n{title}\n\n| Contender | {' | '.join(used)} | Peak memory |\n|{'---|' * (len(used) + 2)}")
    for name, runs in seconds.items():
        cells = [_spread(runs[each]) if each in runs else "" for each in used]
        print(f"| {name} | {' | '.join(cells)} | {memory[name]:.0f} MB |", flush=True)


def _spread(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds):.2f} s" + f" ({min(seconds):.2f} to {max(seconds):.2f})" * (len(seconds) > 1)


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
