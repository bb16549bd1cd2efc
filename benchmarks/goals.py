"""What each figure should be at most, and the ranking of the gaps."""

from collections.abc import Iterable
from dataclasses import dataclass

WORKER_MEGABYTES = 400


@dataclass(frozen=True)
class Goal:
    """`ours` should take at most `times` the time of `beside`. Twice a peer's speed is `times=1 / 2`."""

    ours: str
    beside: str
    times: float


@dataclass(frozen=True)
class Gap:
    what: str
    measured: float
    allowed: float
    unit: str = "s"

    @property
    def share(self) -> float:
        return self.measured / self.allowed


def print_ranking(gaps: Iterable[Gap]) -> None:
    print("\nGaps, the worst first. Above 1 a goal is missed.\n")
    print("| Of the goal | What | Measured | Goal |\n|---|---|---|---|")
    for gap in sorted(gaps, key=lambda gap: -gap.share):
        print(f"| {gap.share:.2f} | {gap.what} | {gap.measured:.3g} {gap.unit} | {gap.allowed:.3g} {gap.unit} |")
