import pytest

from engine.errors import LoadError
from engine.slices import And, Members, Not, Or, Pattern, Range
from tests.engine.files.loading import field

CONTENT = """id,code,paid,amount,at,open
a,0010,31/03/2026,"1,000.50",2026-03-31 12:00+02,yes
b,10,2026-04-01,12345678901234567.89,2026-03-31 10:00,no
c,9,,12345678901234567.88,2026-03-31 11:00:00.5,
d,,1 Jan 2026,(5),,true
e,A.*,2026-05-01,,,no
"""
FIELDS = (field("paid", "date"), field("amount", "numeric"), field("at", "timestamp with time zone"))


@pytest.mark.parametrize(
    ("predicate", "expected"),
    [
        (Members("code", ("10",)), "b"),
        (Members("code", ("9", None)), "cd"),
        (Members("code", ()), ""),
        (Members("amount", ("1000.5", "-5.00", "12345678901234567.89")), "abd"),
        (Members("paid", ("2026-03-31",)), "a"),
        (Members("at", ("2026-03-31T10:00:00Z",)), "ab"),
        (Members("open", ("TRUE",)), "ad"),
        (Range("code", "9", "10", includes_low=False), "ab"),
        (Range("code", "9", "B"), "ce"),
        (Range("code"), "abce"),
        (Range("amount", low="12345678901234567.88", includes_low=False), "b"),
        (Range("amount", high="1000.5"), "ad"),
        (Range("paid", "2026-02-01", "2026-04-01", includes_high=False), "a"),
        (Range("at", low="2026-03-31 10:30"), "c"),
        (Pattern("code", "%1?"), "ab"),
        (Pattern("code", r"A.\*"), "e"),
        (Pattern("code", "."), ""),
        (Pattern("paid", "2026-03-*"), "a"),
        (And((Pattern("code", "*0"), Members("open", ("no",)))), "b"),
        (Or((Members("id", ("a",)), Members("paid", (None,)))), "ac"),
        (Or(), ""),
    ],
    ids=str,
)
def test_a_slice_and_its_opposite_share_out_the_rows(inbox, predicate, expected):
    fields = (*FIELDS, field("open", "boolean"), "id")
    inside, outside = (inbox.load(CONTENT, *fields, filter=each) for each in (predicate, Not(predicate)))
    assert ("".join(inside.values), inside.tally.read) == (expected, len(expected))
    assert sorted(inside.values + outside.values) == list("abcde")


def test_a_range_of_numbers_reads_formatted_ones_in_a_column_that_is_not_loaded(inbox):
    assert inbox.load(CONTENT, "id", filter=Range("amount", "200", "2000")).values == ["a"]


def test_a_filter_value_that_does_not_fit_the_type_is_refused(inbox):
    with pytest.raises(LoadError, match='The filter on "paid": "March" is not a date'):
        inbox.load(CONTENT, *FIELDS, filter=Members("paid", ("March",)))


@pytest.mark.parametrize("row", ["US,ten", "US"])
def test_an_unreadable_value_is_a_problem_unless_the_row_is_outside_the_filter_anyway(inbox, row):
    predicate = And((Members("entity", ("US",)), Range("amount", low="5")))
    loaded = inbox.load(
        f"entity,amount\nFR,nine\nUS,1.005\nUS,7\n{row}\n", field("amount", "numeric(9,2)"), filter=predicate
    )
    assert (loaded.values, loaded.tally.read) == (["7"], 2)
    assert "line 5" in loaded.problem
