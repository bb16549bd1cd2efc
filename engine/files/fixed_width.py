"""Reads text whose fields lie at the same positions on every line, and proposes those positions."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, zip_longest

import polars as pl

from engine.errors import LoadError
from engine.files.content import Content
from engine.files.grid import MAX_PACKAGE_CELLS, GridReader, tidied
from engine.files.header import HEAD_ROWS, Header, header_of, name_key, unique_names
from engine.files.text import MAX_ROW_BYTES, TOO_LONG, BadTextError, TextFile
from engine.layout import LINE
from engine.sources import FileSource, FixedField

MAX_PROPOSED_WIDTH = 2000
_RULE = r"^[-=_+|\s]*$"  # a blank line, or one that underlines a header or a total
_NUMBER = re.compile(r"[-+(]?[$€£]?[0-9][0-9.,']*[-)]?")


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


def proposed_fields(lines: Sequence[str]) -> tuple[FixedField, ...]:
    """Cuts wherever all lines below the titles are blank."""
    body = _below_titles([line[:MAX_PROPOSED_WIDTH] for line in lines])
    runs = _filled_runs(body)
    starts = [0]
    for (_, end_before), (start, end) in pairwise(runs):
        # Numbers grow to the left, so the gap in front of them is theirs.
        values = [line[start:end] for line in body[1:] if line[start:end].strip()]
        grows_left = bool(values) and all(_NUMBER.fullmatch(value.strip()) for value in values)
        grows_left = grows_left and all(len(value.rstrip()) >= end - start - 1 for value in values)
        is_ragged = any(value[0] == " " or not value.strip().isdecimal() for value in values)
        starts.append(end_before + 1 if grows_left and is_ragged else start)
    return named_fields(starts, body[0] if body else "")


def named_fields(starts: Sequence[int], first_line: str) -> tuple[FixedField, ...]:
    """Fields that begin at these offsets, named after the first line unless that holds figures."""
    spans = list(zip_longest(starts, starts[1:]))
    cells = [first_line[start:end].strip() or None for start, end in spans]
    is_header = not any(cell and _is_figure(cell) for cell in cells)
    names = unique_names(cells if is_header else [None] * len(cells))
    return tuple(
        FixedField(name, start + 1, end and end - start) for name, (start, end) in zip(names, spans, strict=True)
    )


def looks_fixed(lines: Sequence[str]) -> bool:
    """Whether the lines are padded into columns, rather than separated."""
    body = _below_titles([line[:MAX_PROPOSED_WIDTH] for line in lines])
    bare = [re.sub(r"(?<=[0-9]),(?=[0-9])", "", line) for line in body]
    is_separated = any(2 * sum(each in line for line in bare) > len(bare) and each in bare[0] for each in ",;|\t")
    is_padded = 2 * sum("  " in line.strip() for line in body) > len(body)
    return len(body) > 1 and is_padded and not is_separated and len(_filled_runs(body)) > 1


def _is_figure(cell: str) -> bool:
    """A year may head a column."""
    return bool(re.fullmatch(r"[-+(]?[0-9][-0-9.,/:' )]*", cell)) and not re.fullmatch(r"(19|20)[0-9]{2}", cell)


def _below_titles(lines: Sequence[str]) -> Sequence[str]:
    """A title runs across the gaps of the lines below it, or leaves most of their columns empty."""
    columns = _filled_runs(lines[len(lines) // 2 :])
    for index, line in enumerate(lines[: len(lines) // 2]):
        crosses = any(line[end:start].isprintable() and " " not in line[end:start].ljust(start - end)
                      for (_, end), (start, _) in pairwise(columns))  # fmt: skip
        if not crosses and 2 * sum(bool(line[start:end].strip()) for start, end in columns) > len(columns):
            return lines[index:]
    return lines[max(0, len(lines) // 2 - 1) :]


def _filled_runs(lines: Sequence[str]) -> list[tuple[int, int]]:
    marks = "".join("#" if "".join(column).strip() else " " for column in zip_longest(*lines, fillvalue=" "))
    return [found.span() for found in re.finditer("#+", marks)]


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
