"""Like and Between, as mappings and split patterns compare them, and a quick search among thousands of them."""

import heapq
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?")
_PIECE = re.compile(r"\\([\\*?,>\]])|([*?])|([^\\*?]+|\\)")


def number(text: str) -> Decimal | None:
    return Decimal(text) if NUMBER.fullmatch(text) else None


def pieces(pattern: str) -> list[tuple[str, bool]]:
    """Runs of plain text, and wildcards, which are marked True. A backslash makes a wildcard plain."""
    return [(escaped or wild or plain, bool(wild)) for escaped, wild, plain in _PIECE.findall(pattern)]


class Clue(NamedTuple):
    """Text that every match holds: at `start`, which counts from the end if negative, or anywhere if that is None."""

    start: int | None
    text: str


class Like:
    """`*` is any run of characters, and `?` is one. The whole value must match, with its letter case."""

    def __init__(self, pattern: str) -> None:
        # The parts between stars, each with its length and its plain runs by offset.
        self._lengths = [0]
        self._runs: list[list[tuple[int, str]]] = [[]]
        self._marks: list[tuple[int, int]] = []  # the part and offset of each `?`
        for text, is_wild in pieces(pattern):
            if is_wild and text == "*":
                self._lengths.append(0)
                self._runs.append([])
                continue
            if is_wild:
                self._marks.append((len(self._runs) - 1, self._lengths[-1]))
            else:
                self._runs[-1].append((self._lengths[-1], text))
            self._lengths[-1] += len(text)

    def matches(self, value: str) -> bool:
        return self._starts(value) is not None

    def matched(self, value: str) -> tuple[list[str], list[str]] | None:
        """What each `*` and each `?` stands for. Of several stars, the earlier ones take as little as they can."""
        if (starts := self._starts(value)) is None:
            return None
        stars = [value[starts[part] + self._lengths[part] : starts[part + 1]] for part in range(len(starts) - 1)]
        return stars, [value[starts[part] + offset] for part, offset in self._marks]

    def clues(self) -> list[Clue]:
        found = [Clue(offset, text) for offset, text in self._runs[0]]
        if len(self._runs) > 1:
            found += [Clue(offset - self._lengths[-1], text) for offset, text in self._runs[-1]]
            found += [Clue(None, text) for runs in self._runs[1:-1] for _, text in runs]
        return found or [Clue(0, "")]

    def _starts(self, value: str) -> list[int] | None:
        """Where each part lies. Taking the earliest place is never wrong, so nothing is tried twice."""
        last = len(self._lengths) - 1
        end = len(value) - self._lengths[last]
        if end < 0 or not self._lies_at(last, value, end):
            return None
        if not last:
            return None if end else [0]
        if self._lengths[0] > end or not self._lies_at(0, value, 0):
            return None
        starts = [0]
        for part in range(1, last):
            places = range(starts[-1] + self._lengths[part - 1], end - self._lengths[part] + 1)
            if (start := next((place for place in places if self._lies_at(part, value, place)), None)) is None:
                return None
            starts.append(start)
        return [*starts, end]

    def _lies_at(self, part: int, value: str, start: int) -> bool:
        return all(value.startswith(text, start + offset) for offset, text in self._runs[part])


class Between:
    """Both bounds belong to it. It compares numbers if the bounds and the value are numbers, and otherwise text."""

    def __init__(self, low: str, high: str) -> None:
        self.texts = low, high
        first, last = number(low), number(high)
        self.numbers = None if first is None or last is None else (first, last)

    @property
    def is_reversed(self) -> bool:
        return self.numbers[0] > self.numbers[1] if self.numbers else self.texts[0] > self.texts[1]


class Finder:
    """Finds the tests that a value passes without trying each of them."""

    def __init__(self, tests: Iterable[tuple[int, Like | Between]]) -> None:
        """Each test comes with its rank, and ranks never fall. Several tests may share one."""
        likes: list[tuple[int, Like]] = []
        self._ranges: list[tuple[int, Between]] = []
        for rank, test in tests:
            if isinstance(test, Like):
                likes.append((rank, test))
            else:
                self._ranges.append((rank, test))
        self._likes = _Likes(likes) if likes else None

    def ranks(self, value: str) -> Iterator[int]:
        """Lowest first."""
        found: list[Iterable[int]] = [*self._likes.holding(value)] if self._likes else []
        if self._ranges and value:
            if (numeric := number(value)) is None:
                found += self._by_text.holding(value)
            else:
                found += self._by_number.holding(numeric) + self._worded.holding(value)
        return iter(found[0]) if len(found) == 1 else heapq.merge(*found)

    @cached_property
    def _by_text(self) -> "_Ranges":
        return _Ranges([(rank, *each.texts) for rank, each in self._ranges])

    @cached_property
    def _by_number(self) -> "_Ranges":
        return _Ranges([(rank, *each.numbers) for rank, each in self._ranges if each.numbers])

    @cached_property
    def _worded(self) -> "_Ranges":
        return _Ranges([(rank, *each.texts) for rank, each in self._ranges if not each.numbers])


class _Likes:
    """Files each pattern under its rarest clue, so that a value meets only the few that it may match."""

    def __init__(self, likes: Sequence[tuple[int, Like]]) -> None:
        clues = [like.clues() for _, like in likes]
        uses = Counter(clue for each in clues for clue in each)
        self._filed: defaultdict[tuple[int | None, int], dict[str, list[tuple[int, Like]]]] = defaultdict(dict)
        for ranked, own in zip(likes, clues, strict=True):
            start, text = own[0] if len(own) == 1 else min(own, key=lambda clue: (uses[clue], -len(clue.text)))
            self._filed[start, len(text)].setdefault(text, []).append(ranked)

    def holding(self, value: str) -> Iterator[Iterator[int]]:
        for (start, length), by_text in self._filed.items():
            if start is None:
                texts = {value[place : place + length] for place in range(len(value) - length + 1)}
            else:
                texts = {value[start:][:length]}
            for text in texts:
                if text in by_text:
                    yield (rank for rank, like in by_text[text] if like.matches(value))


class _Ranges:
    """A segment tree, whose leaves are the bounds and the gaps between them."""

    def __init__(self, ranges: Sequence[tuple[int, Any, Any]]) -> None:
        self._bounds = sorted({bound for _, low, high in ranges for bound in (low, high)})
        self._nodes: dict[int, list[int]] = {}
        for rank, low, high in ranges:
            left, right = self._leaf(low), self._leaf(high) + 1
            while left < right:
                if left % 2:
                    self._nodes.setdefault(left, []).append(rank)
                if right % 2:
                    self._nodes.setdefault(right - 1, []).append(rank)
                left, right = (left + 1) // 2, right // 2

    def holding(self, value: Any) -> list[list[int]]:
        leaf = self._leaf(value)
        return [ranks for level in range(leaf.bit_length()) if (ranks := self._nodes.get(leaf >> level))]

    def _leaf(self, value: Any) -> int:
        place = bisect_left(self._bounds, value)
        is_bound = place < len(self._bounds) and self._bounds[place] == value
        return 2 * len(self._bounds) + 1 + 2 * place + is_bound
