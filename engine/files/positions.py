"""Proposes where a fixed-width file's fields lie, and moves those places as an administrator clicks."""

import re
from collections.abc import Sequence
from itertools import count, pairwise, zip_longest
from statistics import median

from msgspec.structs import replace

from engine.sources import FixedField

MAX_SHOWN_WIDTH = 1000
_NUMBER = re.compile(r"[-+(]?[$€£]?[0-9][0-9.,']*[-)]?")


class Layout:
    def __init__(self, lines: Sequence[str]) -> None:
        """`lines` are the first of a file, without blank ones."""
        self.lines = [line[:MAX_SHOWN_WIDTH].rstrip() for line in lines]
        self._body = _without_titles(self.lines)
        self._runs = _filled_runs(self._body)
        first = self._body[0] if self._body else ""
        self._header = "" if any(_is_figure(first[start:end].strip()) for start, end in self._runs) else first
        self._rows = [line for line in self._body if line != self._header]

    @property
    def looks_fixed(self) -> bool:
        """Whether the lines are padded into columns, rather than separated."""
        bare = [re.sub(r"(?<=[0-9]),(?=[0-9])", "", line) for line in self._body]
        is_separated = any(2 * sum(each in line for line in bare) > len(bare) and each in bare[0] for each in ",;|\t")
        is_padded = 2 * sum("  " in line.strip() for line in self.lines) > len(self.lines)
        return len(self._body) > 1 and len(self._runs) > 1 and is_padded and not is_separated

    def proposed(self) -> list[FixedField]:
        """Cuts wherever all lines below the titles are blank."""
        starts = [0]
        for (_, end_before), (start, end) in pairwise(self._runs):
            if self._is_field(start, end, end_before):
                starts.append(end_before + 1 if self._grows_left(start, end) else start)
        spans = zip_longest(starts, starts[1:])
        return self._named([FixedField("", start + 1, end and end - start) for start, end in spans])

    def with_cut(self, fields: Sequence[FixedField], position: int) -> list[FixedField]:
        """A field starts at this position or, if one did, joins the field before it."""
        before = sorted((each for each in fields if each.start < position), key=lambda each: each.start)
        after = sorted((each for each in fields if each.start >= position), key=lambda each: each.start)
        if after and after[0].start == position:
            if before:
                joined = after.pop(0)
                before[-1] = self._resized(before[-1], joined.width and position + joined.width - before[-1].start)
            return self._named(before + after)
        end = after[0].start if after else None
        if before and ((cut := before[-1]).width is None or position < cut.start + cut.width):
            end = cut.width and cut.start + cut.width
            before[-1] = self._resized(cut, position - cut.start)
        return self._named([*before, FixedField("", position, end and end - position), *after])

    def _is_field(self, start: int, end: int, end_before: int) -> bool:
        """The second word of a name, or of a few values, is none."""
        if start - end_before > 1:
            return True
        is_named = not self._header or bool(self._header[start:end].strip())
        return is_named and 2 * sum(bool(line[start:end].strip()) for line in self._rows) > len(self._rows)

    def _grows_left(self, start: int, end: int) -> bool:
        """Amounts do, so the gap in front of them is theirs."""
        values = [value for line in self._rows if (value := line[start:end].rstrip())]
        are_numbers = all(_NUMBER.fullmatch(value.strip()) and len(value) >= end - start - 1 for value in values)
        return are_numbers and not all(value.isdecimal() for value in values)

    def _resized(self, field: FixedField, width: int | None) -> FixedField:
        """A name that came from the header follows it."""
        return FixedField("" if field.name == self._heading(field) else field.name, field.start, width)

    def _heading(self, field: FixedField) -> str:
        return " ".join(self._header[field.start - 1 :][: field.width].split())

    def _named(self, fields: Sequence[FixedField]) -> list[FixedField]:
        taken = {each.name.casefold() for each in fields} | {""}
        named = []
        for number, field in enumerate(fields, 1):
            name = field.name or self._heading(field)
            if not field.name and name.casefold() in taken:
                name = next(f"Column {each}" for each in count(number) if f"column {each}" not in taken)
            taken.add(name.casefold())
            named.append(replace(field, name=name))
        return named


def _is_figure(cell: str) -> bool:
    """A year may head a column."""
    return bool(re.fullmatch(r"[-+(]?[0-9][-0-9.,/:' )]*", cell)) and not re.fullmatch(r"(19|20)[0-9]{2}", cell)


def _without_titles(lines: Sequence[str]) -> list[str]:
    """Titles come again on each page, with another number."""
    usual = median(map(len, lines)) if lines else 0
    padded = [line for line in lines if "  " in line.strip() or len(line) >= usual]
    first = _first_below_titles(padded)
    titles = {re.sub("[0-9 ]", "", line) for line in padded[:first]}
    return [line for line in padded[first:] if re.sub("[0-9 ]", "", line) not in titles]


def _first_below_titles(lines: Sequence[str]) -> int:
    """A title runs across a gap between the columns below it, leaves most of them empty, or holds a date."""
    half = len(lines) // 2
    lower = lines[half:]
    # A page's title may be among these too, so a gap need not be blank in all of them.
    columns = _filled_runs(lower, stray=len(lower) // 6)
    gaps = [(end, start) for (_, end), (start, _) in pairwise(columns) if start - end > 1]
    for index, line in enumerate(lines[:half]):
        crosses = any(" " not in line[end:start].ljust(start - end) for end, start in gaps)
        is_above_names = re.search("[0-9]", line) and not re.search("[0-9]", lines[index + 1])
        filled = sum(bool(line[start:end].strip()) for start, end in columns)
        if not (crosses or is_above_names) and 2 * filled > len(columns):
            return index
    return half if half > 1 else 0


def _filled_runs(lines: Sequence[str], stray: int = 0) -> list[tuple[int, int]]:
    marks = "".join(
        "#" if len(lines) - column.count(" ") > stray else " " for column in zip_longest(*lines, fillvalue=" ")
    )
    return [found.span() for found in re.finditer("#+", marks)]
