"""Lays attempts out in a lane for each worker."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

# Longer than any back-off. A retry on the next day gets its own axis, or every attempt would be a sliver.
PAUSE = timedelta(seconds=15)
_LEAST_SECONDS = 0.01


@dataclass(frozen=True)
class Span:
    worker: str
    title: str
    status: str
    start: datetime
    seconds: float

    @property
    def end(self) -> datetime:
        return self.start + timedelta(seconds=max(self.seconds, _LEAST_SECONDS))


@dataclass(frozen=True)
class Bar:
    span: Span
    left: float  # per cent
    width: float


@dataclass
class Stretch:
    """Work without a pause."""

    start: datetime
    end: datetime
    spans: list[Span]

    @property
    def ticks(self) -> list[float]:
        return [(self.end - self.start).total_seconds() * quarter / 4 for quarter in range(5)]

    @property
    def lanes(self) -> list[tuple[str, list[Bar]]]:
        whole = self.end - self.start
        lanes: dict[str, list[Bar]] = {}
        for span in self.spans:
            bar = Bar(span, 100 * (span.start - self.start) / whole, 100 * (span.end - span.start) / whole)
            lanes.setdefault(span.worker, []).append(bar)
        return sorted(lanes.items())


def stretches(spans: Iterable[Span]) -> list[Stretch]:
    found: list[Stretch] = []
    for span in sorted(spans, key=lambda span: span.start):
        if not found or span.start - found[-1].end > PAUSE:
            found.append(Stretch(span.start, span.end, []))
        found[-1].spans.append(span)
        found[-1].end = max(found[-1].end, span.end)
    return found
