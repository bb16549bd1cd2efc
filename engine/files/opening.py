"""Opens a source's file with the reader for its kind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from engine.errors import LoadError
from engine.files.delimited import DelimitedReader
from engine.inbox import find_file
from engine.rows.reader import FileReader
from engine.sources import FileSource


@contextmanager
def open_file(source: FileSource, inbox: Path, wanted: Sequence[str] = ()) -> Iterator[FileReader]:
    """`wanted` names the columns that must be there. They locate the header, and keep their spelling in the reader."""
    path = find_file(inbox, source.path)
    label = str(path.relative_to(inbox))
    try:
        file = path.open("rb", buffering=0)
    except OSError as error:
        raise LoadError(f"{label} cannot be opened: {error.strerror}.") from None
    with file:
        yield DelimitedReader(file, label, source, wanted)
