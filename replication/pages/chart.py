"""The monitor's charts, as coordinates in a square of 100 that the page stretches."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from replication.state import Point

WINDOWS = {15: "15 minutes", 60: "1 hour", 24 * 60: "24 hours"}
_MEASURES = {"throughput": "Changes a second", "backlog": "Backlog", "lag": "Lag in seconds"}


@dataclass(frozen=True)
class Chart:
    title: str
    top: Decimal
    highest: float
    lines: dict[int, str]  # the points of each range, by its number

    @property
    def middle(self) -> Decimal:
        return self.top / 2


def charts(history: Mapping[int, Sequence[Point]]) -> list[Chart]:
    return [
        _chart(title, {number: [getattr(point, measure) for point in points] for number, points in history.items()})
        for measure, title in _MEASURES.items()
    ]


def _chart(title: str, values: dict[int, list[float]]) -> Chart:
    highest = max((value for line in values.values() for value in line), default=0)
    top = _round_top(highest)
    return Chart(title, Decimal(top), highest, {number: _points(line, top) for number, line in values.items()})


def _round_top(highest: float) -> int:
    """Its half is a round number too."""
    power = 10 ** math.floor(math.log10(max(highest, 1)))
    return next(int(step * power) for step in (1, 2, 4, 6, 8, 10) if step * power >= max(highest, 2))


def _points(values: list[float], top: int) -> str:
    step = 100 / max(len(values) - 1, 1)
    return " ".join(f"{place * step:.1f},{100 - value / top * 100:.1f}" for place, value in enumerate(values))
