"""The geometry of the bars that show counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest

from console.statuses import Status
from engine.splitting import Child

MAX_CHILD_BARS = 200
_ORDER = (
    Status.SUCCEEDED,
    Status.WARNING,
    Status.HELD,
    Status.STAGED,
    Status.RUNNING,
    Status.FAILED,
    Status.CANCELLED,
    Status.WAITING,
    Status.SKIPPED,
)
_LEAST_SHARE = 0.02  # one failure among thousands must still show


@dataclass(frozen=True)
class Share:
    status: Status
    count: int
    left: float  # per cent
    width: float


def shares(counts: Mapping[str, int]) -> list[Share]:
    present = [(status, counts[status]) for status in _ORDER if counts.get(status)]
    least = sum(count for _, count in present) * _LEAST_SHARE
    whole = sum(max(count, least) for _, count in present)
    found: list[Share] = []
    for status, count in present:
        found.append(Share(status, count, sum(each.width for each in found), 100 * max(count, least) / whole))
    return found


@dataclass(frozen=True)
class ChildBars:
    shown: list[Child]
    largest: Child
    smallest: Child


def child_bars(children: Sequence[Child]) -> ChildBars:
    """All of the children in their own order, or the largest where there are too many to draw."""
    shown = list(children) if len(children) <= MAX_CHILD_BARS else nlargest(MAX_CHILD_BARS, children, key=_rows)
    return ChildBars(shown, max(children, key=_rows), min(children, key=_rows))


def _rows(child: Child) -> int:
    return child.tally.read
