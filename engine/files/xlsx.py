"""What fastexcel does not tell about an .xlsx file, and what must be known before it may open one."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree

import polars as pl

from engine.errors import LoadError
from engine.files.content import DAMAGE, Content, check_expansion, damaged, open_zip

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 10_000_000

_MAX_OUTLINE_BYTES = 32 << 20
_BLOCK_BYTES = 8 << 20
_CELL = r"<(?:\w+:)?c\s[^>]*[^/>]>"  # the start of one that is not empty
_UNCALCULATED = rf"{_CELL}\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[^>]*>)\s*(?:<(?:\w+:)?v\s*(?:/>|></[^>]*>)\s*)?</"


class Xlsx:
    def __init__(self, content: Content) -> None:
        self._label = content.label
        self._archive = open_zip(content)
        self._parts = {name.lower(): name for name in self._archive.namelist()}
        if "xl/workbook.xml" not in self._parts:
            raise LoadError(f"{self._label} is not an Excel workbook of a kind that can be read. Save it as .xlsx.")
        unpacked = sum(member.file_size for member in self._archive.infolist())
        check_expansion(self._label, content.stored_size, unpacked, MAX_UNPACKED_BYTES)
        with self._explained():
            links = {each.get("Id"): each.attrib for each in self._outline("xl/_rels/workbook.xml.rels")}
            self._sheets: dict[str, str] = {}
            self.is_visible: dict[str, bool] = {}  # by sheet, in the workbook's order and without charts
            book = self._outline("xl/workbook.xml")
            self.counts_from_1904 = any(
                each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr")
            )
            for sheet in book.iterfind("{*}sheets/{*}sheet"):
                link = links[next((value for key, value in sheet.items() if key.endswith("}id")), None)]
                if link["Type"].endswith("/worksheet"):
                    name = sheet.attrib["name"]
                    self._sheets[name] = posixpath.normpath(posixpath.join("/xl", link["Target"]))[1:].lower()
                    self.is_visible[name] = sheet.get("state", "visible") == "visible"

    def special_cells(self, sheet: str) -> pl.DataFrame:
        """Those with a formula but no result, and those shown with leading zeros: "row", "column" and "digits".

        Refuses a sheet that is too large first, since fastexcel takes memory for every cell up to the farthest one.
        """
        found = [_located(pl.Series(dtype=pl.String))]
        height = width = 0
        with self._explained():
            if bad := self._archive.testzip():  # a part that is larger than it says fails here
                raise EOFError(f"its part {bad} is not whole")
            padded = self._zero_padded_styles()
            for block in self._blocks(self._sheets[sheet]):
                cells = _located(block.str.extract_all(_CELL).explode())
                farthest = cells.select(pl.col("row", "column").max().fill_null(0)).row(0)
                height, width = max(height, farthest[0] + 1), max(width, farthest[1] + 1)
                check_size(f'{self._label}, sheet "{sheet}"', height, width)
                if padded:
                    styles = cells["tag"].str.extract(r"""\ss=["'](\d+)""")
                    found.append(cells.with_columns(digits=styles.replace_strict(padded, default=None)).drop_nulls())
                formulas = block.str.extract_all(_UNCALCULATED).explode()
                found.append(_located(formulas.filter(~formulas.str.contains(r"""^[^>]*\st=["']str"""))))
        return pl.concat(found, how="vertical_relaxed").drop("tag")

    def _zero_padded_styles(self) -> dict[str, int]:
        if "xl/styles.xml" not in self._parts:
            return {}
        styles = self._outline("xl/styles.xml")
        codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
        used = [codes.get(each.get("numFmtId"), "") for each in styles.iterfind("{*}cellXfs/*")]
        return {str(number): len(code) for number, code in enumerate(used) if re.fullmatch("00+", code)}

    def _outline(self, part: str) -> ElementTree.Element:
        with self._archive.open(self._parts[part]) as file:
            return ElementTree.fromstring(file.read(_MAX_OUTLINE_BYTES))

    def _blocks(self, part: str) -> Iterator[pl.Series]:
        """Each ends with a row."""
        pending = b""
        with self._archive.open(self._parts[part]) as file:
            while more := file.read(_BLOCK_BYTES):
                pending += more
                end = pending.rfind(b"row>") + 1 or len(pending)
                yield pl.Series([pending[:end].decode(errors="replace")])
                pending = pending[end:]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (*DAMAGE, ElementTree.ParseError) as error:
            raise damaged(self._label, error) from None
        except KeyError:
            raise LoadError(f"{self._label} is damaged or incomplete: a part of the workbook is missing.") from None


def check_size(label: str, height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise LoadError(
            f"{label} reaches row {height:,} and column {width:,}, which makes more than {MAX_CELLS:,} cells, the most "
            "that a load reads from a sheet. Delete any stray cells far from the table, or save it as CSV."
        )


def _located(tags: pl.Series) -> pl.DataFrame:
    """Rows and columns count from 0."""
    place = tags.str.extract_groups(r"""^[^>]*\sr=["']([A-Za-z]{1,6})([0-9]{1,12})""").struct.unnest()
    columns = {letters: _column_number(letters) for letters in place["1"].unique().drop_nulls()}
    return (
        pl.DataFrame(
            {
                "row": place["2"].cast(pl.Int64) - 1,
                "column": place["1"].replace_strict(columns, default=None, return_dtype=pl.Int64),
                "tag": tags,
            }
        )
        .drop_nulls()
        .with_columns(digits=pl.lit(None, pl.Int64))
    )


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1
