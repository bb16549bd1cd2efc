"""What an editor must know of a file before it can read rows from it."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from engine.files.excel import ExcelReader, Workbook
from engine.files.fixed_width import first_lines
from engine.files.opening import open_content
from engine.files.parquet import ParquetReader
from engine.files.positions import Layout
from engine.files.text import TextFile
from engine.files.xml_tree import Tree, looks_like_xml, sample_tree
from engine.sources import FileSource


@dataclass(frozen=True)
class Outline:
    kind: str  # text, workbook, parquet or xml
    sheets: dict[str, bool] = field(default_factory=dict)  # whether each is visible
    layout: Layout = field(default_factory=lambda: Layout([]))
    tree: Tree | None = None


def outline(source: FileSource, inbox: Path) -> Outline:
    with open_content(source, inbox) as content:
        if ExcelReader.reads(content, source):
            return Outline("workbook", sheets=Workbook(content).sheets())
        if ParquetReader.reads(content, source):
            return Outline("parquet")
        if looks_like_xml(content):
            return Outline("xml", tree=sample_tree(content, source.encoding))
        return Outline("text", layout=Layout([line for _, line in first_lines(TextFile(content, source.encoding, []))]))


def proposed_source(path: str, inbox: Path) -> FileSource:
    """A load never guesses that a file has fixed widths, but a first look at one may."""
    source = FileSource(path)
    with open_content(source, inbox) as content:
        if ExcelReader.reads(content, source) or b"\0\0" in content.read(0, 64):  # no kind of text
            return source
    found = outline(source, inbox)
    if found.tree:
        return replace(source, record=found.tree.likeliest_record())
    return replace(source, fixed_width=tuple(found.layout.proposed())) if found.layout.looks_fixed else source
