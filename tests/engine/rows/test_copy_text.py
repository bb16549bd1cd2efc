from decimal import Decimal

import psycopg
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.rows import copy_text
from engine.rows.convert import converted
from engine.rows.copy_text import CopyTextReader
from tests.engine.files.loading import Loaded, field


@pytest.fixture
def session(dw):
    with psycopg.connect(dw.url, autocommit=True, options="-c timezone=UTC") as connection:
        yield connection


def carry(session, query, *fields, key=(), amounts=(), params=None):
    """Copies a query's rows through the conversion into a new table, and returns that table's rows as text."""
    with session.cursor().copy(f"copy ({query}) to stdout (format csv)", params) as copy:
        reader = CopyTextReader([bytes(block) for block in copy], [each.source for each in fields], "ledger", key)
    loaded = Loaded(list(converted(reader, fields, amounts=amounts)), [])
    session.execute(f"create temp table arrived ({', '.join(f'{each.name} {each.type.sql}' for each in fields)})")
    with session.cursor().copy("copy arrived from stdin (format csv)") as copy:
        for package in loaded.packages:
            copy.write(package.csv(with_line=False))
    rows = session.execute(f"select {', '.join(f'{each.name}::text' for each in fields)} from arrived").fetchall()
    session.execute("drop table arrived")
    return rows, loaded


texts = st.none() | st.sampled_from(["\\.", "", "x^", "\ufeffa", "\\N"]) | st.text(list('a ,"\r\n\t\\.é#'), max_size=5)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(values=st.lists(texts, max_size=8), width=st.integers(1, 2), package_bytes=st.sampled_from([1, 1000]))
def test_text_arrives_unchanged(session, monkeypatch, values, width, package_bytes):
    monkeypatch.setattr(copy_text, "PACKAGE_BYTES", package_bytes)
    fields = [field(name, "character varying(9)", source_type="text") for name in "ab"[:width]]
    rows, _ = carry(session, f"select {', '.join('v' * width)} from unnest(%s::text[]) v", *fields, params=[values])
    assert rows == [(value,) * width for value in values]


@pytest.mark.parametrize(
    ("value", "source_type", "target_type", "arrived"),
    [
        ("1.234", "text", "numeric", "1.234"),
        (" 1,234.50 ", "text", "numeric", "1234.50"),
        ("1.5000", "numeric(22,4)", "numeric(18,2)", "1.50"),
        ("1e-7", "double precision", "numeric", "0.0000001"),
        ("NaN", "double precision", "real", "NaN"),
        ("12.00", "numeric", "integer", "12"),
        ("infinity", "date", "timestamp without time zone", "infinity"),
        ("2026-03-31 01:30+02", "timestamp with time zone", "timestamp without time zone", "2026-03-30 23:30:00"),
        (
            "2026-03-31 01:30:00.25",
            "timestamp without time zone",
            "timestamp with time zone",
            "2026-03-31 01:30:00.25+00",
        ),
        ("31 March 2026", "text", "date", "2026-03-31"),
        ("Yes", "text", "boolean", "true"),
        ('{"a": [1, null]}', "text", "jsonb", '{"a": [1, null]}'),
    ],
)
def test_a_converted_value_is_the_same_value_in_postgresql(session, value, source_type, target_type, arrived):
    rows, _ = carry(
        session, f"select %s::{source_type}", field("v", target_type, source_type=source_type), params=[value]
    )
    assert rows == [(arrived,)]


@pytest.mark.parametrize(
    ("value", "source_type", "target_type", "fault"),
    [
        ("1.0050", "numeric(22,4)", "numeric(18,2)", "would be rounded in numeric(18,2)"),
        ("", "text", "numeric", "is not a number"),
        ("1,5", "text", "numeric", "is not a number with a decimal point"),
        ("abcde ", "text", "character varying(5)", "is longer than 5 characters"),
        ("03/04/2026", "text", "date", "can be read as more than one date; write it year first, as in 2026-03-31"),
    ],
)
def test_a_problem_names_the_rows_key(session, value, source_type, target_type, fault):
    fields = (field("id", "integer", source_type="integer"), field("v", target_type, source_type=source_type))
    rows, loaded = carry(session, f"select 7, %s::{source_type}", *fields, key=["id"], params=[value])
    assert (rows, loaded.problem) == ([], f'ledger, row with id = "7", column "v": "{value}" {fault}.')


def test_an_amount_that_passes_through_is_summed_and_must_be_finite(session):
    amount = field("v", "numeric", source_type="numeric")
    _, loaded = carry(session, "select unnest('{1.10,NULL,NaN,2}'::numeric[])", amount, amounts=["v"])
    assert loaded.tally.totals == {"v": Decimal("3.10")}
    assert loaded.problem == 'ledger, row 3, column "v": "NaN" is not a number.'
