"""Many columns of one type are looked at together, which must change no result."""

import pytest

from engine.plan import Column
from engine.types import ColumnType
from tests.engine.rows.transforming import transformed

USUAL = {"text": "M1", "integer": "7", "date": "2026-03-31", "decimal(18,2)": "12"}


def wide(inbox, type_, last_cells):
    names = [f"c{number}" for number in range(12)]
    usual = [USUAL[type_]] * 12
    content = "\n".join(";".join(row) for row in (["id", *names], ["A", *usual], ["B", *usual[:-1], *last_cells]))
    return transformed(inbox, content, "id", *(Column(name, name, ColumnType.declared(type_)) for name in names))


@pytest.mark.parametrize(
    ("type_", "written", "read"),
    [
        *((type_, usual, usual) for type_, usual in USUAL.items()),
        ("date", "31.03.2026", "2026-03-31"),
        ("decimal(18,2)", "1.234,50-", "-1234.50"),
        ("integer", "(3)", "-3"),
    ],
)
def test_one_cell_is_respelled(inbox, type_, written, read):
    assert wide(inbox, type_, [written]).values == [USUAL[type_], read]


@pytest.mark.parametrize(
    ("type_", "cells", "problem"),
    [
        ("date", ["2026-02-30"], "is not a date"),
        ("integer", ["seven"], "is not a number"),
        ("text", ["a\0b"], "holds a NUL byte"),
        ("integer", [], "the row ends before this column"),
    ],
)
def test_one_bad_cell_is_named(inbox, type_, cells, problem):
    found = wide(inbox, type_, cells).problem

    assert 'line 3, column "c11"' in found
    assert problem in found
