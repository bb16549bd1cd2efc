"""Cuts blocks of delimited text into rows and cells.

Polars' CSV reader takes the blocks in which every line is one complete, well-quoted row. What it does with any other
text is undefined, and PyArrow's reader joins rows after an unclosed quote without a word, so the other blocks are cut
by a regular expression, still inside Polars.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from engine.errors import LoadError
from engine.files.grid import CELL_COUNT, MAX_PACKAGE_CELLS
from engine.files.octets import Octets
from engine.files.text import MAX_ROW_BYTES, TOO_LONG, BadTextError, TextFile
from engine.layout import LINE

_ROW_WEIGHT = 6  # in cells
_MOST_HELD_LINES = 100
_SAMPLE_STRIDE = 101
_BREAK = r"\r\n|\r|\n"
_RARE_BLANKS = b"\t\v\f\xc2\xe1\xe2\xe3"  # the last four start UTF-8's other spaces
_LINE_END = re.compile(_BREAK.encode())


@dataclass(frozen=True)
class RaggedRows:
    """Rows of any length, without the blank ones."""

    cells: pl.Series  # of all rows, one after another; null if blank
    rows: pl.DataFrame  # LINE, CELL_COUNT, and the positions in `cells` of the "first" cell and the "last" filled one

    def lists(self, most_cells: int) -> Iterator[tuple[int, list[str | None]]]:
        for line, first, count in self.rows.select(LINE, "first", CELL_COUNT).iter_rows():
            yield line, self.cells.slice(first, min(count, most_cells)).to_list()


class Records:
    def __init__(self, text: TextFile, label: str, separator: str) -> None:
        self._text, self._label, self._separator = text, label, separator
        between = rf"\x{{{ord(separator):x}}}"
        padding, bare, end = rf"[ \t--{between}]*", rf"[^{between}\r\n]", rf"(?:{between}|{_BREAK})"
        self._opened = rf'{padding}"(?:[^"]|"")*'
        self._closed = rf'{self._opened}"{padding}{end}'
        stray = rf'{padding}"(?:[{bare}--"]|"")*"[{bare}--"]{bare}*{end}'  # as in: "Big" Co
        unquoted = rf'{padding}(?:[{bare}--" \t]{bare}*)?{end}'
        self._cell = f"{self._closed}|{stray}|{unquoted}"
        # Whatever may need trimming. Apart, these are searched for as literals, several times faster than as one.
        self._other_blanks = _RARE_BLANKS.replace(separator.encode(), b"")
        self._untidy = [rf' [{between}\r\n"]|[{between}\n"] |""']
        if separator.isspace():
            self._untidy.append(f'"{between}|{between}"')

    def lists(self, most_cells: int) -> Iterator[tuple[int, list[str | None]]]:
        """Each row that is not blank, with its line. This is for the first few rows only."""
        for rows, _ in self._cut(None):
            assert isinstance(rows, RaggedRows)
            yield from rows.lists(most_cells)

    def tables(self, after_line: int, width: int, written: int) -> Iterator[tuple[pl.DataFrame, float]]:
        """The rows below a line, as trimmed columns "0", "1" ..., LINE and, if some are short, CELL_COUNT.

        `width` cells are kept, and further ones must be blank. Most rows are expected to have `written` cells.
        """
        for rows, share in self._cut(written):
            if isinstance(rows, RaggedRows):
                yield from ((table, share) for table in self._ragged_tables(rows, after_line, width))
                continue
            if rows[LINE][0] <= after_line:
                rows = rows.filter(pl.col(LINE) > after_line)
            for position in range(width, written):
                if len(beyond := rows[LINE].filter(rows[str(position)].is_not_null())):
                    raise self._too_many(beyond[0], width)
            yield rows, share

    def _cut(self, written: int | None) -> Iterator[tuple[pl.DataFrame | RaggedRows, float]]:
        line, unfinished = 1, b""
        try:
            for block, share in self._blocks():
                block = unfinished + block
                end = _end_outside_quotes(block)
                if written and (regular := self._regular_table(block[:end], written, line)):
                    (table, line), block, unfinished = regular, block[end:], b""
                    yield table, share
                    if not block:
                        continue
                rows, line, unfinished, fault = self._ragged(block, line)
                yield rows, share
                if fault:
                    raise fault
        except BadTextError as error:
            raise LoadError(f"{self._label}, line {line + _breaks(unfinished)}: {error}.") from None
        if unfinished:
            raise self._unclosed(line)

    def _blocks(self) -> Iterator[tuple[bytes, float]]:
        """Memory goes by cells and rows rather than bytes, so a block with very many is cut into parts."""
        for block, share in self._text.blocks():
            sample = block[::_SAMPLE_STRIDE]
            cells = (sample.count(self._separator.encode()[-1]) + _ROW_WEIGHT * _breaks(sample)) * _SAMPLE_STRIDE
            size, start = len(block) // (cells // MAX_PACKAGE_CELLS + 1), 0
            while start < len(block):
                end = found.end() if (found := _LINE_END.search(block, start + size)) else len(block)
                yield block[start:end], share
                start = end

    def _regular_table(self, block: bytes, width: int, line: int) -> tuple[pl.DataFrame, int] | None:
        """And the next line."""
        if len(separator := self._separator.encode()) > 1 or not block or _may_have_long_row(block):
            return None
        octets, has_quotes = Octets(block), b'"' in block
        if not 0 < (height := octets.count(b"\n")) * width <= len(block):
            return None
        if (b"\r" in block and octets.has_lone_return()) or (has_quotes and not octets.has_regular_quotes(separator)):
            return None
        # Without a header, Polars would take a first value for a byte order mark or the start of a compressed file.
        content = separator.join(b'"%d"' % position for position in range(width)) + b"\n" + block
        try:
            table = pl.read_csv(content, separator=self._separator, infer_schema=False)
        except pl.exceptions.PolarsError:  # a row has too many cells
            return None
        lines = pl.int_range(line, line + height, eager=True)
        if spans_lines := has_quotes and table.height != height:
            lines = octets.lines_before_rows() + line
            longest = table.select(pl.sum_horizontal(pl.all().str.len_bytes()).max()).item()
            if len(lines) != table.height or longest > MAX_ROW_BYTES // 4:
                return None
        elif table.height != height:
            return None
        if table[:, -1].has_nulls():  # blank, or missing from a short row
            inside = pl.sum_horizontal(pl.all().str.count_matches(self._separator, literal=True).sum())
            separators = octets.count(separator) - (table.select(inside).item() if has_quotes else 0)
            if separators != table.height * (width - 1):
                return None
        if spans_lines or self._may_need_trimming(content):
            table = table.select(pl.all().str.strip_chars().replace("", None))
        return table.with_columns(lines.alias(LINE)), line + height

    def _may_need_trimming(self, content: bytes) -> bool:
        if any(blank in content for blank in self._other_blanks):
            return True
        text = pl.Series([content]).cast(pl.String)
        return any(text.str.contains(pattern).item() for pattern in self._untidy)

    def _ragged(self, block: bytes, line: int) -> tuple[RaggedRows, int, bytes, LoadError | None]:
        """The whole rows, the next line, the start of a row that goes on in the next block, and what stops the file."""
        # Each piece is a cell and what ends it. If a quote never closes, the last piece is all the rest.
        pieces = pl.Series([block]).cast(pl.String).str.extract_all(f"{self._cell}|(?s:.+)").explode()
        is_stuck = not pieces.tail(1).str.contains(f"^(?:{self._cell})$").item()
        ends = (pieces.str.ends_with("\n") | pieces.str.ends_with("\r")).arg_true().cast(pl.Int64)
        ends = ends.head(-1) if is_stuck else ends
        whole = ends[-1] + 1 if len(ends) else 0
        unfinished = pieces.slice(whole).str.join().item().encode()
        is_broken = is_stuck and not pieces.tail(1).str.contains(f"^{self._opened}$").item()
        pieces = pieces.head(whole)
        cells = self._cells(pieces)
        heights = pl.repeat(1, len(ends), dtype=pl.Int64, eager=True)
        if len(ends) != _breaks(block) - _breaks(unfinished):
            heights = _per_row(pieces.str.count_matches(_BREAK), ends)
        filled = pl.int_range(whole, eager=True).set(cells.is_null(), None).forward_fill()
        rows = pl.DataFrame(
            {
                LINE: heights.cum_sum() - heights + line,
                "first": ends.shift(1, fill_value=-1) + 1,
                CELL_COUNT: ends - ends.shift(1, fill_value=-1),
                "last": filled.gather(ends),
            }
        )
        next_line = line + int(heights.sum())
        fault = self._unclosed(next_line) if is_broken or len(unfinished) > MAX_ROW_BYTES else None
        if len(long := rows[LINE].filter(_per_row(pieces.str.len_bytes(), ends) > MAX_ROW_BYTES + 2)):
            fault = LoadError(f"{self._label}, line {long[0]}: {TOO_LONG}.")
            rows = rows.filter(pl.col(LINE) < long[0])
        return RaggedRows(cells, rows.filter(pl.col("last") >= pl.col("first"))), next_line, unfinished, fault

    def _cells(self, pieces: pl.Series) -> pl.Series:
        cells = pieces.str.strip_suffix(self._separator).str.strip_chars()
        is_quoted = cells.str.starts_with('"') & cells.str.ends_with('"')
        if is_quoted.any():
            inner = cells.set(~is_quoted, None).str.strip_prefix('"').str.strip_suffix('"')
            cells = inner.str.replace_all('""', '"', literal=True).str.strip_chars().zip_with(is_quoted, cells)
        return cells.set(cells == "", None)

    def _ragged_tables(self, ragged: RaggedRows, after_line: int, width: int) -> Iterator[pl.DataFrame]:
        below = ragged.rows.filter(pl.col(LINE) > after_line)
        if len(beyond := below[LINE].filter(below["last"] - below["first"] >= width)):
            raise self._too_many(beyond[0], width)
        for rows in below.iter_slices(MAX_PACKAGE_CELLS // width):
            first, counts = rows["first"], rows[CELL_COUNT]
            columns = {str(at): ragged.cells.gather((first + at).set(counts <= at, None)) for at in range(width)}
            yield pl.DataFrame(columns).with_columns(rows[LINE], *([counts] if (counts < width).any() else []))

    def _too_many(self, line: int, width: int) -> LoadError:
        return LoadError(
            f"{self._label}, line {line}: the row has more fields than the header's {width}. "
            "A value that holds the separator must be in quotes."
        )

    def _unclosed(self, line: int) -> LoadError:
        return LoadError(
            f"{self._label}, line {line}: a quote opens in this row and is not closed at the end of its field. "
            'Close it, and write a quote inside a quoted value as "".'
        )


def _per_row(counts: pl.Series, ends: pl.Series) -> pl.Series:
    running = counts.cast(pl.Int64).cum_sum().gather(ends)
    return running - running.shift(1, fill_value=0)


def _breaks(text: bytes) -> int:
    return text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)


def _end_outside_quotes(block: bytes) -> int:
    """Of its last whole row, if its quotes are regular and the rest is a few lines. Otherwise its own end."""
    end, quotes = len(block), Octets(block).count(b'"') if b'"' in block else 0
    for _ in range(_MOST_HELD_LINES):
        if not quotes % 2:
            return end
        start = block.rfind(b"\n", 0, end - 1) + 1
        end, quotes = start, quotes - block.count(b'"', start, end)
    return len(block)


def _may_have_long_row(block: bytes) -> bool:
    stride = MAX_ROW_BYTES // 2
    return any(block.find(b"\n", start, start + stride) < 0 for start in range(0, len(block), stride))
