from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.errors import LoadError
from tests.engine.files.loading import field

SPELLINGS = {
    "12345678901234567.89": "12345678901234567.89",
    "1,234.50": "1234.50",
    "1.234,50": "1234.50",
    "1.234.567": "1234567",
    "1 234,5": "1234.5",
    "1\xa0234\u202f567.5": "1234567.5",
    "1'234.50": "1234.50",
    "12,34,567.80": "1234567.80",
    "0,123": "0.123",
    "$1,234.50": "1234.50",
    "-£5": "-5",
    "€ -5,25": "-5.25",
    "5,25 EUR": "5.25",
    "Fr. 12.-": "12.00",
    "(360.00)": "-360.00",
    "$ (360.00)": "-360.00",
    "(360,00 €)": "-360.00",
    "34,50-": "-34.50",
    "\u22127": "-7",
    "+007": "7",
    ".5": "0.5",
    "1.5E+3": "1500",
    "-2,5e-3": "-0.0025",
    "-": "0",
    "$ -": "0",
}


@pytest.mark.parametrize("written", SPELLINGS)
def test_numbers_are_read_as_people_write_them(inbox, written):
    assert inbox.column([written], "numeric").values == [SPELLINGS[written]]


@pytest.mark.parametrize(
    "written",
    [
        "twelve",
        "NaN",
        "1,2,3",
        "1 2",
        "12,34.5",
        "(-5)",
        "-5-",
        "(5",
        "5%",
        "12 PCS",
        "5 CR",
        "$",
        "1e9999",
        "1_0",
        ".",
    ],
)
def test_anything_else_is_a_problem(inbox, written):
    loaded = inbox.column(["1", written], "numeric")
    assert (loaded.values, loaded.problem) == (["1"], f'ledger.csv, line 3, column "v": "{written}" is not a number.')


@pytest.mark.parametrize(
    ("sql", "fitting", "misfit", "fault"),
    [
        ("numeric(18,2)", "1.500", "1.005", "would be rounded in numeric(18,2)"),
        ("numeric(5,2)", "-999.99", "1000", "is too large for numeric(5,2)"),
        ("numeric", "9" * 1000, "9" * 1001, "has more than 1,000 digits"),
        ("smallint", "-32768", "32768", "is too large for smallint"),
        ("bigint", "9223372036854775807", "9" * 50, "is too large for bigint"),
        ("integer", "12.00", "12.5", "is not a whole number"),
        ("double precision", "0.10000000000000001", "12345678901234567.89", "cannot be stored exactly"),
        ("real", "0.1", "16777217", "cannot be stored exactly"),
        ("real", "1e30", "1e300", "cannot be stored exactly"),
    ],
    ids=lambda value: value[:20],
)
def test_a_number_must_fit_its_type_exactly(inbox, sql, fitting, misfit, fault):
    loaded = inbox.column([fitting, misfit], sql, separator=",")
    assert [Decimal(value) for value in loaded.values] == [Decimal(fitting)]
    assert "line 3" in loaded.problem
    assert fault in loaded.problem


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    numbers=st.lists(st.builds(lambda n, e: Decimal(n).scaleb(e), st.integers(-1200, 1200), st.integers(-6, 3))),
    precision=st.integers(1, 6),
    scale=st.integers(-2, 7),
    grouping=st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_what_fits_a_decimal_type_is_what_arithmetic_says(inbox, numbers, precision, scale, grouping):
    written = [f"{number:,f}".translate(str.maketrans(",.", grouping)) for number in numbers]
    mark = "point" if grouping[1] == "." else "comma"
    loaded = inbox.column(written, f"numeric({precision},{scale})", decimal_mark=mark, amounts=["v"], block=40)
    units = {number: Fraction(number) * Fraction(10) ** scale for number in numbers}
    fitting = [each for each in numbers if units[each].denominator == 1 and abs(units[each]) < 10**precision]
    assert [Decimal(value) for value in loaded.values] == fitting
    assert (loaded.tally.read, loaded.tally.totals.get("v", 0)) == (len(numbers), sum(fitting))


def test_a_column_that_can_be_read_two_ways_names_the_setting(inbox):
    with pytest.raises(LoadError, match=r'line 3, column "v": "1,234" can be read as .*decimal mark \(decimal_mark\)'):
        inbox.column(["7", "1,234", "5,000"], "numeric")
    assert inbox.column(["1,234"], "numeric", decimal_mark="comma").values == ["1.234"]
    assert inbox.column(["1,234"], "numeric", decimal_mark="point").values == ["1234"]


@pytest.mark.parametrize("block", [None, 8])
def test_a_later_value_settles_the_mark_for_all_packages(inbox, block):
    assert inbox.column(["1.234", "7", "8", "2,5"], "numeric", block=block).values == ["1234", "7", "8", "2.5"]


def test_another_column_settles_the_mark(inbox):
    loaded = inbox.load("id;a;b\n1;1,234;0,5\n", field("a", "numeric"), field("b", "numeric"))
    assert loaded.rows == [("1.234", "0.5")]


@pytest.mark.parametrize("sql", ["bigint", "numeric(18,2)"])
def test_a_type_without_three_decimals_means_thousands(inbox, sql):
    assert inbox.column(["1.234"], sql).values == inbox.column(["1,234"], sql).values == ["1234"]


def test_a_comma_separated_file_has_a_decimal_point_and_thousands_in_its_amounts(inbox):
    assert inbox.column(["1.234"], "numeric", separator=",").values == ["1.234"]
    assert inbox.column(["-1,234"], "numeric", separator=",", amounts=["v"]).values == ["-1234"]
    with pytest.raises(LoadError, match="decimal_mark"):
        inbox.column(["-1,234"], "numeric", separator=",")


@pytest.mark.parametrize("block", [None, 8])
def test_a_value_that_contradicts_the_mark_is_a_problem(inbox, block):
    loaded = inbox.column(["2,5", "7", "1.50"], "numeric", block=block)
    assert loaded.values == ["2.5", "7"]
    assert loaded.problem.endswith('"1.50" is not a number with a decimal comma, as "2,5" on line 2 is.')
