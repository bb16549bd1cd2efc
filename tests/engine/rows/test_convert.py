from decimal import Decimal

import pytest

from engine.tally import Tally
from tests.engine.files.loading import field


@pytest.mark.parametrize("block", [None, 10])
def test_one_pass_finds_each_members_first_problem(inbox, block):
    content = "id,entity,amount\n1,US,1.50\n2,FR,twelve\nx,,3\n4,FR,4\n5,FR,five\n6,US,\n"
    fields = (field("id", "bigint"), field("amount", "numeric"))
    loaded = inbox.load(content, *fields, amounts=["amount"], dimension="entity", block=block)
    assert loaded.rows == [("1", "1.50"), ("4", "4"), ("6", None)]
    assert loaded.tallies == {
        "US": Tally(2, totals={"amount": Decimal("1.50")}),
        "FR": Tally(3, 2, 0, {"amount": 4}, 'ledger.csv, line 3, column "amount": "twelve" is not a number.'),
        None: Tally(1, 1, 0, {"amount": 0}, 'ledger.csv, line 4, column "id": "x" is not a number.'),
    }


def test_codes_stay_as_they_are_and_blank_is_null(inbox):
    assert inbox.column(["0010", "10", "NA", "null", " "], "text").values == ["0010", "10", "NA", "null", None]


def test_totals_are_exact_beyond_38_digits(inbox):
    loaded = inbox.column(["1" + "0" * 45, "0.000000001", "-2"], "numeric", amounts=["v"])
    assert loaded.tally.totals == {"v": Decimal("9" * 44 + "8.000000001")}


@pytest.mark.parametrize(
    ("value", "column", "problem"),
    [
        ("ééééé!", field("v", "character varying(5)"), '"ééééé!" is longer than 5 characters.'),
        ("a\0b", field("v"), '"a\\x00b" holds a NUL byte, which PostgreSQL cannot store.'),
        ("a\0b", field("v", "uuid"), '"a\\x00b" holds a NUL byte, which PostgreSQL cannot store.'),
        ("", field("v", required=True), "a value is required."),
        ("maybe", field("v", "boolean"), '"maybe" is neither true nor false.'),
        ("1.5", field("v", "numeric", into="integer"), '"1.5" is not a whole number.'),
        ("x" * 99, field("v", "bigint", into="smallint"), f'"{"x" * 60}…" is not a number.'),
    ],
)
def test_a_value_that_does_not_fit_is_named(inbox, value, column, problem):
    assert inbox.load(f"id,v\n1,{value}\n", column).problem == f'ledger.csv, line 2, column "v": {problem}'


@pytest.mark.parametrize(
    ("value", "read_as", "into", "stored"),
    [
        ("0010", "bigint", "text", "10"),
        ("1.234,5", "numeric", "text", "1234.5"),
        ("12,00", "numeric", "integer", "12"),
        ("31.03.2026", "date", "timestamp without time zone", "2026-03-31 00:00:00"),
    ],
)
def test_a_value_is_read_as_one_type_and_then_fitted_to_the_targets(inbox, value, read_as, into, stored):
    assert inbox.column([value], read_as, into=into).values == [stored]
