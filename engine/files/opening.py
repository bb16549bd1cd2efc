"""Opens a source's file with the reader for its kind."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from engine.errors import LoadError
from engine.files.content import Content, content_of
from engine.files.delimited import DelimitedReader
from engine.files.excel import ExcelReader
from engine.files.fixed_width import FixedWidthReader
from engine.files.grid import GridReader
from engine.files.parquet import ParquetReader
from engine.files.samples import sample_file
from engine.files.xml import XmlReader
from engine.files.xml_tree import looks_like_xml
from engine.inbox import SQLITE_START, find_file
from engine.rows.reader import FileReader
from engine.rows.sifting import SkippingFile
from engine.rows.unpivot import UnpivotedFile, wide_columns
from engine.slices import columns_of
from engine.sources import FileSource

READERS: list[type[GridReader]] = [ExcelReader, ParquetReader, FixedWidthReader, DelimitedReader]  # the first that fits


@contextmanager
def open_file(source: FileSource, inbox: Path, wanted: Sequence[str] = ()) -> Iterator[FileReader]:
    """`wanted` names the columns that must be there. They locate the header, and keep their spelling in the reader."""
    with open_path(source, inbox, str(find_file(inbox, _path_of(source)).relative_to(inbox)), wanted) as reader:
        yield reader


@contextmanager
def open_path(source: FileSource, inbox: Path, path: str, wanted: Sequence[str] = ()) -> Iterator[FileReader]:
    """Of a file that has been found already."""
    with content_of(inbox / path, source.label or path) as content:
        if content.read(0, len(SQLITE_START)) == SQLITE_START:
            raise LoadError(f"{content.label} is an SQLite database. Add it as a connection to read its tables.")
        yield reshaped(_reader(content, source, columns_in_file(source, wanted)), source)


def columns_in_file(source: FileSource, wanted: Sequence[str]) -> list[str]:
    """Those that the wanted ones are made from."""
    named = [*wide_columns(source.unpivot, wanted), *(columns_of(source.skip) if source.skip else ())]
    return list(dict.fromkeys(named))


def reshaped(reader: FileReader, source: FileSource) -> FileReader:
    if source.skip:
        reader = SkippingFile(reader, source.skip)
    return UnpivotedFile(reader, source.unpivot) if source.unpivot else reader


def _reader(content: Content, source: FileSource, wanted: Sequence[str]) -> FileReader:
    if source.record:
        return XmlReader(content, source, wanted)
    kind = next(each for each in READERS if each.reads(content, source))
    if kind is DelimitedReader and not source.separator and looks_like_xml(content):
        raise LoadError(f"{content.label} is XML. Choose the source's repeating element (record).")
    return kind(content, source, wanted)


def open_content(source: FileSource, inbox: Path) -> AbstractContextManager[Content]:
    """For a look at it, so of one of a pattern's files."""
    path = sample_file(inbox, _path_of(source), source.encoding)
    return content_of(path, source.label or str(path.relative_to(inbox)))


def _path_of(source: FileSource) -> str:
    if not source.path:
        raise LoadError("The source has no file name. Choose a file, or load it through an open batch.")
    return source.path
