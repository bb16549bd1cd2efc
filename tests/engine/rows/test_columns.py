from datetime import date
from decimal import ROUND_HALF_UP, Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import LoadError
from engine.expressions import Concatenate, DateTo, Default, Pad, Replace, Round, Scale, Split, Substring, Trim
from engine.mappings import IGNORE, Rule
from engine.plan import Column
from engine.pov import Period, PointOfView
from engine.rows import arithmetic, expressions
from engine.slices import Members
from engine.tally import EXACT
from engine.types import ColumnType
from tests.engine.rows.transforming import transformed

CALENDAR = (
    Period("Mar-26", "Mar", "FY26", date(2026, 3, 1), date(2026, 3, 31)),
    Period("Adj-26", "Adj", "FY26"),
    Period("Apr-26", "Apr", "FY27", date(2026, 4, 1), date(2026, 4, 30)),
)
BALANCE = Column("amount", "debit", credit="credit")


def computed(inbox, values, *steps, type=None, **planned):
    content = "id;other;v\n" + "".join(f"r{number};Z;{value}\n" for number, value in enumerate(values))
    column = Column("v", "v", type and ColumnType.declared(type), expressions=steps)
    return transformed(inbox, content, column, calendar=CALENDAR, **planned)


@pytest.mark.parametrize(
    ("steps", "values", "results"),
    [
        ([Default(value="None")], ["", "a"], ["None", "a"]),
        ([Trim(characters="0", side="left")], ["00100", "000"], ["100", None]),
        ([Pad(length=4)], ["é1", "12345", ""], ["00é1", "12345", None]),
        ([Pad(length=3, character="_", side="right")], ["a"], ["a__"]),
        ([Substring(start=2, length=2)], ["éabc", "a"], ["ab", None]),
        ([Substring(start=-2)], ["abc"], ["bc"]),
        ([Split(separator=".", part=2)], ["a.b.c", "a"], ["b", None]),
        ([Split(separator="--", part=-1)], ["a--b--c"], ["c"]),
        ([Concatenate(text="-", column="other")], ["a", ""], ["a-Z", "-Z"]),
        ([Concatenate(text="E_", side="left")], ["1", ""], ["E_1", None]),
        ([Replace(find=".", replacement="$1")], ["a.b."], ["a$1b$1"]),
        ([Scale(by="0.001")], ["1.234,5", "(2,00)", ""], ["1.2345", "-0.002", None]),
        ([Round(decimals=2)], ["1,005", "-1,005", "-0,004", "2,5"], ["1.01", "-1.01", "0.00", "2.50"]),
        ([Split(separator=" ", part=2), Scale(by="2"), Pad(length=5)], ["pcs 1,25"], ["002.5"]),
        ([DateTo()], ["31.03.2026 23:30", "01.04.2026", ""], ["Mar", "Apr", None]),
        ([DateTo(to="year")], ["2026-04-01"], ["FY27"]),
        ([DateTo(to="calendar_year")], ["1 May 2031"], ["2031"]),
    ],
)
def test_an_expression_gives_its_result(inbox, steps, values, results):
    loaded = computed(inbox, values, *steps)
    assert (loaded.values, loaded.problem) == (results, "")


@pytest.mark.parametrize(
    ("steps", "type", "value", "problem"),
    [
        ([Scale(by="2")], None, "x", '"x" is not a number.'),
        ([Scale(by="0.001")], "decimal(9,2)", "5", '"0.005" would be rounded in numeric(9,2).'),
        ([DateTo()], None, "2026-05-01", '"2026-05-01" lies in no period.'),
        ([DateTo()], None, "2026-02-01", '"2026-02-01" lies in no period.'),
        ([Pad(length=4)], "text(3)", "1", '"0001" is longer than 3 characters.'),
    ],
)
def test_a_result_that_does_not_fit_is_named(inbox, steps, type, value, problem):
    assert computed(inbox, [value], *steps, type=type).problem == f'ledger.csv, line 2, column "v": {problem}'


def test_a_default_has_a_decimal_point_whatever_the_file_has(inbox):
    assert computed(inbox, ["1,5", ""], Default(value="2.125"), type="decimal").values == ["1.5", "2.125"]


def test_rules_see_the_result_but_never_an_unreadable_value(inbox):
    rules = {"v": (Rule("explicit", "2", "Two"), Rule("like", "*", IGNORE))}
    loaded = computed(inbox, ["1", "x"], Scale(by="2"), mappings=rules)
    assert (loaded.values, loaded.tally.ignored, loaded.tally.rejected) == (["Two"], 0, 1)


