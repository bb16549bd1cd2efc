"""Reads text whose fields lie at the same positions on every line."""

from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from engine.errors import LoadError
from engine.files.content import Content
from engine.files.grid import MAX_PACKAGE_CELLS, GridReader, tidied
from engine.files.header import HEAD_ROWS, Header, header_of, name_key
from engine.files.text import FENCE, MAX_ROW_BYTES, TOO_LONG, BadTextError, TextFile
from engine.layout import LINE
from engine.sources import FileSource, FixedField

_RULE = rf"^(?:[-=_+|\s]*|{FENCE}[a-z]*\s*)$"  # a blank line, or one that underlines a header or a total


class FixedWidthReader(GridReader):
    @classmethod
    def reads(cls, content: Content, source: FileSource) -> bool:
        return bool(source.fixed_width)

    def open(self, content: Content, wanted: Sequence[str]) -> Header:
        self._text = TextFile(content, self.source.encoding, self.notes)
        names: list[str | None] = [field.name for field in self.source.fixed_width]
        positions = header_of(self.label, "Its fixed-width fields are", names, wanted).positions
        for line, text in first_lines(self._text):
            cells = [_cell(text, field) for field in self.source.fixed_width]
            named = sum(name_key(cell or "") == name_key(name or "") for cell, name in zip(cells, names, strict=True))
            if named >= min(2, len(names)):
                self.notes.append(f"Fields have fixed widths, and the header is on line {line}.")
                return Header(line, cells, positions)
        self.notes.append("Fields have fixed widths. No line holds their names, so every line is a row.")
        return Header(0, names, positions)

    def tables(self, positions: Sequence[int]) -> Iterator[tuple[pl.DataFrame, float]]:
        fields = self.source.fixed_width
        for lines, share in _lines(self._text):
            for rows in lines.filter(pl.col(LINE) > self.header.line).iter_slices(MAX_PACKAGE_CELLS // len(fields)):
                cells = {
                    str(at): tidied(rows["text"].str.slice(field.start - 1, field.width))
                    for at, field in enumerate(fields)
                }
                yield self.without_blank_rows_and_headers(pl.DataFrame({**cells, LINE: rows[LINE]})), share


def first_lines(text: TextFile) -> list[tuple[int, str]]:
    """With their numbers, and without blank and ruled ones."""
    return list(islice((row for lines, _ in _lines(text) for row in lines.iter_rows()), HEAD_ROWS))


def _cell(line: str, field: FixedField) -> str | None:
    return line[field.start - 1 :][: field.width].strip() or None


def _lines(text: TextFile) -> Iterator[tuple[pl.DataFrame, float]]:
    line = 1
    try:
        for block, share in text.blocks():
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\f", b"")
            texts = pl.Series([block[:-1]]).cast(pl.String).str.split("\n").explode()
            lines = pl.DataFrame({LINE: pl.int_range(line, line + len(texts), eager=True), "text": texts})
            if len(long := lines[LINE].filter(texts.str.len_bytes() > MAX_ROW_BYTES)):
                raise LoadError(f"{text.label}, line {long[0]}: {TOO_LONG}.")
            line += len(texts)
            yield lines.filter(~texts.str.contains(_RULE)), share
    except BadTextError as error:
        raise LoadError(f"{text.label}, line {line}: {error}.") from None
