"""Answers a split method's questions about a source that is read as a stream."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from engine.plan import Split
from engine.slices import Slice
from engine.split_methods.method import Member
from engine.split_methods.ranges import file_order, rise

SAMPLED = 50_000


@dataclass(frozen=True)
class StreamProbe:
    values: Callable[[str], Iterator[pl.Series]]  # of a column, in a pass of its own

    def quantiles(self, column: str, count: int, within: Slice) -> list[str]:
        sample: list[str] = []
        stride = 1
        for values in self.values(column):
            sample += values.drop_nulls().gather_every(stride).to_list()
            while len(sample) > 2 * SAMPLED:
                sample, stride = sample[::2], stride * 2
        ordered = sorted(sample, key=file_order(sample))
        picked = [ordered[-(-len(ordered) * part // count) - 1] for part in range(1, count + 1)] if ordered else []
        return list({file_order(picked)(bound): bound for bound in picked}.values())[:-1]

    def are_rising(self, column: str, bounds: Sequence[str]) -> bool:
        return rise(bounds)

    def rows(self, split: Split) -> dict[Member, int]:
        return {}

    def fine_columns(self) -> list[str]:
        return []
