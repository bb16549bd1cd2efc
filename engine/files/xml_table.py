"""Makes a row of each repeating element in a tree."""

from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from typing import NamedTuple

import polars as pl

from engine.errors import LoadError
from engine.files.grid import tidied
from engine.files.xml_parsing import Element, lines_of, local_name
from engine.files.xml_paths import record_path, value_path
from engine.files.xml_values import BadValueError, Row, Wanted
from engine.layout import LINE
from engine.rows.reader import quoted


class Records(NamedTuple):
    record: str
    paths: Sequence[str]
    required: bool = True  # whether a file without the repeating element is refused


class Level(NamedTuple):
    """The paths that start at the record, or at one of its ancestors."""

    up: int
    wanted: Wanted
    slots: list[int]


class XmlTable:
    """Rows lie one after the other in a flat list of cells, each ending with its line."""

    def __init__(self, records: Records) -> None:
        self.record, self._is_required = records.record, records.required
        *self._above, name = (path := record_path(records.record)).names
        self.name, self.tag, self._from_root = name, f"{{*}}{name}", path.from_root
        paths = {text: value_path(text) for text in records.paths}
        slots = {path: slot for slot, path in enumerate(dict.fromkeys(paths.values()))}
        self._slots = {text: slots[path] for text, path in paths.items()}
        self.width = len(slots) + 1
        levels = {up: Level(up, Wanted(), []) for up in sorted({0, *(path.up for path in slots)})}
        for each, slot in slots.items():
            levels[each.up].wanted.add(each, slot)
            levels[each.up].slots.append(slot)
        self.own, *self.ancestors = levels.values()

    def add_rows(
        self,
        root: Element,
        cells: Row,
        done: Collection[Element] = (),
        unfinished: Collection[Element] = (),
        postpone: Callable[[Level, Element], Row] | None = None,
    ) -> None:
        """`postpone` gives stand-ins for the values that start at an unfinished element."""
        known: dict[tuple[int, Element], Row] = {}

        def values(level: Level, element: Element) -> Row:
            if (level.up, element) not in known:
                later = postpone if element in unfinished else None
                known[level.up, element] = (later or self.values)(level, element)
            return known[level.up, element]

        found = [it for it in root.iter(self.tag) if it not in done] if done else root.iter(self.tag)
        records: list[Element] = []
        width, first = self.width, len(cells)
        for _, group in groupby(found, type(root).getparent):
            siblings = list(group)
            if (inherited := self._inherited(siblings[0], values)) is not None:
                records += siblings
                cells += inherited * len(siblings)
        cells[first + width - 1 :: width] = lines_of(records)
        places = list(zip(records, range(first, len(cells), width), strict=True))
        if unfinished:
            for record, row in places:
                if record in unfinished:
                    _take(cells, self.own, values(self.own, record), row)
            places = [place for place in places if place[0] not in unfinished]
        self.own.wanted.read(places, cells)

    def values(self, level: Level, element: Element, is_unfinished: bool = False) -> Row:
        row: Row = [None] * self.width
        level.wanted.read([(element, 0)], row, is_unfinished)
        return row

    def frame(self, cells: Row) -> pl.DataFrame:
        width = self.width
        columns = {path: tidied(pl.Series(cells[slot::width], dtype=pl.String)) for path, slot in self._slots.items()}
        return pl.DataFrame({**columns, LINE: pl.Series(cells[width - 1 :: width], dtype=pl.Int64)})

    def refusal(self, label: str, error: BadValueError) -> LoadError:
        path = next(path for path, slot in self._slots.items() if slot == error.slot)
        return LoadError(f"{label}, line {error.line}: the path {quoted(path)} {error}.")

    def check_not_needed(self, label: str, root: Element) -> None:
        if self._is_required:
            found = quoted(local_name(root.tag))
            raise LoadError(f"{label} has no element {quoted(self.record)}. Its outermost element is {found}.")

    def _inherited(self, record: Element, values: Callable[[Level, Element], Row]) -> Row | None:
        """A row with what the record's ancestors give, or None if it has the right name in the wrong place."""
        above = list(record.iterancestors())
        if self._above or self._from_root:
            names = [local_name(each.tag) for each in (above if self._from_root else above[: len(self._above)])]
            if names[::-1] != self._above:
                return None
        row: Row = [None] * self.width
        for level in self.ancestors:
            if level.up > len(above):
                raise BadValueError(level.slots[0], record, "climbs above the outermost element")
            _take(row, level, values(level, above[level.up - 1]))
        return row


def _take(cells: Row, level: Level, values: Row, row: int = 0) -> None:
    for slot in level.slots:
        cells[row + slot] = values[slot]
