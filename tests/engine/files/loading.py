"""Runs a file's text through the reader and the conversion, as a load would."""

from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from engine.files import text
from engine.files.opening import open_file
from engine.layout import LINE, Field
from engine.rows.convert import converted
from engine.slices import EVERYTHING, columns_of
from engine.sources import FileSource
from engine.tally import Tally, total
from engine.types import ColumnType


def field(name, sql="text", *, into=None, source_type=None, required=False):
    read_as = ColumnType.from_sql(sql)
    source_type = source_type and ColumnType.from_sql(source_type)
    return Field(name, name, source_type, read_as, ColumnType.from_sql(into) if into else read_as, required)


@dataclass
class Loaded:
    packages: list
    notes: list

    @property
    def rows(self):
        return [row for package in self.packages for row in package.rows.drop(LINE).rows()]

    @property
    def values(self):
        return [row[-1] for row in self.rows]

    @property
    def lines(self):
        return [line for package in self.packages for line in package.rows[LINE]]

    @property
    def tallies(self):
        tallies = {}
        for package in self.packages:
            for member, tally in package.tallies.items():
                tallies[member] = tallies.get(member, Tally()) + tally
        return tallies

    @property
    def tally(self):
        return total(tally for package in self.packages for tally in package.tallies.values())

    @property
    def problem(self):
        return self.tally.problem


@dataclass
class Inbox:
    folder: Path

    def open(self, content, wanted=(), **settings):
        (self.folder / "ledger.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_file(FileSource("ledger.csv", **settings), self.folder, wanted)

    def load(self, content, *fields, amounts=(), filter=EVERYTHING, dimension=None, block=None, **settings):
        """Without fields, every column is loaded as text. `block` is the number of bytes read at a time."""
        fields = [field(each) if isinstance(each, str) else each for each in fields]
        wanted = [*(each.source for each in fields), *columns_of(filter), *([dimension] if dimension else [])]
        with (
            mock.patch.object(text, "BLOCK_BYTES", block or text.BLOCK_BYTES),
            self.open(content, wanted, **settings) as reader,
        ):
            fields = fields or [field(name) for name in reader.columns]
            packages = list(converted(reader, fields, amounts=amounts, filter=filter, dimension=dimension))
            return Loaded(packages, reader.notes)

    def column(self, values, sql, *, separator=";", into=None, **options):
        """Loads the values as the column `v` of a file that has an id on each row."""
        rows = [f'{number}{separator}"{value}"' for number, value in enumerate(values)]
        return self.load("\n".join([f"id{separator}v", *rows]), field("v", sql, into=into), **options)
