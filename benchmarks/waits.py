"""How long a user waits for single requests."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable

import requests

from benchmarks.bench import Bench
from benchmarks.goals import Gap

PAGE_SECONDS = 0.1
PATIENT_SECONDS = 1.0  # for what has to read every row: longer than this, and a user's thoughts wander


class Waits:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)

    def time(self, name: str, ask: Callable[[], requests.Response], *holds: str, times: int = 0) -> requests.Response:
        """Each answer must hold these texts, in its body or its headers."""
        for _ in range(times or self.bench.repeats):
            began = time.perf_counter()
            response = ask()
            self.seconds[name].append(time.perf_counter() - began)
            for text in holds:
                if text.encode() not in response.content and text not in str(response.headers):
                    raise SystemExit(f'The answer to "{name}" lacks "{text}": {response.text[-3000:]}')
        return response

    def judge(self, name: str, allowed: float) -> None:
        self.bench.gaps.append(Gap(name, statistics.median(self.seconds[name]), allowed))

    def print_slowest(self, title: str, count: int | None = None) -> None:
        print(f"\n{title}\n\n| Request | Median | Slowest |\n|---|---|---|")
        for name, seconds in sorted(self.seconds.items(), key=lambda item: -statistics.median(item[1]))[:count]:
            print(f"| {name} | {statistics.median(seconds) * 1000:,.0f} ms | {max(seconds) * 1000:,.0f} ms |")
