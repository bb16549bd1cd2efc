"""Runs a file's text through a plan's whole transform."""

from unittest import mock

from engine.files import text
from engine.layout import lay_out
from engine.plan import Column, LoadPlan, Target
from engine.rows.convert import loaded
from engine.sources import FileSource
from tests.engine.files.loading import Loaded


def transformed(inbox, content, *columns, amounts=(), block=None, trace="none", **planned):
    columns = tuple(Column(each, each) if isinstance(each, str) else each for each in columns)
    plan = LoadPlan(
        "GL", FileSource("ledger.csv"), Target(None, "facts", amounts=amounts), "append", columns, **planned
    )
    with (
        mock.patch.object(text, "BLOCK_BYTES", block or text.BLOCK_BYTES),
        inbox.open(content, plan.source_columns) as reader,
    ):
        fields = lay_out(plan, dict.fromkeys(reader.columns), None)
        return Loaded(list(loaded(plan, reader, fields, trace=trace, filter=plan.filter)), reader.notes)
