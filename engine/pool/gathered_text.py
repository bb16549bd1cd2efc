"""Gathers the rows of small delimited files, each with its own separator, titles and order of columns.

It takes only a file about which there is nothing to say. Any other is left to the reader of single files, so that
both give the same rows and the same messages.
"""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

import polars as pl
from msgspec import structs

from engine.errors import LoadError
from engine.files.content import GZIP, ZIP, HeldContent
from engine.files.grid import tidied
from engine.files.header import HEAD_ROWS, Row, find_header, is_underline, name_key
from engine.files.separator import find_separator
from engine.files.text import FENCE, BadTextError, TextFile
from engine.layout import LINE, LINES_PER_FILE
from engine.pool.gathered import Gathering
from engine.sources import FileSource

MAX_TITLE_LINES = 30
MAX_HEADERS = 10_000  # that are remembered
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n)")

# What the transform's result depends on, besides the values: the separator, the columns, and the leading ones.
Kind = tuple[str, frozenset[str], tuple[str, ...]]


@dataclass(frozen=True)
class _Shape:
    separator: str
    cells: list[str]  # of the header
    positions: dict[str, int]
    kind: Kind


@dataclass
class _Held:
    separator: str
    columns: dict[str, list[str]]
    paths: dict[int, str] = field(default_factory=dict)
    lines: list[int] = field(default_factory=list)


class TextGatherer:
    def __init__(self, source: FileSource, wanted: Sequence[str], numbers: Collection[str], is_exact: bool) -> None:
        """`numbers` are the columns that are read as such. With `is_exact`, a file may have only the wanted ones."""
        self._source, self._wanted, self._numbers, self._is_exact = source, wanted, numbers, is_exact
        self._shapes: dict[str, _Shape] = {}  # by the header's line
        self._held: dict[Kind, _Held] = {}
        self.held = 0

    def add(self, position: int, path: str, content: bytes) -> bool:
        if self._source.fixed_width or content.startswith((GZIP, ZIP)):
            return False
        try:
            blocks = TextFile(HeldContent(content, path), self._source.encoding, []).blocks()
            text = b"".join(block for block, _ in blocks).decode()
            is_plain = "\0" not in text and not (FENCE[0] in text and FENCE in text)  # one character is found quicker
            found = is_plain and (self._known_header(text) or self._new_header(text, path))
            if not found or not (read := _rows(found[0], text[found[2] :])):
                return False
        except (LoadError, BadTextError, csv.Error):
            return False
        (shape, header_line, _), (lines, columns) = found, read
        if not (held := self._held.get(shape.kind)):
            held = self._held[shape.kind] = _Held(shape.separator, {name: [] for name in shape.positions})
        held.paths[position] = path
        start = position * LINES_PER_FILE + header_line
        held.lines += [start + line for line in lines]
        for name, at in shape.positions.items():
            held.columns[name] += columns[at]
        self.held += len(lines) * len(shape.positions)
        return True

    def take(self) -> list[Gathering]:
        taken, self._held, self.held = self._held.values(), {}, 0
        return [
            Gathering(held.paths, [(structs.replace(self._source, separator=held.separator), _frame(held))])
            for held in taken
        ]

    def _known_header(self, text: str) -> tuple[_Shape, int, int] | None:
        """Its shape, its line, and where the rows start."""
        for number, line in enumerate(islice(_LINE.finditer(text), MAX_TITLE_LINES), 1):
            if shape := self._shapes.get(line[1]):
                is_sound = number == 1 or _is_well_quoted(text[: line.start()], shape.separator)
                return (shape, number, line.end()) if is_sound else None
        return None

    def _new_header(self, text: str, path: str) -> tuple[_Shape, int, int] | None:
        separator, announcing = find_separator(text, self._source.separator, self._wanted)
        if not _is_well_quoted(text, separator):
            return None
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        rows: list[Row] = [
            (reader.line_num, [cell.strip() or None for cell in row]) for row in islice(reader, HEAD_ROWS)
        ]
        header = find_header(path, [row for row in rows if any(row[1])][announcing:], self._wanted)
        written = next(islice(_LINE.finditer(text), header.line - 1, None))[1]
        cells = [cell.strip() for cell in next(csv.reader([written], delimiter=separator))]
        positions = {name if name in self._wanted else name_key(name): at for name, at in header.positions.items()}
        is_plain = cells[: len(header.cells)] == header.cells and len(positions) == len(header.positions)
        if not is_plain or (self._is_exact and len(positions) > len(self._wanted)):
            return None
        names = list(positions)
        leading = next((at for at, name in enumerate(names) if name not in self._numbers), len(names)) + 1
        if len(self._shapes) == MAX_HEADERS:
            self._shapes.clear()
        kind = separator, frozenset(names), tuple(names[:leading])
        self._shapes[written] = _Shape(separator, cells, positions, kind)
        return self._known_header(text)


def _rows(shape: _Shape, body: str) -> tuple[Sequence[int], Sequence[Sequence[str]]] | None:
    """Each row's first line, counted from the header, and the columns. None unless every row has the header's shape."""
    if not _is_well_quoted(body, shape.separator) or all(name in body for name in shape.cells):
        return None
    reader = csv.reader(io.StringIO(body, newline=""), delimiter=shape.separator)
    rows = list(reader)
    lines: Sequence[int] = range(1, len(rows) + 1)
    if reader.line_num != len(rows):
        reader = csv.reader(io.StringIO(body, newline=""), delimiter=shape.separator)
        lines = [1, *(reader.line_num + 1 for _ in reader)][:-1]
    if [] in rows:
        lines, rows = [line for line, row in zip(lines, rows, strict=True) if row], [row for row in rows if row]
    if set(map(len, rows)) - {len(shape.cells)}:
        return None
    trimmed = ([cell.strip() for cell in row] for row in rows)
    if (first := next(filter(any, trimmed), None)) and is_underline(first):
        return None
    columns: Sequence[Sequence[str]] = list(zip(*rows, strict=True)) or [()] * len(shape.cells)
    unnamed = columns[max(shape.positions.values()) + 1 :]
    return None if any(map(any, unnamed)) else (lines, columns)


def _is_well_quoted(text: str, separator: str) -> bool:
    return '"' not in text or bool(_well_quoted(separator).fullmatch(text))


@lru_cache
def _well_quoted(separator: str) -> re.Pattern[str]:
    between = re.escape(separator)
    return re.compile(rf'(?:(?:"(?:[^"]++|"")*+"|[^"{between}\r\n]*+)(?:{between}|\r\n?|\n))*+')


def _frame(held: _Held) -> pl.DataFrame:
    rows = pl.DataFrame({name: tidied(pl.Series(cells, dtype=pl.String)) for name, cells in held.columns.items()})
    is_filled = rows.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return rows.with_columns(pl.Series(LINE, held.lines, dtype=pl.Int64)).filter(is_filled)