def test_replacements_cannot_grow_without_end(inbox, monkeypatch):
    monkeypatch.setattr(expressions, "MAX_GROWN_BYTES", 10_000)
    with pytest.raises(LoadError, match="too long"):
        computed(inbox, ["a"], *[Replace(find="a", replacement="a" * 1000)] * 5)


@pytest.mark.parametrize("block", [None, 20])
def test_debit_and_credit_become_one_amount_and_their_total_row_is_checked(inbox, block):
    rows = "account;debit;credit\nCash;1.000,50;\nSales;;900,25\nFees;0,25;100,5\nIdle;;\nBack;;-1\n"
    loaded = transformed(inbox, rows + "Total;1.000,75;999,75\n", "account", BALANCE, amounts=("amount",), block=block)
    assert loaded.values == ["1000.50", "-900.25", "-100.25", "0", "1"]
    with pytest.raises(LoadError, match='column "credit": this looks like a total of 5'):
        transformed(inbox, rows + "Total;1.000,75;5\n", "account", BALANCE, amounts=("amount",), block=block)


def test_an_unreadable_credit_is_not_zero(inbox):
    loaded = transformed(inbox, "account,debit,credit\nCash,1,n/a\n", "account", BALANCE)
    assert loaded.problem == 'ledger.csv, line 2, column "amount": "n/a" is not a number.'


def test_a_total_row_is_found_in_an_amount_that_is_reworded(inbox):
    amount = Column("amount", "amount", expressions=(Replace(find=" CR", replacement="-"),))
    content = "account;amount\nCash;1,5\nSales;4,25 CR\nTotal;2,75 CR\n"
    assert transformed(inbox, content, "account", amount, amounts=("amount",)).values == ["1.5", "-4.25"]


def test_a_row_without_a_period_cannot_fill_a_constant(inbox):
    period = Column("period", "", value="$PERIOD")
    assert "the row has no period" in transformed(inbox, "a\nx\n", "a", period).problem
    pov = PointOfView(periods=CALENDAR, date_column="day")
    loaded = transformed(inbox, "day\n2026-03-02\n2026-06-01\n", "day", period, pov=pov)
    assert (loaded.values, loaded.problem) == (
        ["Mar"],
        'ledger.csv, line 3, column "day": "2026-06-01" is in no period.',
    )


@pytest.mark.parametrize("wanted", [(), ("r0",)])
def test_a_package_that_is_all_blank_or_all_filtered_out_is_no_special_case(inbox, wanted):
    steps = [DateTo(), Split(separator="-"), Pad(length=2), Replace(find="a", replacement="bb"), Scale(by="2"), Round()]
    rules = {"v": (Rule("multi", "v=[1]", "A"), Rule("regex", ".*", "None"))}
    loaded = computed(inbox, [""], *steps, mappings=rules, filter=Members("id", wanted), trace="all")
    assert (loaded.values, loaded.problem) == (["None"] * len(wanted), "")


def test_rules_for_a_column_that_is_not_loaded_are_noted(inbox):
    loaded = transformed(inbox, "account\nx\n", "account", mappings={"acount": (Rule("like", "*", "A"),)})
    assert loaded.values == ["x"]
    assert 'The rules for "acount" are not used: no such column is loaded.' in loaded.notes


def test_a_variable_that_the_load_lacks_is_refused(inbox):
    with pytest.raises(LoadError, match=r'"scenario" holds \$CATEGORY'):
        transformed(inbox, "a\nx\n", "a", Column("scenario", "", value="$CATEGORY"))


numbers = st.from_regex(r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,14})?", fullmatch=True)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(numbers, numbers), min_size=1, max_size=3), st.integers(0, 6))
def test_arithmetic_is_exact_at_any_length(pairs, decimals):
    left, right = (pl.Series(each) for each in zip(*pairs, strict=True))
    exact = [(Decimal(one), Decimal(other)) for one, other in pairs]
    assert list(map(Decimal, arithmetic.product(left, right))) == [EXACT.multiply(*pair) for pair in exact]
    assert list(map(Decimal, arithmetic.difference(left, right))) == [EXACT.subtract(*pair) for pair in exact]
    assert list(map(Decimal, arithmetic.negated(left))) == [EXACT.minus(one) for one, _ in exact]
    unit = Decimal(1).scaleb(-decimals)
    assert list(map(Decimal, arithmetic.rounded(left, decimals))) == [
        one.quantize(unit, ROUND_HALF_UP, EXACT) for one, _ in exact
    ]
