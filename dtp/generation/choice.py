"""Some of an object's DTPs, spelled briefly enough for an address: `3-52,60`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from console.errors import RefusedError


@dataclass(frozen=True)
class Choice:
    spans: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, ids: Iterable[int]) -> "Choice":
        runs = ([id_ for _, id_ in run] for _, run in groupby(enumerate(sorted(ids)), lambda at: at[1] - at[0]))
        return cls(tuple((run[0], run[-1]) for run in runs))

    @classmethod
    def read(cls, text: str) -> "Choice":
        found = [re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", part) for part in text.split(",")]
        if not all(found):
            raise RefusedError(f'"{text[:60]}" does not name any DTPs.')
        return cls(tuple((int(each[1]), int(each[2] or each[1])) for each in found if each))

    def __contains__(self, id_: int) -> bool:
        return any(first <= id_ <= last for first, last in self.spans)

    def __str__(self) -> str:
        return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in self.spans)
